"""The Discord client: it acknowledges each interaction, runs it in its campaign's thread, and sends the reply."""

import asyncio
import logging
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any, override

import aiohttp
import discord
from discord import app_commands
from discord.ext import tasks

from campaign_journal.journals import Journal, JournalError, Refusal
from campaign_journal.journals.dispatcher import LineDispatcher
from campaign_journal.projections.visibility import Audience

from ..state_directory import get_campaign_id
from . import limits, replies, verb_commands
from .announcements import post_announcements
from .campaign import BotCampaign, build_wrong_code_error
from .commands import build_fixed_commands
from .replies import Author, PendingCorrection, Reply

POLL_INTERVAL = 1  # Seconds between checks for other processes' writes.
MAX_PENDING_CORRECTIONS = 100
PERMISSIONS = discord.Permissions(view_channel=True, send_messages=True)
"""What the bot needs. Replies to interactions, with their embeds and files, need no permission."""

_BUTTON_ID = re.compile(r"(?P<action>undo|confirm):(?P<user_id>[0-9]+):(?P<command_id>[0-9]+)")

logger = logging.getLogger(__name__)


class CampaignBot(discord.Client):
    """Serves each of `campaigns` in the channel to which it is bound. It needs no privileged intent."""

    def __init__(self, campaigns: Sequence[BotCampaign]) -> None:
        super().__init__(intents=discord.Intents(guilds=True), allowed_mentions=discord.AllowedMentions.none())
        self.campaigns = campaigns
        self.tree = app_commands.CommandTree(
            self, allowed_contexts=app_commands.AppCommandContext(guild=True, dm_channel=False, private_channel=False)
        )
        self.on_login: Callable[[str], None] = lambda invitation_url: None
        """Called with the invitation link, once the application's id is known."""
        self._pending_corrections: dict[str, PendingCorrection] = {}  # By command id, oldest first.
        self._synced_verbs: dict[int, Any] = {}  # By guild id.
        self._last_failures: dict[BotCampaign, str] = {}
        self._poll_loops = [tasks.loop(seconds=POLL_INTERVAL)(self.update_channel) for _ in campaigns]

    @override
    async def setup_hook(self) -> None:
        for command in build_fixed_commands(self):
            self.tree.add_command(command)
        await self.tree.sync()
        self.on_login(discord.utils.oauth_url(self.application_id or 0, permissions=PERMISSIONS))
        for poll_loop, campaign in zip(self._poll_loops, self.campaigns, strict=True):
            poll_loop.start(campaign)

    @override
    async def close(self) -> None:
        for poll_loop in self._poll_loops:
            poll_loop.cancel()
        await super().close()

    def _find_campaign(self, channel_id: int | None) -> BotCampaign | None:
        bound = (item for item in self.campaigns if item.settings and item.settings.channel_id == channel_id)
        return next(bound, None)

    async def update_channel(self, campaign: BotCampaign) -> None:
        """Post the new entries of `campaign`, and update its slash commands. A failure is logged, and tried again."""
        if not campaign.settings:
            return
        try:
            await post_announcements(self, campaign)
            campaign.verbs = await campaign.run_in_thread(
                lambda: verb_commands.list_slash_verbs(campaign.journal.ruleset)
            )
            await self._sync_verb_commands(campaign.settings.guild_id)
        except (JournalError, discord.HTTPException, aiohttp.ClientError, OSError) as error:
            if self._last_failures.get(campaign) != str(error):
                logger.warning("Cannot update channel %s: %s", campaign.settings.channel_id, error)
            self._last_failures[campaign] = str(error)
        else:
            self._last_failures.pop(campaign, None)

    async def _sync_verb_commands(self, guild_id: int) -> None:
        """Register the verbs of the campaigns in `guild_id` if they have changed. The first campaign's come first."""
        campaigns = (item for item in self.campaigns if item.settings and item.settings.guild_id == guild_id)
        verbs = [verb for campaign in campaigns for verb in campaign.verbs]
        if self._synced_verbs.get(guild_id) == verbs:
            return
        self._synced_verbs[guild_id] = verbs  # Discord allows 200 new commands a day, so a rejection is not retried.
        guild = discord.Object(guild_id)
        self.tree.clear_commands(guild=guild)
        for verb in verbs[: limits.MAX_COMMAND_COUNT]:
            if not (self.tree.get_command(verb.verb) or self.tree.get_command(verb.verb, guild=guild)):
                command = verb_commands.build_slash_command(verb, self._run_verb, self._suggest_option_values)
                self.tree.add_command(command, guild=guild)
        try:
            await self.tree.sync(guild=guild)
        except (discord.HTTPException, aiohttp.ClientError, OSError) as error:
            if not isinstance(error, discord.HTTPException) or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                self._synced_verbs.pop(guild_id, None)
            raise

    async def bind_channel(self, interaction: discord.Interaction, code: str) -> None:
        """Bind the channel of `interaction` to the campaign whose setup code is `code`."""
        await interaction.response.defer(ephemeral=True, thinking=True)
        guild_id, channel_id = interaction.guild_id or 0, interaction.channel_id or 0
        try:
            if not (campaign := next((item for item in self.campaigns if item.accepts_code(code)), None)):
                raise build_wrong_code_error()
            if self._find_campaign(channel_id) not in (None, campaign):
                raise Refusal("This channel already has a campaign. Use the code in another channel.")
            if isinstance(interaction.channel, discord.Thread) or not interaction.app_permissions.is_superset(
                PERMISSIONS
            ):
                raise Refusal("The bot cannot post here. Use a text channel that it can view and send messages in.")
            await campaign.run_in_thread(campaign.bind_channel, code, guild_id, channel_id, interaction.user.id)
        except JournalError as error:
            await interaction.followup.send(replies.format_error(error, Audience.PLAYERS), ephemeral=True)
            return
        await self.update_channel(campaign)
        await interaction.followup.send(
            "You are the GM, and this channel now gets what players may see. Only you see your own answers.\n"
            "Next, give each player their character with `/seat`. For every verb, type `/do line:help`.",
            ephemeral=True,
        )

    async def send_reply(
        self,
        interaction: discord.Interaction,
        compute_reply: Callable[[BotCampaign, Author], Reply],
        share: bool = False,
    ) -> None:
        """Acknowledge `interaction`, send the reply that `compute_reply` returns, and announce what it wrote.

        Only the author sees the reply, unless `share`: then it is computed as for a spectator, and posted in the
        channel. An error is never posted, since it may quote a secret name that the GM typed.
        """
        if not (campaign := self._find_campaign(interaction.channel_id)):
            text = "No campaign is played in this channel. A GM binds one with `/setup`."
            await interaction.response.send_message(text, ephemeral=True)
            return
        await interaction.response.defer(ephemeral=True, thinking=True)  # A public response would show the options.
        user, interaction_id = interaction.user, str(interaction.id)
        audience = Audience.GM if campaign.is_gm(user.id) and not share else Audience.PLAYERS

        def build_reply() -> Reply:
            try:
                dispatcher = campaign.journal.players_view() if share else campaign.get_dispatcher(user.id)
                return compute_reply(campaign, Author(dispatcher, user.name, interaction_id))
            except JournalError as error:
                return Reply(replies.format_error(error, audience), is_error=True)

        reply = await campaign.run_in_thread(build_reply)
        is_public = share and not reply.is_error
        try:
            if is_public:  # The first follow-up replaces the deferred response, and is as ephemeral as that.
                await interaction.followup.send("Posting it in the channel.", ephemeral=True)
            await interaction.followup.send(
                reply.text or discord.utils.MISSING,
                embeds=reply.embeds,
                files=reply.files or discord.utils.MISSING,
                view=self._build_buttons(reply, user.id, interaction_id),
                ephemeral=not is_public,
            )
        finally:
            await self.update_channel(campaign)

    def _build_buttons(self, reply: Reply, user_id: int, interaction_id: str) -> Any:
        """Return the view with the Confirm or Undo button of `reply`, or `MISSING` if it has none."""
        button: discord.ui.Button[Any]
        if reply.pending:
            self._pending_corrections[interaction_id] = reply.pending
            if len(self._pending_corrections) > MAX_PENDING_CORRECTIONS:
                del self._pending_corrections[next(iter(self._pending_corrections))]
            custom_id = f"confirm:{user_id}:{interaction_id}"
            button = discord.ui.Button(label="Confirm", style=discord.ButtonStyle.primary, custom_id=custom_id)
        elif reply.written_id:
            button = discord.ui.Button(label="Undo", custom_id=f"undo:{user_id}:{reply.written_id}")
        else:
            return discord.utils.MISSING
        view = discord.ui.View().add_item(button)
        view.stop()  # Keeps it out of discord.py's store. `on_interaction` handles clicks, also after a restart.
        return view

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        """Handle a click on an Undo or Confirm button."""
        if not (button := _BUTTON_ID.fullmatch(interaction.custom_id or "")):
            return
        command_id = button["command_id"]
        pending = self._pending_corrections.get(command_id)

        def handle_click(campaign: BotCampaign, author: Author) -> Reply:
            if int(button["user_id"]) != interaction.user.id:
                raise Refusal("That button is for whoever typed the command.")
            if button["action"] == "undo":
                return replies.undo_command(author, command_id)
            if not pending:
                raise Refusal("That preview has expired, and nothing was recorded. Type the correction again.")
            return replies.confirm_correction(author, pending, command_id)

        await self.send_reply(interaction, handle_click)

    async def suggest_choices(
        self, interaction: discord.Interaction, complete: Callable[[LineDispatcher], Iterable[str]]
    ) -> list[app_commands.Choice[str]]:
        """Return the texts that `complete` gives for the user of `interaction`, or none if the journal is busy."""
        texts: list[str] = []
        if campaign := self._find_campaign(interaction.channel_id):
            with suppress(TimeoutError, JournalError):
                async with asyncio.timeout(limits.AUTOCOMPLETE_TIMEOUT):
                    texts = await campaign.run_in_thread(
                        lambda: [*complete(campaign.get_dispatcher(interaction.user.id))]
                    )
        valid_texts = [text for text in dict.fromkeys(texts) if 0 < len(text) <= limits.MAX_CHOICE_LENGTH]
        return [app_commands.Choice(name=text, value=text) for text in valid_texts[: limits.MAX_CHOICE_COUNT]]

    async def _run_verb(self, interaction: discord.Interaction, verb: str, values: verb_commands.OptionValues) -> None:
        await self.send_reply(
            interaction,
            lambda _, author: replies.execute_line(
                author, verb_commands.build_verb_line(author.dispatcher, verb, values)
            ),
        )

    async def _suggest_option_values(
        self, interaction: discord.Interaction, verb: str, option_name: str, text: str
    ) -> list[app_commands.Choice[str]]:
        values = dict(iter(interaction.namespace))
        return await self.suggest_choices(
            interaction, lambda dispatcher: verb_commands.complete_option(dispatcher, verb, values, option_name, text)
        )


def create_bot(journal: Journal, setup_code: str) -> CampaignBot:
    """Return a client that serves the open `journal`. Whoever first types `/setup` with `setup_code` is its GM."""
    return CampaignBot([BotCampaign(get_campaign_id(journal), lambda: journal, setup_code)])
