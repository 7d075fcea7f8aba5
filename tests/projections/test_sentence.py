"""`Sentence` templates take any subject, so a recap can merge them without parsing their text."""

from campaign_journal.domain.murdham.events import GrewGroggy, WatchSpent
from campaign_journal.projections.sentence import Sentence, Subject
from campaign_journal.projections.wording import Sentences

PARTY = Subject("the companions", is_plural=True, is_name=False)
ADD_THREE_CHARACTERS = "".join(f"add {name} str=9 agi=9 wit=9\n" for name in ("Mira", "Tor", "Ash"))
ARRIVAL = Sentence("{who} {reaches|reach} {place}.", place="the Fen")


def test_name_as_subject_keeps_its_case():
    assert str(ARRIVAL.with_subject(Subject("ash"))) == "ash reaches the Fen."


def test_plural_subject_selects_plural_verb():
    assert str(ARRIVAL.with_subject(PARTY)) == "The companions reach the Fen."


def test_subject_inside_sentence_is_not_capitalized():
    assert str(Sentence("Rain soaks {who}.").with_subject(PARTY)) == "Rain soaks the companions."


def test_placeholder_syntax_in_value_is_not_expanded():
    sentence = Sentence("{who} says {words}", words="{who} {a|b}").with_subject(Subject("{words}"))
    assert str(sentence) == "{words} says {who} {a|b}"


def test_nested_sentence_shares_subject():
    sentence = Sentence("{who} {rests|rest}{more}.", more=Sentence(", and {heals|heal} {n}", n=2))
    assert str(sentence.with_subject(PARTY)) == "The companions rest, and heal 2."


def test_recap_merges_sentences_from_replaced_renderers(game, monkeypatch):
    campaign = game("murdham", f"{ADD_THREE_CHARACTERS}session\nwatch travel\nwatch travel\nwatch travel")
    replacements = Sentences()
    replacements.tells(WatchSpent, merges_subjects=True)(lambda *_: Sentence("Hours go by for {who}."))
    replacements.tells(GrewGroggy, merges_subjects=True)(lambda *_: Sentence("Sleep calls to {who}."))
    for event_type, renderer in replacements.items():
        monkeypatch.setitem(campaign.journal.wording.renderers, event_type, renderer)
    recap = campaign.journal.recap(format="text")[0]
    assert "The companions spend three watches on the road. Sleep calls to the companions." in recap
