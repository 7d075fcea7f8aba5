"""Parse a note's YAML front matter."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

import yaml

MAX_FRONT_MATTER_LENGTH = 50_000
MAX_COLLECTION_COUNT = 2_000  # The YAML parser recurses in C, once for each level of nesting.

_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$\n?", re.M)
_PROPERTY_LINE = re.compile(r"\s*[\w-]+[ \t]*:")
_COLLECTION_START = re.compile(r"[\[{]|[-?:]\s")
_NULL_VALUES = ("", "~", "null")


@dataclass
class Properties:
    """A note's properties. Keys are in lower case, without spaces, hyphens or underscores."""

    values: dict[str, list[str]] = field(default_factory=dict)  # A scalar is a list of one item.
    sources: dict[str, str] = field(default_factory=dict)  # The YAML text of each property.
    error: str = ""  # Why the front matter could not be parsed.

    def get_values(self, *keys: str) -> list[str]:
        """Return the non-empty scalar values of all `keys`, in order."""
        return [value for key in keys for value in self.values.get(key, ())]

    def get_first_value(self, *keys: str) -> str:
        """Return the first non-empty scalar value of `keys`, or ""."""
        return next(iter(self.get_values(*keys)), "")


def split_front_matter(text: str) -> tuple[Properties, str]:
    """Return the properties of the note `text`, and the Markdown that follows them.

    If the front matter is invalid, the properties have an `error` and hold all of it as one source.
    """
    if not (opening := _OPENING.match(text)):
        return Properties(), text
    if not (closing := _CLOSING.search(text, opening.end())):
        is_front_matter = _PROPERTY_LINE.match(text, opening.end())
        return Properties(error="no closing ---" if is_front_matter else ""), text
    source, body = text[opening.end() : closing.start()], text[closing.end() :]
    try:
        properties = _parse_properties(source)
    except (yaml.YAMLError, ValueError) as error:
        return Properties(sources={"": source}, error=str(error)), body
    return (Properties(), text) if properties is None else (properties, body)


def _parse_properties(source: str) -> Properties | None:
    """Return the properties in the YAML `source`, or None if it is prose between two horizontal rules."""
    if len(source) > MAX_FRONT_MATTER_LENGTH or len(_COLLECTION_START.findall(source)) > MAX_COLLECTION_COUNT:
        raise ValueError("too large")
    # Nodes keep every scalar as text, and neither construct objects nor expand YAML aliases.
    root = yaml.compose(source, yaml.CBaseLoader)
    properties = Properties()
    if root is None:
        return properties
    if not isinstance(root, yaml.MappingNode):
        return None
    starts = [*(key.start_mark.index for key, _ in root.value), len(source)]
    for (key_node, value_node), (start, end) in zip(root.value, pairwise(starts), strict=True):
        key = re.sub(r"[\s_-]", "", key_node.value.lower()) if isinstance(key_node, yaml.ScalarNode) else ""
        items = value_node.value if isinstance(value_node, yaml.SequenceNode) else [value_node]
        scalars = (item.value.strip() for item in items if isinstance(item, yaml.ScalarNode))
        properties.values.setdefault(key, []).extend(value for value in scalars if value.lower() not in _NULL_VALUES)
        if value_node.value:
            properties.sources[key] = properties.sources.get(key, "") + source[start:end]
    return properties
