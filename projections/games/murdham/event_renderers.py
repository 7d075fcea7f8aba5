"""Renderers for Murdham's events of watches, places, weather, rolls, foraging and afflictions."""

from campaign_journal.domain.murdham import events
from campaign_journal.domain.murdham.skills import is_automated_skill
from campaign_journal.domain.text import format_count, format_list, normalize_name

from ...sentence import Sentence
from ...text.event_renderers import add_end_punctuation
from ...wording import RenderContext, Sentences

RENDERERS = Sentences()
register_renderer = RENDERERS.tells

ACTIVITY_LABELS = {
    "travel": "on the road",
    "explore": "exploring",
    "forage": "foraging",
    "wait": "waiting",
    "guard": "on guard",
    "hunt": "hunting",
    "search": "searching",
    "scout": "scouting",
    "fight": "fighting",
}
FORAGE_RESULT_LABELS = {
    "fruit": "fruit",
    "fish": "fish",
    "critters": "critters",
    "prey": "a beast's trail",
    "water": "a spring",
}
MISSING_REQUIREMENT_LABELS = {
    "fertile land": "the land is barren",
    "fishing kit": "has no fishing kit",
    "trapping kit": "has no trapping kit",
    "water": "there is no water here",
    "critters": "none live here",
}
WEATHER_SENTENCES = {"clear": "The weather clears.", "rain": "Heavy rain sets in.", "snow": "Heavy snow sets in."}


def format_cause_suffix(cause: str) -> str:
    """Return a ", thanks to ..." suffix that names the skill or kit `cause`, or "" if `cause` is empty."""
    return cause and f", thanks to {f'the {cause} skill' if is_automated_skill(cause) else f'a {cause}'}"


@register_renderer(events.ClockMoved, is_logged=False)
def _render_clock_moved(event: events.ClockMoved, context: RenderContext) -> str:
    return f"The clock moves {format_count(event.watches, 'watch', 'watches')}."


def format_activity(activity: str) -> str:
    """Return the phrase for a watch spent on `activity`, such as "on the road" for "travel"."""
    key = normalize_name(activity)
    return ACTIVITY_LABELS.get(key) or (activity if key.split()[0].endswith("ing") else f"on “{activity}”")


@register_renderer(events.WatchSpent, is_logged=lambda event, _: event.activity != "forage", merges_subjects=True)
def _render_watch_spent(event: events.WatchSpent, context: RenderContext) -> Sentence:
    return Sentence("{who} {spends|spend} the watch {doing}.", doing=format_activity(event.activity))


@register_renderer(events.GrewGroggy, merges_subjects=True)
def _render_grew_groggy(event: events.GrewGroggy, context: RenderContext) -> Sentence:
    return Sentence("{who} {is|are} groggy from a third watch awake, and must rest next.")


def format_region(region: events.PlaceDescribed) -> str:
    """Return a description of `region`, such as "barren marsh, with no water"."""
    if region.town:
        return "a town"
    missing_features = [
        label for label, is_present in (("no water", region.water), ("no critters", region.critters)) if not is_present
    ]
    terrain_text = f"{'barren' if region.barren else 'wild'} {region.terrain or 'country'}"
    return f"{terrain_text}, with {format_list(missing_features)}" if missing_features else terrain_text


@register_renderer(events.PlaceDescribed)
def _render_place_described(event: events.PlaceDescribed, context: RenderContext) -> str:
    return f"On the map: {event.name}, {format_region(event)}."


@register_renderer(events.PlaceReached, merges_subjects=True)
def _render_place_reached(event: events.PlaceReached, context: RenderContext) -> Sentence:
    return Sentence("{who} {reaches|reach} {place}.", place=event.place)


@register_renderer(events.SpringLeft, merges_subjects=True)
def _render_spring_left(event: events.SpringLeft, context: RenderContext) -> Sentence:
    return Sentence("{who} {leaves|leave} the spring behind.")


