"""The views of character sheets and of the campaign's status."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import Any, NotRequired, TypedDict

from campaign_journal.domain.effects.queries import describe_effects_by_owner
from campaign_journal.domain.fields import format_value
from campaign_journal.domain.items import format_item_label, unpack_balance
from campaign_journal.domain.limits import MAX_NUMBER
from campaign_journal.domain.purse import Purse
from campaign_journal.domain.quests import get_known_quests
from campaign_journal.domain.state import Character, CharacterRef, State
from campaign_journal.domain.text import format_list, format_quantity

from ..wording import RowBuilder, Wording, build_list_rows, format_numbers

PARTY_NAME = "The party"  # The `name` of a change to a field that every sheet shares.


class Debt(TypedDict):
    """The positive `amount` of `field` that the character `name` owes. `item` is "" unless the field is a list."""

    name: str
    field: str
    item: str
    amount: int


class SheetsView(TypedDict):
    """The result of the `sheet` query: the clock and one dict for each character."""

    clock: dict[str, Any]
    characters: list[dict[str, Any]]
    party: NotRequired[dict[str, Any]]  # The values of the shared custom fields, if there are any.
    secret_fields: NotRequired[list[str]]  # Only for the GM, and only if there are any.
    debts: NotRequired[list[Debt]]  # Omitted if these characters have none.


def build_sheets_view(wording: Wording, state: State, refs: Iterable[CharacterRef] = ()) -> SheetsView:
    """Return the clock and the sheets of the characters `refs` in `state`, or of all characters if `refs` is empty."""
    characters = [state.find_character(ref) for ref in list(refs) or state.characters]
    view: SheetsView = {
        "clock": state.get_clock(),
        "characters": [wording.ruleset.get_sheet(state, character.id) for character in characters],
    }
    if debts := [*iter_debts(wording, state, characters)]:
        view["debts"] = debts
    if party_sheet := build_party_sheet(wording, state):
        view["party"] = party_sheet
    if secret_names := [name for name, spec in state.custom_fields.items() if "secret" in spec]:
        view["secret_fields"] = secret_names
    return view


def build_party_sheet(wording: Wording, state: State) -> dict[str, Any]:
    """Return the display values of the shared custom fields in `state`, by name. A fixed maximum is `max_NAME`."""
    values: dict[str, Any] = {}
    for name in state.get_shared_field_names():
        field, character = wording.ruleset.get_field(state, name), next(iter(state.get_party_sheets()), Character())
        if name in character or not field.optional:
            values[name] = field.get_display_value(character, state)
            if field.high < MAX_NUMBER:
                values[field.maximum_field] = field.high
    return values


def format_party_lines(wording: Wording, party_sheet: dict[str, Any], secret_names: Collection[str]) -> list[str]:
    """Return one line for the public fields of `party_sheet`, and one for those in `secret_names`, if it has any."""
    public, secret = _split_secret_values(party_sheet, secret_names)
    return [
        f"{label}: {'; '.join(cells)}"
        for label, values in ((PARTY_NAME, public), (f"{PARTY_NAME} (secret)", secret))
        if (cells := _format_custom_values(wording, values))
    ]


def separate_secret_row(
    wording: Wording, sheet: dict[str, Any], secret_names: Collection[str]
) -> tuple[dict[str, Any], list[tuple[str, str]]]:
    """Return `sheet` without the fields in `secret_names`, and a list with their (label, text) row, if it has one."""
    public, secret = _split_secret_values(sheet, secret_names)
    cells = _format_custom_values(wording, secret)
    return public, [("Secret", "   ".join(cells))] if cells else []


def _split_secret_values(sheet: dict[str, Any], secret_names: Collection[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the public values of `sheet`, and those of the fields in `secret_names` and of their maximums."""
    secret = {name: value for name, value in sheet.items() if name.removeprefix("max_") in secret_names}
    return {name: value for name, value in sheet.items() if name not in secret}, secret


def _format_custom_values(wording: Wording, values: dict[str, Any]) -> list[str]:
    """Return "NAME VALUE" for each number in `values`, and then for each other value that is not empty."""
    others = (f"{name} {format_value(value)}" for name, value in values.items() if value and not isinstance(value, int))
    return [*wording.format_counters(values), *others]


def iter_debts(wording: Wording, state: State, characters: Iterable[Character]) -> Iterator[Debt]:
    """Yield what each of `characters` owes in `state`: numbers below their minimum, and negative counts of items."""
    fields = [field for field in wording.ruleset.get_fields(state).values() if field.spent or field.goods]
    for character in characters:
        for field in fields:
            value = character.get(field.name)
            if isinstance(value, list):
                balances = {item: count for item, count in map(unpack_balance, value) if count < 0}
            else:
                balances = (
                    {"": value if value < 0 else value - field.low} if type(value) is int and value < field.low else {}
                )
            for item, balance in balances.items():
                yield {"name": character.name, "field": field.name, "item": item, "amount": -balance}


def format_debts_by_character(wording: Wording, debts: Iterable[Debt]) -> dict[str, str]:
    """Return a dict from each debtor's name to the text of their `debts`, such as "40 gold and torch ×2"."""
    texts: dict[str, list[str]] = {}
    for debt in debts:
        texts.setdefault(debt["name"], []).append(
            format_item_label(debt["item"], debt["amount"])
            if debt["item"]
            else format_quantity(debt["amount"], wording.format_label(debt["field"]))
        )
    return {name: format_list(parts) for name, parts in texts.items()}


