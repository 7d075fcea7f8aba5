"""A recap may omit events, but every statement in it is true.

These tests parse the recap's English text, and compare each claim with the events.
"""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from random import Random

import pytest
from support.helpers import remove_brief

from campaign_journal.domain.events import NumberAdjusted
from campaign_journal.domain.murdham.events import ForageRolled, PlaceReached, RestTaken, WatchSpent
from campaign_journal.journals import JournalError
from campaign_journal.projections.recap.phrasing import NUMBER_WORDS

NAMES = ("Mira", "Tor", "Ash", "Bo")
PLACES = ("North", "Farnorth", "South", "Farsouth", "Cave", "Lake")
SHEET = "str=9 agi=9 wit=9 coins=500 rations=40 waterskins=40 camping_kits=1"
ACTIVITY_PHRASES = {"travel": "on the road", "explore": "exploring"}
NAME_PATTERN = f"(?:{'|'.join(NAMES)})"
SUBJECT_PATTERN = re.compile(rf"The companions|They|{NAME_PATTERN}(?:(?:, | and ){NAME_PATTERN})*")
COUNT_PATTERN = rf"(a|\d+|{'|'.join(NUMBER_WORDS)})"


def create_campaign(game, names=NAMES):
    return game("murdham", "".join(f"add {name} {SHEET}\n" for name in names))


def render_text_recap(campaign):
    return remove_brief(campaign.journal.recap(format="text")[0])


def generate_line(rng):
    participants = " ".join(rng.sample(NAMES, rng.choice((0, 0, 1, 2))))
    name, place = rng.choice(NAMES), rng.choice(PLACES)
    routine = (
        f"watch travel {participants} --to {place} --wild",
        f"watch explore {participants}",
        f"rest {participants}",
        "rest",
    )
    rare = (f"away {name}", f"back {name}", f"back {name}", f"die {name}", "note Hush.", f"rest --skip {name}:eat")
    others = (
        f"go {place} {participants} --wild",
        f"forage {name} --dice 2",
        f"adjust {name} coins{rng.choice('+-')}{rng.randint(1, 3)}0",
    )
    return rng.choice(rng.choice((*[routine] * 7, others, others, rare)))


def tally_events(journal):
    amounts, routes = Counter(), defaultdict(list)
    state, slots = journal.walk_session()
    for event in (event for slot in slots for event in slot.events):
        event.apply(state)
        name = event.people() and state.get_name(event.people()[0])
        if type(event) is WatchSpent and event.activity in ACTIVITY_PHRASES:
            amounts[name, ACTIVITY_PHRASES[event.activity]] += 1
        elif type(event) is RestTaken and not event.unmet:
            amounts[name, "rests"] += 1
        elif type(event) is ForageRolled:
            amounts["rations"] += event.perishables
        elif type(event) is NumberAdjusted:
            amounts[name, "coins"] += event.amount
        elif type(event) is PlaceReached:
            routes[name].append(event.place)
    return amounts, routes


def parse_number(word):
    return 1 if word in ("a", "") else int(word) if word.isdigit() else NUMBER_WORDS.index(word.lower())


def parse_claims(text):
    """Return the amounts and the routes that the recap `text` claims, in the form that `tally_events` returns.

    The key `(name, activity, "some")` counts claims that give no amount.
    """
    amounts, routes, party = Counter(), defaultdict(list), set(NAMES)
    paragraphs = [line for line in text.split("\nWhat changed")[0].splitlines() if line.endswith(".")]
    for sentence in re.split(r"(?<=\.) ", " ".join(paragraphs)):
        if days := re.fullmatch(r"(\w+) days (.*), fed and rested\.", sentence):
            amounts.update({(name, "rests"): parse_number(days[1]) for name in party})
            amounts.update({(name, activity, "some"): 1 for name in party for activity in days[2].split(" and ")})
        if not (subject := SUBJECT_PATTERN.match(sentence)):
            continue
        names = set(re.findall(NAME_PATTERN, subject[0])) or set(party)
        party = party - names if re.search(r" away| dies?\b", sentence) else party
        party = party | names if " back" in sentence else party
        amounts["rations"] += sum(map(parse_number, re.findall(rf"forages? {COUNT_PATTERN} ration", sentence)))
        for name in names:
            for count, activity in re.findall(rf"{COUNT_PATTERN} watch(?:es)? (on the road|exploring)", sentence):
                amounts[name, activity] += parse_number(count)
            amounts[name, "rests"] += sum(
                map(
                    parse_number,
                    re.findall(rf"rests? well(?: {COUNT_PATTERN} times)?", sentence.replace("twice", "2 times")),
                )
            )
            for verb, count in re.findall(rf"(gain|lose|part)s? (?:with )?{COUNT_PATTERN} coin", sentence):
                amounts[name, "coins"] += parse_number(count) * (1 if verb == "gain" else -1)
            if route := re.findall("|".join(PLACES), sentence):
                routes[name] += [*route[1:], route[0]] if "by way of" in sentence else route
    return amounts, routes


def is_subsequence(candidate, sequence):
    remaining = iter(sequence)
    return all(item in remaining for item in candidate)


@pytest.mark.parametrize("seed", range(30))
def test_recap_claims_match_events(game, seed):
    rng, campaign = Random(seed), create_campaign(game)
    for _ in range(45):
        with suppress(JournalError):
            campaign.journal.run(generate_line(rng))
    (actual, actual_routes), (claimed, claimed_routes) = (
        tally_events(campaign.journal),
        parse_claims(render_text_recap(campaign)),
    )
    assert claimed["rations"] == actual["rations"]
    for name in NAMES:
        assert (claimed[name, "rests"], claimed[name, "coins"]) == (actual[name, "rests"], actual[name, "coins"])
        for activity in ACTIVITY_PHRASES.values():
            minimum = claimed[name, activity] + claimed[name, activity, "some"]
            # A single watch on the road before an arrival is omitted.
            is_partial = claimed[name, activity, "some"] or activity == "on the road"
            assert minimum <= actual[name, activity] if is_partial else minimum == actual[name, activity]
        assert is_subsequence(claimed_routes[name], actual_routes[name])
        assert claimed_routes[name][-1:] == actual_routes[name][-1:]


def test_split_party_has_separate_routes(game):
    legs = (("Mira", "North"), ("Tor Ash", "South"), ("Mira", "Farnorth"), ("Tor Ash", "Farsouth"))
    script = "".join(f"watch travel {names} --to {place} --wild\n" for names, place in legs)
    recap = render_text_recap(create_campaign(game, NAMES[:3]).play(script))
    assert "Mira reaches Farnorth, by way of North. Tor and Ash reach Farsouth, by way of South." in recap


def test_round_trip_lists_each_leg(game):
    script = "".join(f"go {place} --wild\n" for place in ("Cave", "Lake", "Cave"))
    assert "The companions reach Cave, then Lake, then Cave again." in render_text_recap(
        create_campaign(game).play(script)
    )


def test_rest_is_attributed_only_to_participants(game):
    campaign = game(
        "sunder", "add A marks=5 nerve=9 heart=9\nadd B marks=5 nerve=9 heart=9\nshort-rest A\nend-rest\nlong-rest B"
    )
    assert "A takes a Short Rest. " in render_text_recap(campaign)
    assert "B takes a Long Rest." in render_text_recap(campaign)
