"""The commands that start a campaign, begin a game session and set house rules."""

from datetime import date
from typing import Annotated, Self, override

from ..arguments import Changes, GameName, Label, Text
from ..command import Command
from ..decision_context import DecisionContext
from ..errors import Refusal, UsageError
from ..events import CampaignStarted, HouseRuleSet, SessionBegan, SummaryWritten
from ..fields import Field, parse_assignments
from ..hints import SyntaxHint
from ..limits import MAX_BRIEF_LENGTH, MAX_BRIEF_WORDS
from ..state import State
from ..text import format_list, suggest_name, truncate_text
from .adopt import RuleText, adopt_rule_file


class New(Command):
    """Start a campaign."""

    verb = "new"
    example = 'new "The Reed Fen" --rules murdham'

    title: Annotated[str, Label("TITLE", is_variadic=True)]
    rules: Annotated[str, GameName("--rules GAME", "Its game, such as 5e, murdham or freeform, or a rule file.")]
    text: RuleText = ()

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        if context.state.title:
            raise Refusal(
                f'This journal already holds "{context.state.title}". For another campaign, name another file with -j.'
            )
        defaults = {name: rule.default for name, rule in context.ruleset.house_rules.items()}
        if self.rules != context.ruleset.name:
            raise Refusal(f"This journal was opened for {context.ruleset.name}. Use --rules {context.ruleset.name}.")
        if self.text:
            adopt_rule_file(context, self.text, "The rule file")
        name = context.ruleset.get_effective_ruleset(context.state).name
        context.emit(CampaignStarted(title=self.title, ruleset=name, house_rules=defaults))


class Session(Command):
    """Begin the next game session."""

    verb = "session"
    example = 'session "Into the fen"'
    is_narrative = True

    title: Annotated[str, Label("TITLE", is_variadic=True)] = ""
    date: Annotated[str, Label("--date DATE", "Such as 2027-01-02. Today, if not given.")] = ""

    @override
    def with_default_date(self, today: str) -> Self:
        return self if self.date else self.model_copy(update={"date": today})

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        try:
            day = date.fromisoformat(self.date)
        except ValueError:
            raise UsageError(
                f'"{self.date}" is not a date.', SyntaxHint("Type year, month, day: --date 2027-01-02", inline=True)
            ) from None
        context.emit(SessionBegan(title=self.title, date=day.isoformat()))


class Summary(Command):
    """Write this game session's brief in your own words. The players see it, and the latest one counts."""

    verb = "summary"
    example = 'summary "The bell is raised, and Vex nearly drowns."'
    is_narrative = True

    text: Annotated[str, Text("TEXT")]

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        text = self.text.strip()
        if not text:
            raise UsageError("The summary is empty.", SyntaxHint(f"Example: {self.example}"))
        for count, limit, unit in (
            (len(text.split()), MAX_BRIEF_WORDS, "words"),
            (len(text), MAX_BRIEF_LENGTH, "characters"),
        ):
            if count > limit:
                raise Refusal(
                    f"The summary has {count:,} {unit}, and the limit is {limit:,}.", "Shorten it, or write a note."
                )
        if "%%" in text:
            raise Refusal("A summary is public, so it cannot have a secret part in %%.", "Write that part as a note.")
        context.emit(SummaryWritten(text=text))


class Rule(Command):
    """Set house rules from here on, or list them."""

    verb = "rule"
    example = "rule lodging_price=5"

    settings: Annotated[tuple[str, ...], Changes("KEY=VALUE...")] = ()

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        house_rules = context.ruleset.all_house_rules
        if not self.settings:
            raise Refusal("There is no rule to set.", SyntaxHint("Type one like: rule KEY=VALUE", inline=True))
        for name, text in parse_assignments(self.settings).items():
            if name not in house_rules:
                hint = suggest_name(name, house_rules, f"This game has {format_list(house_rules)}.")
                raise Refusal(f'There is no house rule "{truncate_text(name)}".', hint)
            default, low, high = house_rules[name]
            field = Field(name, "flag" if isinstance(default, bool) else "number", low, high)
            value = field.parse_value(text)
            field.check_range(value)
            context.emit(HouseRuleSet(rule=name, value=value))
