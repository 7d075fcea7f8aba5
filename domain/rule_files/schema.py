"""The shape of a rule file. The published JSON Schema is made from this, and only checking imports it."""

from typing import Annotated, Any, Literal, Required

from pydantic import ConfigDict, Field, GetPydanticSchema, TypeAdapter
from pydantic_core import core_schema
from typing_extensions import TypedDict

from ..limits import MAX_NUMBER

_STRICT_CONFIG = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


def _with_union_message(expected: str) -> GetPydanticSchema:
    """Return an annotation that reports a value matching no member of a union once, as not being `expected`."""
    return GetPydanticSchema(
        lambda source, handler: core_schema.custom_error_schema(
            handler(source), "either", custom_error_message=f"Input should be {expected}"
        )
    )


Integer = Annotated[int, Field(ge=-MAX_NUMBER, le=MAX_NUMBER)]
Label = Annotated[str, Field(min_length=1, max_length=80)]
Text = Annotated[str, Field(min_length=1, max_length=500)]
Formula = Annotated[Text | Integer, _with_union_message('a whole number, or an expression in quotes such as "d6+1"')]
Cell = Annotated[Text | Integer, _with_union_message("text in quotes, or a whole number")]
Row = Cell | Annotated[list[Cell], Field(min_length=1)] | Annotated[dict[str, Cell], Field(min_length=1)]
Words = Annotated[list[Label], Field(min_length=1, max_length=100)]
FamilyMembers = Annotated[
    list[Annotated[Label | Integer, _with_union_message("a word in quotes, or a whole number")]],
    Field(min_length=1, max_length=100),
]


def _forbid_extra_keys(shape: Any) -> Any:
    shape.__pydantic_config__ = _STRICT_CONFIG
    return shape


@_forbid_extra_keys
class Clock(TypedDict, total=False):
    """Time in hours, or in named watches."""

    watches: Words
    """The parts of a day, in order. Without them, a day has 24 hours."""
    start: Annotated[Label | Integer, _with_union_message("an hour, or the name of a watch")]
    """The hour or the watch at which day 1 begins."""
    units: Annotated[dict[Label, Label], Field(max_length=20)]
    """The game's own units of time, each with its duration, such as turn = "10m" or shift = "8h"."""
    months: Annotated[dict[Label, Annotated[int, Field(ge=1, le=1000)]], Field(min_length=1, max_length=100)]
    """Each month's name, and its number of days."""
    start_month: Label
    """The month of day 1. By default, the first."""
    start_date: Annotated[int, Field(ge=1)]
    """The date of day 1, within its month."""
    start_year: Integer
    """The year of day 1."""


@_forbid_extra_keys
class HouseRule(TypedDict, total=False):
    """A number that the table may set, within bounds."""

    default: Required[Integer]
    min: Integer
    max: Integer


