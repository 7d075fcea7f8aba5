"""The journal as an eventsourcing Application, command ids, and a journal whose game is not installed."""

import json

import pytest
from eventsourcing.application import Application

from campaign_journal.journals import Journal, StorageError, UsageError, game_registry, replay
from campaign_journal.journals.export.file_replay import verify_export


@pytest.fixture
def journal(address):
    with Journal.create(title="Test", rules="freeform", **address) as journal:
        journal.play("add Vex gold=0\n" + "adjust Vex gold+1\n" * 100)
        yield journal


def test_notification_log_has_one_notification_per_entry(journal):
    with journal.store.transaction(commit=False):
        journal.run("note Never kept")
    for line in ("note --secret Hush", "reveal 103", "undo 5"):
        journal.run(line, command_id=line)
    application = journal.application
    assert isinstance(application, Application)
    log = application.notification_log.select(start=1, limit=1000)
    assert [notification.id for notification in log] == [*range(1, 106)]
    assert [notification.topic for notification in log] == [
        json.loads(line)["type"] for line in journal.export("jsonl")
    ]
    assert application.recorder.max_notification_id() == 105
    assert [(slot.n, slot.stands) for slot in application.mapper.to_domain_event(log[-1]).slots] == [(5, False)]
    with pytest.raises(UsageError, match="run or record"):
        application.save(application.mapper.to_domain_event(log[-1]))


def test_command_id_must_be_integer_or_nonempty_text(journal):
    assert [journal.run("note Hello", command_id=command_id).repeated for command_id in (1841, 1841, "1841", 0)] == [
        0,
        1,
        1,
        0,
    ]
    for command_id in ("", True, 1.5, b"1841"):
        with pytest.raises(UsageError, match="command id"):
            journal.run("note Hello", command_id=command_id)
    assert journal.head == 104


def test_missing_game_permits_only_backup_export_and_verify(address, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("campaign_journal.journals.storage.mapper.get_game_package", lambda name: "some-game")
        with Journal.create(title="Test", rules="freeform", **address) as journal:
            journal.play("add Vex\nundo")
            head = journal.verify()["head"]
    monkeypatch.setattr(
        "campaign_journal.journals.storage.mapper.load_journal_game",
        lambda command, package: game_registry.load_journal_game({"rules": "uninstalled"}, package),
    )
    export = tmp_path / "all.jsonl"
    with Journal.open(**address) as journal:
        journal.write(journal.export("jsonl"), export)
        if "campaign" not in address:
            journal.backup(tmp_path / "copy.db")
        for report in (journal.verify(head), verify_export(export, head)):
            assert (report["head_found_at"], report["events"]) == (3, None)
            assert "some-game" in report["unchecked"]
        for operation in (journal.status, journal.rebuild, journal.export, lambda: journal.run("note Hello")):
            with pytest.raises(StorageError, match="some-game"):
                operation()
    with pytest.raises(StorageError, match="some-game"):
        replay(export, tmp_path / "restored.db")
