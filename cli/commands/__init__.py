"""The subcommands of `campaign`, and the registry that imports them on demand."""
