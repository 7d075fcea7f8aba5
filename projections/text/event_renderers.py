"""The render functions of the events that all rulesets share, and text helpers for the games' own."""

import re
from collections.abc import Iterable, Mapping

from campaign_journal.domain import events
from campaign_journal.domain.dice.faces import COIN, FATE
from campaign_journal.domain.fields import Field, format_value
from campaign_journal.domain.items import format_item_label
from campaign_journal.domain.limits import MAX_NUMBER
from campaign_journal.domain.links import Link
from campaign_journal.domain.state import State
from campaign_journal.domain.text import format_list, format_quantity

from ..sentence import Sentence
from ..views.sheets import build_all_sheet_rows
from ..wording import RenderContext, Sentences, Wording
from .inflection import conjugate_verb, pluralize_noun
from .spans import CompositeText, MarkdownText, UserText

SHARED_RENDERERS = Sentences()
register_renderer = SHARED_RENDERERS.tells
_CHARGED_ITEM_PATTERN = re.compile(r"(wand|staff|rod)($|_of_)")


def format_field_amount(context: RenderContext, amount: int, field: str) -> str:
    """Return `amount` followed by the label of `field`, such as "3 coins"."""
    return format_field_quantity(context.wording, context.state, field, amount)


def format_field_quantity(wording: Wording, state: State, field_name: str, amount: int) -> str:
    """Return `amount` followed by the label and the unit of `field_name`: "3 coins", "1 wand charge"."""
    label = wording.format_label(field_name)
    field = wording.ruleset.find_field(state, field_name)
    if not (field and (unit := get_field_unit(field))):
        return format_quantity(amount, label)
    singular_label = format_quantity(1, label).removeprefix("1 ")
    noun = unit if singular_label.lower() in unit.lower() else f"{label} {unit}"
    return format_quantity(1, noun) if amount == 1 else f"{amount} {pluralize_noun(noun)}"


def get_field_unit(field: Field) -> str:
    """Return the declared unit of `field`, or "charge" for a number named after a charged item, or else ""."""
    return field.unit or ("charge" if _CHARGED_ITEM_PATTERN.match(field.name) else "")


def format_item_list(names: Iterable[str], counts: Mapping[str, int]) -> str:
    """Return `names` as an English list, each with its count from `counts`: "dagger and torch ×3"."""
    return format_list(format_item_label(name, counts.get(name, 1)) for name in names)


def has_end_punctuation(text: str) -> bool:
    return text.endswith(tuple('.!?…"”'))


def add_end_punctuation(text: str) -> str:
    """Return `text`, with a period appended unless it already ends a sentence."""
    return text if has_end_punctuation(text) else f"{text}."


def format_text_suffix(text: str) -> str:
    """Return the end of a sentence: a colon and the user's `text`, or only a period if `text` is empty."""
    return CompositeText.from_pieces(": ", UserText(add_end_punctuation(text))) if text else "."


@register_renderer(events.CampaignStarted)
def _render_campaign_started(event: events.CampaignStarted, context: RenderContext) -> str:
    return (
        f"{event.title} begins, under the {context.wording.ruleset.get_effective_ruleset(context.state).title} rules."
    )


@register_renderer(events.HouseRuleSet)
def _render_house_rule_set(event: events.HouseRuleSet, context: RenderContext) -> str:
    rule = context.wording.format_label(event.rule) if context.brief else event.rule  # The log shows the name as typed.
    if context.brief and isinstance(event.value, bool):
        return f"The house rule “{rule}” is {'on' if event.value else 'off'} from here on."
    return f"House rule: from here on, {rule} is {format_value(event.value)}."


def format_session_subtitle(event: events.SessionBegan, session_number: int) -> str:
    """Return ": TITLE" for the game session that `event` began, or "" if its title is empty or `session_number`.

    An imported spreadsheet's session column often holds only the number.
    """
    return "" if event.title in ("", str(session_number)) else f": {event.title}"


@register_renderer(events.SessionBegan)
def _render_session_began(event: events.SessionBegan, context: RenderContext) -> str:
    return (
        f"Session {context.state.session} begins{format_session_subtitle(event, context.state.session)} ({event.date})."
    )


@register_renderer(events.SummaryWritten)
def _render_summary_written(event: events.SummaryWritten, context: RenderContext) -> Sentence:
    return Sentence("In brief: {text}", text=MarkdownText(event.text))


def _is_outside_add_command(event: events.CounterDeclared, context: RenderContext) -> bool:
    """Return whether the entry's characters all exist, which is false while `add` declares a new one's fields."""
    return all(character_id in context.state.characters for character_id in context.involved)


