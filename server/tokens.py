"""The tokens in the links. Each is derived from the campaign's key.

The key is in a `KeyRecord` and never in the journal, since journals are copied and mailed. The record has the key on
its first line. Each later line is a revoked principal, `_KEY_FILE_VERSION`, `_MOVED_TO_DATABASE` or a legacy binding.
"""

import re
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from threading import RLock
from typing import Final, Literal

from campaign_journal.domain.errors import JournalError, Refusal, StorageError, UsageError
from campaign_journal.journals import Journal
from campaign_journal.journals.fingerprints import FingerprintCache
from campaign_journal.journals.storage.sqlite import SQLiteStore
from campaign_journal.journals.storage.store import Store

from .key_records import DatabaseKeyRecord, FileKeyRecord, KeyRecord, MemoryKeyRecord
from .legacy_seats import list_legacy_seat_ids
from .state_directory import compute_record_id, get_campaign_id, get_state_directory

GM: Final = "gm"
PLAYERS: Final = "players"
Principal = Literal["gm", "players"] | int
"""The identity that a token authenticates. An integer is a character's id."""

TOKEN_VARIABLES: dict[Principal, str] = {GM: "CAMPAIGN_GM_TOKEN", PLAYERS: "CAMPAIGN_PLAYER_TOKEN"}
_VALID_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{16,}")
_SIGNATURE_LENGTH = 24
_SELECTOR_LENGTH = 8
_KEY_FILE_VERSION = "version=2"  # A key file without this line was written by release 0.2.0.
_MOVED_TO_DATABASE = "moved"  # A key file is copied only once, so that no two campaigns of a database share a key.


class AuthenticationError(JournalError):
    """A token that authenticates no one."""


