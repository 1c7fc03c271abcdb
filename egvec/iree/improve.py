"""Optimizes the kernels of a program, and keeps each change that the real back end bears out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from egvec.cost.load import load_target
from egvec.cost.target import Target
from egvec.driver.optimize import Options, Progress, optimize_documents
from egvec.errors import InputError, ToolError
from egvec.iree import machine_code
from egvec.iree.chips import family_of, fitted
from egvec.iree.flags import Flags
from egvec.iree.kernels import Kernel, LeftAlone, kernel_of
from egvec.iree.report import DispatchReport
from egvec.iree.trial import Trial, run_trials
from egvec.iree.workshop import Workshop
from egvec.mlir.document import Document, parse_document
from egvec.mlir.iree_program import Program, Variant, with_functions_of
from egvec.report import text
from egvec.report.records import FileReport


@dataclass(frozen=True)
class Settings:
    options: Options = field(default_factory=Options)
    target: str | None = None  # In place of the model that follows from each kernel's chip.
    load: Callable[[str], Target] = load_target  # With the user's changes to a model.
    measure: bool | None = None  # Whether to count CUDA's and Vulkan's machine code. None: if the tools are there.
    progress: Progress = iter


@dataclass
class Dispatch:
    """`source` and `translated` are the variant's module before and after IREE's conversion, if egvec changed it."""

    variant: Variant
    report: DispatchReport
    kernel: Kernel | None = None
    source: str = ""
    translated: str = ""
    measure: bool = False

    def give_up(self, verdict: str, reason: str) -> None:
        self.report.verdict, self.report.reason, self.source, self.translated = verdict, reason, "", ""


def improve(program: Program, captured: Path, flags: Flags, shop: Workshop, settings: Settings) -> list[Dispatch]:
    """Leaves the program as it is."""
    dispatches = [Dispatch(variant, DispatchReport(variant.executable, variant.name)) for variant in program.variants]
    load = cache(settings.load)
    by_target: dict[Any, list[tuple[Dispatch, Target]]] = defaultdict(list)
    for dispatch in dispatches:
        try:
            kernel = dispatch.kernel = kernel_of(dispatch.variant, captured)
            dispatch.report.chip = kernel.field("arch")
            target = fitted(load(settings.target) if settings.target else _shipped(kernel, load), kernel)
        except LeftAlone as reason:
            dispatch.give_up("skipped", str(reason))
            continue
        dispatch.report.target = target.name
        _plan_measuring(dispatch, kernel, settings.measure)
        by_target[target.model.model_dump_json(), target.portable].append((dispatch, target))
    for group in by_target.values():
        _search([dispatch for dispatch, _ in group], group[0][1], settings)
    _judge([dispatch for dispatch in dispatches if dispatch.source], flags, shop, 2)
    return dispatches


def _shipped(kernel: Kernel, load: Callable[[str], Target]) -> Target:
    family = family_of(kernel)
    return load(family.model).without_intrinsics() if family.portable else load(family.model)


def _plan_measuring(dispatch: Dispatch, kernel: Kernel, wanted: bool | None) -> None:
    try:
        if wanted is False and kernel.backend != "rocm":
            raise ToolError("--no-measure was given")
        machine_code.installed(kernel.backend)
        dispatch.measure, dispatch.report.measured_by = True, machine_code.compiler_of(kernel.backend)
    except ToolError as error:
        if wanted:
            raise
        dispatch.report.reason = f"the gain is the model's and was not measured, as {error}"


def _search(dispatches: Sequence[Dispatch], target: Target, settings: Settings) -> None:
    parsed: list[tuple[Dispatch, Document]] = []
    for dispatch in dispatches:
        assert dispatch.kernel
        try:
            parsed.append((dispatch, parse_document(dispatch.report.executable, dispatch.kernel.source)))
        except InputError as error:
            dispatch.give_up("skipped", f"egvec cannot read it: {error}")
    reports = optimize_documents([document for _, document in parsed], target, settings.options, settings.progress)
    for (dispatch, document), report in zip(parsed, reports):
        dispatch.report.search, dispatch.report.remarks = asdict(report), _remarks(report)
        if any(chunk.changed for chunk in document.chunks):
            dispatch.source = str(document)
        else:
            unproved = any(function.verdict == "unproved" for function in report.functions)
            dispatch.give_up("unchanged", "a better form could not be proved" if unproved else "nothing better found")


def _remarks(report: FileReport) -> list[str]:
    """What `opt` would say that still matters beside real counts."""
    lines = (line.strip() for line in text.describe(report, optimized=True))
    return list(dict.fromkeys(line for line in lines if line.startswith(("WARNING", "the proof", "kept the ops"))))


def _judge(dispatches: Sequence[Dispatch], flags: Flags, shop: Workshop, jobs: int) -> None:
    trials = [Trial(dispatch.kernel, dispatch.source, dispatch.measure) for dispatch in dispatches if dispatch.kernel]
    run_trials(trials, flags, shop, jobs)
    again = [dispatch for dispatch, trial in zip(dispatches, trials) if not _settle(dispatch, trial)]
    if again:
        _judge(again, flags, shop, jobs)


def _settle(dispatch: Dispatch, trial: Trial) -> bool:
    """False if only some of its kernels came out worse. Those are put back, and the rest need another trial."""
    report = dispatch.report
    if trial.failure:
        dispatch.give_up("rejected", f"egvec's form could not be checked: {trial.failure}")
        return True
    faults = {name: fault for name, (old, new) in trial.counts.items() if (fault := new.fault_against(old))}
    rejected = {kernel["name"]: kernel for kernel in report.kernels if not kernel["kept"]}
    report.kernels = [
        rejected.get(name) or {"name": name, "before": asdict(old), "after": asdict(new), "kept": name not in faults}
        for name, (old, new) in trial.counts.items()
    ]
    if not faults:
        report.verdict, dispatch.translated = "optimized", trial.translated
        return True
    if not rejected and any(new != old for name, (old, new) in trial.counts.items() if name not in faults):
        dispatch.source = with_functions_of(trial.kernel.source, dispatch.source, faults)
        return False
    report.kernels = [kernel | {"kept": False} for kernel in report.kernels]
    dispatch.give_up("rejected", f"egvec's form {next(iter(faults.values()))}, by {report.measured_by}")
    return True
