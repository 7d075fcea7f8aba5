"""English phrasing for recaps: numbers, articles, clauses and the subject for a group of characters."""

import re
from collections.abc import Sequence

from msgspec import Struct

from campaign_journal.domain.items import format_item_label
from campaign_journal.domain.state import State
from campaign_journal.domain.text import format_list

from ..sentence import Sentence, Subject
from ..text.event_renderers import format_field_quantity
from ..text.inflection import pluralize_noun
from ..text.spans import CompositeText, UserText
from ..wording import Wording, build_subject

PARTY_SUBJECT = Subject("the companions", is_plural=True, is_name=False)
PRONOUN_SUBJECT = Subject("they", is_plural=True, is_name=False)
NUMBER_WORDS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_PLURAL_PATTERN = re.compile(r"[^s]s( of .*| \(.*)?$")
_NO_ARTICLE_PATTERN = re.compile(
    r"^(an?|the|some|his|her|their|one|two|three) "
    r"|\b(armou?r|mail|leather|oil|chalk|twine|water|food|gear|wine|ale|salt|ink|bread|meat|firewood|gold|silver)$"
)


def build_group_subject(state: State, character_ids: Sequence[int]) -> Subject:
    """Return `PARTY_SUBJECT` if `character_ids` are all of three or more present characters, otherwise their names."""
    if len(character_ids) > 2 and set(character_ids) == {character.id for character in state.get_present_characters()}:
        return PARTY_SUBJECT
    return build_subject(state, character_ids)


def lowercase_article(name: str) -> str:
    """Return `name` as it is written inside a sentence: `the hangman` for `The hangman`."""
    return re.sub("^The ", "the ", name)


def format_number(number: int) -> str:
    """Return `number` as a word from 0 ("no") to 10, and otherwise in digits."""
    return NUMBER_WORDS[number] if 0 <= number < len(NUMBER_WORDS) else f"{number:,}"


def format_frequency(count: int) -> str:
    """Return "twice", "three times" and so on, for a `count` above 1."""
    return "twice" if count == 2 else f"{format_number(count)} times"


def format_count_in_words(count: int, singular: str, plural_form: str = "") -> str:
    """Return `count` with its noun: `a watch`, `three watches`, `40 watches`."""
    return f"a {singular}" if count == 1 else f"{format_number(count)} {plural_form or f'{singular}s'}"


def format_natural_counts(twenty_count: int, one_count: int) -> list[str]:
    """Return a phrase for each count of natural 20s and of natural 1s that is not 0."""
    counts = {"natural 20": twenty_count, "natural 1": one_count}
    return [format_count_in_words(count, noun) for noun, count in counts.items() if count]


def add_article(noun: str) -> str:
    """Return `noun` preceded by "a" or "an"."""
    return f"{'an' if re.match('(?i)[aeio]|u(?!ni|se)|hour', noun) else 'a'} {noun}"


def format_item_count(item: str, count: int) -> str:
    """Return `count` of `item` as a noun phrase, such as `a dagger` or `3 torches`.

    Proper names, mass nouns and plurals get no article: `Excalibur`, `the bell`, `caltrops`, `chain mail ×2`.
    """
    if not "a" <= item[0] <= "z" or _NO_ARTICLE_PATTERN.search(item):
        return format_item_label(item, count)
    if count > 1:
        return f"{count:,} {pluralize_noun(item)}"
    return item if _PLURAL_PATTERN.search(item) else add_article(item)


def format_amount(wording: Wording, state: State, field_name: str, item: str, amount: int) -> str:
    """Return `amount` of `item`, or if that is empty, of the number `field_name`: `a torch`, `3 wand charges`."""
    if item:
        return format_item_count(item, amount)
    text = format_field_quantity(wording, state, field_name, amount)
    label, noun = wording.format_label(field_name), text.removeprefix(f"{amount} ")
    if amount == 1 and noun != label:
        return add_article(noun)
    return f"{format_number(amount) if any(map(str.isdigit, label)) else f'{amount:,}'} {noun}"


def format_cause(preposition: str, cause: str) -> str:
    """Return the user's `cause` as " PREPOSITION CAUSE", in parentheses if `preposition` is empty, or else ""."""
    opening, closing = (f" {preposition} ", "") if preposition else (" (", ")")
    return cause and CompositeText.from_pieces(opening, UserText(cause), closing)


class Clause(Struct, frozen=True):
    """A verb, its grammatical objects, and the text that follows them."""

    verb: str  # `singular|plural`, such as `reaches|reach`.
    objects: Sequence[str]
    suffix: str = ""


def join_clauses(clauses: Sequence[Clause]) -> Sentence:
    """Return one sentence of all `clauses`, such as `{who} loses 4 health and a torch, and gains 3 coins.`"""
    parts, values = [], {}
    for index, clause in enumerate(clauses):
        parts.append(f"{{{clause.verb}}} {{what{index}}}")
        values[f"what{index}"] = CompositeText.from_pieces(format_list(clause.objects), clause.suffix)
    if len(clauses) == 2 and clauses[0].verb == clauses[1].verb:
        parts[1] = "{what1}"
    if len(clauses) > 1 and any(len(clause.objects) > 1 or clause.suffix for clause in clauses):
        parts[-2] += ","
    return Sentence(f"{{who}} {format_list(parts, limit=len(parts))}.", **values)
