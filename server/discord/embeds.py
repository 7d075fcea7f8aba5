"""Renders the results of queries as embeds. Every function here blocks."""

from collections.abc import Iterable
from io import BytesIO

import discord

from campaign_journal.journals.messages import format_message
from campaign_journal.journals.parsing.queries import Recap, Sheet
from campaign_journal.journals.parsing.query import Query
from campaign_journal.journals.query_service import QueryService, SessionSelector
from campaign_journal.projections.recap.formats.discord import DiscordRenderer
from campaign_journal.projections.recap.formats.markdown import escape_block_marker
from campaign_journal.projections.views.sheets import iter_sheet_sections

from . import limits
from .replies import Reply


def escape_lines(lines: Iterable[str], limit: int, keep_end: bool = False) -> str:
    """Return `lines` as at most `limit` characters, in which no Markdown or mention has any effect."""
    renderer = DiscordRenderer()
    escaped = (escape_block_marker(renderer.escape_text(line.strip())) for line in lines)
    return format_message(escaped, "text", limit, keep_end)


def build_query_reply(service: QueryService, query: Query) -> Reply:
    """Return the text of `query` as one embed, whose title is its first line."""
    lines = iter(service.render_query(query))
    title = escape_lines([next(lines, "")], limits.MAX_EMBED_TITLE_LENGTH)
    description = escape_lines(lines, limits.MAX_EMBED_DESCRIPTION_LENGTH, query.is_chronological)
    return Reply(embeds=[discord.Embed(title=title, description=description)])


def build_sheet_reply(service: QueryService, names: tuple[str, ...]) -> Reply:
    """Return an embed for the sheet of each of `names`, or of everyone, as far as one message holds them."""
    view = service.execute_query(Sheet(names=names))
    embeds: list[discord.Embed] = []
    remaining_length = limits.MAX_EMBEDS_LENGTH
    for title, rows in iter_sheet_sections(service.wording, view):
        embed = _build_sheet_embed(title, rows)
        remaining_length -= len(embed)
        if remaining_length < 0 or len(embeds) == limits.MAX_EMBED_COUNT:
            return Reply("There are more sheets. For one of them, give its name.", embeds)
        embeds.append(embed)
    return Reply("" if embeds else "There are no characters yet.", embeds)


def _build_sheet_embed(title: str, rows: list[tuple[str, str]]) -> discord.Embed:
    embed = discord.Embed(title=escape_lines([title], limits.MAX_EMBED_TITLE_LENGTH))
    for label, text in rows[: limits.MAX_EMBED_FIELD_COUNT]:
        name = escape_lines([label], limits.MAX_EMBED_TITLE_LENGTH)
        value = escape_lines([text.replace("   ", " · ")], limits.MAX_EMBED_FIELD_LENGTH)
        if len(embed) + len(name) + len(value) <= limits.MAX_EMBEDS_LENGTH:
            embed.add_field(name=name, value=value, inline=False)
    return embed


def build_recap_reply(service: QueryService, session: SessionSelector) -> Reply:
    """Return the players' brief of `session` as an embed, with the full HTML recap attached."""
    brief, *_ = service.execute_query(Recap(session=session, format="discord", brief=True))["parts"]
    [page] = service.execute_query(Recap(session=session, format="html"))["parts"]
    embeds = [discord.Embed(description=brief)]
    if len(content := page.encode()) > limits.MAX_ATTACHMENT_BYTES:
        return Reply(
            "The full recap is too large to attach. The GM can save it with: campaign recap -o recap.html", embeds
        )
    return Reply(embeds=embeds, files=[discord.File(BytesIO(content), "recap.html")])
