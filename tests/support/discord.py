"""A Discord server that simcord simulates in process, with a GM, two players, a spectator and the real bot."""

import asyncio
import functools
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import simcord
from support.waiting import TIMEOUT

from campaign_journal.server.discord import create_bot

SETUP_CODE = "open-sesame"


def run_async(test):
    """Decorate an async test so that it runs in a new thread, since Playwright's event loop occupies the main one."""

    @functools.wraps(test)
    def run_test(*args, **kwargs):
        with ThreadPoolExecutor(1) as executor:
            return executor.submit(asyncio.run, test(*args, **kwargs)).result()

    return run_test


def simulate_discord(bot):
    """Return an async context manager that connects `bot` to a simulated Discord, and yields its environment."""
    return simcord.run(bot, settle_timeout=TIMEOUT)


class SimulatedServer:
    def __init__(self, env):
        self.env, self.guild = env, env.create_guild()
        self.channel = self.guild.create_text_channel("game")
        self.gm, self.ann, self.bob, self.spectator = (
            self.guild.add_member(env.create_user(name)) for name in ("gm", "ann", "bob", "spectator")
        )

    async def slash(self, member, command, /, **options):
        """Return the one message that answers the slash command."""
        return get_reply(await member.slash(self.channel, command, **options))

    async def do(self, member, line):
        return await self.slash(member, "do", line=line)

    async def click(self, member, message, label):
        return get_reply(await member.click(message, label=label))

    async def suggest(self, member, command, option, text, /, **options):
        choices = await member.autocomplete(self.channel, command, option, text, **options)
        return [choice["value"] for choice in choices]

    async def read_channel(self):
        """Let the bot look at the journal, and return the text of every message that a spectator can see."""
        await self.env.advance_time(1.5)
        return [message.content for message in self.channel.history(viewer=self.spectator)]


def get_reply(result):
    assert result.acknowledged
    return result.followups[-1] if result.followups else result.response


@asynccontextmanager
async def start_server(journal, **seats):
    """Yield a server whose channel is bound to `journal`. `seats` gives the character of `ann` and of `bob`."""
    async with simulate_discord(create_bot(journal, SETUP_CODE)) as env:
        server = SimulatedServer(env)
        await server.slash(server.gm, "setup", code=SETUP_CODE)
        for name, character in seats.items():
            await server.slash(server.gm, "seat", user=getattr(server, name), character=character)
        yield server
