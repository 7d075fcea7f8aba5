"""Custom fields: declared by `track`, or inferred from the first value that is typed."""

import re
from typing import Annotated, Any, override

from ..arguments import Flag, Label, Number
from ..arguments.time import RechargeWord
from ..changes import adjust_number
from ..command import Command
from ..decision_context import DecisionContext
from ..dice import expression
from ..effects.recharge import check_regain_amount, parse_recharge_word
from ..effects.secret_timers import publish_effects
from ..errors import Refusal, UsageError
from ..events import CounterDeclared, FieldsPublished, TraitSet
from ..fields import FIELD_NAME_PATTERN, Change, Field, UnknownFieldError, format_value
from ..hints import CommandHint, OptionHint, SyntaxHint, VerbHint
from ..limits import MAX_NUMBER
from ..patterns import compile_lazily
from ..state import Character, State
from ..text import find_closest_name, normalize_name, parse_integer, suggest_name, truncate_text
from .secrecy import SecretStateCommand

MAX_CUSTOM_FIELDS = 500
DEFAULT_FIELD_KINDS = {"gear": "items", "conditions": "list"}
_SCOPE_KEYS = ("shared", "secret")
_AMOUNT_PREFIX_PATTERN = compile_lazily(r"[-+−(]*(?:[0-9@{]|\.[0-9]|d[0-9%]|df\b|max$|$)", re.IGNORECASE)


class Track(SecretStateCommand):
    """Declare a field of the table's own, on every sheet: a number, unless an option says otherwise."""

    verb = "track"
    example = "track momentum --min -6 --max 10"

    counter: Annotated[str, Label("FIELD")]
    list: Annotated[bool, Flag("--list", "A set of words, such as conditions.")] = False
    items: Annotated[bool, Flag("--items", "A counted list, such as gear.")] = False
    text: Annotated[bool, Flag("--text", "One line of text, such as a class.")] = False
    min: Annotated[int | None, Number("--min N", "The number stops here, and not at 0.", low=-MAX_NUMBER)] = None
    max: Annotated[int | None, Number("--max N", "The number goes no higher.", low=-MAX_NUMBER)] = None
    spent: Annotated[bool, Flag("--spent", "Taking more than is held is refused.")] = False
    recharge: Annotated[
        str, RechargeWord("--recharge WHEN", "A rest, or dawn, that fills it. Only those who are given it have it.")
    ] = ""
    regain: Annotated[str, Label("--regain AMOUNT", "What a recharge adds, such as d6+1, in place of filling it.")] = ""
    personal: Annotated[bool, Flag("--personal", "Only those who are given it have it, as with --recharge.")] = False
    unit: Annotated[str, Label("--unit NOUN", "What the number counts, such as charge.")] = ""
    spend_verb: Annotated[str, Label("--verb VERB", "What someone does when it goes down, such as lights.")] = ""
    shared: Annotated[bool, Flag("--shared", "The party has one value, such as a faction's clock.")] = False
    public: Annotated[bool, Flag("--public", "Show a secret field to the players from here on.")] = False

    @override
    def changes_secret_state(self, state: State) -> bool:
        return not self.public and normalize_name(self.counter).removeprefix("max_") in state.secrets["fields"]

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        name = normalize_name(self.counter)
        if self.public:
            if self.get_explicit_arguments().keys() - {"counter", "public", *Command.model_fields}:
                raise UsageError(
                    "--public takes no other option of track.", CommandHint(f"track {name} --public", "Type")
                )
            _publish_field(context, name.removeprefix("max_"))
            return
        _check_scope(context, name, self.shared, self.secret)
        kinds = [kind for kind in ("list", "items", "text") if getattr(self, kind)]
        limits = {
            "low": self.min,
            "high": self.max,
            "spent": self.spent or None,
            "personal": self.personal or None,
            "unit": self.unit or None,
            "verb": self.spend_verb or None,
            **self._parse_recharge(context, name),
        }
        explicit_limits: dict[str, Any] = {key: value for key, value in limits.items() if value is not None}
        if len(kinds) + bool(explicit_limits) > 1:
            raise UsageError(
                "A field is a number (with --min, --max, --unit and so on), --list, --items or --text. Keep one."
            )
        previous_spec = context.state.custom_fields.get(name)
        spec = {"kind": kinds[0]} if kinds else explicit_limits
        if not kinds and previous_spec and "kind" not in previous_spec:
            spec = previous_spec | explicit_limits
        spec |= {key: True for key in _SCOPE_KEYS if getattr(self, key) or key in (previous_spec or ())}
        if self.personal and "shared" in spec:
            raise UsageError(f"{name} cannot be both --personal and --shared. Keep one.")
        if spec == previous_spec or (previous_spec and not (kinds or explicit_limits)):
            owner = "The party" if "shared" in spec else "Every sheet"
            raise Refusal(f"{owner} already has {name}{', just so' if kinds or explicit_limits else ''}.")
        declare_custom_field(context, name, **spec)
        if (self.recharge or self.personal) and "high" not in spec and f"max_{name}" not in context.state.custom_fields:
            declare_custom_field(context, f"max_{name}")
            for character in context.state.characters.values():
                context.emit_dependent_change(character, f"max_{name}", max(0, character.get(name, 0)), name)

    def _parse_recharge(self, context: DecisionContext[State], name: str) -> dict[str, Any]:
        """Return the attributes that `--recharge` and `--regain` give the field `name`. Refuse invalid ones."""
        previous_spec = context.state.custom_fields.get(name, {})
        if self.regain and not (self.recharge or "recharge" in previous_spec):
            raise UsageError(
                "--regain goes with --recharge.", OptionHint("Add: --recharge dawn", ["--recharge"], inline=True)
            )
        if self.regain and self.secret and parse_integer(self.regain) is None:
            raise Refusal(
                f"A secret field regains a whole number, not {truncate_text(self.regain)}: "
                "players could count the dice of the entry that recharges it.",
                SyntaxHint(f"Type a number, or roll it yourself with: adjust NAME {name}+{truncate_text(self.regain)}"),
            )
        if self.regain:
            check_regain_amount(context, self.regain)
        if not self.recharge:
            return {"regain": self.regain or None}
        return {
            "recharge": parse_recharge_word(context, self.recharge),
            "regain": self.regain or None,
            "spent": True,
            "personal": None if self.shared or "shared" in previous_spec else True,
        }


