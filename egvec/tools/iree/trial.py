"""Tries changed kernels on the real back end, each beside its stock self, apart from the rest of the program."""

import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from egvec.errors import ToolError
from egvec.toolchain.tools import Command, ToolRunner, iree_tool
from egvec.tools.iree.counts import Counts
from egvec.tools.iree.flags import DUMPING, LOGGING, TRANSLATED, Flags
from egvec.tools.iree.kernels import SPIRV, Case
from egvec.tools.iree.machine_code import count_dumps
from egvec.tools.iree.program import IreeProgram
from egvec.tools.iree.targets import capabilities

_BATCH = 8  # Enough kernels to hide the time that the tools take to start, and few enough to share among cores.


@dataclass
class Candidate:
    """One way to write a variant's module."""

    source: str
    translated: str = ""
    counts: dict[str, Counts] = field(default_factory=dict)  # Of each export.


class TrialBuild:
    """All is printed as it is made, so that no other thread touches the program."""

    def __init__(self, case: Case, forms: Sequence[Candidate], stock: Candidate) -> None:
        kernel = case.kernel
        self.kernel, self.target, self.forms, self.stock = kernel, case.target, forms, stock
        self.measure = bool(case.outcome.report.measured_by)
        self.failure = ""
        variant = kernel.variant
        self.exports, self.executable = list(variant.subgroup_sizes), variant.alone()
        self.stock_module = variant.module(locations=False)
        self.inputs = [variant.alone(form.source) for form in (stock, *forms)]
        self.capabilities = capabilities(kernel, forms[0].source)
        self.wave = 64 if kernel.backend == SPIRV and 64 in variant.subgroup_sizes.values() else 32


def kernel_flags(flags: Flags) -> Flags:
    """Those that may bear on a kernel's machine code."""
    return flags.without(LOGGING, DUMPING, "o|compile-(to|from)|output-format|emit-mlir-.*|iree-cuda-use-ptxas.*")


def _one_module(executables: Sequence[str]) -> str:
    return "\n".join(text.replace("@kernel", f"@kernel{n}", 1) for n, text in enumerate(executables))


def translate(executables: Sequence[str], pipeline: str, runner: ToolRunner, *flags: str) -> tuple[IreeProgram, bytes]:
    """The executables after the last passes of translation, and what those passes printed."""
    folder = runner.new_folder()
    (folder / "in.mlir").write_text(_one_module(executables), encoding="utf-8")
    command: Command = [iree_tool("iree-opt"), folder / "in.mlir", f"--pass-pipeline={pipeline}", "--emit-bytecode"]
    log = runner.run("IREE's conversion", [*command, *flags, "-o", folder / "out.mlirbc"]).errors
    return IreeProgram(folder / "out.mlirbc"), log


def serialize(executables: Sequence[str], flags: Flags, runner: ToolRunner, link: bool = False) -> Path:
    """A folder with the binaries and the assembly of translated executables."""
    folder = runner.new_folder()
    (folder / "kernels.mlir").write_text(_one_module(executables), encoding="utf-8")
    command: Command = [
        *(iree_tool("iree-compile"), folder / "kernels.mlir", "-o", folder / "kernels.out", "--emit-mlir-bytecode"),
        *kernel_flags(flags).without("iree-hal-link-executables"),
        *(f"--compile-from={TRANSLATED}", "--compile-to=hal", f"--iree-hal-link-executables={str(link).lower()}"),
        *(f"--iree-hal-dump-executable-{kind}-to={folder}" for kind in ("intermediates", "binaries")),
    ]
    runner.run("IREE's back end", command)
    return folder


def _with_numbered_exports(executable: str, exports: Sequence[str], prefix: str) -> str:
    for number, name in enumerate(exports):
        symbol = rf'@(?:{re.escape(name)}(?![\w$.-])|"{re.escape(name)}")'
        executable = re.sub(rf"(?<!variant public )(?:{symbol})", f"@{prefix}_{number}", executable)
    return executable


def _try_together(trials: Sequence[TrialBuild], flags: Flags, runner: ToolRunner) -> None:
    first = trials[0]
    program, _ = translate([text for trial in trials for text in trial.inputs], first.kernel.pipeline, runner)
    variants = iter(program.variants)
    compiled: list[tuple[TrialBuild, Candidate, str]] = []
    for trial in trials:
        # What the same passes make of the unchanged kernel shows whether they are still the ones that IREE runs.
        if next(variants).module(locations=False) != trial.stock_module and trial.kernel.backend != SPIRV:
            raise ToolError("IREE's last passes are not those that egvec knows")
        for form, variant in zip(trial.forms, variants):
            if trial.kernel.backend == SPIRV:
                variant.require(trial.capabilities, like=trial.stock_module)
            form.translated = variant.module()
            compiled.append((trial, form, variant.alone()))
        if trial.measure and not trial.stock.counts:
            compiled.append((trial, trial.stock, trial.executable))
    executables = [_with_numbered_exports(text, t.exports, f"form{n}") for n, (t, _, text) in enumerate(compiled)]
    # Linked, CUDA's kernels go through nvdisasm at once, which is slow to start.
    folder = serialize(executables, flags, runner, link=first.kernel.backend == "cuda")
    found = count_dumps(folder, runner, first.target, first.wave) if first.measure else {}
    for n, (trial, form, _) in enumerate(compiled if first.measure else ()):
        try:
            form.counts = {name: found[f"form{n}_{number}"] for number, name in enumerate(trial.exports)}
        except KeyError:
            raise ToolError("IREE dumped no machine code to count") from None


def run_trials(trials: Sequence[TrialBuild], flags: Flags, runner: ToolRunner, jobs: int) -> None:
    """Fills in each trial's results."""

    def attempt(batch: Sequence[TrialBuild]) -> None:
        try:
            _try_together(batch, flags, runner)
        except ToolError as error:
            if len(batch) == 1:
                batch[0].failure = str(error)
            else:  # A crash names no culprit, so halve the batch until it stands alone.
                attempt(batch[: len(batch) // 2])
                attempt(batch[len(batch) // 2 :])

    alike = defaultdict(list)
    for trial in trials:
        alike[trial.kernel.pipeline, trial.kernel.variant.target, trial.measure, trial.wave].append(trial)
    batches = [group[start : start + _BATCH] for group in alike.values() for start in range(0, len(group), _BATCH)]
    with ThreadPoolExecutor(jobs) as pool:
        try:
            list(pool.map(attempt, batches))
        except BaseException:
            runner.stop()  # Or the pool would wait for the tools.
            raise
