"""Posts the players' feed to a campaign's channel: each entry once and in order, wherever it was recorded."""

from hashlib import sha256
from typing import NamedTuple

import discord

from campaign_journal.domain.text import count_utf16_units
from campaign_journal.journals.feed import FeedCursor, read_feed
from campaign_journal.journals.query_service import QueryService
from campaign_journal.projections.views.feed_events import FeedEvent

from .campaign import BotCampaign
from .limits import MAX_MESSAGE_LENGTH, MAX_NONCE_LENGTH
from .replies import format_code_block

RESET_NOTICE = "The journal was restored from a backup, or replaced by another copy. The sheets may have changed."


class Announcement(NamedTuple):
    """One message for the channel, and the cursor after its last entry. `text` is empty if players see no change."""

    text: str
    cursor: FeedCursor


def read_announcement(service: QueryService, cursor: FeedCursor) -> Announcement:
    """Return as many of the events after `cursor` as fit in one message, so that a backlog needs few messages."""
    history, text = service.history, ""
    while cursor != (history.head, history.hash):
        next_cursor, events = read_feed(service, cursor)
        for entry_number, event in events:
            block = ("\n" if text else "") + format_code_block(_get_event_lines(event))
            if text and count_utf16_units(text + block) > MAX_MESSAGE_LENGTH:
                return Announcement(text, FeedCursor(entry_number - 1, history.read_entry_hash(entry_number - 1)))
            text += block
        cursor = next_cursor
    return Announcement(text, cursor)


def _get_event_lines(event: FeedEvent) -> list[str]:
    if event.kind == "reset":
        return [RESET_NOTICE]
    return [*(["Revealed:"] if event.kind == "reveal" else []), *event.data["text"].split("\n")]


async def post_announcements(client: discord.Client, campaign: BotCampaign) -> None:
    """Post the entries after the cursor of `campaign` to its channel, and save the cursor after each message."""
    async with campaign.announcement_lock:
        while settings := campaign.settings:
            text, cursor = await campaign.run_in_thread(
                lambda start: read_announcement(campaign.journal.players_view().get_query_service(), start),
                settings.cursor,
            )
            if cursor == settings.cursor:
                return
            if text:
                # If the bot stops before it saves the cursor, Discord drops the repeated message by its nonce.
                nonce = sha256(f"{settings.cursor.hash} {text}".encode()).hexdigest()[:MAX_NONCE_LENGTH]
                await client.get_partial_messageable(settings.channel_id).send(text, nonce=nonce)
            await campaign.run_in_thread(campaign.advance_cursor, cursor)
