"""clang and hipcc. The step that compiles for a chip is cut in two, after its optimizer."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import mkdtemp

from egvec.errors import ToolError
from egvec.frontend.llvm.module import without_debug_info
from egvec.tools.cc.clang_steps import from_ir, keeping_lines, level_of, saved, with_action
from egvec.tools.cc.commands import is_verbose, with_response_files
from egvec.tools.cc.host import HostUnit, optimizes_for_a_cpu
from egvec.tools.cc.steps import Step, StepFailed, Steps, output_of, value_of, with_output
from egvec.tools.cc.units import Optimize, assembled, key_of, nvdisasm_beside

_NEEDS_ONE_RUN = re.compile("-MJ|-gen-cdb-fragment-path|-fsave-optimization-record|-foptimization-record-file")
_BANNER = re.compile(
    r".*\bversion \d|(Target|Thread model|InstalledDir|Configuration file|Build config): | \(in-process\)"
)


def run(command: Sequence[str], folder: Path, optimize: Optimize) -> Steps | None:
    """None if it compiles nothing that egvec can take."""
    asking = [*command, "-###"]
    answer = subprocess.run(asking, capture_output=True, env=os.environ | {"TMPDIR": str(folder)}, check=False)
    lines = os.fsdecode(answer.stderr).splitlines(keepends=True)
    plan = [_words(line) for line in lines if line.startswith(' "')]
    stated = re.search(r"clang version (\d+)", "".join(lines))
    version, is_for_gpu = int(stated[1]) if stated else sys.maxsize, any(map(_optimizes_for_a_chip, plan))
    has_work = is_for_gpu or any(optimizes_for_a_cpu(step, version) for step in plan)
    if answer.returncode or not has_work or any("-" in step[-1:] for step in plan):
        return None
    if option := next(filter(_NEEDS_ONE_RUN.match, with_response_files(command)), None):
        if not is_for_gpu:
            return None
        raise ToolError(f"{option} writes its file only if clang runs by itself")
    if sys.stderr and sys.stderr.isatty() and not re.search("-f[a-z-]*color", " ".join(command)):
        plan = [[*step[:2], "-fcolor-diagnostics", *step[2:]] if "-cc1" in step else step for step in plan]
    steps = Steps(folder, os.environ)
    warnings = (line for line in lines if "warning: " in line or not (line.startswith(' "') or _BANNER.match(line)))
    steps.printed = [answer.stdout, os.fsencode("".join(lines if is_verbose(command) else warnings))]
    for number, step in enumerate(plan, 1):
        if _optimizes_for_a_chip(step):
            unit = _Unit(step, plan[number:], steps, version)
            steps.run(unit.finishing(optimize(unit)), plan[number:])
        elif optimizes_for_a_cpu(step, version):
            host = HostUnit(step, plan[number:], steps, version)
            host.finish(optimize(host) if host.promising else "")
        else:
            steps.run(step, plan[number:])
    return steps


def _words(line: str) -> Step:
    """clang quotes for a shell, and `shlex` would keep the backslash before a dollar."""
    return shlex.split(re.sub(r"\\(.)", lambda found: "$" if found[1] == "$" else found[0], line))


def _optimizes_for_a_chip(step: Step) -> bool:
    return level_of(step) != "-O0" and value_of(step, "-triple").startswith(("amdg", "nvptx"))


class _Unit:
    name, constants = "device code.ll", frozenset[str]()

    def __init__(self, step: Step, later: Sequence[Step], steps: Steps, version: int) -> None:
        self.steps, self.version, self.chip = steps, version, value_of(step, "-target-cpu")
        self.bitcode = Path(mkdtemp(dir=steps.folder), "stock.bc")
        front = with_action(step, "-emit-llvm-bc", "-emit-llvm-uselists", *keeping_lines(step))
        steps.run(with_output(front, self.bitcode))
        self.back: Step = [*from_ir(step), "-disable-llvm-passes"]
        self.ptx = output_of(step)
        self.ptxas = next((each for each in later if self.ptx in each and "ptxas" in Path(each[0]).name), None)
        self.nvdisasm = nvdisasm_beside(steps, self.ptxas) if self.ptxas else None

    def key(self) -> str:
        return key_of(self.steps, self.bitcode.read_bytes(), [self.back, *filter(None, [self.ptxas])])

    def _converted(self, source: Path, action: str) -> Path:
        step = [word for word in with_action(self.back, action) if word != "-emit-llvm-uselists"]
        self.steps.execute([*with_output(step, result := source.with_suffix(".out")), "-w", str(source)])
        return result

    def text(self) -> str:
        return self._converted(self.bitcode, "-emit-llvm").read_text(encoding="utf-8")

    def compiled(self, text: str) -> bytes:
        assembly = self._converted(saved(without_debug_info(text), self.steps, self.version), "-S")
        # To an older LLVM, an intrinsic that it does not know is a function like any other.
        if unknown := re.search(rb"\bllvm[._](amdgcn|nvvm)[._][\w.]+(?=@|\s*\()", assembly.read_bytes()):
            raise StepFailed(f"this clang has no {unknown[0].decode()}")
        if not self.chip.startswith("sm_"):
            return assembly.read_bytes()
        if self.ptxas:
            return assembled(self.steps, [word for word in self.ptxas if word != "-lineinfo"], self.ptx, assembly)
        from egvec.toolchain import sass, tools

        with tools.tool_runner(tools.TIMEOUT_SECONDS) as runner:  # The command itself ends with PTX.
            return sass.assemble(assembly.read_text(encoding="utf-8"), self.chip, runner).read_bytes()

    def finishing(self, text: str) -> Step:
        """The rest of the step, on that text. With none it goes on from the bitcode, and makes the stock code."""
        return [*self.back, str(saved(text, self.steps, self.version) if text else self.bitcode)]