@_forbid_extra_keys
class SheetField(TypedDict, total=False):
    """One thing on every character's sheet."""

    kind: Literal["number", "flag", "text", "list", "items", "die"]
    """By default, a number. A list holds each thing once, and items are counted."""
    label: Label
    """What sentences and the sheet call it."""
    unit: Label
    """What a number counts, such as "charge"."""
    verb: Label
    """What someone does when a number goes down, such as "lights"."""
    default: Annotated[bool | Text | Integer, _with_union_message("true, false, a whole number, or text in quotes")]
    """What it starts at. For a number, it may be an expression, or "max"."""
    choices: Words
    """All that text or a list may hold."""
    required: bool
    """`add` must give it."""
    optional: bool
    """It is on a sheet only once it is given."""
    min: Integer
    """By default, 0."""
    max: Formula
    """A number, or an expression that the maximum follows."""
    own_max: bool
    """Each sheet has its own max_NAME."""
    formula: Text
    """It is always computed from other fields."""
    spent: bool
    """Taking more than is held is refused."""
    goods: bool
    """`give` hands it over."""
    worth: Annotated[int, Field(ge=1, le=MAX_NUMBER)]
    """It is a coin, worth so many of the smallest coin. All the coins form one purse, which makes change."""
    change: bool
    """With false, this coin is never given as change."""
    shared: bool
    """The party has one value between them."""
    hidden: bool
    """Only the rules see it."""
    each: FamilyMembers
    """Declares one field for each of these words, which replaces {key}. "@TABLE" gives its keys, and also {row}."""
    on_demand: bool
    """Its formula is evaluated when it is read, so no entry stores it."""
    follows: Text
    """A formula that gives its default, and that moves it when the result changes. For text, a table's row."""
    total: Label
    """The number field that the counts of these items add up to."""
    first: Label
    """The text field that names the first of these items."""
    die_per: Label
    """This number counts dice: one for each count in this items field."""
    die_size: Text
    """A formula for the size of the die of each {item}."""
    item_field: Label
    """The number that a sheet shows for each {item} of this list, such as "{item}_save"."""
    suggestions: Words
    """Values that completion offers. Others are accepted too."""
    refuse_typos: bool
    """A new value that resembles one of the suggestions is refused without --force."""
    replaceable: bool
    """`track` may declare a field of the same name, until a sheet has a value for it."""
    recharge: Label
    """A step that recharges this word fills it. With a clock, "dawn" needs no step."""
    regain: Text
    """What a recharge adds in place of filling it, such as d6+1."""


@_forbid_extra_keys
class Table(TypedDict, total=False):
    """Rows to roll on, or numbers to look up."""

    rows: Required[
        Annotated[
            Annotated[list[Row], Field(min_length=1)] | Annotated[dict[str, Row], Field(min_length=1)],
            _with_union_message('rows of text or whole numbers, as ["a", "b"] or as { 1-4 = "a", 5-6 = "b" }'),
        ]
    ]
    """A list, counted from 1; or rows by number, such as 1, 2-5 or "6+"; or rows by word, to look up.

    Text may hold dice, as in "{d8} acolytes". For a second key, make each row a list or a table of rows itself.
    """
    roll: Text
    """By default, one die as large as the table."""


Weight = Annotated[
    Annotated[float, Field(ge=0, le=1_000_000)] | Annotated[str, Field(pattern="^[0-9]{1,6}/[1-9][0-9]{0,2}$")],
    _with_union_message('a number from 0 to 1,000,000, or a fraction in quotes such as "1/3"'),
]


@_forbid_extra_keys
class Load(TypedDict, total=False):
    """What items weigh, or how many slots they fill. A formula reads a list's total as @load.gear."""

    default: Weight
    """The weight of any other item. By default, 1."""
    items: Annotated[dict[Label, Weight], Field(max_length=1000)]
    """The weight of each item, by name."""
    tags: Annotated[dict[Label, Weight], Field(max_length=100)]
    """The weight of an item that has this word in parentheses, as in "idol (bulky)"."""
    unit: Annotated[str, Field(pattern="^[a-z]{1,20}$")]
    """The word with which an item states its own weight, as in "idol (3 slots)". By default, slot."""
    round_each: bool
    """Each kind of item is rounded up by itself, so that two kinds never share a slot."""


@_forbid_extra_keys
class Argument(TypedDict, total=False):
    """A word after the verb. An uppercase one is positional, and one that begins with -- is an option."""

    kind: Literal["flag", "number", "dice", "text", "name", "each", "time", "names", "modifier"]
    """By default, a number; or a flag, for an option with no bounds and no default."""
    choices: Words
    """It is one of these words."""
    many: bool
    """An option may take several of its choices, with commas."""
    counted: bool
    """An option takes its choices with counts, as in str:1,dex:1."""
    suggest_from: Label
    """The list field whose items completion and forms offer for this text."""
    min: Integer
    max: Integer
    default: Annotated[Label | Integer, _with_union_message("a whole number, or text in quotes")]
    optional: bool
    """It may be left out. Options always may."""
    word: Annotated[str, Field(pattern="^[A-Z][A-Z|:]{0,19}$")]
    """What help calls its value, such as PLACE."""
    help: Text


