"""One run of iree-compile, cut in two where its kernels have been translated, with egvec in between.

If either half fails, the run is made again in one piece. So what fails for the user fails as iree-compile would have
it, and what fails only with egvec does not fail.
"""

from __future__ import annotations

import importlib
import shutil
import subprocess
import sys
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from egvec.errors import InputError, ToolError
from egvec.files import write_bytes
from egvec.toolchain.tools import Command, Finished, ToolRunner, iree_tool, tool_runner
from egvec.tools.iree.flags import PHASES, PRINTING, TRANSLATED, Flags
from egvec.tools.iree.kernels import capturing
from egvec.tools.iree.settings import Settings

if TYPE_CHECKING:
    from egvec.driver.workers.pool import Pool
    from egvec.tools.iree.improve import Improver
    from egvec.tools.iree.report import DispatchReport

_PHASE_DUMPS = "dump-compilation-phases-to"
_REMARKS = "iree-remarks-.*"  # The second half has none, and would empty their file.
_DAY = 86400  # Seconds. The system cannot wait for any length of time.
_EARLY_WORKERS = 2  # Started before it is known how much work there is.


@dataclass
class Result:
    """What iree-compile ended with and printed, and what egvec has to add."""

    status: int = 0
    output: bytes = b""
    errors: bytes = b""
    dispatches: list[DispatchReport] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, step: Finished, name: str) -> None:
        step.check(name)
        self.output, self.errors = self.output + step.output, self.errors + step.errors


def build(program: Path, output: str | None, flags: Flags, settings: Settings) -> Result:
    if output is not None and flags.only("o"):
        raise InputError("-o is given twice: to egvec, and among iree-compile's flags")
    output = output or flags.value("o", "-")
    with tool_runner(min(settings.resources.timeout, _DAY)) as runner, ExitStack() as resources:
        draft = "-" if output == "-" else runner.folder / "output"
        result = _Build(runner, resources, program, draft, flags.without("o")).run(settings)
        if not result.status and isinstance(draft, Path) and draft.exists():
            write_bytes(Path(output), draft.read_bytes())
        return result


