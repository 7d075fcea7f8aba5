"""The documented HTTP API: commands, queries and the event feed."""
