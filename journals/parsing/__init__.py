"""The command language: tokenizer, parser, formatter, typo checks, queries, scripts, help and completion."""

import sys
from importlib.util import LazyLoader, find_spec, module_from_spec


def _defer_submodule(name: str) -> None:
    """Make `from . import NAME` return a module that is executed when one of its attributes is first read."""
    spec = find_spec(f"{__name__}.{name}")
    assert spec and spec.loader
    spec.loader = LazyLoader(spec.loader)
    sys.modules[spec.name] = globals()[name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)


_defer_submodule("queries")  # Each query is a pydantic class, which is slow to create, and a write needs none.
