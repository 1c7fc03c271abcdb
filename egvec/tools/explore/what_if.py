"""What an assumption would buy. The function is optimized under one after another, just as `opt` would."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from egvec.analysis.assumptions import INPUT, Assumption, Order, Range, parse_assumptions
from egvec.analysis.islands import survey
from egvec.analysis.operands import constant_operands
from egvec.driver.assuming import resolved
from egvec.driver.choose import clear_gain
from egvec.driver.fast_math import rewrites_for
from egvec.driver.job import Options
from egvec.driver.records import FunctionReport
from egvec.driver.source import FunctionSource
from egvec.driver.workers.pool import Pool
from egvec.flags import FAST_MATH
from egvec.frontend.function import Named
from egvec.ir.kernel import Name
from egvec.target.model import Target
from egvec.tools.explore.layouts import orders, usage
from egvec.tools.explore.records import WhatIf, WhatIfKind

_MEANINGS = {
    "reassoc": "float sums may be reordered",
    "contract": "a product and a sum may be fused",
    "nnan": "no float is a NaN",
    "ninf": "no float is infinite",
    "nsz": "the sign of a zero does not matter",
    "arcp": "a division may be a product with the reciprocal",
}
_LANES = 256  # Orders are tried for an operand until so many of its lanes have been searched, and at least two.
_MAX_ORDERS = 6


def what_ifs(
    source: FunctionSource, target: Target, options: Options, pool: Pool, assume: Sequence[str]
) -> list[WhatIf]:
    """Tries the user's assumptions that name a value of this function, and reports any others that buy something."""
    trials, assumptions = _Scenarios(source, target, options, pool), parse_assumptions(assume)
    return [*trials.named(assumptions), *trials.declared(assumptions), *trials.fast_math(), *trials.layouts()]


class Scenario(NamedTuple):
    report: FunctionReport
    mlir: str
    options: Options
    score: float  # With each loop counted as often as it runs.


