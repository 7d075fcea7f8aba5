"""The `[card]` section of a rule file, which lays out a character's sheet on the table page."""

from collections.abc import Collection, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from .declarations import TomlTable
from .field_families import iter_family_members
from .templates import to_identifier


class Tile(Struct, frozen=True):
    """One button of a card. A tap uses `verb` with `arguments`, or else opens the history of `field`."""

    source_index: int  # The index of its entry in `tiles`. An entry that has `each` gives several tiles.
    field: str = ""
    label: str = ""
    signed: bool = False
    hide_empty: bool = False
    verb: str = ""
    arguments: Mapping[str, str] = {}  # By the key that the procedure declares, such as LEVEL or --ritual.
    record: bool = False


class CardSection(Struct, frozen=True):
    """An entry of `[card]`."""

    label: str
    tiles: list[Tile]
    columns: int = 4
    collapsed: bool = False


def _iter_tiles(index: int, entry: TomlTable, tables: Mapping[str, TomlTable]) -> Iterator[Tile]:
    """Yield the tile that `entry` declares or, if it has `each`, one for each member."""
    for member, row in iter_family_members(entry.get("each", [""]), tables):

        def fill_placeholders(text: object, key: str = to_identifier(member), row: str = row) -> str:
            return str(text).replace("{key}", key).replace("{row}", row)

        yield replace(
            Tile(index, **{key: value for key, value in entry.items() if key != "each"}),
            field=fill_placeholders(entry.get("field", "")),
            label=fill_placeholders(entry.get("label", ""), member),
            arguments={key: fill_placeholders(value) for key, value in entry.get("arguments", {}).items()},
        )


def parse_card(card: Mapping[str, TomlTable], tables: Mapping[str, TomlTable]) -> list[CardSection]:
    """Return the sections of the `[card]` table `card`, with each `each` expanded from `tables`."""
    sections = []
    for label, section in card.items():
        tiles = [tile for index, entry in enumerate(section["tiles"]) for tile in _iter_tiles(index, entry, tables)]
        sections.append(CardSection(label, **{**section, "tiles": tiles}))
    return sections


def remove_card_verbs(card: Mapping[str, TomlTable], verbs: Collection[str]) -> dict[str, TomlTable]:
    """Return `card` with no use of `verbs`. A tile that had one still shows its field, if it has a field."""

    def iter_tiles(entries: list[TomlTable]) -> Iterator[TomlTable]:
        for entry in entries:
            if entry.get("verb") not in verbs:
                yield entry
            elif "field" in entry:
                yield {key: value for key, value in entry.items() if key not in ("verb", "arguments", "record")}

    return {label: section | {"tiles": [*iter_tiles(section["tiles"])]} for label, section in card.items()}