class _Build:
    def __init__(
        self, runner: ToolRunner, resources: ExitStack, program: Path, draft: str | Path, flags: Flags
    ) -> None:
        self.runner, self.resources, self.draft, self.flags = runner, resources, draft, flags
        self.translated, self.captured, self.phases = (
            runner.folder / "program",
            runner.new_folder(),
            runner.new_folder(),
        )
        self.program = f"./{program}" if str(program).startswith(("-", "@")) else str(program)
        self.piped: Path | None = None
        if str(program) == "-" or program.is_fifo():  # It may have to be read twice.
            if str(program) == "-" and sys.stdin is None:
                raise InputError("<stdin>: it is closed")
            self.program, self.piped = "-", runner.folder / "stdin"
            with self.piped.open("wb") as copy, sys.stdin.buffer if str(program) == "-" else program.open("rb") as pipe:
                shutil.copyfileobj(pipe, copy)

    def run(self, settings: Settings) -> Result:
        if obstacle := self.flags.obstacle():
            self._improver(settings, expect_work=False)  # Bad settings are errors here too.
            return self._as_usual(obstacle)
        with self._beside(self._first_half(self.translated, PRINTING, _PHASE_DUMPS) + capturing(self.captured)) as ran:
            improver = self._improver(settings)  # egvec's imports take as long as this half does.
        try:
            return self._in_halves(ran[0], improver)
        except ToolError as cause:
            return self._as_usual(str(cause))

    def _in_halves(self, first: Finished, improver: Improver) -> Result:
        from egvec.frontend.mlir.text.bytecode import bytecode_of
        from egvec.tools.iree import dumps
        from egvec.tools.iree.program import IreeProgram

        result = Result()
        # The user's way of printing IR would spoil egvec's copy of the kernels, so it gets a run of its own.
        if self.flags.only(PRINTING, _PHASE_DUMPS) and not first.status:
            first = self._run(
                self._first_half(self.runner.folder / "unused", _PHASE_DUMPS) + self._dumping(self.phases)
            )
        result.add(first, "the first half of the build")
        program = IreeProgram(self.translated)
        result.dispatches, changed = improver.improve(program, self.captured)
        result.errors += dumps.conversion_log(changed, self.flags, self.runner)
        for kernel, outcome, _ in changed:
            kernel.variant.set_module(outcome.translated)
        if changed:  # The old file may be mapped into memory, so it is replaced and not written over.
            write_bytes(self.translated, bytecode_of(program.module))
        result.add(self._second_half(), "the second half of the build")
        dumps.write_sources(changed, self.flags)
        result.notes += [*dumps.update_benchmarks(changed, program, self.flags, self.runner), *improver.pool.notes()]
        if not result.dispatches:
            result.notes.append("the program has no dispatches")
        return result

    def _beside(self, command: Command) -> AbstractContextManager[list[Finished]]:
        stdin = self.resources.enter_context(self.piped.open("rb")) if self.piped else subprocess.DEVNULL
        return self.runner.beside(command, stdin=stdin)

    def _run(self, command: Command) -> Finished:
        with self._beside(command) as ran:
            pass
        return ran[0]

    def _as_usual(self, reason: str) -> Result:
        ran = self._run([iree_tool("iree-compile"), self.program, *self.flags, "-o", self.draft])
        return Result(*ran, notes=[f"compiled as usual, as {reason}"])

    def _improver(self, settings: Settings, expect_work: bool = True) -> Improver:
        from egvec.driver.workers.pool import Pool

        pool = self.resources.enter_context(Pool(settings.resources))
        if expect_work and _is_new(self.piped or Path(self.program), self.flags, pool):
            pool.warm_up(_EARLY_WORKERS)
            importlib.import_module("egvec.tools.iree.search")

        from egvec.tools.iree.improve import Improver

        return Improver(settings, self.flags, self.runner, pool)

    def _first_half(self, output: Path, *left_out: str) -> Command:
        flags = self.flags.without("compile-to|emit-mlir-.*", *left_out)
        stop = [f"--compile-to={TRANSLATED}", "--emit-mlir-bytecode"]
        return [iree_tool("iree-compile"), self.program, *stop, "-o", output, *flags]

    def _second_half(self) -> Finished:
        printing, late = self.flags.only(PRINTING).without("mlir-print-ir-.*"), self.runner.new_folder()
        printer: Command = [iree_tool("iree-opt"), self.translated, *printing]
        if self.flags.value("compile-to") == TRANSLATED:  # iree-compile cannot go from a phase to itself.
            bytecode = ["--emit-bytecode"] if self.flags.is_on("emit-mlir-bytecode") else []
            ran = self._run([*printer, *bytecode, "-o", self.draft])
        else:
            flags = [f"--compile-from={TRANSLATED}", *self.flags.without("compile-from", _PHASE_DUMPS, _REMARKS)]
            ran = self._run(
                [iree_tool("iree-compile"), self.translated, *flags, *self._dumping(late), "-o", self.draft]
            )
        # This half dumps some earlier phases too, with what they never held.
        later = [path for path in late.iterdir() if PHASES.index(path.suffixes[-2][1:]) > PHASES.index(TRANSLATED)]
        for path in [*self.phases.iterdir(), *later]:
            is_translated = path.name.endswith(f".{TRANSLATED}.mlir")
            content = self._run(printer).check("iree-opt").output if is_translated else path.read_bytes()
            write_bytes(Path(self.flags.value(_PHASE_DUMPS), path.name), content)
        return ran

    def _dumping(self, folder: Path) -> Command:
        return [f"--{_PHASE_DUMPS}={folder}"] if self.flags.value(_PHASE_DUMPS) else []


def _is_new(program: Path, flags: Flags, pool: Pool) -> bool:
    """A guess that the cache lacks the program's kernels, so that it pays to get ready for a search."""
    if not program.is_file():
        return False
    key = repr((str(program.absolute()), program.stat().st_size, program.stat().st_mtime_ns, list(flags)))
    if new := not pool.cache.get(key):
        pool.cache.put(key, "seen")
    return new