def _is_implied_maximum(event: events.CounterDeclared, context: RenderContext) -> bool:
    """Return whether `event` declares the plain `max_` field that `track` adds to a resource with no fixed maximum."""
    resource = event.counter.startswith("max_") and context.state.custom_fields.get(event.counter.removeprefix("max_"))
    is_plain = not (event.kind or event.low or event.spent or event.recharge) and event.high is None
    return bool(resource and is_plain and "high" not in resource and resource.keys() & {"recharge", "personal"})


@register_renderer(
    events.CounterDeclared,
    is_logged=lambda event, context: (
        _is_outside_add_command(event, context) and not _is_implied_maximum(event, context)
    ),
)
def _render_counter_declared(event: events.CounterDeclared, context: RenderContext) -> str:
    owner = "The party now" if event.shared else "The sheets now"
    suffix = "s" if event.shared else ""
    if event.kind:
        type_description = {"list": "a list", "items": "a counted list", "text": "text"}[event.kind]
        return f"{owner} hold{suffix} {context.wording.format_label(event.counter)}, as {type_description}."
    bounds = [
        event.low and ("which may go below 0" if event.low == -MAX_NUMBER else f"at least {event.low}"),
        event.high is not None and f"at most {event.high}",
        event.spent and "never to be overspent",
        event.recharge
        and f"{f'regaining {event.regain}' if event.regain else 'refilled'} at each {event.recharge.replace('-', ' ')}",
        event.unit and f"in {pluralize_noun(event.unit)}",
        event.verb and f"with the verb “{event.verb}”",
        event.personal and "for those who are given it",
    ]
    return (
        ", ".join(
            [
                f"{owner} count{suffix} {context.wording.format_label(event.counter)}",
                *(bound for bound in bounds if isinstance(bound, str)),
            ]
        )
        + "."
    )


@register_renderer(events.CharacterAdded)
def _render_character_added(event: events.CharacterAdded, context: RenderContext) -> Sentence:
    sheet = context.wording.ruleset.get_sheet(context.state, event.who)
    if context.state.has_flag(context.sheet, "stash"):
        rows = () if context.brief else build_all_sheet_rows(context.wording, sheet)
        contents = "; ".join(text if label == "Counters" else f"{label.lower()} {text}" for label, text in rows)
        return Sentence("{who} is set up as a stash{held}.", held=contents and f": {contents.replace('   ', ', ')}")
    summary = context.wording.summarize_sheet(sheet)
    if context.brief or not summary:
        return Sentence("{who} {joins|join} the story.")
    return Sentence("{who} joins the story: {summary}.", summary=summary)


@register_renderer(events.CharacterRenamed)
def _render_character_renamed(event: events.CharacterRenamed, context: RenderContext) -> str:
    return f"{event.was} is known as {event.name} from here on."


@register_renderer(events.SourceRecorded)
def _render_source_recorded(event: events.SourceRecorded, context: RenderContext) -> Sentence:
    return Sentence("{who}'s sheet takes its values{source}.", source=context.consume_purpose("from") or " from a file")


@register_renderer(events.CharacterLeft, merges_subjects=True)
def _render_character_left(event: events.CharacterLeft, context: RenderContext) -> Sentence:
    return Sentence("{who} {is|are} away.")


@register_renderer(events.CharacterReturned, merges_subjects=True)
def _render_character_returned(event: events.CharacterReturned, context: RenderContext) -> Sentence:
    return Sentence("{who} {is|are} back.")


@register_renderer(events.CharacterRetired)
def _render_character_retired(event: events.CharacterRetired, context: RenderContext) -> Sentence:
    return Sentence("{who} {retires|retire}.")


_PARTICIPLE_PATTERN = re.compile(r"([a-z]+ed|slain|eaten|shot) by |[a-z]+ing (the|an?|his|her|their) ")


@register_renderer(events.CharacterDied)
def _render_character_died(event: events.CharacterDied, context: RenderContext) -> Sentence:
    if event.ability:
        return Sentence("{who} {dies|die}, with no {ability} left.", ability=event.ability.upper())
    if event.cause:
        separator = "," if context.brief and _PARTICIPLE_PATTERN.match(event.cause) else ":"
        return Sentence("{who} {dies|die}" + separator + " {cause}", cause=UserText(add_end_punctuation(event.cause)))
    if context.brief and context.purpose:
        return Sentence("{who} {dies|die}, killed{cause}.", cause=context.consume_purpose("by"))
    return Sentence("{who} {dies|die}{cause}.", cause=context.consume_purpose("of"))


@register_renderer(events.CharacterRevived)
def _render_character_revived(event: events.CharacterRevived, context: RenderContext) -> Sentence:
    return Sentence("{who} {lives|live} again.")