def _with_description(kind: Any, description: str) -> Any:
    return Annotated[kind, Field(description=description)]


# Some keys are Python keywords, so this uses the functional syntax. They take effect in this order.
Step: Any = _forbid_extra_keys(
    TypedDict(  # type: ignore[operator]
        "Step",
        {
            "for": _with_description(Literal["each", "party", "first"], "Whom this step and those after it are for."),
            "if": _with_description(Text, "It happens only if this holds."),
            "else_if": _with_description(Text, "It happens only if the step before did not, and this holds."),
            "else": _with_description(Literal[True], "It happens only if the step before did not."),
            "companion": _with_description(
                Text, "It happens only if this holds of someone else, who becomes `companion`."
            ),
            "times": _with_description(Formula, "It happens so many times."),
            "roll": _with_description(Text, "Dice, whose total becomes @roll."),
            "table": _with_description(Text, "A table to roll on. Its row becomes {result}."),
            "let": _with_description(dict[str, Formula], "Names for numbers, to use later."),
            "refuse": _with_description(Text, "Refuses the whole command, in these words."),
            "overrule": _with_description(bool, "--force gets past this refusal."),
            "use": _with_description(Label, "A routine, whose steps happen here."),
            "adjust": _with_description(Text, "Changes, as typed after `adjust NAME`."),
            "duration": _with_description(Text, "This step's changes are taken back after this time, such as 1h."),
            "until": _with_description(Label, "This step's changes are taken back on this recharge word."),
            "effect": _with_description(Text, "What sheets call the effect that has this duration or until."),
            "recharge": _with_description(Words, "Fills every field that recharges on one of these words."),
            "go": _with_description(Text, "The place that the party comes to."),
            "say": _with_description(Text, "The sentence for the log."),
            "event": _with_description(
                Literal["watch", "meal", "forage", "rest", "advancement"], "What `stats` counts it as."
            ),
            "recap": _with_description(
                Literal["moment", "skip", "wound", "down", "up", "action", "use", "check"],
                "A recap picks it out (moment), leaves it out (skip), or gives it this role in a fight.",
            ),
            "story": _with_description(
                Text, "The sentence for a recap, in place of say: the result, with no arithmetic."
            ),
            "fold": _with_description(Text, "A recap counts it, and gives the total in this sentence."),
            "die": _with_description(
                Annotated[Literal[True] | Label, _with_union_message("true, or a cause in quotes")], "They die."
            ),
            "retire": _with_description(Literal[True], "They leave play for good."),
            "pass": _with_description(Formula, "So many hours or watches go by."),
            "pass_minutes": _with_description(Formula, "So many minutes go by, on a clock of hours."),
            "pass_days": _with_description(Formula, "So many days go by."),
            "stop": _with_description(Literal[True], "Skips the steps that follow, up to the next `for`."),
        },
        total=False,
    )
)
Steps = Annotated[list[Step], Field(min_length=1, max_length=200)]
Reminder: Any = _forbid_extra_keys(TypedDict("Reminder", {"if": Text, "say": Text}))  # type: ignore[operator]


@_forbid_extra_keys
class Procedure(TypedDict, total=False):
    """A verb of the game."""

    help: Text
    example: Text
    """A line for its help."""
    who: Literal["NAME", "NAMES", "[NAMES]", "party", "nobody"]
    """Who takes part: one, those named, those named or else everyone, everyone (the default), or no one."""
    players: bool
    """A player's seat may use it, for their own characters."""
    arguments: Annotated[dict[str, Argument], Field(max_length=20)]
    steps: Required[Steps]


@_forbid_extra_keys
class Recap(TypedDict, total=False):
    """What a recap watches."""

    vital: Label
    """The field whose heavy losses stand out."""
    charts: Words
    """The fields that are charted."""


