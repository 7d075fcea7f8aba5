"""Expanding the shorthand of a rule file: one entry of `[fields]` for many fields, and a table's keys as a list."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from .declarations import FieldDeclaration, TomlTable, parse_field
from .templates import to_identifier

MAX_FIELDS = 200
_TEMPLATE_KEYS = ("label", "formula", "follows", "max", "default")


def _get_table_rows(tables: Mapping[str, TomlTable], word: object) -> Mapping[str, object] | None:
    """Return the rows, by key, of the table that `word` refers to as `@NAME`, or None if it refers to none."""
    table = tables.get(word[1:]) if isinstance(word, str) and word.startswith("@") else None
    return table["rows"] if table and isinstance(table["rows"], dict) else None


def expand_words(words: Sequence[str], tables: Mapping[str, TomlTable]) -> list[str]:
    """Return `words`, with each `@NAME` of one of `tables` replaced by that table's keys, as identifiers."""
    expanded: list[str] = []
    for word in words:
        rows = _get_table_rows(tables, word)
        expanded += map(to_identifier, rows) if rows else [word]
    return expanded


def iter_family_members(words: Sequence[str | int], tables: Mapping[str, TomlTable]) -> Iterator[tuple[str, str]]:
    """Yield the key and the row of each member of the family whose `each` is `words`. A plain word has no row."""
    for word in words:
        yield from ((key, str(row)) for key, row in (_get_table_rows(tables, word) or {str(word): ""}).items())


def _iter_declarations(
    entries: Mapping[str, TomlTable], tables: Mapping[str, TomlTable]
) -> Iterator[tuple[str, FieldDeclaration]]:
    for entry_name, entry in entries.items():
        entry = entry | {key: expand_words(entry[key], tables) for key in ("choices", "suggestions") if key in entry}
        if "each" not in entry:
            yield entry_name, parse_field(entry)
            continue
        template_keys = [key for key in _TEMPLATE_KEYS if isinstance(entry.get(key), str)]
        for member, row in iter_family_members(entry["each"], tables):
            identifier = to_identifier(member)
            texts = {
                key: entry[key].replace("{key}", member if key == "label" else identifier).replace("{row}", row)
                for key in template_keys
            }
            yield entry_name.replace("{key}", identifier), parse_field(entry | texts | {"family": entry_name})


def expand_fields(entries: Mapping[str, TomlTable], tables: Mapping[str, TomlTable]) -> dict[str, FieldDeclaration]:
    """Return the declarations of `entries` by field name. An entry that has `each` gives one for each of its keys.

    A later entry replaces an earlier field of the same name. Expansion stops at twice `MAX_FIELDS`, which the checker
    reports.
    """
    return dict(islice(_iter_declarations(entries, tables), 2 * MAX_FIELDS))