class TokenManager:
    """Issues, checks and revokes one campaign's tokens.

    A seat's token is a selector, which finds the character's id without showing it, and a signature of the
    character's fingerprint. It is therefore invalid for any other character who later has that id.

    `token_variables` names the variables of `environment` that replace derived tokens.
    """

    def __init__(
        self, environment: Mapping[str, str], token_variables: Mapping[Principal, str] = TOKEN_VARIABLES
    ) -> None:
        self.token_variables = token_variables
        self.environment_tokens = {
            principal: token for principal, name in token_variables.items() if (token := environment.get(name))
        }
        for principal, token in self.environment_tokens.items():
            if not _VALID_TOKEN.fullmatch(token):
                raise UsageError(
                    f"${token_variables[principal]} needs at least 16 characters, all from A-Z, a-z, 0-9 and ._~+/=-. "
                    "Unset it, and a token is generated."
                )
        if len(set(self.environment_tokens.values())) < len(self.environment_tokens):
            raise UsageError(
                f"${' and $'.join(token_variables.values())} are the same, so players could write. Change one."
            )
        self.key_directory = get_state_directory("links", environment)
        self.fingerprints = FingerprintCache()
        self.on_gm_token_change: Callable[[], None] = lambda: None
        self._lines = _generate_key_lines()
        self.record: KeyRecord = MemoryKeyRecord(self._lines)
        self.memory_records: dict[str, KeyRecord] = {}
        """The records that could not be saved, by name. Managers that share it issue the same tokens."""
        self._record_id = ""
        self._reload_lock = RLock()  # Otherwise an earlier read could overwrite the lines of a later one.
        self._journal: Journal | None = None

    @property
    def key_file(self) -> Path | None:
        """The key file. None if the key is in a database, or only in memory."""
        return self.record.path if isinstance(self.record, FileKeyRecord) else None

    @property
    def is_key_remote(self) -> bool:
        """Whether the key is in a database. If so, other servers' revocations apply only after `reload_key`."""
        return isinstance(self.record, DatabaseKeyRecord)

    def load_key(self, journal: Journal, scope: str = "") -> None:
        """Use the key of `journal`'s campaign. If it has none, save the key that is in use, if possible.

        Copies of a journal file share a key, unless they have different values of `scope`.
        """
        self._journal, history, store = journal, journal.load_history(), journal.store
        campaign_id = get_campaign_id(journal)
        self._record_id = compute_record_id(campaign_id, scope) if scope else campaign_id
        row_name = f"{store.table_prefix} {campaign_id}"
        if not isinstance(store, SQLiteStore) and (row := DatabaseKeyRecord.open_if_permitted(store, row_name)):
            _move_key_to_database(FileKeyRecord(self.key_directory / campaign_id), row)
            row.create(self._lines)
            self.record, self._record_id = row, row_name
        else:
            self.record = self.open_record(self._record_id, None, self._lines)
        self.reload_key()
        if _KEY_FILE_VERSION not in self._lines:
            # Tokens of release 0.2.0 sign only an id. Bind each to the character who had that id in that release.
            bindings = [
                _format_binding(character_id, self.fingerprints.load(history, character_id))
                for character_id in list_legacy_seat_ids(journal, history)
            ]
            self.record.append_lines([*bindings, _KEY_FILE_VERSION])
            self.reload_key()

    def load_named_key(self, name: str, database: Store | None) -> None:
        """Use the key `name`, which belongs to no campaign, creating it if necessary. See `open_record`."""
        self.record = self.open_record(name, database, self._lines)
        self.reload_key()

    def open_record(self, name: str, database: Store | None, initial_lines: Iterable[str]) -> KeyRecord:
        """Return the record `name`, which is created with `initial_lines` if it is missing.

        It is in `database` if there is one that permits it, otherwise in a file, or in memory as a last resort.
        """
        record = (database and DatabaseKeyRecord.open_if_permitted(database, name)) or FileKeyRecord(
            self.key_directory / name
        )
        try:
            record.create(initial_lines)
            record.read_lines()
        except OSError:
            return self.memory_records.setdefault(name, MemoryKeyRecord(initial_lines))
        return record

    def open_companion_record(self, purpose: str) -> KeyRecord:
        """Return the campaign's record for `purpose`, which is stored beside its key."""
        assert self._journal
        return self.open_record(f"{self._record_id}-{purpose}", self._journal.store if self.is_key_remote else None, ())

    def reload_key(self) -> None:
        """Read the key and its revocations. If the record was deleted, generate a key, which revokes every link."""
        with self._reload_lock, suppress(OSError):
            if is_deleted := not (lines := self.record.read_lines()):
                self._lines = _generate_key_lines()
                self.record.create(self._lines)
                lines = self.record.read_lines()
            self._lines = lines or self._lines
            if is_deleted and GM not in self.environment_tokens:
                self.on_gm_token_change()

    def _read_lines(self) -> tuple[str, ...]:
        """Return the record's lines. A file is read on each call, so that a revocation reaches every server."""
        if not self.is_key_remote:
            self.reload_key()
        return self._lines

    def get_feed_secret(self) -> str:
        """Return a secret that is the same on every server that honours the same GM's token."""
        return self.environment_tokens.get(GM) or _compute_signature(self._read_lines()[0], "feed")

    def get_token(self, principal: Principal) -> str:
        """Return the current token of `principal`. For a character's id, it queries the journal."""
        fingerprint = ""
        if isinstance(principal, int):
            assert self._journal
            fingerprint = self.fingerprints.load(self._journal.load_history(), principal)
        return self.environment_tokens.get(principal) or _derive_tokens(self._read_lines(), principal, fingerprint)[-1]

    def build_link(self, url: str, principal: Principal) -> str:
        """Return `url` with the current token of `principal` in its fragment."""
        return f"{url}#token={self.get_token(principal)}"

    def revoke_token(self, principal: Principal) -> None:
        """Invalidate the current token of `principal`, so that `get_token` returns a new one."""
        if principal in self.environment_tokens:
            raise Refusal(
                f"This link comes from ${self.token_variables[principal]}. To revoke it, restart with another value."
            )
        self.reload_key()
        try:
            self.record.append_lines([str(principal)])
        except StorageError as error:
            raise StorageError(f"The link was not revoked. {error}") from None
        self.reload_key()
        if principal == GM:
            self.on_gm_token_change()

    def find_character_id(self, token: str, character_ids: Iterable[int]) -> int | None:
        """Return the one of `character_ids` that `token` selects, or None. It does not authenticate the token."""
        ids_by_prefix = _index_token_prefixes(self._read_lines(), tuple(character_ids))
        return ids_by_prefix.get(token[: len("seat.") + _SELECTOR_LENGTH])

    def authenticate(self, token: str, fingerprints: Mapping[int, str]) -> Principal:
        """Return the principal of `token`, or raise `AuthenticationError`. `fingerprints` has candidates by id."""
        candidates: dict[Principal, str] = dict.fromkeys(TOKEN_VARIABLES, "")
        candidates.update(fingerprints.items())
        lines, encoded = self._read_lines(), token.encode(errors="replace")
        for principal, fingerprint in candidates.items():
            *revoked, current = (
                [self.environment_tokens[principal]]
                if principal in self.environment_tokens
                else _derive_tokens(lines, principal, fingerprint)
            )
            if secrets.compare_digest(encoded, current.encode()):
                return principal
            if token in revoked:
                raise AuthenticationError(_explain_denial(token, is_revoked=True))
        raise AuthenticationError(_explain_denial(token, is_revoked=False))


