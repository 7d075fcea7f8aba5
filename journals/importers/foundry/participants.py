"""Classify the users and actors of a Foundry world."""

from collections import Counter

from ..json_values import Record, format_json_value, get_nested

UNNAMED_USER_PREFIX = "User "
_ASSISTANT_ROLE, _OWNER_PERMISSION = 3, 3  # The lowest role that is a GM's, and the permission of an actor's owner.
_OUT_OF_CHARACTER = "1"


class Participants:
    """The GMs, players and monsters of a world. `conceals_gm_rolls` means that its settings hide names or totals."""

    def __init__(
        self, users: list[Record], actors: list[Record], messages: list[Record], conceals_gm_rolls: bool = False
    ) -> None:
        self.conceals_gm_rolls = conceals_gm_rolls
        self.names = {format_json_value(user["_id"]): format_json_value(user.get("name")) for user in users}
        roles = {format_json_value(user["_id"]): user["role"] for user in users if type(user.get("role")) is int}
        self._players = {user_id for user_id, role in roles.items() if role < _ASSISTANT_ROLE}
        self._gms = roles.keys() - self._players
        self._monsters = {format_json_value(actor["_id"]) for actor in actors if self._is_monster(actor)}
        language_counts = Counter(filter(None, map(_get_language, messages)))
        self._common_languages = {
            "",
            "common",
            *(language for language, _ in language_counts.most_common("common" not in language_counts)),
        }

    def _is_monster(self, actor: Record) -> bool:
        return actor.get("type") != "character" and not self.find_player_owners(actor)

    def find_player_owners(self, actor: Record) -> set[str]:
        """Return the IDs of the players who own `actor`, with "default" if everyone does."""
        return get_owner_ids(actor) & {"default", *self._players}

    def get_speaker(self, message: Record) -> str:
        """Return the name shown on `message`. An out-of-character message shows the user, not the token's alias."""
        user = _get_author_id(message)
        alias = "" if _is_out_of_character(message) else _get_speaker_field(message, "alias").strip()
        return alias or self.names.get(user) or (user and UNNAMED_USER_PREFIX + user)

    def is_from_player(self, message: Record) -> bool:
        """Return whether a player sent `message` as anything other than a monster."""
        return _get_author_id(message) in self._players and _get_speaker_field(message, "actor") not in self._monsters

    def has_known_author(self, message: Record) -> bool:
        return (user := _get_author_id(message)) in self._players or user in self._gms

    def is_in_common_language(self, message: Record) -> bool:
        """Return whether everyone could read `message`. The Polyglot module scrambles other languages."""
        return _get_language(message) in self._common_languages


def get_owner_ids(actor: Record) -> set[str]:
    """Return the IDs of the users who own `actor`, with "default" if everyone does."""
    permissions = actor.get("ownership") or actor.get("permission")
    if type(permissions) is not dict:
        return set()
    return {user_id for user_id, permission in permissions.items() if permission == _OWNER_PERMISSION}


def has_actor(message: Record) -> bool:
    return bool(_get_speaker_field(message, "actor") or _get_speaker_field(message, "token"))


def _get_author_id(message: Record) -> str:
    return format_json_value(message.get("author") or message.get("user"))


def _get_speaker_field(message: Record, key: str) -> str:
    speaker = message.get("speaker")
    return format_json_value(speaker.get(key) if type(speaker) is dict else speaker if key == "alias" else None)


def _is_out_of_character(message: Record) -> bool:
    return format_json_value(message.get("style", message.get("type"))) == _OUT_OF_CHARACTER


def _get_language(message: Record) -> str:
    return (
        ""
        if _is_out_of_character(message)
        else format_json_value(get_nested(message, "flags", "polyglot", "language")).lower()
    )
