"""The commands that add, rename and remove characters, and mark them as away or present."""

from typing import Annotated, Any, override

from ..arguments import Changes, Flag, Label
from ..changes import kill_character
from ..command import Command, Party, Who
from ..decision_context import DecisionContext
from ..dice.expression import FormulaError
from ..errors import Refusal
from ..events import (
    CharacterAdded,
    CharacterLeft,
    CharacterRenamed,
    CharacterRetired,
    CharacterReturned,
    SourceRecorded,
)
from ..fields import Change, parse_assignments, set_default_value_and_maximum
from ..hints import CommandHint, SyntaxHint, VerbHint
from ..limits import MAX_CHARACTERS
from ..payments import find_purse, parse_coin_decimal
from ..state import Character, State
from ..text import normalize_name, quote_name
from .track import check_field_allowed_in_stash, resolve_or_declare_field

Alone = Annotated[bool, Flag("--alone", "Leave their followers out.")]


def _check_name_available(state: State, name: str, owner_id: int) -> None:
    """Raise `Refusal` if `name` contains a comma or belongs to a character other than `owner_id`."""
    if "," in name:
        raise Refusal(f'A name cannot hold a comma, which separates names. Try "{name.replace(",", "")}".')
    if state.ids_by_name.get(normalize_name(name), owner_id) != owner_id:
        raise Refusal(
            f"There is already a character called {state.get_name(name)}.",
            "Choose another name. To change their sheet, use adjust.",
        )


class Add(Command):
    """Add a character, or with --stash a cart or a treasury."""

    verb = "add"
    example = "add Mira str=9 agi=7 wit=6 rations=2"

    name: Annotated[str, Label("NAME")]
    fields: Annotated[tuple[str, ...], Changes("FIELD=VALUE...")] = ()
    stash: Annotated[bool, Flag("--stash", "It holds goods, and is no part of the party.")] = False
    source: Annotated[str, Label("--source ID", "Written by `import`, to recognise the character next time.")] = ""

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        state, ruleset = context.state, context.ruleset
        if "=" in self.name:
            raise Refusal(
                "The name comes first, and holds no =.", SyntaxHint(f"Type: add NAME {self.name}", inline=True)
            )
        _check_name_available(state, self.name, context.entry)
        if len(state.characters) >= MAX_CHARACTERS:
            raise Refusal(
                f"A campaign has a limit of {MAX_CHARACTERS:,} people.",
                VerbHint("Rename one who has left instead.", ["rename"], inline=True),
            )
        values = self._parse_field_values(context)
        source_values = values | {"name": self.name}
        try:
            sheet = ruleset.build_stash_sheet(state, values) if self.stash else ruleset.build_sheet(state, values)
        except FormulaError as error:  # The sheet has no name yet.
            raise error.with_character(self.name) from None
        fields = ruleset.get_fields(state).values()
        for field in fields:
            if field.recharge and field.name in sheet and field.maximum_field in state.custom_fields:
                sheet.setdefault(field.maximum_field, sheet[field.name])
            if field.maximum_field in sheet and (self.stash or field.name in state.custom_fields):
                set_default_value_and_maximum(sheet, field, 0)
        for field in fields:
            if field.name not in state.custom_fields:
                if not field.optional:
                    sheet.setdefault(field.name, field.get_empty_value())
            elif field.shared and field.name not in sheet and (self.stash or state.get_party_sheets()):
                continue  # The party's value is copied to the new sheet afterwards.
            elif field.kind == "number" and (field.name in sheet or (field.clamp_value(0) and not field.optional)):
                sheet[field.name] = field.clamp_value(sheet.get(field.name, 0))
        if self.stash:
            sheet[state.get_storage_key("stash")] = True
        context.emit(CharacterAdded(who=context.entry, name=self.name, sheet=sheet))
        if self.source:
            context.emit(SourceRecorded(who=context.entry, source=self.source, values=source_values))

    def _parse_field_values(self, context: DecisionContext[State]) -> dict[str, Any]:
        """Return the typed `FIELD=VALUE` pairs, parsed and validated, by field name."""
        values: dict[str, Any] = {}
        for name, text in context.ruleset.before_add(context, parse_assignments(self.fields)).items():
            field = resolve_or_declare_field(context, Change(name, "=", text), is_adding=True)
            if self.stash:
                check_field_allowed_in_stash(context, self.name, field)
            if find_purse(context, name):
                coins = parse_coin_decimal(context, name, text) or {name: field.parse_value(text)}
                values |= {coin: values.get(coin, 0) + count for coin, count in ({name: 0} | coins).items()}
            else:
                values[name] = field.parse_value(text)
            if field.kind == "number":
                field.check_range(values[name])
            elif field.kind == "person" and values[name]:
                context.state.find_character(values[name])
        return values


