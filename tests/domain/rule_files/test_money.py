"""A game's coins form one purse, which makes change for every kind of payment."""

from random import Random

import pytest
from support.helpers import build_adopt_line

from campaign_journal.domain.purse import Coin, Purse
from campaign_journal.journals import JournalError

WORTHS = {"pp": 1000, "gp": 100, "ep": 50, "sp": 10, "cp": 1}
RULES = """
name = "market"
[fields]
gp = { worth = 100 }
pp = { worth = 1000 }
ep = { worth = 50, change = false }
sp = { worth = 10 }
cp = { worth = 1 }
wealth = { formula = "@purse.sp" }
[recap]
charts = ["gp"]
[procedures.lodge]
who = "NAME"
steps = [{ adjust = "gp-2.5", say = "{who} takes a room." }]
"""


@pytest.fixture
def market(game):
    campaign = game("freeform", "")
    campaign.journal.run(build_adopt_line(RULES))
    return campaign


def get_coins(campaign, name):
    return " ".join(f"{coin}={count}" for coin in WORTHS if (count := campaign.sheet(name)[coin]))


@pytest.mark.parametrize(
    ("before", "line", "after"),
    [
        ("pp=3", "adjust Ash gp-25", "gp=5"),
        ("pp=1 gp=9", "adjust Ash gp-4", "pp=1 gp=5"),
        ("pp=1 gp=1 ep=1 sp=6 cp=7", "adjust Ash gp-2", "pp=1 sp=1 cp=7"),
        ("pp=1 gp=2 cp=37", "adjust Ash gp-5", "gp=7 sp=3 cp=7"),
        ("pp=1", "adjust Ash cp-3", "gp=9 sp=9 cp=7"),
        ("pp=1 ep=1", "adjust Ash sp-7", "gp=9 ep=1 sp=3"),
        ("gp=1 ep=1", "adjust Ash sp-2", "gp=1 sp=3"),
        ("gp=1 ep=1", "adjust Ash sp-15", ""),
        ("gp=5", "adjust Ash gp-1.5", "gp=3 sp=5"),
        ("gp=1 ep=1 sp=5", "adjust Ash gp-1.5", "ep=1"),
        ("gp=1", "adjust Ash gp+.55", "gp=1 sp=5 cp=5"),
        ("pp=1", "adjust party gp-d6 --dice 4", "gp=6"),
        ("pp=1 gp=2", "adjust Ash gp=0", "pp=1"),
        ("pp=1", "lodge Ash", "gp=7 sp=5"),
        ("gp=12.5 sp=1", "note nothing", "gp=12 sp=6"),
    ],
)
def test_payment_makes_change(market, before, line, after):
    assert get_coins(market.play(f"add Ash {before}\n{line}"), "Ash") == after


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("adjust Ash gp-4", "Ash has only 3 gp and 4 sp, so cannot pay 4 gp."),
        ("adjust Ash gp-3.5", "cannot pay 3 gp and 5 sp."),
        ("give Ash Bo sp=35", "cannot give 35 sp."),
        ("split 4 gp --from Ash", "cannot give 4 gp."),
        ("lodge Bo", "Bo has no money"),
        ("adjust Ash gp-0.005", "fraction of 1 cp"),
        ("adjust Ash gp-1/2", "has a fraction"),
        ("adjust Ash gp-d6+0.5", "has a fraction"),
        ("adjust Ash gp=1.5", "has a fraction"),
        ("adjust Ash gear+torch:1.5", "has a fraction"),
        ("adjust Ash silver-1", "Did you mean sp?"),
    ],
)
def test_invalid_payment_is_refused(market, line, cause):
    market.play("add Ash gp=3 sp=4\nadd Bo").assert_refused(line, cause)


def test_give_and_split_make_change_in_a_stash(market):
    market.play("""
        add Ash
        add Bo
        add Chest pp=2 --stash
        give Chest Ash gp=1.5
        split 10.4 gp --from Chest
        expect Ash gp=6 sp=7 wealth=67
        expect Bo gp=5 sp=2 wealth=52
        expect Chest pp=0 gp=8 sp=1
    """)


@pytest.mark.parametrize("line", ["adjust Ash gp-3", "lodge Ash"])
def test_why_shows_exchange_before_payment(market, line):
    market.play(f"add Ash pp=3\n{line}")
    assert "changed 1 pp into 10 gp" in list(market.journal.why("Ash", "pp")["changes"])[-1]["rule"]
    assert [change["total"] for change in market.journal.why("Ash", "gp")["changes"]][:2] == [0, 10]


