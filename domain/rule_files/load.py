"""The `[load]` section of a rule file: what each item weighs, or how many slots it fills."""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache

from ..items import Item, list_inflections, unpack_item
from ..patterns import compile_lazily
from ..text import normalize_name, split_items
from .declarations import TomlTable
from .templates import to_identifier

_ANNOTATION = compile_lazily(r"\(([^()]*)\)")
_QUANTITY = compile_lazily(r"([0-9]{0,9}\.?[0-9]{1,9}) ?([^\W\d_]+)\.?")
_MAX_DENOMINATOR = 1_000

type Weight = int | Fraction


class LoadRules:
    """The weights that `declaration`, a `[load]` section, gives to items."""

    def __init__(self, declaration: TomlTable) -> None:
        self._default = _parse_weight(declaration.get("default", 1))
        self._unit = normalize_name(declaration.get("unit", "slot")).removesuffix("s")
        self._rounds_each: bool = declaration.get("round_each", False)
        self._item_weights, self._tag_weights = (
            {to_identifier(name): _parse_weight(weight) for name, weight in declaration.get(key, {}).items()}
            for key in ("items", "tags")
        )
        self._get_weight = lru_cache(maxsize=4096)(self._compute_weight)

    def compute_total(self, items: Iterable[Item]) -> int:
        """Return the weight of the stored list `items`, rounded up."""
        weights = (self._get_weight(name) * count for name, count in map(unpack_item, items))
        return math.ceil(sum(map(math.ceil, weights) if self._rounds_each else weights))

    def _compute_weight(self, name: str) -> Weight:
        """Return the weight of one `name`: from a note in parentheses, else from `items`, else the default."""
        for note in (note for text in _ANNOTATION.findall(normalize_name(name)) for note in split_items(text)):
            if (quantity := _QUANTITY.fullmatch(note)) and quantity[2].removesuffix("s") == self._unit:
                return _parse_weight(quantity[1])
            if (tag := to_identifier(note)) in self._tag_weights:
                return self._tag_weights[tag]
        key = to_identifier(_ANNOTATION.sub("", name).strip())
        spellings = (to_identifier(name), key, *list_inflections(key))
        return next((self._item_weights[word] for word in spellings if word in self._item_weights), self._default)


def _parse_weight(value: float | str) -> Weight:
    """Return `value`, a number or a fraction such as "1/3", exactly. A whole number is an `int`, which is faster."""
    weight = Fraction(str(value)).limit_denominator(_MAX_DENOMINATOR)
    return int(weight) if weight.denominator == 1 else weight
