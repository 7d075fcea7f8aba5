"""The HTTP API, the table page and the Discord bot."""