def _generate_key_lines() -> tuple[str, ...]:
    return secrets.token_hex(32), _KEY_FILE_VERSION


def _move_key_to_database(file: FileKeyRecord, row: DatabaseKeyRecord) -> None:
    """If `row` is missing, create it from `file`, so that the links which were issued from that file stay valid."""
    with suppress(OSError):
        if (lines := file.read_lines()) and _MOVED_TO_DATABASE not in lines and not row.read_lines():
            row.create(lines)
            with suppress(StorageError):  # The file is read-only.
                file.append_lines([_MOVED_TO_DATABASE])


def _format_binding(principal: Principal, fingerprint: str) -> str:
    """Return the key file line that keeps a character's token in the format of release 0.2.0."""
    return f"legacy={principal}:{fingerprint}"


def _compute_signature(*parts: object) -> str:
    digest = blake2b(" ".join(map(str, parts)).encode(), digest_size=_SIGNATURE_LENGTH * 3 // 4).digest()
    return urlsafe_b64encode(digest).decode()


def _derive_prefix(key: str, character_id: int) -> str:
    return f"seat.{_compute_signature(key, 'selector', character_id)[:_SELECTOR_LENGTH]}"


def _derive_legacy_tokens(lines: tuple[str, ...], principal: Principal) -> list[str]:
    """Return the tokens that sign only `principal`, oldest first. The GM's and the spectators' have this format."""
    role = "seat" if isinstance(principal, int) else principal
    return [
        f"{role}.{_compute_signature(lines[0], principal, generation)}"
        for generation in range(lines.count(str(principal)) + 1)
    ]


@lru_cache(maxsize=1024)
def _derive_tokens(lines: tuple[str, ...], principal: Principal, fingerprint: str) -> list[str]:
    """Return every token issued to `principal` under the key file's `lines`. All but the last are revoked."""
    if not isinstance(principal, int) or _format_binding(principal, fingerprint) in lines:
        return _derive_legacy_tokens(lines, principal)
    key, generations = lines[0], range(lines.count(str(principal)) + 1)
    return [
        _derive_prefix(key, principal) + _compute_signature(key, principal, generation, fingerprint)
        for generation in generations
    ]


@lru_cache(maxsize=128)
def _index_token_prefixes(lines: tuple[str, ...], character_ids: tuple[int, ...]) -> dict[str, int]:
    """Return each character's id by the prefixes of their tokens, in both formats."""
    ids_by_prefix = {}
    for character_id in character_ids:
        prefix = _derive_prefix(lines[0], character_id)
        for token in (prefix, *_derive_legacy_tokens(lines, character_id)):
            ids_by_prefix[token[: len(prefix)]] = character_id
    return ids_by_prefix


def _explain_denial(token: str, is_revoked: bool) -> str:
    role, _, signature = token.partition(".")
    hint = {
        GM: "Open the link that “campaign serve” prints, or ask whoever runs it for yours.",
        **dict.fromkeys(("seat", PLAYERS), "Ask the GM for your link."),
    }.get(role)
    general_hint = "The GM's link is printed by “campaign serve”, and the others are under Links on the GM's page."
    if not token:
        return f"This needs a link, or its token in the header Authorization: Bearer TOKEN. {general_hint}"
    if is_revoked:
        return f"This link has been revoked. {hint}"
    if role == "seat" and len(signature) in (_SIGNATURE_LENGTH, _SELECTOR_LENGTH + _SIGNATURE_LENGTH):
        return f"This link is not one of this campaign's, or its character is no longer in the story. {hint}"
    if hint and len(signature) == _SIGNATURE_LENGTH:
        return f"This link is not one of this campaign's. {hint}"
    return f"This link is cut off or mistyped: copy the whole of it. {hint or general_hint}"
