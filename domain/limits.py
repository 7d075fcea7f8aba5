"""The limits on input that every game shares. Limits on dice and on rule files are beside the code that checks them."""

MAX_NAME_LENGTH = 200
"""The maximum length, in characters, of a name or another one-line label."""

MAX_TEXT_LENGTH = 100_000
"""The maximum length, in characters, of free text such as a note."""

MAX_NUMBER = 10**9
"""The maximum absolute value of a number that is typed or computed."""

MAX_FORMER_NAMES = 100
"""The number of a character's latest former names that still identify them in links."""

MAX_CHARACTERS = 5_000
"""The maximum number of character sheets in a campaign."""
MAX_BRIEF_WORDS = 150
MAX_BRIEF_LENGTH = 1_200  # In characters, which leaves room for a title and for escaping in a Discord message.
