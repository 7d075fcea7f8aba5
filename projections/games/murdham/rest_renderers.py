"""Renderers for Murdham's events of payment, rest, downtime and advancement."""

from collections import Counter

from campaign_journal.domain.murdham import events
from campaign_journal.domain.murdham.weather import NEED_BY_WEATHER
from campaign_journal.domain.text import format_count, format_list

from ...sentence import Sentence
from ...text.event_renderers import format_field_amount, format_text_suffix
from ...text.spans import CompositeText
from ...wording import RenderContext, Sentences
from .event_renderers import format_cause_suffix

REST_RENDERERS = Sentences()
register_renderer = REST_RENDERERS.tells

UNMET_NEED_LABELS = {"eat": "nothing to eat", "drink": "nothing to drink", "sleep": "no good sleep"}
SKIPPED_NEED_LABELS = {"eat": "fasting", "drink": "refusing drink", "sleep": "staying awake"}
NEED_LABELS = {"eat": "food", "drink": "drink", "sleep": "good sleep"}
SERVICE_LABELS = {"meal": "a meal", "lodging": "a bed"}
FOOD_LABELS = {"perishables": "perishable ration", "rations": "ration"}
WEATHER_LABELS = {"rain": "the rain", "snow": "the snow", "hot": "the heat", "cold": "the cold"}


def _format_weather_suffix(weather: str) -> str:
    return f" in {WEATHER_LABELS[weather]}" if weather else ""


@register_renderer(events.BillPaid, is_logged=False)
def _render_bill_paid(event: events.BillPaid, context: RenderContext) -> str:
    beneficiary_text = "" if event.payer == event.who else f" for {context.subject_names}"
    service = SERVICE_LABELS.get(event.service, event.service)
    return f"{context.get_character_name(event.payer)} pays {_format_price(event)}: {service}{beneficiary_text}."


def _format_price(event: events.BillPaid) -> str:
    return f"{event.coins}ʂ{f' by {event.skill}' if event.skill else ''}"


@register_renderer(events.WagePaid)
def _render_wage_paid(event: events.WagePaid, context: RenderContext) -> str:
    follower = context.state.characters[event.who]
    if not event.unpaid:
        return f"{context.subject_names} pays {follower.name}'s wage, {event.coins}ʂ."
    payment_text = f"can pay only {event.coins}ʂ of" if event.coins else "cannot pay"
    debt = "" if context.brief else f", and now owes {context.state.get_optional_number(follower, 'owed')}ʂ"
    return f"{context.subject_names} {payment_text} {follower.name}'s wage{debt}."


def _format_provision(event: object, context: RenderContext) -> str:
    """Return a phrase for the provision that `event` records and its owner, or "" for any other event."""
    if isinstance(event, events.BillPaid):
        payer = "" if event.payer == event.who else f", paid by {context.get_character_name(event.payer)}"
        return f"{SERVICE_LABELS.get(event.service, event.service)} ({_format_price(event)}{payer})"
    if isinstance(event, events.LivedOffTheLand):
        return "spring water" if event.source == "spring" else "what the land gives"
    if isinstance(event, events.WeatherKeptOff):
        possessive = "" if event.giver == event.who else f"{context.get_character_name(event.giver)}'s "
        return f"{possessive}{event.skill} against {WEATHER_LABELS[event.weather]}"
    if not isinstance(event, events.SupplyEvent):
        return ""
    item_label = "camping kit" if isinstance(event, events.KitPitched) else "waterskin"
    item_label = FOOD_LABELS[event.food] if isinstance(event, events.MealEaten) else item_label
    return (
        f"a {item_label}" if event.giver == event.who else f"{context.get_character_name(event.giver)}'s {item_label}"
    )


@register_renderer(events.MealEaten, is_logged=False)
def _render_meal_eaten(event: events.MealEaten, context: RenderContext) -> str:
    return f"{context.subject_names} eats {_format_provision(event, context)}."


@register_renderer(events.WaterDrunk, is_logged=False)
def _render_water_drunk(event: events.WaterDrunk, context: RenderContext) -> str:
    return f"{context.subject_names} empties {_format_provision(event, context)}."


@register_renderer(events.KitPitched, is_logged=False)
def _render_kit_pitched(event: events.KitPitched, context: RenderContext) -> str:
    return f"{context.subject_names} beds down with {_format_provision(event, context)}."


@register_renderer(events.WeatherKeptOff, is_logged=False)
def _render_weather_kept_off(event: events.WeatherKeptOff, context: RenderContext) -> str:
    return f"{context.subject_names} camps with {_format_provision(event, context)}."


@register_renderer(events.LivedOffTheLand, is_logged=False)
def _render_lived_off_the_land(event: events.LivedOffTheLand, context: RenderContext) -> str:
    return f"{context.subject_names} has {_format_provision(event, context)}."


def _format_provisions(context: RenderContext) -> list[str]:
    """Return a phrase for each provision in `context.details`. A brief rendering, such as a recap, has none."""
    counts = Counter(() if context.brief else (_format_provision(detail, context) for detail in context.details))
    return [text if count == 1 else _format_two_waterskins(text) for text, count in counts.items() if text]


