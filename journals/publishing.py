"""Writes a journal's whole campaign to a directory, as a web site or an Obsidian vault."""

import sys
from functools import cached_property, partial
from hashlib import sha256
from importlib import metadata
from pathlib import Path
from typing import TypedDict, cast

from campaign_journal.domain.errors import Refusal, UsageError
from campaign_journal.domain.text import format_list, truncate_text
from campaign_journal.projections.publishing import site, vault
from campaign_journal.projections.publishing.model import PICTURE_DIRECTORY, Publication
from campaign_journal.projections.publishing.pages import build_publication
from campaign_journal.projections.templating import TEMPLATE_DIRECTORY
from campaign_journal.projections.visibility import Audience, SecretDetector

from .filesystem.atomic_writes import write_output_file
from .filesystem.output_directory import GeneratedFile, PublishResult, hash_content, update_output_directory
from .query_service import ALL_SESSIONS, QueryService
from .recaps import build_recap_model
from .storage import stored_summaries
from .storage.cached_values import iter_cached_values
from .storage.picture_transfer import PictureLoader
from .storage.stored_summaries import get_summary_stream
from .writer import pause_garbage_collection

FORMAT_RENDERERS = {"site": site.render_site, "obsidian": vault.render_vault}
RENDERING_LIBRARIES = ("jinja2", "markupsafe", "markdown-it-py", "mdurl")


@pause_garbage_collection()
def publish_campaign(
    gm_service: QueryService, journal_path: Path | None, directory: Path, format: str, gm: bool, replace: bool
) -> PublishResult:
    """Write the campaign to `directory` in `format`, for players unless `gm`, and return the status of each file.

    `gm_service` reads the journal, whose file is `journal_path`, or None if it has no file.
    """
    if format not in FORMAT_RENDERERS:
        raise UsageError(
            f'There is no format "{truncate_text(format)}" to publish in. Use {format_list(FORMAT_RENDERERS, "or")}.'
        )
    if not gm and journal_path and journal_path.resolve().is_relative_to(directory.resolve()):
        raise Refusal(
            "That directory holds the journal itself, with its secrets, so it could not be shared.",
            "Give the pages a directory of their own, such as: publish site",
        )
    service = gm_service.with_audience(Audience.GM if gm else Audience.PLAYERS)
    pages = _LazyPages(service, format)
    listing = pages.load_listing()
    files = {path: GeneratedFile(hash, partial(pages.get_page, path)) for path, hash in listing["hashes"].items()}
    # The pages show only pictures that the audience may see. A corrupt one is left out with a warning.
    for picture in PictureLoader(service.history.reader).iter_new_pictures(listing["picture_ids"]):
        files[f"{PICTURE_DIRECTORY}/{picture.id}"] = GeneratedFile(
            hash_content(picture.data), partial(gm_service.load_picture, picture.id)
        )

    def write_file(data: bytes, path: Path, overwrite: bool, sync: bool) -> None:
        # `path` cannot be the journal, since only a file that the manifest lists as generated is replaced.
        write_output_file([data], path, overwrite, journal_path, public=not gm, sync=sync)

    detector = SecretDetector(service.history, pages.contains_text)
    return update_output_directory(
        directory, service.state.title, files, write_file, replace, gm, detector.contains_secret
    )


class _Listing(TypedDict):
    """The files of a publication."""

    hashes: dict[str, str]  # Of each page, by relative path.
    picture_ids: list[str]


class _LazyPages:
    """The pages of the campaign in `format`, for the audience of `service`. They are rendered when one is needed."""

    def __init__(self, service: QueryService, format: str) -> None:
        self._service, self._format = service, format

    @cached_property
    def _publication(self) -> Publication:
        service = self._service
        corrections = None if service.audience.is_players else ()
        recap = build_recap_model(service, ALL_SESSIONS, corrections, includes_net_changes=False)
        return build_publication(service.wording, service.state, recap)

    @cached_property
    def _pages(self) -> dict[str, bytes]:
        return {path: text.encode() for path, text in FORMAT_RENDERERS[self._format](self._publication)}

    def get_page(self, path: str) -> bytes:
        """Return the content of the page at the relative `path`."""
        return self._pages[path]

    def contains_text(self, text: str) -> bool:
        """Return whether any page contains `text`."""
        return any(text.encode() in page for page in self._pages.values())

    def load_listing(self) -> _Listing:
        """Return the listing from the projection cache. If it is missing or stale, render the pages and save it.

        It is not stored in the output directory, where a change to its validator would disclose a secret entry. A
        short campaign renders quickly, so its journal is not written to.
        """
        history = self._service.history
        stream = get_summary_stream(f"published/{self._format}", self._service.audience.is_players)
        is_long = len(history.full_blocks) >= stored_summaries.MIN_SAVED_SUMMARIES
        input_hashes = {1: _compute_input_digest(history.hash) if is_long else None}
        [(_, listing)] = iter_cached_values(history, stream, input_hashes, lambda _: self._build_listing())
        return cast("_Listing", listing)

    def _build_listing(self) -> _Listing:
        hashes = {path: hash_content(page) for path, page in self._pages.items()}
        return {"hashes": hashes, "picture_ids": self._publication.list_picture_ids()}


def _compute_input_digest(head_hash: str) -> str:
    """Return a digest of `head_hash`, and of the code that affects pages and that `CacheValidator` does not cover."""
    digest = sha256(repr([head_hash, sys.version, *map(metadata.version, RENDERING_LIBRARIES)]).encode())
    for path in sorted([*TEMPLATE_DIRECTORY.glob("*.*"), *Path(__file__).parent.glob("*.py")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()
