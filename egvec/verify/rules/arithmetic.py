"""Proves an arithmetic rule with the ops' own meanings.

Each choice of types and ops at which the rule can fire is a case, and has a proof of its own. `(addi t x 0) => x` has
64, one for each integer type.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import groupby, islice
from operator import or_
from typing import Any

from egvec.ir.terms import Op
from egvec.ir.types import FLOATS, MAX_WIDTH, Element, integer, parse_element
from egvec.search.rewrite.helpers import FACTS, FAMILIES, NAMED, ON_LANES
from egvec.search.rewrite.instance import Bindings, DoesNotFire, evaluate
from egvec.search.rewrite.kinds import Kinds
from egvec.search.rewrite.named import named_op
from egvec.search.rewrite.syntax import HALVES, NODES, Call, Rule, calls, variables
from egvec.verify.refinement.formula import Script
from egvec.verify.refinement.solver import SolverResult
from egvec.verify.rules.queries import WORK_LIMIT, Queries
from egvec.verify.rules.replay import Attempt, RuleCase
from egvec.verify.rules.window import MAX_BITS, TooWide, Window

MAX_CASES = 50_000
_BATCH = 64  # Most cases take z3 less time than starting it does.
_TYPES = [*map(integer, range(1, MAX_WIDTH + 1)), *filter(None, map(parse_element, FLOATS))]


class Arithmetic:
    def __init__(self, rule: Rule, queries: Queries) -> None:
        self.rule, self.queries = rule, queries
        self.cases = list(islice(_cases(rule), MAX_CASES + 1))
        self.never_fires = False

    def prove(self) -> Attempt:
        if len(self.cases) > MAX_CASES:
            return Attempt(reason=f"it has more than {MAX_CASES} cases; a guard such as is-usual would confine it")
        try:
            return self._prove_cases()
        except TooWide:
            return Attempt(reason=f"its smallest match has more than {MAX_BITS} bits")

    def _prove_cases(self) -> Attempt:
        """Proves the cases in batches, until a batch is not quickly proved, and from there on one at a time."""
        easy, live = True, []
        for start in range(0, len(self.cases), _BATCH):
            batch = self.cases[start : start + _BATCH]
            if easy and len(batch) > 1:
                answer, windows = self._find(batch, "fails", WORK_LIMIT // 40)
                if easy := answer.result == "unsat":
                    live += [window.case for window in windows]
                    continue
            for case in batch:
                answer, windows = self._find([case], "fails", WORK_LIMIT)
                if answer.result == "sat":
                    reason = "the sides may differ in bits that are not specified, such as a NaN's"
                    return Attempt(reason=reason + _at(case), suspect=windows[0].match(answer.model))
                if answer.result == "unknown":
                    return Attempt(reason=f"z3 reached its limit{_at(case)}")
                live += [window.case for window in windows]
        self.cases = live
        under = f"; under {', '.join(sorted(self.rule.flags))}" if self.rule.flags else ""
        return Attempt(scope=_describe_cases(live) + under if live else "no type")

    def matches(self) -> Iterator[RuleCase]:
        """Matches that satisfy the guards. If it is shown that there are none, `never_fires` is set."""
        answers = set()
        for case in self.cases:
            answer, windows = self._find([case], "fires", WORK_LIMIT)
            answers.add(answer.result)
            if answer.result == "sat":
                yield windows[0].match(answer.model)
        self.never_fires = answers <= {"unsat"}

    def _find(self, batch: Sequence[Bindings], event: str, limit: int) -> tuple[SolverResult, list[Window]]:
        """Looks for a case in which the rule `fires`, or `fails`."""
        script = Script()
        windows = [window for case in batch if (window := Window.smallest(script, self.rule, case))]
        found = reduce(or_, [getattr(window, event) for window in windows], script.constant(0, 1))
        where = _at(batch[0]) + (" and on" if len(batch) > 1 else "")
        title = f"; Is there a match at which {self.rule.name!r} {event}{where}?"
        text = "\n".join([title, *script.lines, f"(assert (= {found.text} #b1))"])
        return self.queries.on_bits(text, limit, is_batch=len(batch) > 1), windows


def _is_static(call: Call, kinds: Kinds) -> bool:
    """Whether it depends on types and ops alone, so that the engine's own helper settles it in each case."""
    return call.head not in NODES and all(kinds.variables[name] in ("type", "op") for name in variables(call))


def _family(rule: Rule, op: str) -> Sequence[str]:
    return next((FAMILIES[head] for head, args in rule.guards if head in FAMILIES and args == (op,)), ())


def is_arithmetic(rule: Rule) -> bool:
    """Whether no lane moves, and there are few enough ops to try each."""
    kinds = Kinds(rule)
    heads = {"lanewise", "const", "splat", "fold", "same", *HALVES, *FACTS, *NAMED, *ON_LANES}
    keeps_lanes = all(call.head in heads or _is_static(call, kinds) for call in calls(rule))
    return keeps_lanes and all(_family(rule, name) for name, kind in kinds.variables.items() if kind == "op")


def _cases(rule: Rule) -> Iterator[Bindings]:
    """Narrow types come first, so that the first counterexample is a small one."""
    kinds = Kinds(rule)
    choices: dict[str, list[Any]] = {}
    for name, kind in kinds.variables.items():
        if kind == "type":
            choices[name] = _TYPES
        elif kind == "op":
            choices[name] = [op for x in _TYPES for member in _family(rule, name) if (op := named_op(member, x))]
    names = list(choices)
    # Each condition is tried as soon as its variables are chosen.
    conditions: list[list[Call]] = [[] for _ in range(len(names) + 1)]
    for call in calls(rule):
        if _is_static(call, kinds):
            conditions[max((names.index(name) + 1 for name in variables(call)), default=0)].append(call)

    def extend(case: Bindings) -> Iterator[Bindings]:
        try:
            for condition in conditions[len(case)]:
                evaluate(condition, case)
        except DoesNotFire:
            return
        if len(case) == len(names):
            yield case
            return
        for choice in choices[name := names[len(case)]]:
            yield from extend({**case, name: choice})

    return extend({})


def _at(case: Bindings) -> str:
    choices = (f"{name} = {x.name} on {x.result}" if isinstance(x, Op) else f"{name} = {x}" for name, x in case.items())
    return f", at {', '.join(choices)}" if case else ""


def _describe_cases(found: Sequence[Bindings]) -> str:
    ranges = []
    for name, first in sorted(found[0].items()):
        values = [case[name] for case in found]
        if isinstance(first, Op):
            names = ", ".join(dict.fromkeys(op.name for op in values))
            ranges.append(f"{name} = {names} on {_ranges({op.result for op in values})}")
        else:
            ranges.append(f"{name} = {_ranges(set(values))}")
    count = "1 case" if len(found) == 1 else f"{len(found)} cases"
    return f"{'; '.join(['all lengths', *ranges])} ({count})"


def _ranges(types: set[Element]) -> str:
    widths = sorted(x.width for x in types if not x.is_float)
    runs = [[width for _, width in run] for _, run in groupby(enumerate(widths), lambda pair: pair[1] - pair[0])]
    integers = [f"i{run[0]} to i{run[-1]}" if len(run) > 2 else ", ".join(f"i{x}" for x in run) for run in runs]
    floats = [name for name in FLOATS if parse_element(name) in types]
    return ", ".join(integers + (["every float type"] if len(floats) == len(FLOATS) else floats))
