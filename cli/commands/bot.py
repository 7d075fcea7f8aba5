"""The `bot` command, which runs the Discord bot."""

import logging
import os
import secrets
import sys
from contextlib import ExitStack
from functools import partial

from campaign_journal.domain.errors import JournalError, StorageError, UsageError, build_missing_extra_error
from campaign_journal.domain.text import format_list
from campaign_journal.journals import Journal
from campaign_journal.journals.campaign_registry import JournalAddress, is_registry_location, open_registry

from ..context import CliContext, declare_command
from ..output import print_result, print_to_stderr

TOKEN_VARIABLE = "CAMPAIGN_DISCORD_TOKEN"


@declare_command("bot", "bot")
def run_bot(cli_context: CliContext) -> None:
    """Run the Discord bot, until Ctrl-C.

    It takes its token from $CAMPAIGN_DISCORD_TOKEN, and prints an invitation link and a setup code. If -j is a
    directory, or a PostgreSQL URL with no -c, it serves every campaign there, each with a code of its own.
    """
    try:
        import aiohttp
        import discord

        from campaign_journal.server.discord.campaign import BotCampaign
        from campaign_journal.server.discord.client import CampaignBot
        from campaign_journal.server.state_directory import get_campaign_id
    except ImportError:
        raise build_missing_extra_error("bot", "discord") from None
    if not (token := os.environ.get(TOKEN_VARIABLE, "").strip()):
        raise UsageError(f"${TOKEN_VARIABLE} is not set. Set it to your bot's token, from Discord's Developer Portal.")
    with ExitStack() as open_journals:

        def open_journal(address: JournalAddress) -> Journal:
            return open_journals.enter_context(Journal.open(*address))

        campaigns: dict[str, BotCampaign] = {}
        copies_by_id: dict[str, dict[str, JournalAddress]] = {}
        for name, address in _list_addresses(cli_context).items():
            try:
                with Journal.open(*address) as journal:
                    campaign_id, label = get_campaign_id(journal), name or journal.status()["title"]
            except JournalError as error:
                if not name:
                    raise
                print_to_stderr(f"{name} is not served. {error}")
                continue
            copies_by_id.setdefault(campaign_id, {})[label] = address
        for campaign_id, copies in copies_by_id.items():
            if len(copies) > 1:  # They share one channel, and any of them could be the backup.
                message = "are copies of one campaign, so none is served. Keep one here, or select one with -j or -c."
                print_to_stderr(f"{format_list(copies)} {message}")
                continue
            [(label, address)] = copies.items()
            campaigns[label] = BotCampaign(campaign_id, partial(open_journal, address), secrets.token_hex(8))
        if not campaigns:
            raise UsageError("There is no campaign to serve. Start one with: campaign -j FILE new TITLE --rules GAME")
        bot = CampaignBot([*campaigns.values()])
        codes = {label: campaign.setup_code for label, campaign in campaigns.items()}
        bot.on_login = partial(_print_invitation, cli_context.json, codes)
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False  # The bot uses no voice.
        try:
            bot.run(token, log_level=logging.WARNING, root_logger=True)
        except discord.LoginFailure:
            raise UsageError(
                f"Discord refused the token in ${TOKEN_VARIABLE}. Reset it in the Developer Portal."
            ) from None
        except (aiohttp.ClientError, discord.HTTPException) as error:
            raise StorageError(f"Cannot reach Discord: {error}") from None


def _list_addresses(cli_context: CliContext) -> dict[str, JournalAddress]:
    """Return the address of each campaign that -j and -c select, by name. A single journal has the name ""."""
    if not is_registry_location(cli_context.location, cli_context.campaign):
        return {"": JournalAddress(cli_context.location, cli_context.campaign)}
    registry = open_registry(cli_context.location)
    return {name: registry.get_address(name) for name in registry.list_names()}


def _print_invitation(as_json: bool, codes: dict[str, str], invitation_url: str) -> None:
    lines = [
        "The bot is running. Ctrl-C stops it. To invite it to your server, open:",
        f"  {invitation_url}",
        "To become the GM, type this in the channel where you play. It works once; a channel that is set up stays so.",
        *(f"  {label}: /setup code:{code}" for label, code in codes.items()),
    ]
    print_result(as_json, {"invitation": invitation_url, "setup_codes": codes}, lines)
    sys.stdout.flush()
