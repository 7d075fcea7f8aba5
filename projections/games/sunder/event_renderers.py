"""Renderers for Sunder's events."""

from campaign_journal.domain.game_time import HOURS, MINUTES_PER_HOUR
from campaign_journal.domain.sunder import events
from campaign_journal.domain.sunder.benefits import PROGRESS_BY_RESULT
from campaign_journal.domain.text import format_count, format_list, normalize_name

from ...sentence import Sentence
from ...text.event_renderers import format_text_suffix
from ...text.spans import CompositeText
from ...wording import RenderContext, Sentences

RENDERERS = Sentences()
register_renderer = RENDERERS.tells

RESULT_LABELS = {
    "miff": "a Miff",
    "failure": "a Failure",
    "mixed": "Mixed",
    "success": "a Success",
    "crit": "a Crit",
}


def _format_potential(field: str) -> str:
    return field.partition(".")[0].title()


@register_renderer(events.HoursPassed)
def _render_hours_passed(event: events.HoursPassed, context: RenderContext) -> str:
    if event.minutes:
        duration = event.hours * MINUTES_PER_HOUR + event.minutes
        return f"{HOURS.format_duration(duration)} {'passes' if duration == 1 else 'pass'}."
    return "An hour passes." if event.hours == 1 else f"{event.hours} hours pass."


@register_renderer(events.RestOpened, is_logged=False)
def _render_rest_opened(event: events.RestOpened, context: RenderContext) -> str:
    return f"A {event.length.title()} Rest begins."


@register_renderer(events.RestJoined, merges_subjects=True)
def _render_rest_joined(event: events.RestJoined, context: RenderContext) -> Sentence:
    return Sentence("{who} {settles|settle} in for a {length} Rest.", length=context.state.rest.title())


@register_renderer(events.TrainingFaded)
def _render_training_faded(event: events.TrainingFaded, context: RenderContext) -> str:
    return f"{context.subject_names}'s training in {format_list(event.knacks)} wears off."


@register_renderer(events.RestActionTaken)
def _render_rest_action_taken(event: events.RestActionTaken, context: RenderContext) -> str:
    subject, made_progress = event.subject, event.result in PROGRESS_BY_RESULT
    targets_text = f", for {format_list(dict.fromkeys(map(_format_potential, event.into)))}" if event.into else ""
    predicate = {
        "relief": f"seeks Relief from {subject.title()} Stress.",
        "recover": f"Recovers, and rolls {event.amount} on the {subject.title()} die{targets_text}.",
        "heal": "tends to wounds, to Heal.",
        "repair": f"works on the damaged {subject}{', and it comes along' if made_progress else ', in vain'}.",
        "craft": f"works at crafting the {subject}{', and it takes shape' if made_progress else ', in vain'}.",
        "train": f"trains in {subject}.",
        "learn": f"studies {subject}, setting aside {format_count(event.amount, 'Beat')}.",
        "keep-watch": "takes the watch.",
        "prepare": CompositeText.from_pieces("prepares", " alone" * event.alone, format_text_suffix(subject)),
        "feature": f"turns to “{subject}”.",
    }[event.action]
    forfeit = " It will bring nothing: this rest is forfeit." if context.sheet["_forfeited"] else ""
    return CompositeText.from_pieces(f"{context.subject_names} ", predicate, forfeit)


@register_renderer(events.MendingChosen, is_logged=False)
def _render_mending_chosen(event: events.MendingChosen, context: RenderContext) -> str:
    return f"{context.subject_names} will mend by {event.subject.title()}."


@register_renderer(events.RestForfeited)
def _render_rest_forfeited(event: events.RestForfeited, context: RenderContext) -> str:
    if context.brief:
        return f"{context.subject_names} forfeits the Short Rest."
    return f"That is no way to rest: {context.subject_names} forfeits this Short Rest."


@register_renderer(events.RestEnded)
def _render_rest_ended(event: events.RestEnded, context: RenderContext) -> str:
    rest, hours = f"The {event.length.title()} Rest", format_count(event.hours, "hour")
    if event.interrupted:
        return f"{rest} is interrupted{f' after {hours}' if event.hours else ''}, and grants nothing."
    return f"{rest} ends, after {hours}."


@register_renderer(events.BenefitsLost)
def _render_benefits_lost(event: events.BenefitsLost, context: RenderContext) -> str:
    actions_text = f" from {format_list(dict.fromkeys(event.actions))}" if event.actions else ""
    return f"{context.subject_names} forfeited the rest, and gains nothing{actions_text}."


@register_renderer(events.StressCleared)
def _render_stress_cleared(event: events.StressCleared, context: RenderContext) -> str:
    if not event.amount:
        return f"{context.subject_names} has no {_format_potential(event.field)} Stress to clear."
    verb = "sleeps off" if event.cause == "long rest" else "clears"
    return f"{context.subject_names} {verb} {-event.amount} {_format_potential(event.field)} Stress."


