"""Counts a kernel as Triton's own back end makes it, by running the stages that follow its LLVM IR."""

import faulthandler
import os
import pickle
import re
import signal
import sys
import tempfile
import warnings
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from egvec.driver.measuring import Count, count_of_kernel
from egvec.target.model import Target
from egvec.toolchain import tools
from egvec.toolchain.machine_code import read_code

Stages = Mapping[str, Callable[[Any, dict[str, Any]], Any]]


def later_stages(stages: Stages) -> list[str]:
    """Those that follow the one that makes LLVM IR."""
    return list(stages)[list(stages).index("llir") + 1 :]


def machine_code(outputs: Mapping[str, "Output"]) -> bytes:
    """AMD's assembly, or a cubin."""
    return bytes(outputs["amdgcn"].code.encode() if "amdgcn" in outputs else outputs["cubin"].code)


def _nvdisasm() -> str:
    """Triton's own."""
    import triton

    return str(Path(triton.__file__).with_name("backends") / "nvidia" / "bin" / "nvdisasm")


class Output(NamedTuple):
    """Of one stage."""

    source: Any
    code: Any
    metadata: dict[str, Any]  # As the stage left it.


class TrialBuild:
    """Runs the stages that follow the LLVM IR in a child process, while this one goes on.

    On what it cannot compile, LLVM ends its process, or only prints an error and leaves the code out. The child is a
    fork, as the stages cannot be sent: they are closures, and other hooks may have changed them.
    """

    def __init__(self, llir: str, stages: Stages, metadata: dict[str, Any], target: Target) -> None:
        self._answer, self._log = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        self.has_printed = False  # Then its stages must run again, for the user to see that.
        with warnings.catch_warnings(action="ignore"):  # Of other threads' locks. The alarm ends a wait for one.
            self._child = os.fork()
        if not self._child:
            self._as_child(partial(_compiled, llir, stages, metadata, target))

    def _as_child(self, compile: Callable[[], object]) -> NoReturn:
        status = 1
        try:
            faulthandler.disable()
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(round(tools.TIMEOUT_SECONDS))
            for stream in (1, 2):
                os.dup2(self._log.fileno(), stream)
            sys.stdout = sys.stderr = open(self._log.fileno(), "w", buffering=1, closefd=False)  # noqa: SIM115
            pickle.dump(compile(), self._answer)
            self._answer.flush()
            status = 0
        except Exception as error:
            os.write(2, f"error: {error}\n".encode())
        finally:
            os._exit(status)

    @cached_property
    def result(self) -> tuple[Count, dict[str, Output]]:
        """Waits for the count and each stage's output."""
        status = os.waitstatus_to_exitcode(os.waitpid(self._child, 0)[1])
        with self._answer as answer, self._log as log:
            log.seek(0), answer.seek(0)
            printed = log.read().decode(errors="replace")
            if error_line := re.search(r"(?im)\berror: (.*)", printed):
                return Count(failure=f"Triton's back end failed: {error_line[1]}"), {}
            if status:
                return Count(failure=f"Triton's back end ended with status {status}"), {}
            count, outputs = pickle.load(answer)
            self.has_printed = bool(printed)
            return count, outputs

    def count(self) -> Count:
        return self.result[0]


def _compiled(llir: str, stages: Stages, metadata: dict[str, Any], target: Target) -> tuple[Count, dict[str, Output]]:
    """All the stages run, as the assembler knows better than LLVM which instructions a chip has."""
    outputs, source = {}, llir
    for name in later_stages(stages):
        outputs[name] = Output(source, stages[name](source, metadata), dict(metadata))
        source = outputs[name].code
    kernels = read_code(machine_code(outputs), target.model.machine.chip or "", _nvdisasm())
    return count_of_kernel(kernels[metadata["name"]], target), outputs