def _check_scope(context: DecisionContext[State], name: str, is_shared: bool, is_secret: bool) -> None:
    """Raise `Refusal` if the field `name` cannot be shared or secret as `is_shared` and `is_secret` ask."""
    if is_secret and name.removeprefix("max_") in DEFAULT_FIELD_KINDS:
        raise Refusal(
            f"{name} cannot be secret, since players may use that name. Choose another, such as hidden_{name}."
        )
    fields, base_name = context.ruleset.get_fields(context.state), name.removeprefix("max_")
    if (is_shared or is_secret) and name != base_name and base_name not in context.state.custom_fields:
        raise Refusal(f"{name} is a maximum, so it is shared or secret only if {base_name} is tracked that way.")
    for field in filter(None, (fields.get(name), fields.get(base_name), fields.get(f"max_{name}"))):
        for option, is_changed in (
            ("--shared", is_shared and not field.shared),
            ("--secret", is_secret and not field.secret),
        ):
            if is_changed:
                raise Refusal(
                    f"Every sheet already has {field.name}, so {name} cannot take {option}.",
                    "Choose another word, or amend the entry that tracked it.",
                )


def _publish_field(context: DecisionContext[State], name: str) -> None:
    """Emit the event that makes the secret field `name` public, with its maximum. Refuse any other `name`."""
    state, secret_names = context.state.with_secrets(), context.state.get_secret_field_names()
    if name not in secret_names:
        raise Refusal(f'There is no secret field "{truncate_text(name)}".', suggest_name(name, sorted(secret_names)))
    fields = [context.ruleset.get_field(state, key) for key in (name, f"max_{name}") if key in secret_names]
    specs = {
        field.name: {key: value for key, value in state.custom_fields[field.name].items() if key != "secret"}
        for field in fields
    }
    # A stored empty value would disclose that the field was changed before.
    values = tuple(
        (character.id, field.name, character[field.name])
        for character in state.characters.values()
        for field in fields
        if character.get(field.name) or (field.optional and field.name in character)
    )
    secret_effects = context.state.secrets["effects"]
    context.emit(FieldsPublished(specs=specs, values=values))
    publish_effects(context, secret_effects, name)


