"""Where the server and the bot keep what must stay out of a journal, and the id under which they keep it."""

import os
from collections.abc import Mapping
from hashlib import blake2b
from pathlib import Path

from platformdirs import user_state_dir

from campaign_journal.journals import Journal


def get_state_directory(name: str, environment: Mapping[str, str] = os.environ) -> Path:
    """Return this program's directory `name` in the user's state directory. It may not exist yet."""
    return Path(environment.get("XDG_STATE_HOME") or user_state_dir(), "campaign-journal", name)


def compute_record_id(*parts: str) -> str:
    """Return a file name that identifies `parts`."""
    return blake2b(" ".join(parts).encode(errors="surrogateescape")).hexdigest()[:32]


def get_campaign_id(journal: Journal) -> str:
    """Return an id that all copies of `journal` share. A fork has its parent's first entry, but an id of its own."""
    first_hash = journal.load_history().read_entry_hash(1)
    return compute_record_id(first_hash, fork_id) if (fork_id := journal.store.read_fork_id()) else first_hash[:32]
