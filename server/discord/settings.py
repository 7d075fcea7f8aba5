"""The bot's settings for a campaign. They are in the user's state directory, since journals are copied and mailed."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from campaign_journal.journals import StorageError
from campaign_journal.journals.feed import FeedCursor
from campaign_journal.journals.filesystem.atomic_writes import write_atomically


class SeatAssignment(BaseModel, frozen=True):
    """A Discord user's character. `fingerprint` distinguishes them from anyone who later has `character_id`."""

    character_id: int
    fingerprint: str


class ChannelSettings(BaseModel, frozen=True):
    """The binding of a campaign to a channel. Ids are Discord's."""

    guild_id: int
    channel_id: int
    gm_id: int
    cursor: FeedCursor  # The last entry that has been posted to the channel.
    seats: dict[int, SeatAssignment] = {}  # By user id.
    used_code_digests: frozenset[str] = frozenset()


def load_settings(path: Path) -> ChannelSettings | None:
    """Return the settings in the file `path`, or None if the campaign has never been bound."""
    try:
        return ChannelSettings.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError:
        raise StorageError(f"{path} is damaged. Delete it, and run /setup and /seat again.") from None


def save_settings(path: Path, settings: ChannelSettings) -> None:
    """Replace the file `path` with `settings`, atomically and readable only by its owner."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(f"Cannot create {path.parent}: {error.strerror}.") from None
    with write_atomically(path, overwrite=True, private=True) as temporary_path:
        temporary_path.write_text(settings.model_dump_json(), "utf-8")
