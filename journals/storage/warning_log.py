"""The library's warnings, which go to the `campaign_journal` logger."""


def log_warning(message: str, *arguments: object) -> None:
    """Log `message`, formatted with `arguments` as by the `%` operator, as a warning."""
    import logging  # Importing it takes 4% of a one-shot command's time.

    logging.getLogger("campaign_journal").warning(message, *arguments, stacklevel=2)
