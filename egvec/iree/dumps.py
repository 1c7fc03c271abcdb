"""Makes what iree-compile dumps before it translates kernels, or as it does, show the optimized ones."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from egvec.errors import ToolError
from egvec.files import write_text
from egvec.iree.flags import PRINTING, Flags
from egvec.iree.trial import serialize, translate
from egvec.iree.workshop import Workshop
from egvec.mlir.iree_program import Program

if TYPE_CHECKING:
    from egvec.iree.improve import Dispatch

_BINARIES = (".hsaco", ".ptx", ".spv")


def _stem(dispatch: Dispatch) -> str:
    return re.sub(r"[/\\]", "_", f"{dispatch.variant.executable}_{dispatch.variant.name}")


def write_sources(changed: Sequence[Dispatch], flags: Flags) -> None:
    """Among the intermediates goes each kernel as egvec wrote it."""
    if (folder := flags.dump_folder("intermediates")) not in ("", "-"):
        for dispatch in changed:
            write_text(Path(folder, f"{_stem(dispatch)}.egvec.mlir"), dispatch.outcome.source)


def conversion_log(changed: Sequence[Dispatch], flags: Flags, shop: Workshop) -> bytes:
    """What the flags that print IR show of the optimized kernels' way through the last passes."""
    if not flags.only("mlir-print-ir-(before|after).*"):
        return b""
    printing = [*flags.only(PRINTING).without("mlir-print-ir-tree-dir"), "--mlir-disable-threading"]
    return b"".join(
        translate([dispatch.variant.alone(dispatch.outcome.source)], dispatch.kernel.pipeline, shop, *printing)[1]
        for dispatch in changed
        if dispatch.kernel
    )


def update_benchmarks(changed: Sequence[Dispatch], program: Program, flags: Flags, shop: Workshop) -> Iterator[str]:
    """Yields a note for each benchmark that stays stock.

    A benchmark holds a kernel's source, and is compiled from the start. IREE would translate a translated kernel
    again, and wrongly, so the benchmark gets the optimized binary instead.
    """
    if not (folder := flags.dump_folder("benchmarks")):
        return
    for dispatch in changed:
        name = re.sub(r"[/\\]", "_", program.name)
        path = Path(folder, f"{name}_{_stem(dispatch)}_benchmark.mlir")
        try:
            if folder == "-":
                raise ToolError("it went to standard output")
            if path.is_file():  # A dispatch of dynamic size has none.
                _update_benchmark(path, dispatch, program, flags, shop)
        except ToolError as error:
            yield f"the benchmark of {dispatch.variant.executable} holds the stock kernel, as {error}"


def _update_benchmark(path: Path, dispatch: Dispatch, program: Program, flags: Flags, shop: Workshop) -> None:
    folder = serialize([dispatch.variant.alone()], flags, shop)
    binaries = [file for file in folder.iterdir() if file.suffix in _BINARIES]
    if len(binaries) != 1:
        raise ToolError("its kernels are not one binary")
    benchmark = Program(path, beside=program)
    (variant,) = benchmark.variants
    variant.replace_with(dispatch.variant)
    variant.set_binary(f"egvec{binaries[0].suffix}", binaries[0].read_bytes())
    write_text(path, str(benchmark))
