"""The library: `Journal`, and the errors that it raises. See `docs/library.md`."""

from importlib import import_module
from typing import TYPE_CHECKING

from campaign_journal.domain.errors import JournalError, Refusal, StorageError, UsageError
from campaign_journal.domain.permissions import Forbidden

from .journal import Journal
from .previews import Stale
from .receipts import Receipt

if TYPE_CHECKING:
    from campaign_journal.domain.corrections.propagation import Conflict

    from .export.file_replay import replay
    from .export.restore import restore
    from .seat import Seat
    from .storage.verify import Tampered
else:

    def __getattr__(name: str) -> object:
        """Import and return the public `name` that `_LAZY_MODULES` lists."""
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_LAZY_MODULES[name], __name__), name)


_LAZY_MODULES = {
    "Conflict": "campaign_journal.domain.corrections.propagation",
    "replay": ".export.file_replay",
    "restore": ".export.restore",
    "Seat": ".seat",
    "Tampered": ".storage.verify",
}
"""The module of each public name that a single write or query does not need."""

__all__ = [
    "Conflict",
    "Forbidden",
    "Journal",
    "JournalError",
    "Receipt",
    "Refusal",
    "Seat",
    "Stale",
    "StorageError",
    "Tampered",
    "UsageError",
    "replay",
    "restore",
]
