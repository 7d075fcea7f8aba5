"""Add imported characters to a journal, and update those that an earlier import added."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from itertools import count
from typing import Any, Literal, TypedDict, override

from campaign_journal.domain.command import Command
from campaign_journal.domain.errors import JournalError, Refusal
from campaign_journal.domain.fields import Change, format_value
from campaign_journal.domain.state import Character, State
from campaign_journal.domain.text import (
    format_count,
    format_list,
    match_prefix,
    normalize_name,
    quote_name,
    truncate_text,
)
from campaign_journal.domain.verbs import Add, SyncSheet
from campaign_journal.domain.verbs.sync_sheet import build_list_changes, compute_item_differences

from ...filesystem.progress import ProgressCallback
from ...writer import Writer
from ..base import Importer, ImportTarget
from .columns import choose_game, find_field_name
from .fields import FieldMapper, clean_source_text
from .model import CharacterSource, ImportedCharacter

type Status = Literal["added", "updated", "unchanged", "skipped"]


class CharacterSummary(TypedDict):
    """What an import did with one character, as `--json` prints it."""

    name: str
    status: Status
    detail: str  # The changes, or the reason for skipping.
    warnings: list[str]


class _Candidate:
    """A character of `source`, and the ID of the sheet that it updates, or 0."""

    def __init__(self, source: CharacterSource, character: ImportedCharacter) -> None:
        self.source, self.character = source, character
        self.name = clean_source_text(re.sub("[,=]", " ", character.name)) or "Unnamed"
        identity = (character.source_id or normalize_name(self.name)).encode(errors="replace")
        self.source_id = f"{source.format}/{sha256(identity).hexdigest()[:12]}"  # The ID itself leads to an account.
        self.sheet_id = 0
        self.is_requested = False


class CharacterImporter(Importer):
    """Imports the characters of `sources`, or those that the names in `only` select."""

    is_snapshot = True

    def __init__(self, sources: Sequence[CharacterSource], only: Sequence[str]) -> None:
        self.format, self.title = sources[0].format, sources[0].title or "Our party"
        self._sources, self._only = sources, only
        self._candidates = [_Candidate(source, character) for source in sources for character in source.characters]
        self._summaries: list[CharacterSummary] = []
        self._warnings = [warning for source in sources for warning in source.warnings]
        games = {source.game: source for source in sources if source.game}
        self._game = next(iter(games), "")
        if len(games) > 1:
            described = format_list(f"{source.name} is for {game}" for game, source in games.items())
            raise Refusal(f"A journal has one game, but {described}. Import them separately.")

    @cached_property
    @override
    def rules(self) -> str:  # type: ignore[override]
        return self._game or choose_game([candidate.character for candidate in self._candidates])

    @override
    def write_entries(self, writer: Writer, target: ImportTarget, progress: ProgressCallback) -> None:
        if not self._check_game(writer):
            return
        if target.is_new and not self._game:
            self._warnings.append(
                f"The game is {writer.ruleset.name}. For another, first make the journal: new TITLE --rules GAME"
            )
        _match_sheets(self._candidates, writer.state)
        candidates, mapper = self._select_candidates(writer.state), FieldMapper(writer)
        written_ids: set[str] = set()
        for index, candidate in enumerate(candidates):
            progress(index, len(candidates))
            if reason := _find_skip_reason(candidate, writer.state, written_ids):
                self._add_summary(candidate, "skipped", reason)
                continue
            written_ids.add(candidate.source_id)
            try:
                sheet = writer.state.characters.get(candidate.sheet_id, Character())
                texts = mapper.map_character(candidate.character, sheet.imported_values)
                (self._update_character if candidate.sheet_id else self._add_character)(writer, candidate, texts)
            except JournalError as error:
                raise Refusal(f"{candidate.source.name}: {candidate.name} cannot be imported. {error}") from None
        if any(summary["status"] == "added" for summary in self._summaries):
            self._warnings += dict.fromkeys(
                f"Never imported: {source.omissions}." for source in self._sources if source.omissions
            )
        self._warnings += mapper.list_warnings(self._game)

    def _check_game(self, writer: Writer) -> bool:
        """Return whether the characters suit the journal. If not, raise `Refusal` unless chat came with them."""
        journal_game, fields = writer.ruleset.name, writer.ruleset.get_fields(writer.state)
        for source in self._sources:
            names = [name for character in source.characters for name in character.values]
            has_most_fields = 2 * sum(name in fields for name in names) >= len(names)  # As a house-ruled game has.
            if not (source.game == journal_game or has_most_fields or writer.ruleset.add_declares_counters):
                mismatch = (
                    f"The characters in {source.name} are for {source.game}, but this journal plays {journal_game}."
                )
                if not source.has_chat:
                    raise Refusal(f"{mismatch} Import them into a new journal, with: -j NEW.db")
                self._warnings.append(f"{mismatch} They are left out.")
                return False
        return True

    def _select_candidates(self, state: State) -> list[_Candidate]:
        """Return the candidates that `--only` names, in the source or in `state`, or else all, the party first."""
        candidates = sorted(
            self._candidates, key=lambda candidate: (not candidate.sheet_id, bool(candidate.character.skip_reason))
        )
        if not self._only:
            return candidates
        by_name = {
            normalize_name(state.get_name(candidate.sheet_id)): candidate
            for candidate in candidates
            if candidate.sheet_id
        }
        by_name |= {normalize_name(candidate.name): candidate for candidate in reversed(candidates)}
        for name in self._only:
            matches = list(dict.fromkeys(by_name[key] for key in match_prefix(name, by_name)))
            if len(matches) != 1:
                problem = "matches several characters" if matches else "matches no character. The source has"
                names = format_list((candidate.name for candidate in matches or candidates), limit=30)
                raise Refusal(f'--only: "{truncate_text(name)}" {problem}: {names}.')
            matches[0].is_requested = True
        _match_sheets(candidates, state)  # A character outside the party is matched by name only if requested.
        return [candidate for candidate in candidates if candidate.is_requested]

    def _add_character(self, writer: Writer, candidate: _Candidate, texts: dict[str, str]) -> None:
        if texts.pop("dead", ""):
            candidate.character.warnings.append(f"Dead in the source. To record it: die {quote_name(candidate.name)}")
        assignments = tuple(f"{name}={text}" for name, text in texts.items() if text)
        _record_command(writer, candidate, Add(name=candidate.name, fields=assignments, source=candidate.source_id))
        sheet = writer.state.characters[writer.head]
        candidate.character.warnings += [
            f"{name} is {value} in the source, but the rules make it {sheet[name]}."
            for name, value in sheet.imported_values.items()
            if type(value) is int and sheet.get(name, value) != value
        ]
        fields = writer.ruleset.get_fields(writer.state)
        for heading in candidate.character.blank_headings:
            if type(default := sheet.get(find_field_name(heading, fields))) is int and default:
                candidate.character.warnings.append(f"{heading} is blank, and is taken as {default}.")
        self._add_summary(candidate, "added", texts.get("classes", "").replace(":", " ").replace(",", ", "))

    def _update_character(self, writer: Writer, candidate: _Candidate, texts: dict[str, str]) -> None:
        old_sheet = Character(writer.state.characters[candidate.sheet_id])
        changes = list(_iter_source_changes(writer, candidate, old_sheet, texts))
        if not changes:
            return self._add_summary(candidate, "unchanged", "")
        if not old_sheet.source_id:
            candidate.character.warnings.append(
                "This sheet was made here. It now has the source's values, and keeps its other gear."
            )
        source_id = "" if old_sheet.source_id == candidate.source_id else candidate.source_id
        _record_command(
            writer, candidate, SyncSheet(who=old_sheet.id, changes=tuple(map(str, changes)), source=source_id)
        )
        new_sheet = writer.state.characters[old_sheet.id]
        differences = [
            name
            if isinstance(new_sheet[name], list)
            else f"{name} {format_value(old_sheet.get(name))} → {format_value(new_sheet[name])}"
            for name in dict.fromkeys(change.field for change in changes)
            if name in new_sheet and new_sheet[name] != old_sheet.get(name)
        ]
        return self._add_summary(
            candidate, "updated", ", ".join(differences) or "the sheet had these changes already", new_sheet.name
        )

    def _add_summary(self, candidate: _Candidate, status: Status, detail: str, name: str = "") -> None:
        warnings = candidate.character.warnings if status in ("added", "updated") else []
        self._summaries.append(
            {"name": name or candidate.name, "status": status, "detail": detail, "warnings": warnings}
        )

    @override
    def get_summary(self) -> dict[str, Any]:
        return {"characters": self._summaries, "warnings": self._warnings}

    @override
    def format_summary(self, target: ImportTarget) -> Iterator[str]:
        labels = format_list(dict.fromkeys(source.label for source in self._sources))
        yield f"Read {format_count(len(self._candidates), 'character')} from {labels}."
        for summary in self._summaries:
            heading = {"added": "New", "skipped": "Left out"}.get(summary["status"], summary["status"].capitalize())
            yield f"  {heading}: {summary['name']}{summary['detail'] and f' ({summary["detail"]})'}"
            yield from (f"    {warning}" for warning in summary["warnings"])
        statuses = [summary["status"] for summary in self._summaries]
        if "skipped" in statuses and not self._only:
            yield "  To choose who is imported, add: --only NAMES"
        yield from (f"  {warning}" for warning in self._warnings)
        counts = ((statuses.count("added"), "character"), (statuses.count("updated"), "sheet update"))
        yield target.format_outcome(format_list(format_count(count, noun) for count, noun in counts if count))


def _record_command(writer: Writer, candidate: _Candidate, command: Command) -> None:
    """Record `command` with the source as its cause. A value that a program wrote is no typo, so it is forced."""
    command = command.model_copy(update={"purpose": candidate.source.cause})
    command_id = _create_command_id(writer, candidate, command)
    try:
        writer.record(command, command_id=command_id)
    except Refusal as error:
        if candidate.character.cells or not error.can_force:
            raise
        forced = command.model_copy(update={"force": True, "why": "The source has this value."})
        writer.record(forced, command_id=command_id)


def _create_command_id(writer: Writer, candidate: _Candidate, command: Command) -> str:
    """Return an unused command ID that another copy of the journal also gives `command`, so a merge records it once."""
    arguments = command.model_dump(exclude={"who"}, exclude_defaults=True)
    digest = sha256(ascii((candidate.source_id, arguments)).encode()).hexdigest()[:32]
    command_ids = (f"characters/{digest}/{occurrence}" for occurrence in count())
    return next(command_id for command_id in command_ids if not writer.find_entry_by_command_id(command_id))


def _match_sheets(candidates: list[_Candidate], state: State) -> None:
    """Set the `sheet_id` of each of `candidates` that `state` has: by source ID, or else by name."""
    unmatched = dict(state.characters)
    ids_by_source = {sheet.source_id: sheet.id for sheet in state.characters.values()}
    for candidate in candidates:
        candidate.sheet_id = ids_by_source.get(candidate.source_id, 0)
        unmatched.pop(candidate.sheet_id, None)
    ids_by_name = {normalize_name(sheet.imported_values.get("name", "")): sheet.id for sheet in unmatched.values()}
    ids_by_name |= {normalize_name(sheet.name): sheet.id for sheet in unmatched.values()}
    for candidate in candidates:
        if not (candidate.sheet_id or (candidate.character.skip_reason and not candidate.is_requested)):
            candidate.sheet_id = ids_by_name.pop(normalize_name(candidate.name), 0)


def _find_skip_reason(candidate: _Candidate, state: State, written_ids: set[str]) -> str:
    """Return why `candidate` is left out, or "". `written_ids` are the source IDs of those before it."""
    character, name = candidate.character, normalize_name(candidate.name)
    if candidate.source_id in written_ids:
        raise Refusal(
            f"{candidate.name} is given twice, the second time in {candidate.source.name}. Import only the newer file."
        )
    if character.is_damaged:
        return "it is damaged"
    if candidate.sheet_id:
        reason = state.get_absence_reason(state.characters[candidate.sheet_id])
        return {"retired": "retired here", "stash": "a stash has that name"}.get(reason, "")
    if character.skip_reason and not candidate.is_requested:
        return character.skip_reason
    return "another character has that name" if name in state.ids_by_name else ""


def _iter_source_changes(
    writer: Writer, candidate: _Candidate, sheet: Character, texts: dict[str, str]
) -> Iterator[Change]:
    """Yield the changes from the values that `sheet` last imported to the new values in `texts`."""
    old_values, fields = sheet.imported_values, writer.ruleset.get_fields(writer.state)
    if candidate.name != old_values.get("name"):
        if writer.state.ids_by_name.get(normalize_name(candidate.name), sheet.id) == sheet.id:
            yield Change("name", "=", candidate.name)
        else:
            candidate.character.warnings.append(
                f"{sheet.name} is not renamed, since another character is called {candidate.name}."
            )
    if not candidate.character.cells:  # A feature or slot that the source has lost goes to 0. A blank cell does not.
        lost_names = [
            name for name in old_values if name not in texts and f"max_{name.removeprefix('max_')}" in old_values
        ]
        texts = texts | {name: "0" for name in lost_names if name in fields}
    for name, text in texts.items():
        field = fields[name]
        old_value, new_value = (
            old_values.get(name, None if field.kind == "number" else field.get_empty_value()),
            field.parse_value(text),
        )
        if field.is_list:
            yield from build_list_changes(field, compute_item_differences(new_value, old_value or []))
        elif new_value != old_value:
            yield Change(name, "=", text)
            maximum = fields.get(field.maximum_field)
            if (
                maximum
                and not (maximum.read_only_hint or maximum.name in texts)
                and new_value > sheet.get(maximum.name, new_value)
            ):
                yield Change(maximum.name, "=", text)  # As in `add`, a value with no stated maximum sets that too.