def _format_two_waterskins(waterskin_text: str) -> str:
    """Return `waterskin_text` for two waterskins, as used in hot weather: "two of Tor's waterskins"."""
    return "two waterskins" if waterskin_text == "a waterskin" else f"two of {waterskin_text}s"


@register_renderer(events.AnimalMilked)
def _render_animal_milked(event: events.AnimalMilked, context: RenderContext) -> str:
    return (
        f"{context.subject_names} milks {context.get_character_name(event.animal)} for a "
        f"perishable ration{format_cause_suffix(event.skill)}."
    )


@register_renderer(events.RationsCooked)
def _render_rations_cooked(event: events.RationsCooked, context: RenderContext) -> str:
    return f"{context.subject_names} saves {format_count(event.rations, 'perishable ration')} with a cooking kit."


@register_renderer(events.TaleHeard)
def _render_tale_heard(event: events.TaleHeard, context: RenderContext) -> Sentence:
    return Sentence(
        "{who} {regains|regain} {omen} from {teller}'s {skill}.",
        omen="an omen" if event.amount else "no omen",
        teller=context.get_character_name(event.teller),
        skill=event.skill,
    )


@register_renderer(events.RestBegun)
def _render_rest_begun(event: events.RestBegun, context: RenderContext) -> Sentence:
    purchases = _format_provisions(context)
    return Sentence(
        "{who} {settles|settle} down to rest until the watch ends{purchases}.",
        purchases=f": {', '.join(purchases)}" if purchases else "",
    )


@register_renderer(events.RestDieRolled, is_logged=False)
def _render_rest_die_rolled(event: events.RestDieRolled, context: RenderContext) -> str:
    return f"{context.subject_names} rolls {event.face} on a d{event.sides} ({event.purpose}), for when the rest ends."


@register_renderer(events.RestTaken)
def _render_rest_taken(event: events.RestTaken, context: RenderContext) -> Sentence:
    provisions = _format_provisions(context)
    if not event.unmet:
        return Sentence("{who} {rests|rest} well{had}.", had=f": {', '.join(provisions)}" if provisions else "")
    return Sentence(
        "{who} {rests|rest} badly: {lacks}{despite}{recovers}.",
        lacks=format_list(_format_unmet_need(event, need) for need in event.unmet),
        despite=f", despite {format_list(provisions)}" if provisions else "",
        recovers=Sentence("; but {is|are} {skill}, and {makes|make} do", skill=event.skill) if event.skill else "",
    )


def _format_unmet_need(event: events.RestTaken, need: str) -> str:
    if need in event.skipped:
        return SKIPPED_NEED_LABELS[need]
    if NEED_BY_WEATHER.get(event.weather) != need:
        return UNMET_NEED_LABELS[need]
    label = "too little to drink" if need == "drink" else UNMET_NEED_LABELS[need]
    return label + _format_weather_suffix(event.weather)


@register_renderer(events.AbilityLost, is_logged=False)
def _render_ability_lost(event: events.AbilityLost, context: RenderContext) -> str:
    return f"{context.subject_names} rests without {NEED_LABELS[event.need]}{_format_weather_suffix(event.weather)}."


@register_renderer(events.Recovered, is_logged=lambda event, _: event.skill and event.field == "omens")
def _render_recovered(event: events.Recovered, context: RenderContext) -> str:
    skill_text = f", for being {event.skill}" if event.skill else ""
    return (
        f"{event.cause.capitalize()} gives {context.subject_names} back "
        f"{format_field_amount(context, event.amount, event.field)}{skill_text}."
    )


@register_renderer(
    events.RationsSpoiled,
    is_logged=False,
    annotate_change=lambda event: ("perishables", f"{event.perishables} spoiled"),
)
def _render_rations_spoiled(event: events.RationsSpoiled, context: RenderContext) -> str:
    return f"{context.subject_names} loses {format_count(event.perishables, 'perishable ration')} to spoiling."


@register_renderer(events.DowntimeTaken)
def _render_downtime_taken(event: events.DowntimeTaken, context: RenderContext) -> Sentence:
    return Sentence(
        "{who} {takes|take} {days} of {what}.",
        days=format_count(event.days, "day"),
        what="".join(_format_provisions(context)) or "downtime",
    )


@register_renderer(events.AdvancementGranted, merges_subjects=True)
def _render_advancement_granted(event: events.AdvancementGranted, context: RenderContext) -> Sentence:
    return Sentence("{who} {earns|each earn} an advancement.")


@register_renderer(events.AdvancementSpent)
def _render_advancement_spent(event: events.AdvancementSpent, context: RenderContext) -> str:
    if event.way != "skill":
        gains = [
            format_field_amount(context, amount, field)
            for field, amount in event.gains.items()
            if not field.startswith("max_")
        ]
        return f"{context.subject_names} advances, gaining {format_list(gains)}."
    if event.because:
        return CompositeText.from_pieces(
            f"{context.subject_names} learns {event.skill}", format_text_suffix(event.because)
        )
    return f"{context.subject_names} learns {event.skill} by {''.join(_format_provisions(context)) or 'training'}."
