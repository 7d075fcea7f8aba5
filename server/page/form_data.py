"""The request body of a submitted form."""

from collections.abc import Mapping

from pydantic import BaseModel

from campaign_journal.journals import UsageError

FormData = Mapping[str, list[str]]
"""A form's values, by control name."""


class FormSubmission(BaseModel):
    """The JSON body of the page's POST requests."""

    fields: dict[str, list[str]]
    id: str | None = None  # The command id. A retry repeats it, so that the command is recorded once.
    write: bool = False  # Unless it is true, the request changes nothing.

    def check_is_write(self) -> None:
        """Raise `UsageError` unless the request explicitly asks to write."""
        if not self.write:
            raise UsageError('The request lacks "write": true, so nothing was changed. Reload the page.')


def get_first_value(form_data: FormData, name: str) -> str:
    """Return the first value of control `name` in `form_data`, or "" if it has none."""
    return next(iter(form_data.get(name, ())), "")


def require_single_line(text: str) -> str:
    """Return `text`. Raise `UsageError` if it has more than one line."""
    if len(lines := text.strip().splitlines()) > 1:
        raise UsageError(
            f"That is {len(lines)} lines, and nothing was recorded. Send one command at a time. "
            "For a note of several lines, use the Note button."
        )
    return text
