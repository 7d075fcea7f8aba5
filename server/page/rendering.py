"""Renders the page's templates, and serves its static files, which contain no campaign data."""

from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, Environment, FileSystemLoader
from markupsafe import Markup

from campaign_journal.projections import templating
from campaign_journal.projections.views.log import LogEntry
from campaign_journal.projections.views.state_diff import StateDiff, apply_field_labels, format_state_diff
from campaign_journal.projections.wording import Wording

from ..responses import PRIVATE_HEADERS
from .labels import format_label

TEMPLATE_DIRECTORY = Path(__file__).parents[1] / "templates"


def _build_security_headers(sources: str = "'self'") -> dict[str, str]:
    """Return the page's security headers, which allow scripts and styles only from `sources`."""
    return PRIVATE_HEADERS | {
        "Content-Security-Policy": f"default-src 'none'; script-src {sources}; style-src {sources}; "
        "connect-src 'self'; img-src data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
        "Referrer-Policy": "no-referrer",
    }


def _format_net_changes(wording: Wording, net: StateDiff) -> list[str]:
    """Return a line for each displayed change in `net`, the net effect of a correction."""
    return format_state_diff(wording, {**net, "changes": apply_field_labels(wording, net["changes"])})


def _build_topic_url(name: str) -> str:
    """Return the URL fragment that a [[link]] to `name` opens."""
    return f"#view=about?{urlencode({'name': name})}"


@cache
def _get_environment() -> Environment:
    environment = templating.get_template_environment().overlay(
        loader=ChoiceLoader([FileSystemLoader(TEMPLATE_DIRECTORY), FileSystemLoader(templating.TEMPLATE_DIRECTORY)])
    )
    environment.globals = {
        **environment.globals,
        "format_net_changes": _format_net_changes,
        "build_topic_url": _build_topic_url,
        "format_label": format_label,
        "compute_outcome_key": compute_outcome_key,
    }
    return environment


def render_template(name: str, /, **context: Any) -> Markup:
    """Render template `name` with `context`. A name such as `story.html#render_row` selects one macro."""
    file, _, macro = name.partition("#")
    template = _get_environment().get_template(file)
    return Markup(getattr(template.module, macro)(**context) if macro else template.render(context))


def wrap_fragment(element_id: str, content: Markup) -> Markup:
    """Wrap `content` so that the page inserts it into the element whose id is `element_id`."""
    return Markup('<template data-for="{}">{}</template>').format(element_id, content)


def compute_content_key(*content: str) -> str:
    """Return a key that identifies an element across updates.

    It hashes only `content`, so it discloses nothing else.
    """
    return blake2b("".join(content).encode(errors="replace"), digest_size=6).hexdigest()


def compute_outcome_key(log_entry: LogEntry) -> str:
    """Return a key that the log row and the receipt of `log_entry` share. It hashes only their visible text."""
    return compute_content_key(*(line["text"] for line in log_entry["lines"]))


def build_html_response(content: str) -> Response:
    """Return an HTML response with `content` and the security headers. A lone surrogate becomes "?"."""
    return HTMLResponse(content.encode(errors="replace"), headers=_build_security_headers())


def build_dialog_response(content: Markup) -> Response:
    """Return a response that shows `content` in the page's dialog."""
    return build_html_response(wrap_fragment("panel", content))


def create_static_router() -> APIRouter:
    """Return a router that serves the page's shell, styles and scripts."""
    router = APIRouter(include_in_schema=False)

    def add_file_route(path: str, media_type: str, *files: Path, sources: str = "'self'") -> None:
        content = b"\n".join(file.read_bytes() for file in files)
        router.get(path)(lambda: Response(content, headers=_build_security_headers(sources), media_type=media_type))

    add_file_route("/", "text/html", TEMPLATE_DIRECTORY / "shell.html")
    # This shell is replaced by the HTML recap, which is a single file with its own content security policy.
    add_file_route("/recap", "text/html", TEMPLATE_DIRECTORY / "recap-shell.html", sources="'self' 'unsafe-inline'")
    page_styles = (TEMPLATE_DIRECTORY / name for name in ("table.css", "manage.css"))
    add_file_route("/table.css", "text/css", templating.TEMPLATE_DIRECTORY / "style.css", *page_styles)
    for script in TEMPLATE_DIRECTORY.glob("*.js"):
        add_file_route(f"/{script.name}", "text/javascript", script)
    return router
