"""Tries changed kernels on the real back end, each beside its stock self, apart from the rest of the program."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from egvec.errors import ToolError
from egvec.iree.counts import Counts
from egvec.iree.flags import DUMPING, LOGGING, TRANSLATED, Flags
from egvec.iree.kernels import Kernel
from egvec.iree.machine_code import count_dumps
from egvec.iree.workshop import Workshop, iree_tool
from egvec.mlir.iree_program import Program

_BATCH = 8  # Enough kernels to hide the time that the tools take to start, and few enough to share among cores.


@dataclass
class Trial:
    kernel: Kernel
    source: str  # What egvec made of the kernel's.
    measure: bool
    translated: str = ""
    counts: dict[str, tuple[Counts, Counts]] = field(default_factory=dict)  # Of each export: stock's, and egvec's.
    failure: str = ""

    def __post_init__(self) -> None:
        # All is printed here, so that no other thread touches the program.
        variant = self.kernel.variant
        self.stock, self.stock_module = variant.alone("NAME"), variant.module(locations=False)
        self.inputs = [variant.alone("NAME", source) for source in (self.kernel.source, self.source)]


def kernel_flags(flags: Flags) -> Flags:
    """Those that may bear on a kernel's machine code."""
    return flags.without(LOGGING, DUMPING, "o|compile-(to|from)|output-format|emit-mlir-.*|iree-cuda-use-ptxas.*")


def _named(executable: str, name: str) -> str:
    return executable.replace("@NAME", f"@{name}", 1)


def translate(executables: Sequence[str], pipeline: str, shop: Workshop, *flags: str) -> tuple[Program, bytes]:
    """The executables after the last passes of translation, and what those passes printed."""
    folder = shop.new_folder()
    text = "\n".join(_named(executable, f"kernel{n}") for n, executable in enumerate(executables))
    (folder / "in.mlir").write_text(text, encoding="utf-8")
    command = [iree_tool("iree-opt"), folder / "in.mlir", f"--pass-pipeline={pipeline}", "--emit-bytecode", *flags]
    log = shop.run("IREE's conversion", [*command, "-o", folder / "out.mlirbc"]).errors
    return Program(folder / "out.mlirbc"), log


def serialize(executables: Sequence[str], flags: Flags, shop: Workshop, link: bool = False) -> Path:
    """A folder with the binaries and the assembly of translated executables."""
    folder = shop.new_folder()
    text = "\n".join(_named(executable, f"kernel{n}") for n, executable in enumerate(executables))
    (folder / "kernels.mlir").write_text(text, encoding="utf-8")
    command = [
        *(iree_tool("iree-compile"), folder / "kernels.mlir", "-o", folder / "kernels.out", "--emit-mlir-bytecode"),
        *kernel_flags(flags).without("iree-hal-link-executables"),
        *(f"--compile-from={TRANSLATED}", "--compile-to=hal", f"--iree-hal-link-executables={str(link).lower()}"),
        *(f"--iree-hal-dump-executable-{kind}-to={folder}" for kind in ("intermediates", "binaries")),
    ]
    shop.run("IREE's back end", command)
    return folder


def _with_numbered_exports(executable: str, exports: Sequence[str], prefix: str) -> str:
    for number, name in enumerate(exports):
        symbol = rf'@(?:{re.escape(name)}(?![\w$.-])|"{re.escape(name)}")'
        executable = re.sub(rf"(?<!variant public )(?:{symbol})", f"@{prefix}_{number}", executable)
    return executable


def _wave(trial: Trial) -> int:
    return 64 if trial.kernel.backend == "vulkan-spirv" and 64 in trial.kernel.variant.subgroup_sizes.values() else 32


def _try_together(trials: Sequence[Trial], flags: Flags, shop: Workshop) -> None:
    first = trials[0]
    program, _ = translate([text for trial in trials for text in trial.inputs], first.kernel.pipeline, shop)
    executables = []
    for n, (trial, unchanged, changed) in enumerate(zip(trials, program.variants[::2], program.variants[1::2])):
        if unchanged.module(locations=False) != trial.stock_module:
            raise ToolError("IREE's last passes are not those that egvec knows")
        trial.translated, exports = changed.module(), list(changed.subgroup_sizes)
        executables.append(_with_numbered_exports(changed.alone("NAME"), exports, f"new{n}"))
        executables += [_with_numbered_exports(trial.stock, exports, f"stock{n}")] * trial.measure
    # Linked, CUDA's kernels go through nvdisasm at once, which is slow to start.
    folder = serialize(executables, flags, shop, link=first.kernel.backend == "cuda")
    if first.measure:
        found = count_dumps(folder, shop, _wave(first))
        for n, trial in enumerate(trials):
            for number, name in enumerate(trial.kernel.variant.subgroup_sizes):
                if not {f"stock{n}_{number}", f"new{n}_{number}"} <= found.keys():
                    raise ToolError("IREE dumped no machine code to count")
                trial.counts[name] = found[f"stock{n}_{number}"], found[f"new{n}_{number}"]


def run_trials(trials: Sequence[Trial], flags: Flags, shop: Workshop, jobs: int) -> None:
    """Fills in each trial's results."""

    def attempt(batch: Sequence[Trial]) -> None:
        try:
            _try_together(batch, flags, shop)
        except ToolError as error:
            if len(batch) == 1:
                batch[0].failure = str(error)
            else:  # A crash names no culprit, so halve the batch until it stands alone.
                attempt(batch[: len(batch) // 2])
                attempt(batch[len(batch) // 2 :])

    alike = defaultdict(list)
    for trial in trials:
        alike[trial.kernel.pipeline, trial.kernel.variant.target, trial.measure, _wave(trial)].append(trial)
    batches = [group[start : start + _BATCH] for group in alike.values() for start in range(0, len(group), _BATCH)]
    with ThreadPoolExecutor(jobs) as pool:
        try:
            list(pool.map(attempt, batches))
        except BaseException:
            shop.stop()  # Or the pool would wait for the tools.
            raise