@register_renderer(events.NumberAdjusted)
def _render_number_adjusted(event: events.NumberAdjusted, context: RenderContext) -> Sentence:
    value = context.sheet[event.field]
    roll_text = " ({} rolls {})".format(*event.rolled) if event.rolled else ""
    field = context.wording.ruleset.get_field(context.state, event.field)
    subject = "The party" if field.shared else "{who}"
    if not event.amount and context.brief:
        return Sentence(subject + " stays at {value}.", value=format_field_amount(context, value, event.field))
    if not event.amount:
        return Sentence(
            "No change to " + subject.lower() + "'s {field}{rolled}, still {value}{reason}.",
            field=context.wording.format_label(event.field),
            rolled=roll_text,
            value=value,
            reason=f": it can go no {'higher' if event.asked > 0 else 'lower'}" if event.asked else "",
        )
    verb, preposition = ("gains", "for") if event.amount > 0 else ("loses", "for" if field.spent else "to")
    if event.amount < 0 and (field.shared or not context.state.has_flag(context.sheet, "dead")):
        if field.verb:
            verb, preposition = conjugate_verb(field.verb)[0], "for"
        elif field.recharge or get_field_unit(field) == "charge":
            verb, preposition = "spends", "on"
    return Sentence(
        subject + " {verb} {amount}{cause}{rolled}{stop}.",
        verb=verb,
        cause=context.consume_purpose(preposition),
        amount=format_field_amount(context, abs(event.amount), event.field),
        rolled=roll_text,
        stop="" if event.amount == event.asked else f", not {abs(event.asked)}: it stops at {value}",
    )


@register_renderer(events.NumberFollowed, is_logged=False)
def _render_number_followed(event: events.NumberFollowed, context: RenderContext) -> str:
    format_label = context.wording.format_label
    return f"The change to {context.subject_names}'s {format_label(event.cause)} moves {format_label(event.field)} too."


@register_renderer(events.ListAdjusted)
def _render_list_adjusted(event: events.ListAdjusted, context: RenderContext) -> Sentence | str:
    label = context.wording.format_label(event.field)
    actions = [f"adds {format_item_list(event.gained, event.counts)} to"] if event.gained else []
    actions += [f"strikes {format_item_list(event.lost, event.counts)} from"] if event.lost else []
    is_shared = event.field in context.state.get_shared_field_names()
    if not actions:
        return (
            f"No change to {'the party' if is_shared else context.subject_names}'s {label}: the sheet already says so."
        )
    return Sentence(
        "The party {moves} its {field}{cause}." if is_shared else "{who} {moves} their {field}{cause}.",
        moves=", and ".join(actions),
        field=label,
        cause=context.consume_purpose(),
    )


@register_renderer(events.TraitSet)
def _render_trait_set(event: events.TraitSet, context: RenderContext) -> str:
    field = context.wording.ruleset.get_field(context.state, event.field)
    value = field.get_display_value(context.sheet, context.state)
    if field.kind == "person":
        return f"{context.subject_names} {event.field} {value or 'no one'}."
    if field.kind == "die":
        return f"{context.subject_names}'s {context.wording.format_label(event.field)} is a d{value}."
    if field.kind == "flag":
        return (
            f"{context.subject_names} is {'now' if value else 'no longer'} marked "
            f"“{context.wording.format_label(event.field)}”."
        )
    return (
        f"{'The party' if field.shared else context.subject_names}'s {context.wording.format_label(event.field)} "
        f"is now {add_end_punctuation(format_value(value))}"
    )


def format_passive_holder(state: State, character_id: int) -> str:
    """Return "NAME's body" for a dead character and the name of a stash, which cannot act, or else ""."""
    character = state.characters[character_id]
    if state.has_flag(character, "dead"):
        return f"{character.name}'s body"
    return character.name if state.has_flag(character, "stash") else ""


@register_renderer(events.GoodsGiven)
def _render_goods_given(event: events.GoodsGiven, context: RenderContext) -> Sentence:
    if not context.wording.ruleset.get_field(context.state, event.field).goods:
        label = context.wording.format_label(event.field)
        return Sentence("It goes as it is, {field}: {items}.", field=label, items=format_list(event.items))
    goods = format_item_list(event.items, event.counts) or format_field_amount(context, event.amount, event.field)
    template = "{who} hands {goods} to {taker}{cause}."
    if source := format_passive_holder(context.state, event.who):
        template = "{goods} from {source} to {taker}{cause}." if format_passive_holder(context.state, event.to) else ""
        template = f"The party moves {template}" if template else "{taker} takes {goods} from {source}{cause}."
    return Sentence(
        template,
        source=source,
        goods=goods,
        taker=context.get_character_name(event.to),
        cause=context.consume_purpose(),
    )


