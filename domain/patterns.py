"""Regular expressions that are compiled on first use. A one-shot command imports about 90 and uses a few."""

import re
from typing import Any, cast


class _LazyPattern:
    """Has the attributes of a compiled pattern. Each is cached on first use, so later calls cost nothing extra."""

    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, value)
        return value


def compile_lazily(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Return a proxy for `re.compile(pattern, flags)`. Call its methods: the functions of `re` do not accept it."""
    return cast("re.Pattern[str]", _LazyPattern(pattern, flags))
