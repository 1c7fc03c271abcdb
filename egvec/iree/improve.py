"""Optimizes the kernels of a program, and remembers what became of each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

from egvec.api.targets import load_target
from egvec.cost.target import Target
from egvec.driver.optimize import Options, Progress, optimize_documents
from egvec.errors import InputError, ToolError
from egvec.iree import chips, machine_code
from egvec.iree.flags import Flags
from egvec.iree.judge import Case, judge
from egvec.iree.kernels import Kernel, LeftAlone, kernel_of
from egvec.iree.report import DispatchReport, Outcome
from egvec.iree.trial import kernel_flags
from egvec.iree.workshop import Workshop
from egvec.mlir.document import Document, parse_document
from egvec.mlir.iree_edits import exchanges_hidden
from egvec.mlir.iree_program import Program, Variant
from egvec.report import text
from egvec.report.records import FileReport
from egvec.workers.cache import digest
from egvec.workers.pool import Pool, cores


@dataclass(frozen=True)
class Settings:
    pool: Pool
    options: Options = field(default_factory=Options)
    target: str | None = None  # In place of the model that follows from each kernel's chip.
    numbers: Mapping[str, float] = field(default_factory=dict)  # The user's changes to a model.
    portable: bool = False
    measure: bool | None = None  # Whether to count CUDA's and Vulkan's machine code. None: if the tools are there.
    progress: Progress = iter

    def load(self, name: str, portable: bool = False) -> Target:
        return load_target(name, settings=self.numbers, portable=self.portable or portable)


@dataclass
class Dispatch:
    variant: Variant
    outcome: Outcome
    kernel: Kernel | None = None


@dataclass
class _Task:
    dispatch: Dispatch
    kernel: Kernel
    key: str
    repeats: bool = True  # Whether another run would end the same way.


def improve(program: Program, captured: Path, flags: Flags, shop: Workshop, settings: Settings) -> list[Dispatch]:
    """Leaves the program as it is."""
    dispatches = [Dispatch(v, Outcome(DispatchReport(v.executable, v.name))) for v in program.variants]
    load, kept = cache(settings.load), settings.pool.cache
    targets: dict[str, Target] = {}
    tasks: dict[str, list[_Task]] = defaultdict(list)
    for dispatch in dispatches:
        report = dispatch.outcome.report
        try:
            kernel = dispatch.kernel = kernel_of(dispatch.variant, captured)
            report.chip = kernel.field("arch")
            model = (settings.target, False) if settings.target else chips.family_of(kernel)[2:]
            chips.capabilities(kernel, kernel.source)
        except LeftAlone as reason:
            dispatch.outcome.give_up("skipped", str(reason))
            continue
        target = chips.fitted(load(*model), kernel)
        report.target, tools = target.name, _plan_measuring(report, kernel, settings.measure)
        facts = (target.digest, target.model.machine, settings.options, tools, list(kernel_flags(flags)))
        key = digest(asdict(report), kernel.source, kernel.conversion, kernel.variant.alone(), *facts)
        if known := kept.get(key):
            dispatch.outcome = Outcome.from_json(known)
        else:
            tasks[target.digest].append(_Task(dispatch, kernel, key))
            targets[target.digest] = target
    for name, group in tasks.items():
        _search(group, targets[name], settings)
    done = [task for group in tasks.values() for task in group]
    cases = [Case(task.kernel, task.dispatch.outcome) for task in done if task.dispatch.outcome.source]
    judge(cases, flags, shop, settings.pool.resources.jobs or cores())
    for task in done:
        if task.repeats and task.dispatch.outcome.report.verdict != "failed":
            kept.put(task.key, task.dispatch.outcome.to_json())
    return dispatches


def _plan_measuring(report: DispatchReport, kernel: Kernel, wanted: bool | None) -> list[object]:
    """Gives what tells these tools from another version of them."""
    try:
        if wanted is False and kernel.backend != "rocm":
            raise ToolError("--no-measure was given")
        tools = machine_code.installed(kernel.backend)
    except ToolError as error:
        if wanted:
            raise
        report.reason = f"the gain is the model's and was not measured, as {error}"
        return []
    report.measured_by = machine_code.compiler_of(kernel.backend)
    return [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in tools]


def _search(tasks: Sequence[_Task], target: Target, settings: Settings) -> None:
    parsed: list[tuple[_Task, Document]] = []
    with ExitStack() as hidden:
        for task in tasks:
            try:
                parsed.append((task, parse_document(task.kernel.variant.executable, task.kernel.source)))
            except InputError as error:
                task.dispatch.outcome.give_up("skipped", f"egvec cannot read it: {error}")
                continue
            if not chips.warp_size(task.kernel):
                hidden.enter_context(exchanges_hidden(parsed[-1][1]))
        documents = [document for _, document in parsed]
        reports = optimize_documents(documents, target, settings.options, settings.progress, settings.pool)
    for (task, document), report in zip(parsed, reports):
        outcome, verdicts = task.dispatch.outcome, {function.verdict for function in report.functions}
        outcome.report.search, outcome.report.remarks = asdict(report), _remarks(report)
        task.repeats = not any(f.errors or any(island.lost for island in f.islands) for f in report.functions)
        if any(chunk.changed for chunk in document.chunks):
            outcome.source = str(document)
        elif "unfinished" in verdicts:
            outcome.give_up("unchanged", "the search did not finish")
        else:
            unproved = "unproved" in verdicts
            outcome.give_up("unchanged", "a better form could not be proved" if unproved else "nothing better found")


def _remarks(report: FileReport) -> list[str]:
    """What `opt` would say that still matters beside real counts."""
    lines = (line.strip() for line in text.describe(report, optimized=True))
    return list(dict.fromkeys(line for line in lines if line.startswith(("WARNING", "the proof", "kept the ops"))))
