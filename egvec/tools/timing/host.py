"""The machine on which functions are timed, and the child process that runs them."""

import platform
import re
import signal
from contextlib import suppress
from functools import partial
from pathlib import Path

from egvec.child import Child, Died
from egvec.errors import InputError, ToolError
from egvec.frontend.llvm.function import LlvmFunction
from egvec.frontend.llvm.setting import backend_of, cpu_of
from egvec.ir.intrinsic import VectorIntrinsic
from egvec.target.backends import BACKENDS, family_of
from egvec.target.cpus import this_cpu
from egvec.toolchain import tools
from egvec.tools.timing.records import Job, Timing


def cpu_name() -> str:
    """Its maker's name for it, where the system tells that, and LLVM's."""
    name = this_cpu()[1].name
    with suppress(OSError):
        if found := re.search(r"(?m)^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(encoding="utf-8")):
            return f"{found[1]} ({name})"
    return name


def check_runs_here(function: LlvmFunction, chip: str) -> None:
    """Only the features of vectors count. A CPU has many more, which compilers use only when asked to."""
    (backend, host), module = this_cpu(), function.file.input
    where = f"{function.file.name}:{function.line}: @{function.name}"
    if not backend or backend_of(module) not in ("", backend):
        raise InputError(f"{where} is for {module.triple or 'no machine'}, and cannot run on this {platform.machine()}")
    simd, cpu = BACKENDS[backend].simd, cpu_of(function.source, module)
    assert simd
    rows = (row.intrinsic for row in BACKENDS[backend].instructions if isinstance(row.intrinsic, VectorIntrinsic))
    known = {each for row in rows for needed in row.features for each in needed.split("+")}
    known |= {each for needed in simd.needs.values() for each in needed}
    family = family_of(name := (cpu and cpu.name) or chip)
    wanted = cpu.features & known if cpu and cpu.features else set()
    if family and not (cpu and cpu.features) and name != host.name and not family.lacks:
        wanted = set(simd.needs.get(family.model, ()))
    if host.features and (lacking := sorted(wanted - host.features)):
        raise InputError(f"{where} is for {name}, and this CPU, {host.name}, lacks {', '.join(lacking)}")


def timed(job: Job) -> Timing:
    child = Child()
    try:
        return child.ask(partial(_run, job))
    except Died as how:
        if str(how) == f"by signal {signal.SIGALRM.value}":
            raise ToolError("it passed the timeout") from None
        raise ToolError(f"the process that built and ran it ended {how}: {tools.cause(child.printed)}") from None
    finally:
        child.stop()


def _run(job: Job) -> Timing:
    from egvec.tools.timing.running import run  # Only the child loads the compiler.

    try:
        return run(job)
    except MemoryError:
        raise ToolError("there is too little memory for its data") from None
