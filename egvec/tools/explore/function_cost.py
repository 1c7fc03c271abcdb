"""Prices one form of a whole function on any target."""

from __future__ import annotations

from collections import Counter
from functools import cache, partial

from egvec.analysis.islands import Survey
from egvec.analysis.pressure import Pressure
from egvec.analysis.trips import runs
from egvec.driver.pricing import report_on, surveyed
from egvec.driver.source import FunctionSource
from egvec.ir.loops import Loop
from egvec.ir.ops import crosses_threads, is_op
from egvec.ir.program import Step
from egvec.ir.terms import Op, Term, walk
from egvec.target.charges import itemized
from egvec.target.liveness import live_registers
from egvec.target.model import Cost, Target
from egvec.tools.explore.records import FunctionPrice

_ROUNDING = ("addf", "subf", "mulf", "fma")


class FunctionCost:
    """`proved_for` holds the targets on which `opt` gave this form."""

    def __init__(self, source: FunctionSource, original: FunctionCost | None = None) -> None:
        self.function = source.parsed()[1]
        self.original = original or self
        self.proved_for: list[Target] = []
        self.survey = cache(partial(surveyed, self.function))
        self._peaks: dict[tuple[int, int], dict[Loop | None, int]] = {}

    def price(self, target: Target) -> FunctionPrice:
        """What `egvec cost` gives, and the spills of the innermost loops."""
        found = self.survey(target.warp_size)
        report, peaks = report_on(found, target), self._live(found, target)
        cost, nests = report.weighted.before, set(found.kernel.loops.values())
        outer = {loop for nest in nests for loop in nest[:-1]}
        for nest in nests:
            if nest and nest[-1] not in outer:
                spills = max(0, peaks[nest[-1]] - target.model.machine.registers)
                cost += (Cost() + target.model.ops["spill"]) * (spills * runs(nest, target.model.machine.default_trips))
        is_legal = all(island.legal for island in report.islands)
        why = self._objection(found, target) if is_legal else "it has ops or types that the target lacks"
        registers = max(peaks.values())
        score = target.score(cost) + target.model.objective.registers * registers
        return FunctionPrice(round(cost.instructions, 3), round(cost.cycles, 3), registers, score, not why, why)

    def _live(self, found: Survey, target: Target) -> dict[Loop | None, int]:
        """The most registers that are live in each loop, and under None in any island outside the loops."""
        if (key := (target.warp_size, target.register_bits)) not in self._peaks:
            straight = [live_registers(island.program, target) for island in found.islands if not island.loops]
            self._peaks[key] = {
                loop: Pressure(loop, (), target.register_bits).peak(()) for loop in found.kernel.all_loops
            }
            self._peaks[key][None] = max(straight, default=0)
        return self._peaks[key]

    def _objection(self, found: Survey, target: Target) -> str:
        """Why the form's proof does not hold on the target, if it does not."""
        if self is self.original:
            return ""
        before = self.original.survey(target.warp_size)
        if all(other.warp_size != target.warp_size for other in self.proved_for):
            home = self.proved_for[0].warp_size
            own, old = self.survey(home), self.original.survey(home)
            exchanges = any(map(crosses_threads, _terms(own) + _terms(old))) or own.unmodelled != old.unmodelled
            if exchanges and own.kernel.threads != found.kernel.threads:
                return f"it is proved for warps of {home}"
        inexact = not target.legal.exact_floats and all(other.legal.exact_floats for other in self.proved_for)
        return "it may rely on exact rounding" if inexact and _float_work(found) - _float_work(before) else ""

    def keys_used(self, target: Target) -> set[str]:
        programs = (island.program for island in self.survey(target.warp_size).islands)
        found = (charge for program in programs for charge in itemized(program, target)[0])
        return {target.keys[id(entry)] for charge in found for entry in charge.entries}

    def summary(self, target: Target) -> str:
        """The names of the form's ops, with those that compute before those that only move."""
        steps = [step for island in self.survey(target.warp_size).islands for step in island.program.steps]
        names = Counter(map(_short_name, sorted(steps, key=lambda step: not step.computes)))
        return ", ".join(f"{name} x{count}" if count > 1 else name for name, count in names.items())


def _short_name(step: Step) -> str:
    term = step.results[0].term
    return term.data.name if step.computes and term.kind == "lanewise" else step.name.rpartition(".")[2]


def _terms(found: Survey) -> list[Term]:
    return walk(root for island in found.islands for root in island.program.roots)


def _float_work(found: Survey) -> Counter[Op]:
    """The lanes that each op which rounds works on."""
    work: Counter[Op] = Counter()
    for term in _terms(found):
        if is_op(term, *_ROUNDING):
            work[term.data._replace(flags=())] += term.lanes
    return work
