"""A function as one program on values: it loads, then computes, and then stores."""

from dataclasses import dataclass
from typing import NamedTuple

from egvec.frontend.function import Function
from egvec.frontend.setting import Setting
from egvec.ir.dataflow import program_of_block
from egvec.ir.kernel import Kernel
from egvec.ir.program import Program, Value
from egvec.ir.types import Type


class LeftOut(Exception):
    """Why a function is not in the header."""


class Footprint(NamedTuple):
    """The memory that a load or a store touches. Sizes are in bytes."""

    pointer: int  # The number of the parameter.
    offset: int
    size: int
    alignment: int

    @property
    def cells(self) -> list[tuple[int, int]]:
        """The pointer and the offset of each byte."""
        return [(self.pointer, self.offset + at) for at in range(self.size)]


@dataclass(frozen=True)
class Pure:
    """The program's inputs are the parameters and then the loads. Its outputs are the results and then the stores.

    A pointer is an input that no term uses. The stores are all there, in the order in which they run.
    """

    program: Program
    loads: tuple[Footprint, ...] = ()
    stores: tuple[Footprint, ...] = ()

    @property
    def parameters(self) -> tuple[Type, ...]:
        return self.program.inputs[: len(self.program.inputs) - len(self.loads)]

    @property
    def results(self) -> tuple[Value, ...]:
        return self.program.outputs[: len(self.program.outputs) - len(self.stores)]

    @property
    def stored(self) -> tuple[Value, ...]:
        return self.program.outputs[len(self.results) :]


def of_mlir(function: Function, warp_size: int) -> Pure:
    kernel = function.read(warp_size)
    check_shape(kernel, function.setting)
    [block] = kernel.body
    if opaque := next((op for op in block.ops[:-1] if op.meaning is None and not op.is_literal), None):
        raise LeftOut(f"it has {opaque.name}")
    ends = (*block.arguments, *block.ops[-1].operands)
    if not all(name.type for name in ends) or any(op.meaning is None and op.results[0].type for op in block.ops[:-1]):
        raise LeftOut("it takes or gives what is neither a number nor a vector")
    return Pure(program_of_block(block))


def check_shape(kernel: Kernel, setting: Setting) -> None:
    if len(kernel.body) > 1:
        raise LeftOut("it has branches")
    if setting.flushed:
        raise LeftOut("it flushes subnormal floats")
