"""Compiling formulas, sentences and changes to closures, and reporting their errors."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, NoReturn

from msgspec.structs import replace

from ..decision_context import DecisionContext
from ..dice.evaluator import Evaluator, compile_tree
from ..dice.parser import FormulaSyntaxError, parse_formula
from ..dice.tree import contains_dice, find_references
from ..errors import JournalError, Refusal
from ..fields import Change, Field, format_value
from ..items import unpack_item
from ..limits import MAX_NUMBER
from ..state import Character, format_names
from ..text import collapse_whitespace, format_list, format_suggestion, truncate_text
from .change_list import parse_changes
from .compiled import CompiledChange, CompiledSentence, Formula, Getter
from .declarations import FormulaSource
from .diagnostics import DiagnosticCollector, KeyPath, NullCollector
from .resolver import PERSON, UNKNOWN_TEXT, LexicalScope, Reader, Resolver, Symbol
from .rulebook import Rulebook
from .scope import CHARACTERS_PER_STEP, ITEMS_PER_STEP, ChoiceValue, EvaluationScope, to_number
from .templates import InvalidPlaceholder, Placeholder, TextTemplate, parse_sentence, parse_text_template, to_identifier

_VARIANT_CACHE_SIZE = 256
_FLAG_WORDS = ("yes", "no", "true", "false")
_FOREIGN_OPERATORS = {"=>": ">=", "=<": "<=", "<>": "!=", "&&": "and", "||": "or", "!@": "not @"}


class TextCompiler:
    """Compiles the strings of `rulebook`. Every method takes the `path` of its key, for errors at check and run time.

    Text with placeholders, such as `d{hit_die}`, is compiled once for each distinct text that it renders to. The
    checker does that in advance, for each possible value of each placeholder; play does it on demand.
    """

    def __init__(self, rulebook: Rulebook, resolver: Resolver, diagnostics: DiagnosticCollector) -> None:
        self.rulebook, self.resolver, self.diagnostics = rulebook, resolver, diagnostics
        self._checks_all_variants = not isinstance(diagnostics, NullCollector)

    def resolve_name(self, path: KeyPath, name: str, lexical_scope: LexicalScope) -> Symbol:
        """Return the symbol for `name`, and report its errors at `path`."""
        symbol = self.resolver.resolve_name(name, lexical_scope)
        for error in symbol.errors:
            self.diagnostics.add_error(path, error)
        return symbol

    def compile_renderer(self, template: TextTemplate, lexical_scope: LexicalScope) -> Getter[str]:
        """Return a closure that substitutes the placeholders of `template`. It reports no errors."""
        if not template.substitutions:
            return lambda scope: template.source
        return self._compile_substitution(template, lexical_scope, str)

    def _compile_substitution[T](
        self, template: TextTemplate, lexical_scope: LexicalScope, convert_text: Callable[[str], T]
    ) -> Getter[T]:
        """Return a closure for `convert_text` of the rendered `template`. It caches results by placeholder values."""
        names = [*dict.fromkeys(substitution.name for substitution in template.substitutions)]
        readers = [self.resolver.resolve_name(name, lexical_scope).read for name in names]

        @lru_cache(_VARIANT_CACHE_SIZE)
        def convert_values(*values: str) -> T:
            return convert_text(template.render_text(dict(zip(names, values, strict=True)).__getitem__))

        return lambda scope: convert_values(*[_format_substitution(read(scope)) for read in readers])

    def compile_label(self, path: KeyPath, text: str, lexical_scope: LexicalScope) -> Getter[str]:
        """Return a closure that renders `text`, the name of an effect or a place, with a sentence's placeholders.

        A text value is substituted unchanged, so that an omitted argument is empty.
        """
        sentence = self.compile_sentence(path, text, lexical_scope)
        readers = {
            placeholder: self.resolver.resolve_name(placeholder.name, lexical_scope).read
            for placeholder in sentence.template.placeholders
        }

        def render_label(scope: EvaluationScope) -> str:
            def format_placeholder(placeholder: Placeholder) -> str:
                value = readers[placeholder](scope)
                return value if isinstance(value, str) else self._format_value(placeholder, scope.count_scan(value))

            subjects = scope.get_subjects()
            return sentence.template.render_text(format_placeholder, format_names(subjects), len(subjects) > 1)

        return render_label

    def compile_variants[T](
        self,
        path: KeyPath,
        template: TextTemplate,
        lexical_scope: LexicalScope,
        compile_text: Callable[[str], T],
        stop_at_error: bool = True,
    ) -> Getter[T]:
        """Return a closure that renders `template` and returns `compile_text` of the result, compiled only once."""
        if not template.substitutions:
            self.diagnostics.count_steps(path, 1 + len(template.source) // CHARACTERS_PER_STEP)
            compiled = compile_text(template.source)
            return lambda scope: compiled
        get_variant = lru_cache(_VARIANT_CACHE_SIZE)(compile_text)
        for text in self._enumerate_variants(path, template, lexical_scope):
            error_count = len(self.diagnostics.errors)
            get_variant(text)
            if not self._checks_all_variants or (stop_at_error and len(self.diagnostics.errors) > error_count):
                break
        return self._compile_substitution(template, lexical_scope, get_variant)

    def _enumerate_variants(self, path: KeyPath, template: TextTemplate, lexical_scope: LexicalScope) -> Iterator[str]:
        """Yield `template` with each value of each placeholder in turn. Free text is allowed only after a dot."""
        candidates = {}
        for substitution in template.substitutions:
            name, is_member = substitution.name, substitution.is_member
            if not (value_type := self.resolve_name(path, name, lexical_scope).type):
                return
            if value_type.kind not in ("number", "choice", *(("text", "option") if is_member else ())):
                reason = "may be left out. Give it a default" if value_type.kind == "option" else "is neither"
                self.diagnostics.add_error(
                    path, f"Only a number or a choice can fill a placeholder here, and {name} {reason}."
                )
                return
            candidates[name] = value_type.values or ["2" if value_type.kind == "number" else UNKNOWN_TEXT]
            if value_type.kind == "choice" and self._is_only_list_member(template, name):
                candidates[name] = [UNKNOWN_TEXT]
        first = {name: values[0] for name, values in candidates.items()}
        for chosen in [first, *(first | {name: value} for name, values in candidates.items() for value in values[1:])]:
            self.diagnostics.count_steps(path, 1 + len(template.source) // CHARACTERS_PER_STEP)
            yield template.render_text(chosen.__getitem__)

    def _is_only_list_member(self, template: TextTemplate, name: str) -> bool:
        """Return whether `template` uses `{name}` only to test a list field, which any word can do: `@tags.{name}`."""
        owners = re.findall(rf"(?:@(\w+)\.)?\{{{re.escape(name)}\}}", template.source.lower())
        return all(owner in self.resolver.fields and self.resolver.fields[owner].is_list for owner in owners)

    def compile_formula(self, path: KeyPath, source: FormulaSource, lexical_scope: LexicalScope) -> Formula:
        """Return the compiled form of `source`, which is a formula or a whole number."""
        if isinstance(source, int):
            return Formula("", path, lambda scope: source)
        if self._checks_all_variants or not lexical_scope.allows_dice:
            return self._compile_source(path, source, lexical_scope)
        # In play, a command parses only the formulas of the steps that it reaches.
        scope_snapshot = replace(lexical_scope, variables=dict(lexical_scope.variables))
        return Formula.defer(source, path, partial(self._compile_source, path, source, scope_snapshot))

    def _compile_source(self, path: KeyPath, source: str, lexical_scope: LexicalScope) -> Formula:
        template = parse_text_template(source)
        references, may_roll = (
            {substitution.name for substitution in template.substitutions},
            bool(template.substitutions),
        )

        def compile_text(text: str) -> Evaluator[EvaluationScope]:
            nonlocal may_roll
            try:
                tree = parse_formula(text, allow_logic=True)
            except Refusal as error:
                self.diagnostics.add_error(path, self._explain_parse_error(text, error, lexical_scope))
                return partial(_raise_refusal, error.cause)
            if contains_dice(tree):
                may_roll = True
                if not lexical_scope.allows_dice:
                    self.diagnostics.add_error(path, "Only a step can roll dice.")
            symbols = {name: self.resolve_name(path, name, lexical_scope) for name in sorted(find_references(tree))}
            references.update(symbols)
            return compile_tree(tree, lambda name: symbols[name].compile_number_reader())

        if template.substitutions:
            get_evaluator = self.compile_variants(path, template, lexical_scope, compile_text)
            evaluator: Evaluator[EvaluationScope] = lambda scope: get_evaluator(scope)(scope)  # noqa: E731
        else:
            self.diagnostics.count_steps(path, 1 + len(source) // CHARACTERS_PER_STEP)
            evaluator = compile_text(source)
        return Formula(
            source,
            path,
            evaluator,
            may_roll=may_roll,
            references=frozenset(references),
            has_dynamic_references=not all(substitution.is_member for substitution in template.substitutions),
        )

    def _explain_parse_error(self, formula: str, error: Refusal, lexical_scope: LexicalScope) -> str:
        """Return advice for a common mistake in the unparsable `formula`, or else the message of `error`."""
        if operator := re.search("|".join(map(re.escape, _FOREIGN_OPERATORS)), formula):
            return f"In place of {operator[0]}, type {_FOREIGN_OPERATORS[operator[0]]}"
        if comparison := re.search(r"@([\w.]+) *[=!]?= *[\"']?([^\W\d][\w ]*)", formula):
            name, word = comparison[1], to_identifier(comparison[2])
            if word in _FLAG_WORDS:
                return f"A flag needs no comparison. Type @{name}, or: not @{name}"
            if word not in self.resolver.fields and not re.match("d[0-9]|min|max|if", word):
                return f"To ask whether {name} is {word}, type @{name}.{word}"
        if re.search(r", *[^\W\d]\w* ?[+=-][^()]*$", formula):
            return "Put a space between changes, and no comma."
        for word in re.findall(r"(?<![@\w.])[^\W\d_]\w*(?![\w(])", formula):
            if word in self.resolver.get_visible_names(lexical_scope):
                return f"A name in a formula takes an @. Type @{word}."
        if isinstance(error, FormulaSyntaxError):
            return error.describe("a formula", "2d6 + @str, or: @hp > 0 and not @tired").removesuffix(".")
        return str(error)

    def compile_sentence(
        self, path: KeyPath, text: str, lexical_scope: LexicalScope, keep_line_breaks: bool = False
    ) -> CompiledSentence:
        """Return the compiled form of the sentence `text`, which becomes one line unless `keep_line_breaks`."""
        self.diagnostics.count_steps(path, 1 + len(text) // CHARACTERS_PER_STEP)
        template = parse_sentence(text if keep_line_breaks else collapse_whitespace(text))
        self._check_literal_text(path, "".join(part for part in template.parts if isinstance(part, str)), lexical_scope)
        formatters = []
        for part in template.parts:
            if isinstance(part, Placeholder):
                read = self.resolve_name(path, part.name, lexical_scope).read
                formatters.append(self._compile_formatter(part, read))
            elif isinstance(part, InvalidPlaceholder):
                hint = "Type it like {hp}, {+bonus}, {days day|days} or {rests|rest}, with no @. For a sum, use let."
                self.diagnostics.add_error(path, f"{{{truncate_text(part.text, 40)}}} is not a placeholder. {hint}")
        return CompiledSentence(template, formatters, template.number_placeholders())

    def _check_literal_text(self, path: KeyPath, text: str, lexical_scope: LexicalScope) -> None:
        """Report an unmatched brace in the literal `text` of a sentence, and an `@name` that should be `{name}`."""
        if set(text) & set("{}"):
            self.diagnostics.add_error(path, "A { or a } is unmatched.")
        for name in re.findall(r"(?<!\w)@(\w+)", text):
            known_names = ["who", *self.resolver.get_visible_names(lexical_scope)]
            self.diagnostics.count_steps(path, len(known_names) // ITEMS_PER_STEP)
            if hint := format_suggestion(name, known_names, cutoff=0.75):
                cause = f"In a sentence, type {{{name}}}, and not @{name}."
                self.diagnostics.add_error(path, cause if name in known_names else f"{cause} {hint}")

    def _compile_formatter(self, placeholder: Placeholder, read: Reader) -> Getter[str]:
        """Return a closure that formats the value of `read` for `placeholder`."""
        format_number = placeholder.format_number

        def format_placeholder(scope: EvaluationScope) -> str:
            value = read(scope)
            if type(value) is int:
                return format_number(value)
            return self._format_value(placeholder, scope.count_scan(value))

        return format_placeholder

    def _format_value(self, placeholder: Placeholder, value: Any) -> str:
        if placeholder.singular or placeholder.is_signed or type(value) is int:
            return placeholder.format_number(to_number(value))
        if isinstance(value, Character):
            return value.name
        if isinstance(value, ChoiceValue):
            return self._format_word(value)
        if isinstance(value, list | tuple):
            return format_list(self._format_word(unpack_item(item)[0]) for item in value) or "none"
        return format_value(value)

    def _format_word(self, word: str) -> str:
        """Return the label of the field that `word` names if it is a choice, or else `word` itself."""
        return (isinstance(word, ChoiceValue) and self.rulebook.get_label(word)) or str(word)

    def compile_text_lookup(self, path: KeyPath, source: str) -> Getter[str]:
        """Return a closure for the text in the table row `source`, such as `@kits.{trade}`, or "" if it has none."""
        lexical_scope = LexicalScope({}, allows_dice=False)

        def compile_reference(text: str) -> Reader:
            if not text.startswith("@") or text[1:].partition(".")[0] not in self.rulebook.tables:
                self.diagnostics.add_error(path, 'For text or a list, it takes a row of a table: "@kits.{trade}"')
                return lambda scope: ""
            return self.resolve_name(path, text[1:], lexical_scope).read

        get_reader = self.compile_variants(path, parse_text_template(source), lexical_scope, compile_reference)
        return lambda scope: str(get_reader(scope)(scope) or "")

    def compile_changes(
        self, path: KeyPath, text: str, lexical_scope: LexicalScope
    ) -> list[Getter[CompiledChange | None]]:
        """Return a closure for each change in `text`, a step's `adjust`. It gives None if there is no such field."""
        getters = []
        for change in parse_changes(text):
            if change.field:
                compile_text = partial(self._compile_change, path, change, lexical_scope)
                getters.append(
                    self.compile_variants(path, parse_text_template(change.field), lexical_scope, compile_text)
                )
            else:
                cause = f'"{truncate_text(change.value)}" is not a change. Type it like hp-d6, or fed=yes.'
                self.diagnostics.add_error(path, cause)
        return getters

    def _compile_change(
        self, path: KeyPath, change: Change, lexical_scope: LexicalScope, target: str
    ) -> CompiledChange | None:
        """Compile `change` for `target`, which is a field's name, or another character's: `companion.rations`."""
        owner, _, member = target.partition(".")
        name, has_sheet = target, lexical_scope.has_sheet
        get_target: Getter[Character | None] = EvaluationScope.get_sheet_owner
        if target not in self.resolver.fields and lexical_scope.variables.get(owner) == PERSON:
            name, has_sheet, get_target = member, True, self.resolver.resolve_name(owner, lexical_scope).read
        if not (field := self.resolver.fields.get(name)):
            self.diagnostics.add_unknown_name(path, "field", name, self.resolver.fields)
            return None
        if field.read_only_hint or field.kind == "person":
            cause = (
                f"{name} cannot be adjusted. {field.read_only_hint}"
                if field.read_only_hint
                else f"A rule file cannot change {name}."
            )
            self.diagnostics.add_error(path, cause)
            return None
        for error in self.resolver.resolve_field(name, has_sheet).errors:
            self.diagnostics.add_error(path, error)
        # A number's amount is the whole value. An item's count is known only once the value has been rendered.
        get_formula = lru_cache(_VARIANT_CACHE_SIZE)(lambda text: self.compile_formula(path, text, lexical_scope))
        render_change = self._compile_value(path, target, field, change, lexical_scope, get_formula)
        return CompiledChange(name, field, get_target, render_change, get_formula)

    def _compile_value(
        self,
        path: KeyPath,
        target: str,
        field: Field,
        change: Change,
        lexical_scope: LexicalScope,
        get_formula: Callable[[str], Formula],
    ) -> Callable[[DecisionContext[Any], EvaluationScope], Change]:
        """Check the operator and the value of `change` against `field`, and return a closure that renders it."""
        change, value = change._replace(field=field.name), change.value
        if change.op != "=" and not (field.is_list or field.kind == "number"):
            self.diagnostics.add_error(path, f"{target} is not counted up or down. Type {target}=VALUE.")
            return lambda context, scope: change
        if field.kind == "number":
            if (change.op, value) != ("=", "max"):
                get_formula(value)
            elif not field.maximum_field and field.high == MAX_NUMBER:
                self.diagnostics.add_error(path, f"{target} has no maximum. Give it max or own_max.")
            return lambda context, scope: change
        if field.kind == "flag" and value not in _FLAG_WORDS:
            condition = get_formula(value)
            return lambda context, scope: change._replace(
                value="yes" if condition.evaluate_total(context, scope, field.name) else "no"
            )
        template = parse_text_template(value)
        self._check_text_value(path, field, template, lexical_scope)
        render = self.compile_renderer(template, lexical_scope)
        return lambda context, scope: Change(field.name, change.op, render(scope))

    def _check_text_value(
        self, path: KeyPath, field: Field, template: TextTemplate, lexical_scope: LexicalScope
    ) -> None:
        value = template.source
        if "@" in value:
            self.diagnostics.add_error(
                path, f"In a {field.kind} field, a value is a placeholder: {{name}}, and not @name."
            )
            return
        for substitution in template.substitutions:
            self.resolve_name(path, substitution.name, lexical_scope)
        if "{" not in value:
            try:
                self.rulebook.check_choices(field.name, field.parse_value(value) if value else None)
            except JournalError as error:
                self.diagnostics.add_error(path, str(error))


def _format_substitution(value: Any) -> str:
    return value if isinstance(value, str) else value.name if isinstance(value, Character) else str(to_number(value))


def _raise_refusal(cause: str, scope: EvaluationScope) -> NoReturn:
    raise Refusal(cause)
