"""The code of one source file for one chip, and what it becomes."""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from egvec.driver.workers.cache import digest
from egvec.tools.cc.steps import Step, Steps, replaced, with_output
from egvec.tools.gains.records import Gain


class Unit(Protocol):
    name: str  # Ends in `.ll` or `.ptx`.
    chip: str
    steps: Steps

    def key(self) -> str:
        """Of the code, and of the steps that are to compile it."""

    def text(self) -> str: ...


class DeviceUnit(Unit, Protocol):
    constants: frozenset[str]  # The variables that are `const`, which PTX does not say.
    nvdisasm: str | None  # The compiler's own.

    def compiled(self, text: str) -> bytes:
        """AMD's assembly or a cubin, by the user's own back end."""


Optimize = Callable[[Unit], str]  # Gives nothing, if the code stays as it is.


@dataclass
class Result:
    text: str = ""  # Nothing, if the code stays as it is.
    gains: list[Gain] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # Of egvec's, each of which has left a function as it was.
    limits: list[str] = field(default_factory=list)  # Likewise, the limits that were reached.


def key_of(steps: Steps, code: bytes, compiling: Sequence[Step]) -> str:
    programs = (os.stat(shutil.which(step[0], path=steps.environment.get("PATH")) or step[0]) for step in compiling)
    words = [word for step in compiling for word in with_output(step, steps.folder) if not steps.is_temporary(word)]
    return digest(code, words, *((each.st_size, each.st_mtime_ns) for each in programs))


def assembled(steps: Steps, ptxas: Step, source: str, ptx: Path) -> bytes:
    """The cubin that the step makes of that file, in the place of its own source."""
    steps.execute(with_output(replaced(ptxas, source, ptx), cubin := ptx.with_suffix(".cubin")))
    return cubin.read_bytes()


def nvdisasm_beside(steps: Steps, ptxas: Step) -> str | None:
    found = shutil.which(ptxas[0], path=steps.environment.get("PATH"))
    return found and shutil.which("nvdisasm", path=os.path.dirname(found))
