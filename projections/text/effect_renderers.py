"""The render functions of the events of timed effects and recharging resources."""

from campaign_journal.domain.effects import events
from campaign_journal.domain.effects.queries import format_end_condition, format_time_left, get_effects

from ..sentence import Sentence, capitalize_first
from ..wording import RenderContext, Sentences
from .event_renderers import format_field_amount
from .spans import UserText

EFFECT_RENDERERS = Sentences()
register_renderer = EFFECT_RENDERERS.tells


def _format_effect_name(name: str) -> UserText:
    return UserText(capitalize_first(name))


@register_renderer(events.EffectStarted, merges_subjects=True)
def _render_effect_started(event: events.EffectStarted, context: RenderContext) -> Sentence:
    effect = get_effects(context.state, event.who)[-1]
    limits = ", or ".join(filter(None, (format_time_left(context.state, effect), format_end_condition(effect))))
    if context.purpose.startswith(event.name):
        context.consume_purpose()
    template = "{name} lasts {limits}." if event.is_shared else "{name} lasts {limits} for {who}."
    return Sentence(template, name=_format_effect_name(event.name), limits=limits)


@register_renderer(events.EffectRevised, is_logged=False)
def _render_effect_revised(event: events.EffectRevised, context: RenderContext) -> Sentence:
    return Sentence("What the end of {name} will take back from {who} has changed.", name=UserText(event.name))


@register_renderer(events.EffectEnded)
def _render_effect_ended(event: events.EffectEnded, context: RenderContext) -> Sentence:
    return Sentence(
        "{name} ends." if event.is_shared else "{name} ends for {who}.", name=_format_effect_name(event.name)
    )


@register_renderer(events.EffectReverted, is_logged=False)
def _render_effect_reverted(event: events.EffectReverted, context: RenderContext) -> Sentence:
    return Sentence("{name} ended.", name=_format_effect_name(event.name))


@register_renderer(events.ResourceRecharged, is_logged=lambda event, _: not event.field.startswith("_"))
def _render_resource_recharged(event: events.ResourceRecharged, context: RenderContext) -> Sentence:
    return Sentence(
        "{who} {regains|regain} {amount} {occasion}{rolled}.",
        amount=format_field_amount(context, event.amount, event.field),
        occasion="at dawn" if event.word == "dawn" else f"from the {event.word.replace('-', ' ')}",
        rolled=" ({} rolls {})".format(*event.rolled) if event.rolled and not context.brief else "",
    )
