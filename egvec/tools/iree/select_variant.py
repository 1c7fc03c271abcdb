"""Keeps, of each changed kernel, the form that the real back end makes most of, or else the stock one.

egvec's form of a loop is shorter, so LLVM may unroll it 8 times where it unrolled the stock one 4 times, and take more
registers. So the candidates are that form as it is, with its loops kept rolled, and with them unrolled 4 times.
"""

from collections.abc import Iterator, Sequence

from egvec.errors import ToolError
from egvec.toolchain.tools import ToolRunner
from egvec.tools.iree.edits import assembled, unrolled
from egvec.tools.iree.flags import Flags
from egvec.tools.iree.kernels import CPU, Case, LeftAlone
from egvec.tools.iree.trial import Candidate, TrialBuild, run_trials

_SMALL = 400  # Lines. Below this, to compile a form that may not be needed costs less than a second round does.


def select_variant(cases: Sequence[Case], flags: Flags, runner: ToolRunner, jobs: int) -> None:
    """The searches go in step, so that their trials share the tools."""
    searches = [VariantSearch(case).run() for case in cases]
    while trials := {search: trial for search in searches if (trial := next(search, None))}:
        run_trials(list(trials.values()), flags, runner, jobs)
        searches = list(trials)


class VariantSearch:
    """Picks the form of one kernel. `run` yields each trial build that it needs, and goes on once that has run."""

    def __init__(self, case: Case) -> None:
        self.case, self.outcome, self.context = case, case.outcome, case.kernel.variant.op.context
        self.names, self.stock = list(case.kernel.variant.subgroup_sizes), Candidate(case.kernel.source)
        self.forms: list[Candidate] = []

    def run(self) -> Iterator[TrialBuild]:
        try:
            if self.outcome.report.measured_by:
                is_cpu = self.case.kernel.backend == CPU  # There, IREE has LLVM unroll nothing.
                yield from self._try(self.outcome.source) if is_cpu else self._try_unrollings()
                yield from self._pick()
            else:
                yield from self._try(self.outcome.source)
                self.outcome.take(self.forms[0].source, self.forms[0].translated)
        except LeftAlone as reason:
            self.outcome.give_up("rejected", str(reason))
        except ToolError as error:
            self.outcome.give_up("failed", f"egvec's form could not be checked: {error}")

    def _try(self, *sources: str | None) -> Iterator[TrialBuild]:
        if forms := [Candidate(source) for source in sources if source]:
            trial = TrialBuild(self.case, forms, self.stock)
            yield trial
            if trial.failure:
                raise ToolError(trial.failure)
            self.forms += forms

    def _unrolled_otherwise(self) -> list[str]:
        """The exports of which no form is unrolled as the stock kernel is."""
        old = self.stock.counts
        return [name for name in self.names if all(f.counts[name].traffic != old[name].traffic for f in self.forms)]

    def _try_unrollings(self) -> Iterator[TrialBuild]:
        """A back end unrolls by a loop's length, so a shorter body may be unrolled further and take more registers."""
        source = self.outcome.source
        rolled = unrolled(source, dict.fromkeys(self.names, 1), self.context)
        if source.count("\n") < _SMALL:
            yield from self._try(source, rolled)
        else:
            yield from self._try(source)
            yield from self._try(rolled if self._unrolled_otherwise() else None)
        least, old = self.forms[-1].counts, self.stock.counts
        factors = {name: least[name].unrolling_to_match(old[name]) for name in self._unrolled_otherwise()}
        yield from self._try(unrolled(source, {name: n for name, n in factors.items() if n > 1}, self.context))

    def _fault(self, form: Candidate, name: str) -> str:
        return form.counts[name].fault_against(self.stock.counts[name], self.case.target)

    def _best(self, name: str) -> Candidate:
        """An improvement; then one that is unrolled like the stock kernel, which keeps as many loads in flight."""

        def rank(form: Candidate) -> tuple[float, ...]:
            new, old = form.counts[name], self.stock.counts[name]
            return (
                bool(self._fault(form, name)),
                abs(new.traffic - old.traffic),
                new.cycles,
                new.weighted,
                new.registers,
            )

        return min(self.forms, key=rank)

    def _pick(self) -> Iterator[TrialBuild]:
        best, report = {name: self._best(name) for name in self.names}, self.outcome.report
        faults = {name: fault for name, form in best.items() if (fault := self._fault(form, name))}
        winner = best[self.names[0]]
        if len(faults) < len(best) and (faults or any(form is not winner for form in best.values())):
            sources = {name: (self.stock if name in faults else form).source for name, form in best.items()}
            yield from self._try(assembled(self.outcome.source, sources, self.context))
            winner = self.forms[-1]
            best |= {name: winner for name in best if name not in faults}
            moved = (name for name in best if winner.counts[name] != self.stock.counts[name])
            if fault := next(filter(None, (self._fault(winner, name) for name in moved)), ""):
                faults = dict.fromkeys(best, fault)
        for name, form in best.items():
            figures = {"before": self.stock.counts[name].figures(), "after": form.counts[name].figures()}
            report.kernels.append({"name": name, **figures, "kept": name not in faults})
        if len(faults) == len(best):
            raise LeftAlone(f"egvec's form {faults[self.names[0]]}, by {report.measured_by}")
        self.outcome.take(winner.source, winner.translated)