@register_renderer(events.WeatherChanged)
def _render_weather_changed(event: events.WeatherChanged, context: RenderContext) -> str:
    return WEATHER_SENTENCES.get(event.weather, f"The weather turns {event.weather}.")


@register_renderer(events.ShelterFound, merges_subjects=True)
def _render_shelter_found(event: events.ShelterFound, context: RenderContext) -> Sentence:
    return Sentence("{who} {is|are} under shelter.")


@register_renderer(events.ShelterLeft, merges_subjects=True)
def _render_shelter_left(event: events.ShelterLeft, context: RenderContext) -> Sentence:
    return Sentence("{who} {leaves|leave} the shelter behind.")


@register_renderer(events.ColdSuffered)
def _render_cold_suffered(event: events.ColdSuffered, context: RenderContext) -> Sentence:
    return Sentence("{who} {takes|take} {damage} damage from the cold, with no warm clothes.", damage=event.damage)


@register_renderer(events.SkinsFilled)
def _render_skins_filled(event: events.SkinsFilled, context: RenderContext) -> str:
    if event.skins:
        return f"{context.subject_names} fills {format_count(event.skins, 'waterskin')}."
    return f"{context.subject_names} has no {'empty ' if context.sheet['waterskins'] else ''}waterskin to fill."


@register_renderer(events.SpringFound, is_logged=False)
def _render_spring_found(event: events.SpringFound, context: RenderContext) -> str:
    return f"{context.subject_names} fills {format_count(event.skins, 'waterskin')} at a spring."


def _format_roll_against_score(event: events.AbilityChecked, possessive: str = "") -> str:
    halved = " (halved: groggy)" if event.groggy else ""
    return f"{event.face} against {possessive}{event.ability.upper()} {event.score}{halved}"


def _format_roll_clause(event: events.AbilityChecked, context: RenderContext) -> str:
    return "" if context.brief else f"rolls {_format_roll_against_score(event)}, and "


@register_renderer(events.AbilityChecked)
def _render_ability_checked(event: events.AbilityChecked, context: RenderContext) -> Sentence | str:
    if context.brief and event.face not in (1, 20):
        verb_forms = "{passes|pass}" if event.passed else "{fails|fail}"
        return Sentence("{who} " + verb_forms + " a check of {ability}.", ability=event.ability.upper())
    return (
        f"{context.subject_names} rolls {_format_roll_against_score(event)}, "
        f"and {'passes' if event.passed else 'fails'}."
    )


@register_renderer(events.PreyTracked)
def _render_prey_tracked(event: events.PreyTracked, context: RenderContext) -> str:
    return (
        f"{context.subject_names} {_format_roll_clause(event, context)}"
        f"{'tracks it down' if event.passed else 'loses the trail'}."
    )


@register_renderer(events.ShelterSought)
def _render_shelter_sought(event: events.ShelterSought, context: RenderContext) -> Sentence:
    return Sentence(
        "{who} {rolled}{finds|find} {any} shelter.",
        rolled=_format_roll_clause(event, context),
        any="a" if event.passed else "no",
    )


@register_renderer(events.WaySought)
def _render_way_sought(event: events.WaySought, context: RenderContext) -> str:
    outcome = "finds the way" if event.passed else "loses the way: the watch is wasted"
    return f"{context.subject_names}, as guide, {_format_roll_clause(event, context)}{outcome}."


@register_renderer(events.GroupChecked)
def _render_group_checked(event: events.GroupChecked, context: RenderContext) -> str:
    group = format_list(map(context.get_character_name, event.group))
    outcome = f"{'pass' if event.passed else 'fail'} together"
    if context.brief:
        return f"{group} try their {event.ability.upper()}, and {outcome}."
    possessive = f"{context.subject_names}'s "
    return f"{group} roll {_format_roll_against_score(event, possessive)}, and {outcome}."


