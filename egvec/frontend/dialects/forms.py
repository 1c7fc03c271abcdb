"""Straight-line code as plain data. The writer makes it, a worker sends it back, and a pass puts it into a kernel."""

from collections.abc import Sequence
from typing import NamedTuple

from egvec.frontend.dialects.meanings import LITERALS, Meanings
from egvec.frontend.dialects.parsed import NotModelled
from egvec.ir.kernel import Block, Name, Operation
from egvec.ir.types import Type


class Line(NamedTuple):
    """One op. Values are numbered: first the inputs, and then the results of each line in turn."""

    name: str
    operands: tuple[int, ...]
    types: tuple[Type, ...]
    attributes: tuple[tuple[str, str], ...] = ()


class Form(NamedTuple):
    inputs: tuple[Type, ...]
    lines: tuple[Line, ...]
    outputs: tuple[int, ...]

    def ops_on(self, arguments: Sequence[Name], origin: Operation | None = None) -> tuple[list[Operation], list[Name]]:
        """Its ops on those values, with no meaning yet, and its results. Ops that nothing reads are left out."""
        names, ops, scratch = list(arguments), [], Block([])
        for name, operands, types, attributes in self.lines:
            results = [new_name(type) for type in types]
            ops.append(Operation(name, [names[n] for n in operands], results, dict(attributes), origin=origin))
            scratch.append(ops[-1])
            names += results
        outputs = [names[number] for number in self.outputs]
        end = Operation("", outputs, [])
        for op in reversed(ops):
            if not any(name.users for name in op.results):
                op.set_operands([])
        ops = [op for op in ops if any(name.users for name in op.results)]
        end.set_operands([])
        return ops, outputs

    def applied(
        self, arguments: Sequence[Name], threads: int, origin: Operation | None = None
    ) -> tuple[list[Operation], list[Name]]:
        """The same, with their meanings."""
        ops, outputs = self.ops_on(arguments, origin)
        Meanings(threads).give(ops)
        for op in ops:
            op.line = origin.line if origin else None
            if op.meaning is None and not op.is_literal:
                raise NotModelled(op.name)
        return ops, outputs

    def as_function(self) -> tuple[list[Operation], list[Name], list[Name]]:
        """Its ops, inputs and outputs, to be printed."""
        inputs = list(map(new_name, self.inputs))
        ops, outputs = self.ops_on(inputs)
        Meanings(1).give([op for op in ops if op.name in LITERALS])
        return ops, inputs, outputs

    def as_block(self, threads: int) -> Block:
        """As the body of a function of its own."""
        block = Block(list(map(new_name, self.inputs)))
        ops, outputs = self.applied(block.arguments, threads)
        block.insert(0, [*ops, Operation("func.return", outputs, [])])
        return block


def new_name(type: Type) -> Name:
    return Name(str(type), type)
