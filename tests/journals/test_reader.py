"""The `why`, `diff`, `log`, `audit` and `stats` queries."""

from datetime import datetime, timedelta, timezone

import pytest

from campaign_journal.journals import Journal, Refusal

TWO_SESSIONS = """
add Mira str=9 agi=7 wit=6 waterskins=2 camping_kits=1 fishing_kits=1
add Tor str=9 agi=7 wit=6 waterskins=2 camping_kits=1
session One --date 2027-01-02
forage --dice 3,4
rest
session Two --date 2027-01-09
note --by Tor "The Ferry is gone."
adjust Mira str-d4 --dice 3 --why "a wight" --as sam
roll 2d20kh --by Tor --dice 20,1
"""  # Entries 2 to 10.


@pytest.fixture
def campaign(game):
    return game("murdham", TWO_SESSIONS)


def get_entry_numbers(view):
    return [entry["entry"] for entry in view]


def test_why_lists_changes_with_running_total(campaign):
    campaign.play("amend 5 --dice 4,4")
    view = campaign.journal.why("mi", "STR")
    steps = list(view["changes"])
    assert (view["name"], view["value"]) == ("Mira", 5)
    assert [(step["entry"], step["amount"], step["total"]) for step in steps] == [(2, 9, 9), (6, -1, 8), (9, -3, 5)]
    assert (steps[1]["rule"], steps[2]["why"]) == ("Mira rests without food.", "a wight")


def test_why_tracks_list_field(campaign):
    campaign.play("adjust Tor gear+rope,axe\ngive Tor Mira gear=axe")
    assert [change["total"] for change in campaign.journal.why("Tor", "gear")["changes"]] == [
        [],
        ["axe", "rope"],
        ["rope"],
    ]


def test_why_suggests_closest_field_name(campaign):
    with pytest.raises(Refusal, match="Did you mean coins"):
        campaign.journal.why("Tor", "coin")


def test_diff_returns_net_changes(campaign):
    changes = {
        (change["name"], change["field"]): (change["before"], change["after"])
        for change in campaign.journal.diff(4)["changes"]
    }
    assert changes["Mira", "str"] == (9, 6)
    assert ("Mira", "perishables") not in changes
    assert campaign.journal.diff(1, 3)["joined"] == ["Mira", "Tor"]


@pytest.mark.parametrize(
    ("filters", "entries"),
    [
        ({}, [7, 8, 9, 10]),
        ({"session": 0}, [1, 2, 3]),
        ({"session": 1}, [4, 5, 6]),
        ({"session": "all", "who": "tor"}, [3, 5, 6, 8, 10]),
        ({"session": "all", "verb": "REST"}, [6]),
        ({"grep": "ferry"}, [8]),
        ({"grep": "wight", "who": "Tor"}, []),
    ],
)
def test_log_applies_filters(campaign, filters, entries):
    assert get_entry_numbers(campaign.journal.log(**filters)) == entries


@pytest.mark.parametrize("filters", [{"session": 3}, {"session": -1}, {"who": "Zed"}])
def test_log_refuses_unknown_session_or_character(campaign, filters):
    with pytest.raises(Refusal, match=r"no game session|No character"):
        list(campaign.journal.log(**filters))


def test_log_finds_sessions_across_blocks(game):
    campaign = game("freeform", ("session\n" + "note x\n" * 59) * 9 + "undo 122")
    assert [len(list(campaign.journal.log(session))) for session in (1, 2, 3, 8)] == [60, 119, 60, 60]


def test_audit_retains_replaced_entries(campaign):
    campaign.play("amend 5 --dice Mira:4 --why misread\nundo 8")
    assert get_entry_numbers(campaign.journal.audit(1)) == [4, 5, 6]
    records = {record["entry"]: record for record in campaign.journal.audit("all")}
    assert (records[5]["corrected_by"], [die["face"] for die in records[5]["dice"]]) == ([11], [3, 4])
    assert records[11]["replaced"] == [
        {
            "entry": 5,
            "change": "amended",
            "was": "forage --dice Mira:3 --dice Tor:4",
            "now": "forage --dice Mira:4 --dice Tor:4",
        }
    ]
    assert (records[11]["why"], records[8]["corrected_by"]) == ("misread", [12])
    assert "The Ferry is gone." in records[8]["line"]


def test_audit_records_author_dice_source_and_tags(campaign):
    campaign.play("roll d6\nrefill --force --why rain\nrule share=no")
    adjusted, _, rolled, forced, ruled = list(campaign.journal.audit())[2:]
    assert (adjusted["by"], adjusted["tags"], adjusted["dice"][0]["typed"]) == ("sam", ["adjustment"], True)
    assert (rolled["by"], rolled["dice"][0]["typed"]) == ("gm", False)
    assert (forced["tags"], ruled["tags"]) == (["override"], ["house rule"])


def test_stats_count_all_dice_in_corrected_history(campaign):
    stats = campaign.journal.stats()
    assert (stats["sessions"], stats["dice"]["d20"]) == (2, {"count": 2, "sum": 21})
    assert (stats["totals"]["food_found"], stats["totals"]["food_eaten"]) == (2, 2)
    assert list(campaign.journal.stats(session=2, who="Mira")["dice"]) == ["d4"]
    assert "d20" not in campaign.play("undo").journal.stats()["dice"]


def test_session_past_midnight_keeps_local_date():
    clock = [datetime(2027, 1, 2, 22, 30, tzinfo=timezone(timedelta(hours=-3)))]  # The 3rd, in UTC.
    with Journal.draft(None, "freeform", now=lambda: clock[0]) as journal:
        journal.play("new T --rules freeform\nsession Late")
        clock[0] += timedelta(hours=3)
        journal.play("note dawn\namend 2 -- session Later")
        assert "Later (2027-01-02)" in next(journal.log())["lines"][0]["text"]
        assert "2027-01-03" not in journal.recap()[0]
        assert [record["at"] for record in journal.audit()][:2] == [
            "2027-01-02T22:30:00-03:00",
            "2027-01-03T01:30:00-03:00",
        ]
