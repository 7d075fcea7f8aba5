"""Encoding and decoding one stored entry."""

import json
from contextlib import suppress
from random import Random

import pydantic
import pytest
from eventsourcing.persistence import StoredEvent
from support import random_play
from support.helpers import RULESETS

from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.events import Event, GoodsGiven, NoteWritten, validate_event
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.verbs import Note
from campaign_journal.journals import Journal, JournalError
from campaign_journal.journals.storage.hash_chain import CorruptEntryError, build_chained_row
from campaign_journal.journals.storage.mapper import EntryEnvelope, EntryMapper, serialize_revision
from campaign_journal.projections.games.freeform import GAME

MAPPER = EntryMapper(lambda: GAME.ruleset)
BODY = (
    b'{"at":"2026-01-01T00:00:00Z","by":"gm","command":{"text":"Rain"},'
    b'"events":[{"type":"NoteWritten","who":null,"speaker":"Tor","secret":false,"text":"Rain"}]}'
)


def build_row(body, verb="note") -> StoredEvent:
    return build_chained_row("", 7, verb, body)


def test_decode_events_equals_events_of_whole_slot():
    row = build_row(BODY)
    expected = (NoteWritten(who=None, speaker="Tor", secret=False, text="Rain", plain=True),)
    assert MAPPER.decode_events(7, row.state) == MAPPER.to_domain_event(row).entry.events == expected


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (BODY[:-9], "torn or corrupt"),
        (BODY.replace(b"Tor", b"T\xffr"), "torn or corrupt"),
        (BODY.replace(b"NoteWritten", b"Sung"), 'unknown event type "Sung".*upgrade'),
        (BODY.replace(b'"type":"NoteWritten",', b""), "missing required field `type`"),
        (BODY.replace(b"null", b'"Tor"'), r"events\[0\]\.who"),
        (b"[]", "cannot be read"),
    ],
)
def test_damaged_row_error_names_entry_and_cause(body, message):
    row = build_row(body)
    with pytest.raises(CorruptEntryError, match=f"Entry 7 .*{message}"):
        MAPPER.to_domain_event(row)
    with pytest.raises(CorruptEntryError, match=f"Entry 7 .*{message}"):
        MAPPER.decode_events(7, row.state)


@pytest.mark.parametrize(("amount", "items"), [(1, ["rope"]), (True, iter(["rope"])), (1.0, {"rope"})])
def test_validate_event_converts_fields_to_declared_types(amount, items):
    event = validate_event(GoodsGiven(who=1, to=2, field="gear", amount=amount, items=items))
    assert (repr(event.amount), event.items) == ("1", ("rope",))


def test_validate_event_rejects_inconvertible_field():
    with pytest.raises(ValueError, match="amount"):
        validate_event(GoodsGiven(who=1, to=2, field="gear", amount="many", items=()))


@pytest.mark.parametrize("game", RULESETS)
def test_decided_events_equal_decoded_events(game):
    rng = Random(1)
    with Journal.draft(None, game, rng=rng) as journal:
        journal.play(random_play.generate_setup_script(game, rng))
        events_by_entry = {}
        for _ in range(150):
            with suppress(JournalError):
                receipt = journal.run(random_play.generate_command(game, rng, journal.head))
                events_by_entry[receipt.entry] = receipt.events
        history = journal.load_history()
        assert len(events_by_entry) > 20
        for n, events in events_by_entry.items():
            assert repr(history.get_entry(n).events) == repr(events)


def test_pydantic_model_in_game_event_is_decoded():
    class Catch(pydantic.BaseModel):
        weight: int

    class CatchLanded(Event):
        catch: Catch

    ruleset = Ruleset()
    ruleset.own_events = (CatchLanded,)
    mapper = EntryMapper(lambda: ruleset)
    slot = Slot(7, (7,), "", "", Note(text="Pike"), events=(validate_event(CatchLanded(catch={"weight": 3})),))
    assert mapper.to_domain_event(mapper.to_stored_event(EntryEnvelope(slot))).entry == slot
    assert mapper.decode_revision(8, json.dumps(serialize_revision(slot)).encode()) == slot
