"""What the back ends of CPUs share: compiling functions as `opt -O3` and `llc -O3` would, and reading the code."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from egvec.errors import ToolError
from egvec.target.backends import BACKENDS
from egvec.toolchain import llvm
from egvec.toolchain.cpu import instructions_in
from egvec.toolchain.harness import KERNEL, KernelAbi, KernelJob
from egvec.toolchain.listing import MachineInstruction, Unit, read
from egvec.toolchain.records import MachineCode, Subject


class Assembly(NamedTuple):
    """How a back end's assembly reads. The fields after its name are patterns."""

    backend: str
    branches: str
    calls: str
    jumps: str  # How an instruction starts after which the next does not run.
    registers: str  # It captures the number of a vector register.

    @property
    def chips(self) -> str:
        """Each may be followed by more features, as in "x86-64-v3,+avxvnni"."""
        return rf"({BACKENDS[self.backend].chip_names})(,\+[\w.-]+)*"

    def compile_kernels(self, functions: Sequence[Subject], chip: str) -> list[MachineCode | ToolError]:
        simd, (name, _, features) = BACKENDS[self.backend].simd, chip.partition(",")
        assert simd
        jobs = (KernelJob(each, KERNEL, KernelAbi(simd.triple), name, 1, features) for each in functions)
        texts = map(llvm.assembly, jobs)
        return [text if isinstance(text, ToolError) else self.kernels_in(text)[KERNEL] for text in texts]

    def kernels_in(self, assembly: str) -> dict[str, MachineCode]:
        found = re.findall(r'(?ms)^\s*\.type\s+"?([^",\n]+)"?,\s*[@%]function(.*?)^\.Lfunc_end', assembly)
        return {
            name: MachineCode(
                read(listing, r"(\.LBB\w+):", r"^\s+[a-z].*(\.LBB\w+)", self._decode),
                len(set(re.findall(self.registers, listing))),
            )
            for name, listing in found
        }

    def _decode(self, line: str) -> Iterator[MachineInstruction]:
        """A spill takes only the time of its accesses. It is a call that counts as one, as its time is not known."""
        for _, opcodes in instructions_in(line, self.backend):
            for opcode in opcodes:
                unit: Unit = "other" if re.fullmatch(f"move|{self.branches}", opcode) else "vector"
                unit = "global" if opcode.startswith(("load", "store")) else unit
                falls_through, is_call = not re.match(self.jumps, line.strip()), bool(re.fullmatch(self.calls, opcode))
                yield MachineInstruction(opcode, unit, falls_through=falls_through, on_stack=is_call)