@register_renderer(events.ResistancesRegained)
def _render_resistances_regained(event: events.ResistancesRegained, context: RenderContext) -> str:
    if not event.amount:
        return f"{context.subject_names} has no spent Resistance to regain there."
    return (
        f"{context.subject_names} regains {format_count(event.amount, f'{_format_potential(event.field)} Resistance')}."
    )


@register_renderer(events.MarksRolled)
def _render_marks_rolled(event: events.MarksRolled, context: RenderContext) -> str:
    if not event.faces:
        return f"{context.subject_names} is Tier 0, and so has no dice to roll for Marks."
    return f"{context.subject_names} rolls {event.potential.title()} for Marks: {' + '.join(map(str, event.faces))}."


@register_renderer(events.MarksRegained)
def _render_marks_regained(event: events.MarksRegained, context: RenderContext) -> str:
    if not event.amount:
        if event.offered and context.sheet["marks"] < context.sheet["max_marks"]:
            return f"{context.subject_names} is too exhausted to regain Marks."
        return f"{context.subject_names} regains no Marks{', having lost none' if event.offered else ' at Tier 0'}."
    full_text = ", and is whole again" if context.sheet["marks"] == context.sheet["max_marks"] else ""
    cause_text = " by Healing" if event.cause == "heal" else ""
    return f"{context.subject_names} regains {format_count(event.amount, 'Mark')}{cause_text}{full_text}."


@register_renderer(events.ExhaustionEased)
def _render_exhaustion_eased(event: events.ExhaustionEased, context: RenderContext) -> str:
    return f"{context.subject_names} sheds a level of Exhaustion."


@register_renderer(events.BeatsEarned)
def _render_beats_earned(event: events.BeatsEarned, context: RenderContext) -> str:
    reason = "the struggle" if event.cause != "prepare" else "preparing" if event.amount == 1 else "preparing together"
    return f"{context.subject_names} earns {format_count(event.amount, 'Beat')} for {reason}."


@register_renderer(events.StressTaken)
def _render_stress_taken(event: events.StressTaken, context: RenderContext) -> str:
    if event.amount:
        return f"It costs {context.subject_names} {event.amount} {_format_potential(event.field)} Stress."
    if context.brief:
        return f"{context.subject_names} can take no more {_format_potential(event.field)} Stress, and Fallout is due."
    return (
        f"{context.subject_names}'s {_format_potential(event.field)} track is full: "
        "Fallout is due, for the GM to adjust."
    )


@register_renderer(events.DamageTaken)
def _render_damage_taken(event: events.DamageTaken, context: RenderContext) -> Sentence:
    template = "{who} {takes|take} {damage} damage{cause}: {stress} {potential} Stress{overflow}."
    if context.brief and not event.held:
        template = "{who} {is|are} overwhelmed by {potential} Stress{cause}."
    elif context.brief:
        template = (
            "{who} {takes|each take} {stress} {potential} Stress{cause}."
            if event.stress
            else "{who} {shrugs|shrug} off {damage} damage{cause}."
        )
    return Sentence(
        template,
        damage=event.damage,
        cause=context.consume_purpose("from"),
        stress=event.stress,
        potential=event.potential.title(),
        overflow="" if event.held else ", more than the track can hold",
    )


@register_renderer(events.FalloutSuffered)
def _render_fallout_suffered(event: events.FalloutSuffered, context: RenderContext) -> Sentence:
    costs = [format_count(event.marks, "Mark")] if event.marks else []
    costs += [f"the Condition “{event.condition}”"] if event.condition else []
    costs_text = f": {format_list(costs)}"
    if context.brief:
        results = [f"losing {costs[0]}"] if event.marks else []
        results += [f"gaining {costs[-1]}"] if event.condition else []
        costs_text = f", {format_list(results)}"
    return Sentence(
        "{who} {suffers|suffer} {level} Fallout in {potential}{cause}{moved}{costs}.",
        cause=context.consume_purpose("from") if context.brief else "",
        moved=event.moved_by and f", after {event.moved_by}",
        level=event.level.title(),
        potential=event.potential.title(),
        costs=costs_text if costs else "",
    )


@register_renderer(events.MarksHalved)
def _render_marks_halved(event: events.MarksHalved, context: RenderContext) -> Sentence:
    return Sentence("{who} {loses|lose} {marks} to Exhaustion.", marks=format_count(-event.amount, "Mark"))


@register_renderer(events.DiedOfExhaustion)
def _render_died_of_exhaustion(event: events.DiedOfExhaustion, context: RenderContext) -> Sentence:
    return Sentence("{who} {dies|die} of Exhaustion.")


@register_renderer(events.CurseHeld, merges_subjects=True)
def _render_curse_held(event: events.CurseHeld, context: RenderContext) -> Sentence:
    return Sentence("{who} {is|are} cursed, and {regains|regain} no Stress, Resistances or Marks.")


