"""Advancements: granted by the GM, and spent during downtime in one of four ways."""

from collections import Counter
from typing import Annotated, override

from ..arguments import Flag, Items, Label, Text
from ..command import Command, Party, Who
from ..errors import Refusal, UsageError
from ..hints import CommandHint, OptionHint, SyntaxHint
from ..state import Character
from ..text import normalize_name, quote_name
from .abilities import MurdhamContext, propagate_ability_change, sync_down_flag
from .downtime import get_present_leaders
from .events import AdvancementGranted, AdvancementSpent
from .provisions import pay_for_service
from .skills import SHEET_BONUSES, get_repeat_skill_hint
from .state import ABILITIES, MAX_MANA, MAX_OMENS, MAX_SCORE, MAX_SKILLS

RESERVE_LIMITS = {"omens": MAX_OMENS, "mana": MAX_MANA}


class Grant(Command):
    """Give an advancement, to be spent during downtime."""

    verb = "grant"
    example = "grant Mira"

    who: Party = ()

    @override
    def decide(self, context: MurdhamContext) -> None:
        for character in [context.state.find_character(ref) for ref in self.who] or get_present_leaders(context):
            context.emit(AdvancementGranted(who=character.id))


class Advance(Command):
    """Spend an advancement, during downtime, in exactly one way."""

    verb = "advance"
    example = "advance Mira --raise str,wit"
    seat = "who"

    who: Who
    skill: Annotated[str, Label("--skill SKILL", "Learn a skill, with --because or --train.")] = ""
    because: Annotated[str, Text("--because TEXT", "How they came to know it.")] = ""
    train: Annotated[bool, Flag("--train", "Pay for training instead.")] = False
    scores: Annotated[tuple[str, ...], Items("--raise A,B", ABILITIES, "Two points of ability scores.")] = ()
    omen: Annotated[bool, Flag("--omen", "One more omen. Needs the skill lucky.")] = False
    mana: Annotated[bool, Flag("--mana", "One more mana. Needs the skill sorcery.")] = False

    @override
    def decide(self, context: MurdhamContext) -> None:
        options = {"skill": self.skill, "raise": self.scores, "omen": self.omen, "mana": self.mana}
        chosen_options = [option for option, value in options.items() if value]
        if len(chosen_options) != 1 or (not self.skill and (self.because or self.train)):
            raise Refusal(
                "An advancement must be spent in exactly one way.",
                OptionHint(
                    "Add --skill S, --raise str,wit, --omen or --mana.",
                    ["--skill", "--raise", "--omen", "--mana"],
                    inline=True,
                ),
            )
        character = context.actor(self.who)
        if character["advancements"] < 1:
            context.refuse_unless_kept(
                f"{character.name} has no advancement to spend.",
                CommandHint(f"grant {quote_name(character.name)}", "To give one"),
            )
        if not character["in_downtime"]:
            context.refuse_unless_forced(
                f"{character.name} can advance only in downtime.",
                CommandHint(f"downtime {quote_name(character.name)}", "First"),
            )

        if self.skill:
            gains = self._learn_skill(context, character)
        elif self.scores:
            gains = self._compute_score_gains(character)
        else:
            gains = _compute_reserve_gain(context, character, "lucky" if self.omen else "sorcery")
        gains |= {f"max_{field}": amount for field, amount in gains.items()}
        if self.skill:
            gains = _filter_gains_within_limits(character, gains)
        context.emit(
            AdvancementSpent(
                who=character.id, way=chosen_options[0], skill=self.skill, because=self.because, gains=gains
            )
        )
        propagate_ability_change(context, character, "str", gains.get("str", 0))
        sync_down_flag(context, character)

    def _learn_skill(self, context: MurdhamContext, character: Character) -> dict[str, int]:
        """Validate `skill`, pay for training if `train` is set, and return the skill's bonus by field."""
        if "," in self.skill:
            raise UsageError("An advancement teaches one skill. Name it without a comma.")
        if character.find_item("skills", self.skill):
            advice = get_repeat_skill_hint(self.skill) or "Choose another skill."
            context.refuse_unless_kept(f"{character.name} already knows {self.skill}. {advice}", argument="skill")
        if len(character["skills"]) >= MAX_SKILLS:
            context.refuse_unless_kept(
                f"{character.name} already has {MAX_SKILLS} skills, the most allowed.",
                OptionHint("Try --raise.", ["--raise"], inline=True),
            )
        if bool(self.because.strip()) == self.train:
            raise Refusal(
                "A new skill needs either an explanation or paid training.",
                OptionHint('Add --because "how they learnt it" or --train.', ["--because", "--train"], inline=True),
                argument="skill",
            )
        if self.train:
            pay_for_service(context, character, "training")
        return dict([SHEET_BONUSES[normalize_name(self.skill)]]) if normalize_name(self.skill) in SHEET_BONUSES else {}

    def _compute_score_gains(self, character: Character) -> dict[str, int]:
        """Validate `scores`, and return the points to add to each ability."""
        if len(self.scores) != 2:
            raise Refusal(
                "An advancement raises two points in all.",
                SyntaxHint("Type --raise str,wit or --raise str,str", inline=True),
                argument="scores",
            )
        gains = dict(Counter(self.scores))
        for ability, points in gains.items():
            if (score := character[f"max_{ability}"] + points) > MAX_SCORE:
                raise Refusal(
                    f"That takes {character.name}'s {ability} to {score}, past {MAX_SCORE}. Raise another.",
                    argument="scores",
                )
        return gains


def _compute_reserve_gain(context: MurdhamContext, character: Character, skill: str) -> dict[str, int]:
    """Return a gain of one omen or one mana, whichever `skill` allows.

    Refuse if `character` lacks the skill or is at the limit.
    """
    field, _ = SHEET_BONUSES[skill]
    if not character.find_item("skills", skill):
        context.refuse_unless_kept(
            f"Gaining {field} needs the skill {skill}, which {character.name} lacks.",
            OptionHint("Try --raise or --skill.", ["--raise", "--skill"], inline=True),
        )
    if character[f"max_{field}"] >= RESERVE_LIMITS[field]:
        raise Refusal(
            f"{character.name} already has {RESERVE_LIMITS[field]} {field}, the most allowed.",
            OptionHint("Try --raise or --skill.", ["--raise", "--skill"], inline=True),
        )
    return {field: 1}


def _filter_gains_within_limits(character: Character, gains: dict[str, int]) -> dict[str, int]:
    """Return `gains` without those that would exceed `RESERVE_LIMITS`, so that the skill can still be learned."""
    return {
        field: amount
        for field, amount in gains.items()
        if (limit := RESERVE_LIMITS.get(field.removeprefix("max_"))) is None or character[field] + amount <= limit
    }