class _Scenarios:
    def __init__(self, source: FunctionSource, target: Target, options: Options, pool: Pool) -> None:
        self.source, self.target, self.options, self.pool = source, target, options, pool
        self.function = source.parsed()[1]
        self.kernel = self.function.read(target.warp_size)
        self.islands = survey(self.kernel).islands
        self.plain = self._under()

    def _under(self, flags: frozenset[str] = frozenset(), assume: Sequence[Assumption] = ()) -> Scenario:
        options = replace(self.options, fast_math=self.options.fast_math | flags, assume=tuple(assume))
        report, mlir = self.source.optimized(self.target, options, self.pool)
        return Scenario(report, mlir, options, self.target.score(report.weighted.after))

    def _gains(self, trial: Scenario, other: Scenario) -> bool:
        return trial.score < other.score and trial.report.after.instructions <= other.report.after.instructions - 0.5

    def _result(self, kind: WhatIfKind, words: str, trial: Scenario) -> WhatIf:
        assumed = trial.options.assume
        how = " ".join(f"--assume {shlex.quote(each.text)}" for each in assumed)
        if kind == "fast-math":
            how = "--fast-math=" + ",".join(flag for flag in FAST_MATH if flag in trial.options.fast_math)
        found = WhatIf(self.target.name, kind, words, how, self.plain.report.after, trial.report.after, trial.mlir)
        if assumed and isinstance(order := assumed[0].claim, Order):
            found.order, found.stored = list(order.positions), list(order.stored)
        return found

    def named(self, assumptions: Sequence[Assumption]) -> Iterator[WhatIf]:
        """The user's ranges all at once, as one may be of no use without another; and so the orders."""
        found = resolved(self.function, self.kernel, assumptions, self.source.path)
        if ranges := {each: f"%{value.name} is {each.claim}" for each, value in found if isinstance(each.claim, Range)}:
            yield self._result("range", " and ".join(ranges.values()), self._under(assume=list(ranges)))
        if layouts := [(each, value.name, each.claim) for each, value in found if isinstance(each.claim, Order)]:
            words = "; ".join(f"%{name} is {order.words}" for _, name, order in layouts)
            yield self._result("layout", words, self._under(assume=[each for each, _, _ in layouts]))

    def declared(self, assumptions: Sequence[Assumption]) -> Iterator[WhatIf]:
        if self.kernel.declared:
            trial = self._under(assume=parse_assumptions(INPUT))
            if any(each.claim is None for each in assumptions) or self._gains(trial, self.plain):
                yield self._result("range", "the ranges of util.assume.int hold", trial)

    def fast_math(self) -> Iterator[WhatIf]:
        """Each set of flags that some op could use, where it buys more than its parts; and then all of those."""
        programs, rules = (island.program for island in self.islands), self.options.rules
        wanted = {rewrite.flags for program in programs for rewrite in rewrites_for(program, FAST_MATH, rules)}
        if any("--fast-math=reassoc" in note for note in self.plain.report.notes):
            wanted.add(frozenset({"reassoc"}))
        useful: dict[frozenset[str], Scenario] = {frozenset(): self.plain}

        def tried(flags: frozenset[str]) -> Iterator[WhatIf]:
            if flags not in useful:
                trial = self._under(flags)
                if all(self._gains(trial, other) for fewer, other in useful.items() if fewer < flags):
                    useful[flags] = trial
                    words = " and ".join(_MEANINGS[flag] for flag in FAST_MATH if flag in flags)
                    yield self._result("fast-math", words, trial)

        for flags in sorted({each - self.options.fast_math for each in wanted}, key=lambda x: (len(x), sorted(x))):
            yield from tried(flags)
        yield from tried(frozenset().union(*useful))

    def layouts(self) -> Iterator[WhatIf]:
        names: list[Named] = []
        for values in constant_operands(self.kernel):
            if not (candidates := self._orders(values)):
                continue
            names = names or self.function.named(self.kernel)
            spellings = [_spelling(value, names) for value in values]
            if not all(spellings):
                continue
            tried = {
                order: self._under(assume=parse_assumptions(f"{spelling}={order}" for spelling in spellings))
                for order in candidates
            }
            order, trial = min(tried.items(), key=lambda item: item[1].score)
            # The price of ops that were left as they are is known only roughly.
            is_clear = self.plain.report.verdict != "unchanged" or trial.score <= clear_gain(self.plain.score)
            if is_clear and self._gains(trial, self.plain) and all(island.legal for island in trial.report.islands):
                subject = ", ".join(f"%{spelling}" for spelling in spellings) + (
                    " are each" if len(values) > 1 else " is"
                )
                yield self._result("layout", f"{subject} {order.words}", trial)

    def _orders(self, values: Sequence[Name]) -> list[Order]:
        """The lane orders that are worth a search, if the values have one type and only islands read them."""
        type, readers = values[0].type, [island for island in self.islands if values[0] in island.inputs]
        inside = {op for island in self.islands if island.dialect != "spirv" for op in island.ops}
        alike = all(value.type == type and set(value.users) <= inside for value in values)
        if type is None or not (readers and alike):
            return []
        island = max(readers, key=lambda island: len(island.ops))
        if not (used := usage(island.program, island.inputs.index(values[0]))):
            return []
        found = orders(used)[: min(_MAX_ORDERS, max(2, _LANES // (len(used.wanted) * len(values))))]
        return [order._replace(width=None) if order.width == type.element.width else order for order in found]


def _spelling(value: Name, names: Sequence[Named]) -> str:
    """What `--assume` calls the value. Empty where no name tells it from all others."""
    if not (own := next((named for named in names if named.value == value), None)):
        return ""
    lines = [other.line for other in names if other.name == own.name]
    if len(lines) == 1:
        return own.name
    return f"{own.name}@{own.line}" if lines.count(own.line) == 1 else ""