@_forbid_extra_keys
class Tile(TypedDict, total=False):
    """A button on the page's card. Without a verb, a tap changes its field, or shows that field's history."""

    field: Label
    """The field whose value it shows."""
    label: Label
    """By default, the field's or the verb's."""
    signed: bool
    """The number is a modifier, so it is shown with + or −."""
    hide_empty: bool
    """It is omitted while its value is 0 or empty."""
    each: FamilyMembers
    """Declares one tile for each of these words, which replaces {key}. "@TABLE" gives its keys, and also {row}."""
    verb: Label
    """The procedure whose form a tap opens, for this character."""
    arguments: Annotated[
        dict[Label, Annotated[bool | Label | Integer, _with_union_message("true, a whole number, or text in quotes")]],
        Field(max_length=20),
    ]
    """Values for the procedure's arguments, such as LEVEL = 1 or --ritual = true."""
    record: bool
    """A tap records the command at once, with no form."""


@_forbid_extra_keys
class CardSection(TypedDict, total=False):
    """A group of buttons on the page's card."""

    tiles: Required[Annotated[list[Tile], Field(max_length=50)]]
    columns: Annotated[int, Field(ge=1, le=6)]
    """By default, 4. With 1 or 2, a label and its value share a line."""
    collapsed: bool
    """Only its heading is shown until that is tapped."""


@_forbid_extra_keys
class RuleFile(TypedDict, total=False):
    """A game for campaign-journal."""

    name: Annotated[str, Field(pattern="^[a-z0-9][a-z0-9_-]{0,39}$")]
    """One word in lowercase. By default, that of the game that it extends."""
    title: Label
    """The game's name in a sentence."""
    credit: Annotated[str, Field(max_length=2000)]
    """Its authors, and its licence."""
    revision: Annotated[int, Field(ge=1, le=MAX_NUMBER)]
    """By default, 1. `status` reports a built-in game whose revision is higher than that of the journal's copy."""
    extends: Label
    """An installed game that this file adds to."""
    summary: list[Text]
    """What is said of a character who joins."""
    clock: Clock
    house_rules: Annotated[
        dict[
            str,
            Annotated[
                bool | Integer | HouseRule, _with_union_message("true, false, a number, or { default, min, max }")
            ],
        ],
        Field(max_length=100),
    ]
    """What `rule` can set, each with its default."""
    fields: Annotated[dict[str, SheetField], Field(max_length=200)]
    sheet: Annotated[dict[Label, Annotated[list[Text], Field(max_length=50)]], Field(max_length=50)]
    """Each row of the sheet: its label, and its fields or sentences."""
    card: Annotated[dict[Label, CardSection], Field(max_length=20)]
    """The sections of a character's sheet on the page, by heading."""
    buttons: Words
    """The verbs whose buttons come first on the page, in order."""
    recap: Recap
    load: Load
    tables: Annotated[dict[str, Table], Field(max_length=200)]
    procedures: Annotated[dict[str, Procedure], Field(max_length=100)]
    routines: Annotated[dict[str, Steps], Field(max_length=100)]
    """Steps that several procedures use."""
    day_ends: Steps
    """What happens to everyone present when a day ends."""
    always: Steps
    """The steps that run whenever an entry has changed someone's sheet."""
    revival: Steps
    """What happens to a character who returns from death."""
    joining: Steps
    """What happens to a character who has just been added."""
    after_pass: Steps
    """What happens to everyone present after a `pass` of a day or more. @days is the number of full days."""
    reminders: Annotated[list[Reminder], Field(max_length=100)]
    """What `status` and a recap say of a character, for as long as it holds."""
    examples: Annotated[dict[str, str], Field(max_length=100)]
    """Scripts that `check-rules` plays, each in a new campaign."""


RULE_FILE: TypeAdapter[Any] = TypeAdapter(RuleFile)
