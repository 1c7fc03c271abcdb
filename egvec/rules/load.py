"""Reads rule files. egglog's parser does the parsing; what the forms mean is egvec's."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from egvec.egraph.engine import bindings
from egvec.errors import InputError
from egvec.files import display_name, read_text, shipped
from egvec.ir.types import parse_element
from egvec.rules.helpers import HELPERS, NAMED
from egvec.rules.kinds import Kinds
from egvec.rules.named import type_letters, typing_of
from egvec.rules.syntax import NODES, Call, Expression, Rule

__all__ = ["FORMAT", "Rule", "load_rules", "parse_files", "parse_rules", "shipped_rules"]

FORMAT = 1
_MAX_DEPTH = 16
_HEADER = re.compile(r"\s*;+ *format +(\d\S*) *$", re.IGNORECASE | re.MULTILINE)
_TOKEN = re.compile(r';.*|"(?:[^"\\]|\\.)*"|[()]|[^\s();]+')


@cache
def shipped_rules() -> tuple[Rule, ...]:
    paths = sorted(shipped("rules").glob("*.egg"))
    return _distinct(rule for path in paths for rule in parse_rules(read_text(path), f"rules/{path.name}"))


def parse_files(files: Iterable[tuple[str, str]], beside: Sequence[Rule] = ()) -> tuple[Rule, ...]:
    """The rules of each (name, text). Their names must differ from each other and from those `beside` them."""
    return _distinct([*beside, *(rule for name, text in files for rule in parse_rules(text, name))])[len(beside) :]


def load_rules(path: Path) -> tuple[Rule, ...]:
    return parse_rules(read_text(path), display_name(path))


def parse_rules(source: str, file: str) -> tuple[Rule, ...]:
    if header := _HEADER.match(source):
        if header[1] != str(FORMAT):
            line = source.count("\n", 0, header.end()) + 1
            raise InputError(f"{file}:{line}: this is format {header[1]}, but this egvec reads only format {FORMAT}")
        source = "\n" * header[0].count("\n") + source[header.end() :]
    lines, rules = source.split("\n"), []
    for line, form in _forms(source, file):
        try:
            rules.append(_rule(form, file, line, _comment_above(lines[: line - 1])))
        except ValueError as error:
            raise InputError(f"{file}:{line}: {error}") from None
    if not rules:
        raise InputError(f"{file}: this file holds no rule")
    return _distinct(rules)


def _distinct(rules: Iterable[Rule]) -> tuple[Rule, ...]:
    seen: dict[str, Rule] = {}
    for rule in rules:
        if (first := seen.setdefault(rule.name, rule)) is not rule:
            raise InputError(f"{rule.place}: the name '{rule.name}' is taken, at {first.place}")
    return tuple(seen.values())


def _forms(source: str, file: str) -> Iterable[tuple[int, str]]:
    """Each form with its first line. They are parsed one by one, so that every fault has a line."""
    depth, start, line = 0, 0, 1
    for token in _TOKEN.finditer(source):
        if token[0].startswith(";"):
            continue
        if not depth:
            start, line = token.start(), line + source.count("\n", start, token.start())
            if token[0] != "(":
                raise InputError(f"{file}:{line}: '{token[0][:40]}' is outside any rule")
        depth += (token[0] == "(") - (token[0] == ")")
        if depth > _MAX_DEPTH:
            raise InputError(f"{file}:{line}: this rule is nested more than {_MAX_DEPTH} deep")
        if not depth:
            yield line, source[start : token.end()]
    if depth:
        raise InputError(f"{file}:{line}: this rule lacks a closing parenthesis")


def _comment_above(lines: Sequence[str]) -> str:
    """The nearest comment in the same paragraph: one comment may stand over several rules."""
    found: list[str] = []
    for line in map(str.strip, reversed(lines)):
        if line.startswith(";"):
            found.insert(0, line.lstrip("; "))
        elif found or not line:
            break
    return " ".join(found)


def _rule(form: str, file: str, line: int, comment: str) -> Rule:
    if not re.match(r"\(\s*rewrite\b", form):
        raise ValueError("a rule file holds only rewrites")
    try:
        [command] = bindings.EGraph().parse_program(form)
    except bindings.EggSmolError as error:
        raise ValueError(error.context.rpartition("parse error: ")[2].strip()) from None
    if not isinstance(command, bindings.RewriteCommand) or command.name:
        raise ValueError("a rule file holds only rewrites, in no ruleset")
    rewrite = command.rewrite
    if not rewrite.name:
        raise ValueError("the rule has no :name")
    left, right = _expression(rewrite.lhs), _expression(rewrite.rhs)
    if not isinstance(left, Call):
        raise ValueError("the left side matches everything")
    rule = Rule(rewrite.name, left, right, tuple(map(_guard, rewrite.conditions)), command.subsume, file, line, comment)
    Kinds(rule)
    return rule


def _guard(condition: Any) -> Call:
    if not isinstance(condition, bindings.Fact) or not isinstance(guard := _expression(condition.expr), Call):
        raise ValueError("a guard is a call of a helper, as in :when ((total op))")
    return guard


def _expression(parsed: Any) -> Expression:
    if isinstance(parsed, bindings.Var):
        return parse_element(parsed.name) or str(parsed.name)
    if isinstance(parsed, bindings.Lit):
        if not isinstance(parsed.value, bindings.Int):
            raise ValueError("the only literals are types and integers of 64 bits, with a sign")
        return int(parsed.value.value)
    head = parsed.name
    if head not in NODES and head not in HELPERS:
        hint = "".join(f"; did you mean '{name}'?" for name in get_close_matches(head, [*NODES, *HELPERS], 1))
        raise ValueError(f"'{head}' is not an op or a helper{hint}")
    args = tuple(map(_expression, parsed.args))
    if head not in NAMED or len(args) == (types := len(type_letters(head))):
        return Call(head, args)
    if len(args) != (count := types + typing_of(head).index(">")):
        raise ValueError(f"'{head}' takes {count} arguments, not {len(args)}")
    return Call("lanewise", (Call(head, args[:types]), *args[types:]))
