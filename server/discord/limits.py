"""The limits that Discord's API documents. Lengths are in characters."""

MAX_MESSAGE_LENGTH = 2000
MAX_NONCE_LENGTH = 25

MAX_COMMAND_COUNT = 100  # In one server.
MAX_OPTION_COUNT = 25
MAX_CHOICE_COUNT = 25  # Also of autocomplete's suggestions.
MAX_CHOICE_LENGTH = 100
MAX_NAME_LENGTH = 32
MAX_DESCRIPTION_LENGTH = 100

MAX_EMBED_COUNT = 10
MAX_EMBEDS_LENGTH = 6000  # Of all the embeds of one message.
MAX_EMBED_TITLE_LENGTH = 256  # Also of a field's name.
MAX_EMBED_DESCRIPTION_LENGTH = 4096
MAX_EMBED_FIELD_COUNT = 25
MAX_EMBED_FIELD_LENGTH = 1024

MAX_ATTACHMENT_BYTES = 10 * 1024 * 1024
AUTOCOMPLETE_TIMEOUT = 2.5  # Seconds. Discord waits for 3, and autocomplete cannot be deferred.
