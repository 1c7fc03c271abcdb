"""One run of iree-compile, cut in two where its kernels have been translated, with egvec in between."""

from __future__ import annotations

import importlib
import shutil
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from egvec.errors import InputError
from egvec.files import write_bytes
from egvec.iree.flags import PHASES, PRINTING, TRANSLATED, Flags
from egvec.iree.kernels import capturing
from egvec.iree.settings import Settings
from egvec.iree.workshop import Command, Finished, Workshop, iree_tool, workshop

if TYPE_CHECKING:
    from egvec.iree.improve import Improver
    from egvec.iree.report import DispatchReport
    from egvec.workers.pool import Pool

_PHASE_DUMPS = "dump-compilation-phases-to"
_EARLY_WORKERS = 2  # Started before it is known how much work there is.


@dataclass
class Result:
    status: int = 0  # iree-compile's.
    dispatches: list[DispatchReport] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def build(program: Path, output: str | None, flags: Flags, settings: Settings) -> Result:
    if output is not None and flags.only("o"):
        raise InputError("-o is given twice: to egvec, and among iree-compile's flags")
    with workshop() as shop, ExitStack() as files:
        return _Build(shop, files, program, output or flags.value("o", "-"), flags.without("o")).run(settings)


class _Build:
    def __init__(self, shop: Workshop, files: ExitStack, program: Path, output: str, flags: Flags) -> None:
        self.shop, self.files, self.output, self.flags = shop, files, output, flags
        self.compiler, self.program, self.piped = iree_tool("iree-compile"), str(program), None
        if self.program == "-" or program.is_fifo():  # It may have to be read twice.
            self.program, self.piped = "-", shop.folder / "stdin"
            with self.piped.open("wb") as copy, program.open("rb") if program.is_fifo() else _stdin() as source:
                shutil.copyfileobj(source, copy)
        elif self.program.startswith(("-", "@")):
            self.program = f"./{program}"

    def _input(self) -> Any:
        return self.files.enter_context(self.piped.open("rb")) if self.piped else subprocess.DEVNULL

    def run(self, settings: Settings) -> Result:
        if obstacle := self.flags.obstacle():
            self._improver(settings)  # Bad options are errors here too.
            return self._as_usual(obstacle)
        translated, captured = self.shop.folder / "program.mlirbc", self.shop.new_folder()
        first_half = [self.compiler, self.program, f"--compile-to={TRANSLATED}", "--emit-mlir-bytecode"]
        flags = self.flags.without("compile-to|emit-mlir-.*", _PHASE_DUMPS)
        command = [*first_half, "-o", str(translated), *flags.without(PRINTING), *capturing(captured)]
        with self.shop.beside(command, stdin=self._input()) as first:
            # egvec's imports take as long as this half does.
            improver = self._improver(settings, self.piped or Path(self.program))
        if first[0].status or not translated.exists():
            # If the fault is the user's, iree-compile now says so in its own way.
            return self._as_usual("iree-compile did not stop with translated kernels")
        # The user's way of printing IR would spoil egvec's copy of the kernels, so it gets a run of its own.
        phases = self.shop.new_folder()
        if self.flags.only(PRINTING, _PHASE_DUMPS):
            command = [*first_half, "-o", str(self.shop.folder / "unused"), *flags, *self._dumping_phases(phases)]
            with self.shop.beside(command, stdin=self._input()) as first:
                pass
        _show(first[0])
        result = self._optimize(translated, captured, improver)
        result.status = self._second_half(translated, phases)
        return result

    def _as_usual(self, reason: str) -> Result:
        status = self._finish([self.compiler, self.program, *self.flags])
        return Result(status, notes=[] if status else [f"compiled as usual, as {reason}"])

    def _improver(self, settings: Settings, program: Path | None = None) -> Improver:
        from egvec.workers.pool import Pool

        pool = self.files.enter_context(Pool(settings.resources))
        if program and _is_new(program, self.flags, pool):
            if settings.resources.jobs != 0 and not settings.resources.scheduler:
                for _ in range(min(_EARLY_WORKERS, settings.resources.jobs or _EARLY_WORKERS)):
                    pool.submit(int)
            importlib.import_module("egvec.iree.search")

        from egvec.iree.improve import Improver

        return Improver(settings, self.flags, self.shop, pool)

    def _optimize(self, translated: Path, captured: Path, improver: Improver) -> Result:
        """Changes the translated program in its file."""
        from egvec.iree import dumps
        from egvec.mlir.iree_program import Program

        program = Program(translated)
        reports, changed = improver.improve(program, captured)
        _show(Finished(0, b"", dumps.conversion_log(changed, self.flags, self.shop)))
        for kernel, outcome in changed:
            kernel.variant.set_module(outcome.translated)
        if changed:  # The old file may be mapped into memory, so it is replaced and not written over.
            program.write_bytecode(new := translated.with_suffix(".new"))
            new.replace(translated)
        dumps.write_sources(changed, self.flags)
        notes = [*dumps.update_benchmarks(changed, program, self.flags, self.shop), *improver.pool.notes()]
        return Result(0, reports, notes + ["the program has no dispatches"] * (not reports))

    def _second_half(self, translated: Path, early: Path) -> int:
        # iree-compile cannot go from a phase to itself.
        printer: Command = [iree_tool("iree-opt"), translated, *self.flags.only(PRINTING).without("mlir-print-ir-.*")]
        late = self.shop.new_folder()
        if self.flags.value("compile-to") == TRANSLATED:
            status = self._finish([*printer, *["--emit-bytecode"] * self.flags.is_on("emit-mlir-bytecode")])
        else:
            flags = [*self.flags.without("compile-from", _PHASE_DUMPS), *self._dumping_phases(late)]
            status = self._finish([self.compiler, translated, f"--compile-from={TRANSLATED}", *flags])
        # The second half dumps some earlier phases too, with what they never held.
        later = [path for path in late.iterdir() if PHASES.index(path.suffixes[-2][1:]) > PHASES.index(TRANSLATED)]
        for path in [*early.iterdir(), *later]:
            is_translated = path.name.endswith(f".{TRANSLATED}.mlir")
            content = self.shop.run("iree-opt", printer).output if is_translated else path.read_bytes()
            write_bytes(Path(self.flags.value(_PHASE_DUMPS), path.name), content)
        return status

    def _dumping_phases(self, folder: Path) -> list[str]:
        return [f"--{_PHASE_DUMPS}={folder}"] * bool(self.flags.value(_PHASE_DUMPS))

    def _finish(self, command: Command) -> int:
        """Runs the step that makes the output, in the user's sight."""
        draft = self.shop.folder / "output"
        with self.shop.beside([*command, "-o", "-" if self.output == "-" else draft], stdin=self._input()) as last:
            pass
        _show(last[0])
        if not last[0].status and draft.exists():
            write_bytes(Path(self.output), draft.read_bytes())
        return last[0].status


def _is_new(program: Path, flags: Flags, pool: Pool) -> bool:
    """A guess that the cache lacks the program's kernels, so that it pays to get ready for a search."""
    status = program.stat() if program.exists() else None
    key = repr((str(program.absolute()), status and (status.st_size, status.st_mtime_ns), list(flags)))
    if pool.cache.get(key):
        return False
    pool.cache.put(key, "seen")
    return True


def _stdin() -> Any:
    if sys.stdin is None:
        raise InputError("<stdin>: it is closed")
    return sys.stdin.buffer


def _show(finished: Finished) -> None:
    for stream, data in ((sys.stdout, finished.output), (sys.stderr, finished.errors)):
        if data:
            stream.flush()
            stream.buffer.write(data)
            stream.buffer.flush()