@register_renderer(events.SharedOut)
def _render_shared_out(event: events.SharedOut, context: RenderContext) -> Sentence:
    return Sentence(
        "A sum of {amount}{cause}{rolled} {shared}.",
        amount=format_field_amount(context, event.total, event.field),
        cause="" if context.brief else context.consume_purpose(),
        rolled=f" ({event.rolled})" if event.rolled and not context.brief else "",
        shared=f"is split {event.among:,} ways" if event.among > 1 else "goes to one person",
    )


def get_speaker_name(event: events.SpokenEvent, state: State) -> str:
    """Return the name of the character or speaker of `event`, or "" for the GM."""
    return state.get_name(event.who) if event.who else event.speaker


def get_note_text(event: events.NoteWritten) -> UserText:
    """Return the text of `event`, as `MarkdownText` unless the note is plain."""
    return UserText(event.text) if event.plain else MarkdownText(event.text)


@register_renderer(events.NoteWritten)
def _render_note_written(event: events.NoteWritten, context: RenderContext) -> Sentence:
    name = get_speaker_name(event, context.state)
    return Sentence("{name}: {text}" if name else "{text}", name=name, text=get_note_text(event) or "A picture.")


def _build_sentence_with_text(template: str, text: str, **values: object) -> Sentence:
    """Return the sentence `template`, followed by a colon and the user's `text` unless that is empty."""
    return Sentence(f"{template}: {{text}}" if text else f"{template}.", text=MarkdownText(text), **values)


@register_renderer(events.TopicDescribed)
def _render_topic_described(event: events.TopicDescribed, context: RenderContext) -> Sentence:
    alias_text = f"also called {format_list(event.aliases, 'or')}" if event.aliases else ""
    details = ", ".join(filter(None, ["" if context.brief else event.kind, alias_text]))
    template = (
        "Noted: {name}" if not event.text else "About {name}" if context.brief else "{name}"
    ) + " ({facts})" * bool(details)
    return _build_sentence_with_text(template, event.text, name=Link(event.name, event.name), facts=details)


QUEST_TEMPLATES = {
    "open": "The quest “{title}” begins",
    "done": "The quest “{title}” is done",
    "failed": "The quest “{title}” has failed",
    "": "More on “{title}”",
}


@register_renderer(events.QuestMoved)
def _render_quest_moved(event: events.QuestMoved, context: RenderContext) -> Sentence:
    return _build_sentence_with_text(QUEST_TEMPLATES[event.status], event.text, title=Link(event.title, event.title))


@register_renderer(events.DiceRolled)
def _render_dice_rolled(event: events.DiceRolled, context: RenderContext) -> Sentence:
    context.consume_purpose()  # Discard the entry's `--for` text: `event.purpose` repeats it.
    if context.brief and event.total is not None:
        result_text = ""
        roll_text = f" {event.total}" + (f" on {event.formula}" if event.formula and not event.purpose else "")
    else:
        result_text, roll_text = _format_roll_result(event), event.formula and f" {event.formula}"
    return Sentence(
        "{name} rolls{rolled}{purpose}{end}",
        name=get_speaker_name(event, context.state) or "The GM",
        rolled=roll_text,
        purpose=event.purpose and CompositeText.from_pieces(" for ", UserText(event.purpose)),
        end=f": {result_text}." if result_text else "" if has_end_punctuation(event.purpose or roll_text) else ".",
    )


_FACE_LABELS: dict[tuple[int | None, int], str] = {
    (FATE, -1): "−",
    (FATE, 1): "+",
    (COIN, 0): "tails",
    (COIN, 1): "heads",
}


def _format_roll_result(event: events.DiceRolled) -> str:
    """Return the total of the roll `event` and its first 30 faces, omitting the faces if they only repeat the total."""
    faces = [_FACE_LABELS.get(die) or str(die[1]) for die in event.faces]
    faces_text = ", ".join(faces[:30]) + (f" and {len(faces) - 30} more" if len(faces) > 30 else "")
    if event.total is None:
        return faces_text
    return str(event.total) if faces_text in ("", str(event.total)) else f"{event.total} ({faces_text})"


@register_renderer(events.SecretRevealed)
def _render_secret_revealed(event: events.SecretRevealed, context: RenderContext) -> str:
    return f"The secret in entry {event.entry} is revealed to the players."


@register_renderer(events.SecretStateOpened, is_logged=False)
def _render_secret_state_opened(event: events.SecretStateOpened, context: RenderContext) -> str:
    return "Changes to secret fields begin."


@register_renderer(events.SecretStateClosed, is_logged=False)
def _render_secret_state_closed(event: events.SecretStateClosed, context: RenderContext) -> str:
    return "Changes to secret fields end."


@register_renderer(events.FieldsPublished)
def _render_fields_published(event: events.FieldsPublished, context: RenderContext) -> str:
    return f"From here on, everyone can see {context.wording.format_label(next(iter(event.specs)))}."
