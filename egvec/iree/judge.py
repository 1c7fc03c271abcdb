"""Keeps, of each changed kernel, the form that the real back end makes most of, or else the stock one."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import asdict

from egvec.iree.flags import Flags
from egvec.iree.kernels import Case, Kernel, LeftAlone
from egvec.iree.report import DispatchReport, Outcome
from egvec.iree.trial import Form, Trial, run_trials
from egvec.iree.workshop import Workshop
from egvec.mlir.iree_edits import assembled, unrolled

Hearing = Generator[Trial, None, None]  # Yields each trial that it needs, and goes on once that has run.


def judge(cases: Sequence[Case], flags: Flags, shop: Workshop, jobs: int) -> None:
    """The hearings go in step, so that their trials share the tools."""
    hearings = [_hear(*case) for case in cases]
    while trials := {hearing: trial for hearing in hearings if (trial := next(hearing, None))}:
        run_trials(list(trials.values()), flags, shop, jobs)
        hearings = list(trials)


def _hear(kernel: Kernel, outcome: Outcome) -> Hearing:
    report, context, names = outcome.report, kernel.variant.op.context, list(kernel.variant.subgroup_sizes)
    stock, forms, measure = Form(kernel.source), [Form(outcome.source)], bool(report.measured_by)
    # A back end unrolls by a loop's length, so a shorter body may be unrolled further, and take more registers.
    if measure and (rolled := unrolled(outcome.source, dict.fromkeys(names, 1), context)):
        forms.append(Form(rolled))
    try:
        trial = Trial(kernel, forms, stock, measure)
    except LeftAlone as reason:
        return outcome.give_up("rejected", str(reason))
    yield trial
    if trial.failure:
        return outcome.give_up("failed", f"egvec's form could not be checked: {trial.failure}")
    if not measure:
        return outcome.take(forms[0].source, forms[0].translated)

    unlike = [name for name in names if all(f.counts[name].traffic != stock.counts[name].traffic for f in forms)]
    factors = {name: n for name in unlike if (n := forms[-1].counts[name].unrolling_to_match(stock.counts[name])) > 1}
    if matched := unrolled(outcome.source, factors, context):
        yield (trial := Trial(kernel, [Form(matched)], stock, measure))
        forms += [] if trial.failure else trial.forms

    best = {name: _best(name, forms, stock) for name in names}
    faults = {name: fault for name in names if (fault := best[name].counts[name].fault_against(stock.counts[name]))}
    winner = best[names[0]]
    if len(faults) < len(names) and (faults or any(form is not winner for form in best.values())):
        sources = {name: (stock if name in faults else best[name]).source for name in names}
        winner = Form(assembled(outcome.source, sources, context))
        yield (trial := Trial(kernel, [winner], stock, measure))
        if trial.failure:
            return outcome.give_up("failed", f"egvec's form could not be checked: {trial.failure}")
        best |= {name: winner for name in names if name not in faults}
        counts = [(winner.counts[name], stock.counts[name]) for name in names]
        if fault := next((fault for new, old in counts if new != old and (fault := new.fault_against(old))), ""):
            faults = dict.fromkeys(names, fault)
    _record(report, best, stock, faults)
    if len(faults) == len(names):
        return outcome.give_up("rejected", f"egvec's form {faults[names[0]]}, by {report.measured_by}")
    return outcome.take(winner.source, winner.translated)


def _best(name: str, forms: Sequence[Form], stock: Form) -> Form:
    """An improvement; then one that is unrolled like the stock kernel, which keeps as many loads in flight."""
    old = stock.counts[name]

    def rank(form: Form) -> tuple[int, ...]:
        new = form.counts[name]
        return bool(new.fault_against(old)), abs(new.traffic - old.traffic), new.weighted, new.registers

    return min(forms, key=rank)


def _record(report: DispatchReport, best: dict[str, Form], stock: Form, faults: dict[str, str]) -> None:
    report.kernels = [
        {"name": name, "before": asdict(stock.counts[name]), "after": asdict(form.counts[name])}
        | {"kept": name not in faults}
        for name, form in best.items()
    ]