@register_renderer(events.RollSpared)
def _render_roll_spared(event: events.RollSpared, context: RenderContext) -> str:
    predicate = "tracks it down" if event.purpose == "tracking" else "finds the way"
    return f"{context.subject_names} {predicate} with no roll{format_cause_suffix(event.cause)}."


@register_renderer(events.CoinsHustled)
def _render_coins_hustled(event: events.CoinsHustled, context: RenderContext) -> Sentence:
    return Sentence("{who} {earns|each earn} {coins}ʂ by hustling.", coins=event.amount)


def _format_forage_verb(second_roll_skill: str) -> str:
    return f"forages again, with {second_roll_skill}," if second_roll_skill else "forages"


@register_renderer(events.ForageRolled)
def _render_forage_rolled(event: events.ForageRolled, context: RenderContext) -> str:
    if context.brief and not (event.lacking or event.perishables):
        spring = ", where everyone there fills their skins" * (event.result == "water")
        return f"{context.subject_names} forages, and finds {FORAGE_RESULT_LABELS[event.result]}{spring}."
    verb_text = _format_forage_verb(event.again_by)
    openings = {None: "chooses", 1: f"{verb_text.rstrip(',')}, rolls 1 and chooses"}
    opening = openings.get(event.face, f"{verb_text} and rolls {event.face}:")
    result_text = f"{context.subject_names} {opening} {FORAGE_RESULT_LABELS[event.result]}"
    if event.lacking:
        return f"{result_text}, but {MISSING_REQUIREMENT_LABELS[event.lacking]}."
    if event.perishables:
        return (
            f"{result_text}, {format_count(event.perishables, 'perishable ration')}{format_cause_suffix(event.skill)}."
        )
    return (
        f"{result_text}. Everyone there fills their skins, and can camp by it."
        if event.result == "water"
        else f"{result_text}."
    )


@register_renderer(events.ChoiceLeftOpen)
def _render_choice_left_open(event: events.ChoiceLeftOpen, context: RenderContext) -> str:
    return (
        f"{context.subject_names} {_format_forage_verb(event.again_by)} and rolls 1: "
        "a choice of fruit, fish, critters, prey or water."
    )


@register_renderer(events.CarcassButchered)
def _render_carcass_butchered(event: events.CarcassButchered, context: RenderContext) -> str:
    yield_text = format_count(event.perishables, "perishable ration")
    carcass = f"{event.beast or 'carcass'} (STR {event.strength})"
    return f"{context.subject_names} butchers the {carcass} for {yield_text}{format_cause_suffix(event.skill)}."


@register_renderer(events.CharacterDowned)
def _render_character_downed(event: events.CharacterDowned, context: RenderContext) -> Sentence:
    return Sentence("{who} {is|are} down, and {dies|die} unless healed.")


@register_renderer(events.DownEnded, is_logged=lambda _, context: not context.sheet["dead"])
def _render_down_ended(event: events.DownEnded, context: RenderContext) -> Sentence:
    return Sentence("{who} {is|are} past healing." if context.sheet["dead"] else "{who} {is|are} up again.")


@register_renderer(events.AfflictionGained)
def _render_affliction_gained(event: events.AfflictionGained, context: RenderContext) -> str:
    duration_labels = {"watch": "for this watch", "rest": "until the next rest", "downtime": "until downtime"}
    return (
        f"{context.subject_names} is afflicted {duration_labels.get(event.until, 'for good')}: "
        f"{add_end_punctuation(event.affliction)}"
    )


@register_renderer(events.AfflictionEnded)
def _render_affliction_ended(event: events.AfflictionEnded, context: RenderContext) -> Sentence:
    verbs_by_cause = {
        "cure": "{is|are} cured of",
        "watch": "{shakes|shake} off",
        "rest": "{sleeps|sleep} off",
        "downtime": "{recovers|recover} from",
    }
    return Sentence("{who} " + verbs_by_cause[event.cause] + " “{affliction}”.", affliction=event.affliction)