def declare_custom_field(context: DecisionContext[Any], name: str, **spec: Any) -> None:
    """Declare or redeclare the custom field `name`. `spec` holds the arguments of `CounterDeclared`.

    The value on every sheet is converted to the field's new type and clamped to its new range.
    """
    state = context.state
    old_field = context.ruleset.get_field(state, name) if name in state.custom_fields else None
    if not old_field:
        _check_field_name_available(context, name)
    if "kind" in spec and name.startswith("max_"):
        raise Refusal(f"{name} would hold a maximum, which is a number. Choose a word without max_.")
    if (low := spec.get("low", 0)) > spec.get("high", MAX_NUMBER):
        raise Refusal(f"{name} cannot have --max {spec['high']} while its minimum is {low}. Type a lower --min.")
    base_spec = state.custom_fields.get(name.removeprefix("max_"), {})  # A maximum has the scope of its field.
    spec.update((key, True) for key in _SCOPE_KEYS if key in base_spec)
    context.emit(CounterDeclared(counter=name, **spec))
    field = context.ruleset.get_field(state, name)
    for character in state.characters.values():
        if old_field and old_field.kind != field.kind and name in character:
            context.emit(
                TraitSet(who=character.id, field=name, value=_convert_field_value(character, old_field, field))
            )
        if field.kind == "number" and (name in character or not field.optional):
            current_value = character.get(name, 0)
            if adjustment := field.clamp_value(current_value) - current_value:
                adjust_number(context, character, field, adjustment)


def _check_field_name_available(context: DecisionContext[Any], name: str) -> None:
    """Raise `Refusal` if `name` is invalid or in use, or if the campaign has `MAX_CUSTOM_FIELDS` custom fields."""
    if not FIELD_NAME_PATTERN.fullmatch(name):
        raise Refusal(f'"{name}" cannot name a field. Use letters, digits and _, such as lamp_oil.')
    existing_field = context.ruleset.get_fields(context.state).get(name)
    if name == "name" or (
        existing_field
        and (
            not existing_field.can_be_shadowed
            or any(name in character for character in context.state.characters.values())
        )
    ):
        raise Refusal(f"Every sheet already has {name}. Choose another word.")
    rulebook = context.state.rulebook
    if context.new_command and rulebook and name in rulebook.fields and name not in rulebook.visible_fields:
        raise Refusal(f"The {rulebook.title} rules keep a hidden field called {name}. Choose another word.")
    if len(context.state.custom_fields) >= MAX_CUSTOM_FIELDS:
        raise Refusal(f"A campaign has a limit of {MAX_CUSTOM_FIELDS} counters and other fields of its own.")


def _convert_field_value(character: Character, old_field: Field, field: Field) -> Any:
    """Return the value of `old_field` on `character`, converted to the type of `field`. Refuse a lossy conversion."""
    current_value = character[field.name]
    if not current_value:
        return field.get_empty_value()
    if old_field.kind == "text" or field.kind == "text":
        return field.parse_value(
            format_value(current_value)
            if old_field.kind != "items"
            else ", ".join(field.get_display_value(character, State()))
        )
    if old_field.is_list and field.is_list and all(isinstance(item, str) for item in current_value):
        return current_value
    raise Refusal(
        f"{character.name}'s {field.name} holds "
        f"{truncate_text(format_value(old_field.get_display_value(character, State())))}, which would be lost.",
        f"Empty it first, or choose another word, such as {field.name}2.",
    )


def resolve_or_declare_field(context: DecisionContext[Any], change: Change, is_adding: bool = False) -> Field:
    """Return the field that `change` names. Raise `Refusal` if it is unknown or read-only.

    If the ruleset has `add_declares_counters`, an unknown field is declared when the value implies its type.
    `is_adding` is true when `change` is an argument of `add`.
    """
    state, ruleset, name = context.state, context.ruleset, change.field
    field = ruleset.find_field(state, name)
    if field is None or (
        field.can_be_shadowed and field.kind != "number" and is_adding and parse_integer(change.value) is not None
    ):
        _declare_inferred_field(context, change, is_adding)
    elif field.kind == "number" and name in state.custom_fields:
        _extend_range_for_change(context, field, change, is_adding)
    field = ruleset.get_field(state, name)
    if field.read_only_hint and (is_adding or name != "dead"):
        raise Refusal(f"{name} is kept by the rules.", VerbHint(field.read_only_hint, field.changed_by, inline=True))
    return field