@register_renderer(events.LevelGained)
def _render_level_gained(event: events.LevelGained, context: RenderContext) -> Sentence:
    marks = event.gains.get("max_marks")
    gains = [] if event.raised == "marks" else [f"a point of {event.raised.title()}"]
    gains += [format_count(marks, "more Mark")] if marks else []
    return Sentence(
        "{who} {reaches|reach} level {level} (Tier {tier}) as {archetype}{price}, with {gains}.",
        level=event.level,
        tier=event.tier,
        archetype=event.archetype,
        price="" if context.brief else f", for {format_count(event.beats, 'Beat')}",
        gains=format_list([*gains, f"the Perk {event.perk}" if event.perk else f"the Knack {event.knack}"]),
    )


@register_renderer(events.RepairFinished)
def _render_repair_finished(event: events.RepairFinished, context: RenderContext) -> str:
    return f"{context.subject_names} {'repairs' if event.repaired else 'fails to repair'} the {event.item}."


def _is_piece_unfinished(event: events.PieceWorked, context: RenderContext) -> bool:
    return bool(context.state.pieces[normalize_name(event.item)]["progress"] < event.needs)


@register_renderer(events.PieceWorked, is_logged=_is_piece_unfinished)
def _render_piece_worked(event: events.PieceWorked, context: RenderContext) -> str:
    progress = context.state.pieces[normalize_name(event.item)]["progress"]
    return (
        f"{context.subject_names} makes {'' if event.progress else 'no '}progress on the {event.item}: "
        f"{progress} of {event.needs}."
    )


@register_renderer(events.ItemCrafted)
def _render_item_crafted(event: events.ItemCrafted, context: RenderContext) -> str:
    return f"{context.subject_names} finishes the {event.item}."


@register_renderer(events.KnackTrained)
def _render_knack_trained(event: events.KnackTrained, context: RenderContext) -> str:
    return f"{context.subject_names} has Advantage with {event.knack} until the next rest."


@register_renderer(events.ExperienceSpent)
def _render_experience_spent(event: events.ExperienceSpent, context: RenderContext) -> str:
    predicate = "learns the Perk" if event.field == "perks" else "buys the Ability"
    return f"{context.subject_names} {predicate} {event.name}, for {format_count(event.beats, 'Beat')}."


@register_renderer(events.PerkLapsed)
def _render_perk_lapsed(event: events.PerkLapsed, context: RenderContext) -> str:
    if event.known:
        return f"{context.subject_names} has {event.name} already, and pays nothing."
    return (
        f"{context.subject_names} no longer has the {format_count(event.beats, 'Beat')} for {event.name}, so it lapses."
    )


@register_renderer(events.WatchKept, merges_subjects=True)
def _render_watch_kept(event: events.WatchKept, context: RenderContext) -> str:
    return f"{context.subject_names} kept watch."


@register_renderer(events.FeatureUsed)
def _render_feature_used(event: events.FeatureUsed, context: RenderContext) -> str:
    return f"{context.subject_names} completes “{event.feature}”. Its effect is the GM's to adjust."


@register_renderer(events.TestRolled)
def _render_test_rolled(event: events.TestRolled, context: RenderContext) -> str:
    modifiers = [*event.knacks, *(["Advantage"] if event.advantage else [])]
    test = (
        f"{context.subject_names} tests "
        f"{event.potential.title()}{f' with {format_list(modifiers)}' if modifiers else ''}"
    )
    if event.natural and not context.brief:
        resistance_change = "won" if event.result == "crit" else "lost"
        return (
            f"{test}, and rolls {event.d20}: a natural {event.result.title()}! "
            f"The Resistance {resistance_change} is the GM's to adjust."
        )
    if context.brief:
        return CompositeText.from_pieces(test, context.consume_purpose(), f": {RESULT_LABELS[event.result]}.")
    if event.kept is None:
        return f"{test}, and rolls {event.d20}: {RESULT_LABELS[event.result]}."
    pool = f"{event.kept}" if len(event.pool) == 1 else f"{event.kept} (of {', '.join(map(str, event.pool))})"
    verb = "lifts" if list(RESULT_LABELS).index(event.result) > list(RESULT_LABELS).index(event.first) else "drags"
    first, result = RESULT_LABELS[event.first], RESULT_LABELS[event.result]
    return f"{test}: the d20's {event.d20} is {first}, and the pool's {pool} {verb} it to {result}."


@register_renderer(events.FlavorAwarded)
def _render_flavor_awarded(event: events.FlavorAwarded, context: RenderContext) -> str:
    giver = f" from {context.get_character_name(event.giver)}" if event.giver else ""
    return CompositeText.from_pieces(
        f"{context.subject_names} earns a Flavor Token{giver}", format_text_suffix(event.text)
    )


@register_renderer(events.CharacterFell)
def _render_character_fell(event: events.CharacterFell, context: RenderContext) -> Sentence:
    return Sentence("{who} {falls|fall}, incapacitated.")


@register_renderer(events.CharacterRose)
def _render_character_rose(event: events.CharacterRose, context: RenderContext) -> Sentence:
    return Sentence("{who} {is|are} no longer incapacitated.")