def _require_not_retired(character: Character) -> Character:
    """Return `character`. Raise `Refusal` if the character has retired."""
    if character["retired"]:
        raise Refusal(
            f"{character.name} has retired.",
            VerbHint("To change that, undo its entry. Find it with: log --all --verb retire", ["amend"]),
        )
    return character


class Away(Command):
    """Leave characters out of play: no hunger, no cost, no benefit."""

    verb = "away"
    example = "away Tor"

    who: Party
    alone: Alone = False

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        for character in _resolve_presence_targets(context, self, is_returning=False):
            context.emit(CharacterLeft(who=character.id))
        context.ruleset.after_roster_change(context)


class Back(Away):
    """Bring characters who were away back into play."""

    verb = "back"
    example = "back Tor"

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        for character in _resolve_presence_targets(context, self, is_returning=True):
            context.emit(CharacterReturned(who=character.id))
            context.ruleset.after_return(context, character)


def _resolve_presence_targets(context: DecisionContext[State], command: Away, is_returning: bool) -> list[Character]:
    """Return the characters that `away` or `back` applies to, with their followers unless `--alone` is given."""
    characters = [_require_not_retired(context.state.find_character(ref)) for ref in command.who]
    if not characters:
        raise Refusal("Say who.", SyntaxHint(f"Example: {command.example}"))
    for character in characters:
        if is_returning and not character["away"] and context.state.has_flag(character, "dead"):
            raise Refusal(
                f"{character.name} is dead, and not away.",
                CommandHint(f"adjust {quote_name(character.name)} dead=no", "To raise them"),
            )
        if is_returning and not character["away"]:
            context.refuse_unless_kept(f"{character.name} is not away, so cannot come back.")
        if character["away"] and not is_returning:
            context.refuse_unless_kept(
                f"{character.name} is already away.",
                CommandHint(f"back {quote_name(character.name)}", "To bring them in"),
            )
    return characters if command.alone else context.ruleset.include_followers(context.state, characters, is_returning)


class Retire(Command):
    """Take a character out of play for good."""

    verb = "retire"
    example = "retire Tor"

    who: Who

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        context.emit(CharacterRetired(who=_require_not_retired(context.state.find_character(self.who)).id))
        context.ruleset.after_roster_change(context)


class Die(Command):
    """Record a death. The dead can be looted with give, and raised with: adjust NAME dead=no"""

    verb = "die"
    example = 'die Tor "crushed by the bell"'

    who: Who
    cause: Annotated[str, Label("CAUSE", is_variadic=True)] = ""

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        character = context.state.find_character(self.who)
        if context.state.has_flag(character, "stash"):
            raise Refusal(
                f"{character.name} is a stash, and cannot die.",
                CommandHint(f"retire {quote_name(character.name)}", "If it is lost"),
            )
        if context.state.has_flag(character, "dead"):
            raise Refusal(f"{character.name} is already dead.")
        kill_character(context, character, self.cause)
        context.ruleset.after_roster_change(context)


class Rename(Command):
    """Give a character a new name. Their history stays theirs."""

    verb = "rename"
    example = "rename Ash Bryn"

    who: Who
    name: Annotated[str, Label("NEW")]

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        character = context.state.find_character(self.who)
        if character.name == self.name:
            raise Refusal(f"{character.name} has that name already.", "Type another.")
        if "=" in self.name:
            raise Refusal("A name cannot hold =, which sets a field. Leave it out.")
        _check_name_available(context.state, self.name, character.id)
        context.emit(CharacterRenamed(who=character.id, was=character.name, name=self.name))
