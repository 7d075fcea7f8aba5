"""Read the characters of a dnd5e world, and decide which of them are the party."""

from collections import defaultdict
from pathlib import Path

from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.text import format_count

from ...filesystem.progress import ProgressCallback
from ...filesystem.text_input import open_text_lines
from ..characters.fifth_edition import GAME
from ..characters.model import CharacterSource, ImportedCharacter
from ..json_values import Record, get_records, get_text, get_value, parse_json, refuse_malformed_data
from ..log import DAMAGED_MESSAGE, Log, iter_with_progress
from .actors import FORMAT, LABEL, is_dnd5e_actor, read_actor
from .databases import is_leveldb, parse_line_records, read_leveldb_items
from .effects import get_system_data
from .files import find_chat_database, read_manifest_value, read_world_title
from .participants import Participants, get_owner_ids
from .settings import get_setting

_EMBEDDED_COLLECTIONS = ("items", "effects")


def _find_actor_database(path: Path) -> Path | None:
    """Return the database of actors that `path` is, or that the dnd5e world `path` holds, or None."""
    if path.resolve().name in ("actors", "actors.db"):
        return path if path.is_file() or is_leveldb(path) else None
    if read_manifest_value(path, "system") not in ("", "dnd5e"):
        return None
    return _find_database(path / "data", "actors") or _find_database(path, "actors")


def _find_database(directory: Path, collection: str) -> Path | None:
    """Return the database of `collection` in `directory`. LevelDB wins, since a migrated world keeps a stale file."""
    if is_leveldb(directory / collection):
        return directory / collection
    return file if (file := directory / f"{collection}.db").is_file() and file.stat().st_size else None


def read_party(root: Path, progress: ProgressCallback) -> CharacterSource | None:
    """Return the characters in `root`, which is a world or its database of actors, or None unless it is of dnd5e."""
    if not (database := _find_actor_database(root)):
        return None
    actors = _read_records(database, root)
    with refuse_malformed_data(str(database)):
        if not any(map(is_dnd5e_actor, actors)):
            return None
        users, settings = (
            _read_records(sibling, root)
            if database != root and (sibling := _find_database(database.parent, name))
            else []
            for name in ("users", "settings")
        )
        candidates = [actor for actor in actors if actor.get("type") == "character"]
        skip_reasons = _find_skip_reasons(candidates, actors, users, settings)
    source = CharacterSource(
        FORMAT, LABEL, GAME, title="" if database == root else read_world_title(database.resolve())
    )
    if database != root and (chat := find_chat_database(root)):
        source.has_chat = chat.is_dir() or chat.stat().st_size > 0
    for actor in iter_with_progress(candidates, progress):
        try:
            with refuse_malformed_data(f'The actor "{get_text(actor, "name")}" in {database}'):
                character = read_actor(actor)
        except Refusal:
            if actor["_id"] not in skip_reasons:
                raise
            character = ImportedCharacter(get_text(actor, "name"), is_damaged=True)
        character.source_id, character.skip_reason = actor["_id"], skip_reasons.get(actor["_id"], "")
        source.characters.append(character)
    if other_count := len(actors) - len(candidates):
        source.warnings.append(
            f"Left out: {format_count(other_count, 'NPC, vehicle or group', 'NPCs, vehicles and groups')}."
        )
    return source


def _read_records(database: Path, root: Path) -> list[Record]:
    """Return the records in `database`, with their embedded items and effects. Refuse a link that leaves `root`."""
    for path in (database, *(database.iterdir() if database.is_dir() else ())):
        if not path.resolve().is_relative_to(root.resolve()):
            raise Refusal(f"{path} is a link to a file outside {root}. Replace it with a copy.")
    if database.is_dir():
        with refuse_malformed_data(str(database)):
            return _join_embedded_records(read_leveldb_items(database))
    log = Log(FORMAT)
    with open_text_lines(database) as lines:
        records = parse_line_records(lines, log)
    if damage := log.skipped.get(DAMAGED_MESSAGE):
        raise Refusal(
            f"{database} is damaged: {damage.first_location} is not a record. Stop Foundry, and copy it again."
        )
    return records


def _join_embedded_records(pairs: list[tuple[bytes, bytes]]) -> list[Record]:
    """Return the top-level records in the LevelDB `pairs`, in which each character's lists of IDs become records.

    The key of an embedded record is like `!actors.items.effects!ACTOR.ITEM.EFFECT`.
    """
    values = {tuple(key.decode(errors="replace").split("!", 2)[1:]): value for key, value in pairs}

    def load_record(collection: str, path: str) -> Record:
        record = parse_json(values[collection, path].decode(errors="replace")) | {"_id": path.rpartition(".")[2]}
        if "." in collection or record.get("type") == "character":
            for name in _EMBEDDED_COLLECTIONS:
                keys = [(f"{collection}.{name}", f"{path}.{record_id}") for record_id in record.get(name) or ()]
                record[name] = [load_record(*key) for key in keys if key in values]
        return dict(record)

    return [load_record(*key) for key in values if len(key) == 2 and "." not in key[0]]


def _find_skip_reasons(
    candidates: list[Record], actors: list[Record], users: list[Record], settings: list[Record]
) -> dict[str, str]:
    """Return the reason why each of `candidates` that is not in the party is left out, by actor ID."""
    participants = Participants(users, [], [])
    # The GM who creates an actor owns it, so without the users a second owner is taken for a player.
    owner_ids = {
        actor["_id"]: participants.find_player_owners(actor)
        or (get_owner_ids(actor) if not users and len(get_owner_ids(actor)) > 1 else set())
        for actor in candidates
    }
    assigned_ids = {user["_id"]: user["character"] for user in users if user.get("character") in owner_ids}
    reasons = {}
    for actor in candidates:
        if not any(item.get("type") == "class" for item in get_records(actor, "items")):
            reasons[actor["_id"]] = "it has no class"
        elif not owner_ids[actor["_id"]]:
            reasons[actor["_id"]] = "no player owns it"
    playable_ids = owner_ids.keys() - reasons.keys()
    if member_ids := _find_party_members(actors, settings, playable_ids):
        return dict.fromkeys(playable_ids - member_ids, "it is not in the party's group") | reasons
    assigned_ids = {user_id: actor_id for user_id, actor_id in assigned_ids.items() if actor_id in playable_ids}
    for actor in candidates:
        if actor["_id"] in playable_ids and actor["_id"] not in assigned_ids.values():
            if get_text(actor, "name").endswith("(Copy)"):
                reasons[actor["_id"]] = "it is a copy"
            elif assigned_ids and owner_ids[actor["_id"]] <= {"default", *assigned_ids}:
                reasons[actor["_id"]] = "its player has another character"
    return reasons


def _find_party_members(actors: list[Record], settings: list[Record], playable_ids: set[str]) -> set[str]:
    """Return the IDs in `playable_ids` of the primary party, or else of a group that has most of them."""
    members_by_group: dict[str, set[str]] = defaultdict(set)
    for group in actors:
        if group.get("type") == "group":
            for member in get_system_data(group).get("members") or ():
                members_by_group[group["_id"]] |= {
                    member if type(member) is str else member.get("actor")
                } & playable_ids
    if primary := members_by_group.get(get_value(get_setting(settings, "dnd5e.primaryParty"), "actor")):
        return primary
    largest: set[str] = max(members_by_group.values(), key=len, default=set())
    return largest if 2 * len(largest) > len(playable_ids) else set()
