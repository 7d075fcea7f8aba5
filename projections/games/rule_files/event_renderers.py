"""Renderers for rule-file events. An `Outcome` event stores its own sentence template."""

from functools import lru_cache

from campaign_journal.domain.patterns import compile_lazily
from campaign_journal.domain.payments import CoinsExchanged
from campaign_journal.domain.rule_files.events import Outcome, RulesAdopted, TimePassed
from campaign_journal.domain.text import format_list

from ...sentence import Sentence
from ...text.event_renderers import format_field_amount
from ...text.spans import UserText
from ...wording import RenderContext, Sentences

RULE_FILE_RENDERERS = Sentences()
register_renderer = RULE_FILE_RENDERERS.tells
_END_PUNCTUATION = tuple(".!?")
_GAINED_AMOUNT_PATTERN = compile_lazily(r"(?:gain|lose)s?\}? \{(\d+)\} \w")


@register_renderer(RulesAdopted, is_logged=lambda _, context: context.state.title)
def _render_rules_adopted(event: RulesAdopted, context: RenderContext) -> str:
    rulebook = context.state.rulebook
    game = (
        f"the {rulebook.title} rules" if rulebook.name != context.wording.ruleset.base.name else "the table's own rules"
    )
    if context.brief:
        return f"From here on, {game} apply."
    added_text = f", with {format_list(event.came, limit=20)}" if event.came else ""
    kept_text = f" The sheets keep {format_list(event.kept, limit=20)}, as the table's own." if event.kept else ""
    removed_text = f" There is no more {format_list(event.gone, 'or', limit=20)}." if event.gone else ""
    return f"From here on, {game} apply{added_text}.{removed_text}{kept_text}"


@register_renderer(TimePassed, is_logged=False)
def _render_time_passed(event: TimePassed, context: RenderContext) -> str:
    return f"The clock moves on to {context.wording.format_time(context.state.get_clock())}."


@register_renderer(Outcome, is_logged=lambda event, _: event.say)
def _render_outcome(event: Outcome, context: RenderContext) -> Sentence | str:
    if event.say:
        if not context.brief:
            say = f"As day {event.day} ends: {event.say}" if event.day else event.say
            return _build_step_sentence(say, event.values)
        say, texts = (event.story[0], event.story[1:]) if event.story else (event.say, event.values)
        if "0" in texts:  # "regains no HP"
            amount_indexes = _GAINED_AMOUNT_PATTERN.findall(say)
            texts = tuple(
                "no" if text == "0" and str(index) in amount_indexes else text for index, text in enumerate(texts)
            )
        return _build_step_sentence(say, texts)
    fields = dict.fromkeys(field for _, field, *_ in event.changes() if not field.startswith("_"))
    changed = format_list(map(context.wording.format_label, fields)) or "what the rules remember"
    return f"A change to {changed} comes from {event.values[0] if event.values else 'the rules'}."


@lru_cache(maxsize=1024)  # Many steps, such as a rest, have few different values.
def _build_step_sentence(say: str, texts: tuple[str, ...]) -> Sentence:
    """Return the sentence for the template `say`, whose placeholders are indexes of `texts`."""
    # A value from a random table may include its own end punctuation.
    if texts and texts[-1].endswith(_END_PUNCTUATION) and say.endswith(f"{{{len(texts) - 1}}}."):
        say = say[:-1]
    return Sentence(say, **{str(index): UserText(text) if "[[" in text else text for index, text in enumerate(texts)})


@register_renderer(CoinsExchanged)
def _render_coins_exchanged(event: CoinsExchanged, context: RenderContext) -> Sentence:
    paid, received = (
        format_list(
            format_field_amount(context, sign * count, name) for name, count in event.counts.items() if sign * count > 0
        )
        for sign in (-1, 1)
    )
    return Sentence("{who} has changed {paid} into {received}.", paid=paid, received=received)