def check_field_allowed_in_stash(context: DecisionContext[Any], stash_name: str, field: Field) -> None:
    """Raise `Refusal` unless `field` is goods or a custom field, which are all that a stash can have."""
    if field.shared or not (field.goods or field.name in context.state.custom_fields):
        raise Refusal(f"{stash_name} is a stash, which holds only goods, and has no {field.name}.")


def _declare_inferred_field(context: DecisionContext[Any], change: Change, is_adding: bool) -> None:
    """Declare the unknown field in `change`, with a type inferred from its value, if the ruleset allows that.

    Otherwise, or if the value is ambiguous or the name is a probable typo, raise `Refusal` with a `track` hint.
    """
    name, op, value = change
    number = parse_integer(value)
    is_numeric = _AMOUNT_PREFIX_PATTERN.match(value) if op == "=" else _is_valid_formula(value)
    if not is_numeric or (name in DEFAULT_FIELD_KINDS and number is None):
        is_list = op != "=" or re.search(r",\S", value)
        kind = DEFAULT_FIELD_KINDS.get(name) or ("items" if re.search(r"\S:[0-9]+(,|$)", value) else is_list and "list")
        spec: dict[str, Any] = {"kind": kind or "text"}
        option, is_unambiguous = f" --{spec['kind']}", op != "-"
    else:
        is_negative = op == "=" and number is not None and number < 0 and not name.startswith("max_")
        spec = {"low": -MAX_NUMBER} if is_negative else {}
        option, is_unambiguous = (
            f" --min {min(number or 0, -99)}" if is_negative else "",
            op == "=" and number is not None,
        )
    fields = context.ruleset.get_fields(context.state)
    if context.ruleset.add_declares_counters and is_unambiguous and (is_adding or not _is_probable_typo(name, fields)):
        return declare_custom_field(context, name, **spec)
    line = f"track {truncate_text(name)}{option}"
    if op == "=" and number is None and not option:
        hints = [CommandHint(f"{line} --text", "For text, first"), CommandHint(line, "For a number, first")]
    else:
        hints = [CommandHint(line, "To put it on every sheet")]
    hint = context.ruleset.suggest_field(context.state, name)
    raise UnknownFieldError(name, hint, *hints)


def _is_valid_formula(text: str) -> bool:
    try:
        expression.validate_formula(text)
    except Refusal:
        return False
    return True


def _is_probable_typo(name: str, fields: dict[str, Field]) -> bool:
    """Return whether `name` resembles a key of `fields` without being its maximum or a sibling (slots1, slots2)."""
    others = (
        other
        for other in fields
        if not fields[other].read_only_hint and other[:-1] != name[:-1] and f"max_{other}" != name
    )
    return bool(find_closest_name(name, others, cutoff=0.8))


def _extend_range_for_change(context: DecisionContext[Any], field: Field, change: Change, is_adding: bool) -> None:
    """Check that `change` suits the numeric custom `field`, and remove its default minimum if it is set below 0.

    The minimum is kept if it was declared explicitly, if the field is `spent`, or if it is a gauge such as hp.
    """
    name, op, value = change
    number, spec = parse_integer(value), context.state.custom_fields[name]
    is_text = not (_AMOUNT_PREFIX_PATTERN.match(value) or _is_valid_formula(value))
    if is_text and name in DEFAULT_FIELD_KINDS:
        raise Refusal(
            f"{name} is a number in this campaign.",
            CommandHint(f"track {name} --{DEFAULT_FIELD_KINDS[name]}", "To change that"),
        )
    if is_text and op == "=":
        raise Refusal(
            f'{name} takes a number, not "{truncate_text(value)}".',
            CommandHint(f"track {name} --text", "To make it text"),
        )
    if op != "=" or number is None or number >= field.low:
        return
    is_gauge = field.optional or field.maximum_field in context.state.custom_fields
    if context.ruleset.add_declares_counters and not (is_gauge or field.spent or "low" in spec):
        declare_custom_field(context, name, **spec, low=-MAX_NUMBER)
    elif is_adding:
        raise Refusal(
            f"{name} stops at {field.low}.", CommandHint(f"track {name} --min {number}", "To let it go lower")
        )
