"""One campaign as the bot serves it: its channel, who may do what there, and the thread that calls its journal."""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from hashlib import sha256

from campaign_journal.domain.command import Instruction
from campaign_journal.domain.hints import TextHint
from campaign_journal.journals import Forbidden, Journal, Refusal, Seat
from campaign_journal.journals.dispatcher import LineDispatcher
from campaign_journal.journals.feed import FeedCursor
from campaign_journal.journals.fingerprints import compute_fingerprint

from ..state_directory import get_state_directory
from .settings import ChannelSettings, SeatAssignment, load_settings, save_settings


class BotCampaign:
    """The campaign `campaign_id`, which `setup_code` binds to a channel. `open_journal` is called on first use.

    Whatever uses `journal` or changes `settings` blocks, and must be passed to `run_in_thread`.
    """

    def __init__(self, campaign_id: str, open_journal: Callable[[], Journal], setup_code: str) -> None:
        self.setup_code = setup_code
        self._open_journal = open_journal
        self._settings_path = get_state_directory("discord") / f"{campaign_id}.json"
        self.settings = load_settings(self._settings_path)
        """None until the campaign is bound. It is immutable, so the event loop may read it."""
        self.verbs: list[type[Instruction]] = []
        """The verbs that get slash commands, as of the last poll of the journal."""
        self.announcement_lock = asyncio.Lock()
        self._executor = ThreadPoolExecutor(max_workers=1)  # Calls run in order, and stall no other campaign.

    @cached_property
    def journal(self) -> Journal:
        return self._open_journal()

    async def run_in_thread[**P, T](self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Return the result of `function`, called in this campaign's thread after any earlier calls."""
        return await asyncio.get_running_loop().run_in_executor(self._executor, partial(function, *args, **kwargs))

    def advance_cursor(self, cursor: FeedCursor) -> None:
        """Mark the entries up to `cursor` as posted. If saving fails, it holds in memory, so that none is repeated."""
        assert self.settings
        self.settings = self.settings.model_copy(update={"cursor": cursor})
        self._store_settings(self.settings)

    def _store_settings(self, settings: ChannelSettings) -> None:
        save_settings(self._settings_path, settings)
        self.settings = settings

    def is_gm(self, user_id: int) -> bool:
        """Return whether the Discord user `user_id` is this campaign's GM."""
        return self.settings is not None and self.settings.gm_id == user_id

    def accepts_code(self, code: str) -> bool:
        """Return whether `code` is this campaign's setup code, and has not been used."""
        digest = _compute_code_digest(code)
        is_used = self.settings is not None and digest in self.settings.used_code_digests
        return (
            bool(code.strip()) and not is_used and secrets.compare_digest(digest, _compute_code_digest(self.setup_code))
        )

    def bind_channel(self, code: str, guild_id: int, channel_id: int, gm_id: int) -> None:
        """Consume `code`, bind the channel, and make `gm_id` the GM. Seats and unannounced entries are kept."""
        if not self.accepts_code(code):  # Checked again here, since two users may send the code at once.
            raise build_wrong_code_error()
        history, previous = self.journal.load_history(), self.settings
        self._store_settings(
            ChannelSettings(
                guild_id=guild_id,
                channel_id=channel_id,
                gm_id=gm_id,
                cursor=previous.cursor if previous else FeedCursor(history.head, history.hash),
                seats=previous.seats if previous else {},
                used_code_digests=frozenset(
                    {_compute_code_digest(code), *(previous.used_code_digests if previous else ())}
                ),
            )
        )

    def assign_seat(self, user_id: int, character_name: str | None) -> str | None:
        """Give `user_id` the seat of `character_name` and return that character's name, or for None, remove theirs."""
        assert self.settings
        seats = {other_id: seat for other_id, seat in self.settings.seats.items() if other_id != user_id}
        if character_name is not None:
            seat = self.journal.seat(character_name)
            fingerprint = compute_fingerprint(self.journal.load_history(), seat.id)
            seats[user_id], character_name = SeatAssignment(character_id=seat.id, fingerprint=fingerprint), seat.name
        self._store_settings(self.settings.model_copy(update={"seats": seats}))
        return character_name

    def get_dispatcher(self, user_id: int) -> LineDispatcher:
        """Return the journal for the GM, a seat for its player, and the players' view for anyone else."""
        if self.is_gm(user_id):
            return self.journal
        if self.settings and (assignment := self.settings.seats.get(user_id)):
            history = self.journal.load_history()
            with suppress(Forbidden):  # The character has left the history, or its id is now another's.
                return Seat(self.journal, history, assignment.character_id, partial(_check_fingerprint, assignment))
        return self.journal.players_view()


def build_wrong_code_error() -> Refusal:
    """Return the error for a setup code that is unknown or has been used."""
    return Refusal(
        "That setup code is wrong, or has been used.",
        TextHint("The bot prints a new one where it runs, each time that it starts."),
    )


def _compute_code_digest(code: str) -> str:
    return sha256(code.strip().lower().encode(errors="replace")).hexdigest()


def _check_fingerprint(assignment: SeatAssignment, fingerprint: str) -> None:
    if fingerprint != assignment.fingerprint:
        raise Forbidden("This seat's character has been replaced. Ask the GM for another.")