def build_all_sheet_rows(
    wording: Wording, sheet: dict[str, Any], format_label: Callable[[str], str] = str
) -> list[tuple[str, str]]:
    """Return the (label, text) rows of `sheet`: the game's rows, the custom numbers, then the other custom fields.

    `format_label` gives each custom number's label. By default that is the field name, as commands take it.
    """
    return [row for build_rows in list_sheet_row_builders(wording, sheet, format_label) for row in build_rows(sheet)]


def list_sheet_row_builders(
    wording: Wording, sheet: dict[str, Any], format_label: Callable[[str], str]
) -> list[RowBuilder]:
    """Return the functions that build the rows of `build_all_sheet_rows`, for `sheet` or a later version of it."""
    builders = [partial(_build_stash_rows, wording)] if sheet.get("stash") is True else wording.list_row_builders()
    return [*builders, partial(_build_custom_rows, wording, format_label)]


def _build_stash_rows(wording: Wording, sheet: dict[str, Any]) -> list[tuple[str, str]]:
    goods = [name for name, field in wording.ruleset.built_in_fields.items() if field.goods and name in sheet]
    purse = wording.ruleset.rulebook.purse if wording.ruleset.rulebook else Purse(())
    rows = build_list_rows(sheet, *(name for name in goods if name not in purse.coins))
    return [("Money", money), *rows] if (money := purse.format_coins(sheet)) else rows


def _build_custom_rows(
    wording: Wording, format_label: Callable[[str], str], sheet: dict[str, Any]
) -> list[tuple[str, str]]:
    """Return a row for the custom numbers of `sheet`, and one for each other custom field. A stash omits zeros."""
    custom_fields = wording.get_custom_fields(sheet)
    if sheet.get("stash") is True:
        counted = {name: value for name, value in custom_fields.items() if value or sheet.get(f"max_{name}")}
        counters = wording.format_counters(counted, format_label)
    else:
        counters = format_numbers(custom_fields, format_label)
    rows = [("Counters", "   ".join(counters))] if counters else []
    return rows + build_list_rows(sheet, *(name for name, value in custom_fields.items() if not isinstance(value, int)))


def iter_sheet_sections(wording: Wording, view: SheetsView) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Yield for each character of `view` a title, which has their name and tags, and their (label, text) rows."""
    debts = format_debts_by_character(wording, view.get("debts", ()))
    for whole_sheet in view["characters"]:
        sheet, secret_rows = separate_secret_row(wording, whole_sheet, view.get("secret_fields", ()))
        name, tags = sheet["name"], wording.get_sheet_tags(sheet)
        debt_rows = [("Debts", debts[name])] if name in debts else []
        title = f"{name} ({', '.join(tags)})" if tags else name
        yield title, [*build_all_sheet_rows(wording, sheet), *debt_rows, *secret_rows]


def format_sheets(wording: Wording, view: SheetsView) -> Iterator[str]:
    """Yield the text lines of `view`: the time, then each character's name, tags and rows."""
    party_lines = format_party_lines(wording, view.get("party", {}), view.get("secret_fields", ()))
    heading = [*filter(None, [wording.format_time(view["clock"])]), *party_lines]
    yield from heading
    for index, (title, rows) in enumerate(iter_sheet_sections(wording, view)):
        if heading or index:
            yield ""
        yield title
        yield from (f"  {label:<12}  {text}" for label, text in rows)
    if not view["characters"]:
        yield "No characters yet. Add one with: add NAME"


def build_status_view(wording: Wording, state: State, for_players: bool) -> dict[str, Any]:
    """Return the `status` view of `state`, with its text under `lines`. `for_players` omits secret quests."""
    game_status, lines = wording.build_status(state)
    absent: dict[str, list[str]] = {}
    for character in state.characters.values():
        if absence := state.get_absence_reason(character):
            absent.setdefault(absence, []).append(character.name)
    present = [character.name for character in state.get_present_characters()]
    heading = [state.title, f"session {state.session}" if state.session else "", wording.format_time(state.get_clock())]
    quests = [quest for quest in get_known_quests(state, for_players).values() if quest.status == "open"]
    debts = [*iter_debts(wording, state, state.characters.values())]
    party_sheet = build_party_sheet(wording, state)
    effects = describe_effects_by_owner(state, PARTY_NAME)
    lines = [
        *(f"Quest: {quest.title}{' (secret)' * quest.secret}" for quest in quests),
        *([] if "places" in game_status else [f"Present: {format_list(present) or 'no one'}."]),
        *format_party_lines(wording, party_sheet, state.get_secret_field_names()),
        *lines,
        *(f"{name}: {'; '.join(descriptions)}." for name, descriptions in effects.items()),
        *(f"In debt: {name} owes {text}." for name, text in format_debts_by_character(wording, debts).items()),
        *(f"{absence.capitalize()}: {format_list(names)}." for absence, names in absent.items()),
    ]
    return {
        "title": state.title,
        "ruleset": wording.ruleset.name,
        "session": state.session,
        "clock": state.get_clock(),
        "quests": [quest.title for quest in quests],
        "present": present,
        "absent": absent,
        **({"debts": debts} if debts else {}),
        **({"party": party_sheet} if party_sheet else {}),
        **({"effects": effects} if effects else {}),
        **game_status,
        "lines": [" · ".join(filter(None, heading)), *(f"  {line}" for line in lines)],
    }