def test_correction_decides_exchange_again(market):
    market.play("add Ash pp=3\nloot: adjust Ash gp+1\nadjust Ash gp-25\namend loot -- adjust Ash gp+15")
    assert get_coins(market, "Ash") == "pp=2"


def test_gain_in_any_coin_pays_off_debt(market):
    market.play("add Ash gp=1 gear=rope\nadd Bo\nloot: adjust Ash pp+1\nadjust Ash gp-6\nundo loot --keep")
    market.assert_refused("adjust Ash cp-1", "Ash is in debt")
    market.play("adjust Ash sp+25\nexpect Ash gp=-3 sp=5\ngive Ash Bo all\nadjust Bo pp+1\ngive Bo Ash pp=1")
    assert get_coins(market, "Ash") == "gp=7 sp=5"


@pytest.mark.parametrize(
    ("change", "expected"), [("gp-25", "gp=30"), ("gp+1.5", "pp=3"), ("gp-0.5", "pp=2 gp=9 sp=10")]
)
def test_ended_effect_restores_worth_of_purse(game, change, expected):
    campaign = game("5e", f"add Ash hp=9 pp=3\nadjust Ash {change} --duration 1h\npass 1")
    assert get_coins(campaign, "Ash") == expected


def test_seat_pays_with_change(game):
    campaign = game("5e", "add Ash hp=9 pp=1")
    campaign.journal.seat("Ash").run("adjust Ash gp-1.5")
    assert get_coins(campaign, "Ash") == "gp=8 sp=5"


def test_recap_omits_exchange(market):
    market.play("add Ash pp=3\nadjust Ash pp-1 gear+horse\nadjust Ash gp-5 gear+saddle")
    recap = market.journal.answer("recap")
    assert "buys" in recap
    assert "has changed" not in recap


def test_random_payments_conserve_worth(market):
    rng, totals = Random(1), {"Ash": 3000, "Bo": 0}
    market.play("add Ash pp=3\nadd Bo")
    for _ in range(200):
        (payer, other), coin, count = rng.sample([*totals], 2), rng.choice([*WORTHS]), rng.randint(1, 12)
        cost = count * WORTHS[coin]
        try:
            market.journal.run(f"give {payer} {other} {coin}={count}")
        except JournalError:
            assert cost > totals[payer]
        else:
            totals |= {payer: totals[payer] - cost, other: totals[other] + cost}
        sheet = market.sheet(payer)
        assert min(sheet[name] for name in WORTHS) >= 0
        assert sum(sheet[name] * worth for name, worth in WORTHS.items()) == totals[payer]


def test_exchange_is_exact_for_coins_that_do_not_divide_each_other():
    rng, coins = Random(2), [Coin("penny", 1), Coin("groat", 4), Coin("noble", 7, False), Coin("crown", 30)]
    purse = Purse(coins)
    for _ in range(500):
        sheet, name = {coin.name: rng.randint(0, 4) for coin in coins}, rng.choice(coins).name
        changes = purse.plan_exchange(sheet, name, count := rng.randint(0, purse.count_obtainable(sheet, name)))
        assert purse.compute_total(changes, "penny") == 0
        assert changes.get(name, 0) >= count
        assert all(sheet[coin] + change >= 0 for coin, change in changes.items())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("worth = 1 }", "worth = 2 }", "The smallest coin has worth = 1"),
        ("worth = 10 }", "change = false }", "It goes with worth."),
        ("worth = 10 }", "worth = 10, shared = true }", "It cannot go with shared."),
        ("@purse.sp", "@purse.spp", "Did you mean sp?"),
    ],
)
def test_invalid_coin_is_diagnosed(market, old, new, cause):
    market.assert_refused(build_adopt_line(RULES.replace(old, new)), cause)


def test_mistyped_coin_error_suggests_nearest_coin(game):
    game("5e", "add Vex hp=9 gp=5").assert_refused("adjust Vex gq-2", '"gq"', "Did you mean gp?")


@pytest.mark.parametrize("change", ["gp+1.500", "xp+1.000"])
def test_point_that_may_separate_thousands_is_refused(game, change):
    game("5e", "add Mira hp=9").assert_refused(f"adjust Mira {change}", "thousands separator")
