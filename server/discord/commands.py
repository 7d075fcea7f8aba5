"""The slash commands that every campaign has. A game's verbs get theirs from `verb_commands`."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

import discord
from discord import app_commands

from campaign_journal.journals import Forbidden, Seat, UsageError
from campaign_journal.journals.dispatcher import LineDispatcher
from campaign_journal.journals.parsing.completion import UserCompleter
from campaign_journal.journals.parsing.queries import About, Why
from campaign_journal.journals.parsing.query import Query

from . import embeds, limits
from .campaign import BotCampaign
from .replies import Author, Reply, execute_line

SHARE_DESCRIPTION = "Post it in the channel, as players may see it."

type Choices = list[app_commands.Choice[str]]


class Responder(Protocol):
    """What these commands call on the client. `CampaignBot` describes each method."""

    async def bind_channel(self, interaction: discord.Interaction, code: str) -> None: ...

    async def send_reply(
        self,
        interaction: discord.Interaction,
        compute_reply: Callable[[BotCampaign, Author], Reply],
        share: bool = False,
    ) -> None: ...

    async def suggest_choices(
        self, interaction: discord.Interaction, complete: Callable[[LineDispatcher], Iterable[str]]
    ) -> Choices: ...


def build_fixed_commands(bot: Responder) -> list[app_commands.Command[Any, ..., None]]:
    """Return `/setup`, `/seat`, `/do` and the commands that read, all of which answer through `bot`."""

    def build_autocomplete(query: type[Query], field: str) -> Any:
        async def suggest_values(interaction: discord.Interaction, text: str) -> Choices:
            return await bot.suggest_choices(
                interaction,
                lambda dispatcher: UserCompleter(dispatcher.get_capabilities()).complete_argument(
                    query, field, [], text
                ),
            )

        return suggest_values

    async def suggest_lines(interaction: discord.Interaction, text: str) -> Choices:
        # The line itself comes first, since Enter picks the first suggestion.
        return await bot.suggest_choices(interaction, lambda dispatcher: [text.strip(), *dispatcher.complete(text)])

    @app_commands.command(name="setup", description="Play a campaign in this channel, as its GM.")
    @app_commands.describe(code="The setup code, which is printed where the bot was started.")
    async def bind_channel(interaction: discord.Interaction, code: str) -> None:
        await bot.bind_channel(interaction, code)

    @app_commands.command(name="seat", description="Let a player act for a character. Only the GM can.")
    @app_commands.describe(user="The player.", character="Their character. Leave it out to make them a spectator.")
    @app_commands.autocomplete(character=build_autocomplete(Why, "name"))
    async def assign_seat(interaction: discord.Interaction, user: discord.User, character: str | None = None) -> None:
        def update_seats(campaign: BotCampaign, _: Author) -> Reply:
            if not campaign.is_gm(interaction.user.id):
                raise Forbidden("Only the GM can give a seat.")
            if campaign.is_gm(user.id):
                raise UsageError("The GM needs no seat, and can act for anyone by name.")
            name = campaign.assign_seat(user.id, character)
            text = f"{user.display_name} plays {name}." if name else f"{user.display_name} is a spectator."
            return Reply(embeds.escape_lines([text], limits.MAX_MESSAGE_LENGTH))

        await bot.send_reply(interaction, update_seats)

    @app_commands.command(name="do", description="Type any line, such as: 1d20+5, status or help.")
    @app_commands.describe(line="A command, a query or dice.")
    @app_commands.autocomplete(line=suggest_lines)
    async def run_line(interaction: discord.Interaction, line: str) -> None:
        await bot.send_reply(interaction, lambda _, author: execute_line(author, line))

    def choose_names(campaign: BotCampaign, user_id: int, character: str | None) -> tuple[str, ...]:
        """Return `character` if it is given, or else the name of the user's own character, if they have one."""
        dispatcher = campaign.get_dispatcher(user_id)
        return (character,) if character else (dispatcher.name,) if isinstance(dispatcher, Seat) else ()

    @app_commands.command(name="sheet", description="Show a character's sheet.")
    @app_commands.describe(character="By default your own, or else everyone's.", share=SHARE_DESCRIPTION)
    @app_commands.autocomplete(character=build_autocomplete(Why, "name"))
    async def show_sheet(interaction: discord.Interaction, character: str | None = None, share: bool = False) -> None:
        def build_reply(campaign: BotCampaign, author: Author) -> Reply:
            names = choose_names(campaign, interaction.user.id, character)
            return embeds.build_sheet_reply(author.dispatcher.get_query_service(), names)

        await bot.send_reply(interaction, build_reply, share)

    @app_commands.command(name="why", description="List each change that made a value what it is.")
    @app_commands.describe(field="A field, such as hp.", character="By default your own.", share=SHARE_DESCRIPTION)
    @app_commands.autocomplete(field=build_autocomplete(Why, "field"), character=build_autocomplete(Why, "name"))
    async def show_field_history(
        interaction: discord.Interaction, field: str, character: str | None = None, share: bool = False
    ) -> None:
        def build_reply(campaign: BotCampaign, author: Author) -> Reply:
            if not (names := choose_names(campaign, interaction.user.id, character)):
                raise UsageError("Give the character option too, since you have no seat.")
            return embeds.build_query_reply(author.dispatcher.get_query_service(), Why(name=names[0], field=field))

        await bot.send_reply(interaction, build_reply, share)

    @app_commands.command(name="about", description="Show all that is known of a person, a place or a quest.")
    @app_commands.describe(name="Its name.", share=SHARE_DESCRIPTION)
    @app_commands.autocomplete(name=build_autocomplete(About, "name"))
    async def show_topic(interaction: discord.Interaction, name: str, share: bool = False) -> None:
        def build_reply(_: BotCampaign, author: Author) -> Reply:
            return embeds.build_query_reply(author.dispatcher.get_query_service(), About(name=name))

        await bot.send_reply(interaction, build_reply, share)

    @app_commands.command(name="recap", description="Show the brief of a game session, with its full recap attached.")
    @app_commands.describe(session="Its number. By default, the current one.", share=SHARE_DESCRIPTION)
    async def show_recap(interaction: discord.Interaction, session: int | None = None, share: bool = False) -> None:
        def build_reply(_: BotCampaign, author: Author) -> Reply:
            return embeds.build_recap_reply(author.dispatcher.get_query_service(), session)

        await bot.send_reply(interaction, build_reply, share)

    return [bind_channel, assign_seat, run_line, show_sheet, show_field_history, show_topic, show_recap]
