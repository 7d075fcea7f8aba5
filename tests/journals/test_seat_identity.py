"""A long-lived seat never acts or reads as a character who takes over its entry number."""

import pytest

from campaign_journal.journals import Forbidden, Journal, Refusal, Seat

SEAT_CALLS = {
    "name": lambda seat: seat.name,
    "characters": lambda seat: seat.characters(),
    "write": lambda seat: seat.run("note hello"),
    "repeated write": lambda seat: seat.run("note hello", command_id="first"),
    "dry run": lambda seat: seat.run("note hello", dry_run=True),
    "undo": lambda seat: seat.run("undo"),
    "receipt": lambda seat: seat.find_receipt("first"),
    "completion": lambda seat: seat.complete("adjust "),
}


def test_seat_is_forbidden_after_restore_reuses_its_id(shell):
    shell.play("new Fen --rules freeform")
    shell("backup", "backup.db")
    shell.play("add Guest hp=5")
    with Journal.open(shell.directory / "campaign.db") as journal:
        seat = journal.seat("Guest")
        shell("restore", "backup.db")
        shell.play("add Tor hp=9")
        journal.seat("Tor").run("adjust Tor hp-1", command_id="first")
        for call in SEAT_CALLS.values():
            with pytest.raises(Forbidden, match="no longer in the story"):
                call(seat)
        assert "no longer in the story" in seat.answer("adjust Tor hp=0")
        assert (seat.can_undo(), journal.head) == (False, 3)


@pytest.mark.parametrize("call", SEAT_CALLS.values(), ids=SEAT_CALLS)
def test_seat_is_forbidden_after_amend_adds_other_character(game, call):
    campaign = game("freeform", "add Guest hp=5")
    seat = campaign.journal.seat("Guest")
    campaign.play("amend 2 -- add Tor hp=9")
    with pytest.raises(Forbidden):
        call(seat)


@pytest.mark.parametrize("script", ["rename Guest Ash", "amend 2 -- add Guest hp=7", "undo 2\nredo"])
def test_seat_survives_changes_to_its_own_character(game, script):
    campaign = game("freeform", "add Guest hp=5")
    seat = campaign.journal.seat("Guest")
    campaign.play(script)
    assert "hello" in str(seat.run("note hello"))


def test_seat_checks_access_inside_write_transaction(game):
    journal = game("freeform", "add Guest hp=5").journal

    def deny_inside_transaction(fingerprint):
        if journal.store.in_transaction:
            raise Refusal("The token was revoked.")

    seat = Seat(journal, journal.load_history(), 2, deny_inside_transaction)
    with pytest.raises(Refusal, match="revoked"):
        seat.run("note hello")
    assert journal.head == 2
