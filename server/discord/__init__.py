"""The Discord bot. `docs/discord.md` describes its use."""

from .client import create_bot

__all__ = ["create_bot"]
