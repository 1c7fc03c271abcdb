"""Makes what iree-compile dumps before it translates kernels, or as it does, show the optimized ones."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from egvec.errors import ToolError
from egvec.files import write_text
from egvec.toolchain.tools import ToolRunner
from egvec.tools.iree.flags import PRINTING, Flags
from egvec.tools.iree.kernels import Case
from egvec.tools.iree.program import IreeProgram, Variant
from egvec.tools.iree.trial import serialize, translate

_BINARIES = (".hsaco", ".ptx", ".spv")


def _stem(variant: Variant) -> str:
    return re.sub(r"[/\\]", "_", f"{variant.executable}_{variant.name}")


def write_sources(changed: Sequence[Case], flags: Flags) -> None:
    """Writes each optimized kernel's MLIR among the dumped intermediates."""
    if (folder := flags.dump_folder("intermediates")) not in ("", "-"):
        for kernel, outcome, _ in changed:
            write_text(Path(folder, f"{_stem(kernel.variant)}.egvec.mlir"), outcome.source)


def conversion_log(changed: Sequence[Case], flags: Flags, runner: ToolRunner) -> bytes:
    """What the flags that print IR show of the optimized kernels' way through the last passes."""
    if not flags.only("mlir-print-ir-(before|after).*"):
        return b""
    printing = [*flags.only(PRINTING).without("mlir-print-ir-tree-dir"), "--mlir-disable-threading"]
    return b"".join(
        translate([kernel.variant.alone(outcome.source)], kernel.pipeline, runner, *printing)[1]
        for kernel, outcome, _ in changed
    )


def update_benchmarks(changed: Sequence[Case], program: IreeProgram, flags: Flags, runner: ToolRunner) -> Iterator[str]:
    """Yields a note for each benchmark that stays stock.

    A benchmark holds a kernel's source, and is compiled from the start. IREE would translate a translated kernel
    again, and wrongly, so the benchmark gets the optimized binary instead.
    """
    if not (folder := flags.dump_folder("benchmarks")):
        return
    for variant in (kernel.variant for kernel, _, _ in changed):
        name = re.sub(r"[/\\]", "_", program.name)
        path = Path(folder, f"{name}_{_stem(variant)}_benchmark.mlir")
        try:
            if folder == "-":
                raise ToolError("it went to standard output")
            if path.is_file():  # A dispatch of dynamic size has none.
                _update_benchmark(path, variant, program, flags, runner)
        except ToolError as error:
            yield f"the benchmark of {variant.executable} holds the stock kernel, as {error}"


def _update_benchmark(path: Path, variant: Variant, program: IreeProgram, flags: Flags, runner: ToolRunner) -> None:
    folder = serialize([variant.alone()], flags, runner)
    binaries = [file for file in folder.iterdir() if file.suffix in _BINARIES]
    if len(binaries) != 1:
        raise ToolError("its kernels are not one binary")
    benchmark = IreeProgram(path, beside=program)
    (held,) = benchmark.variants
    held.replace_with(variant)
    held.set_binary(f"egvec{binaries[0].suffix}", binaries[0].read_bytes())
    write_text(path, str(benchmark))
