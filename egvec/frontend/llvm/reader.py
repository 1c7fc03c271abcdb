"""From a function of LLVM IR to a `Kernel`.

Arithmetic, moves and branches become ops of the `llvm` dialect. Any other instruction is an opaque op, named by its
opcode. Promises are left out, as they can only make a function less defined; `proving` adds them.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from egvec.frontend.dialects.llvm_names import CHIP
from egvec.frontend.dialects.meanings import Meanings
from egvec.frontend.dialects.read.intrinsics import varies_by_chip
from egvec.frontend.llvm.constants import PLAIN_TYPE, constant_lanes, plain_type
from egvec.frontend.llvm.instructions import FLAGS, AsOp, Typed, as_op
from egvec.frontend.llvm.known import known_values
from egvec.frontend.llvm.module import NAME, Function, Module, Statement, after_type, split_list
from egvec.frontend.llvm.setting import chip_of
from egvec.frontend.llvm.tables import Lookup, lookups_in
from egvec.ir.kernel import Access, Block, Kernel, Name, Operation
from egvec.ir.ops import Objection
from egvec.ir.terms import concat, const, poison

_CONSTANT = r"[-+\w.]+|splat \([^()]*\)|<[^<>%@]*>"
_OPERAND = re.compile(rf'%{NAME}|"[^"]*"|(?<=[ (])(?P<type>{PLAIN_TYPE}) (?P<constant>{_CONSTANT})(?=[,)]|$)')
_POINTER = rf"ptr(?: addrspace\(\d+\))? (%{NAME})"
_ACCESS = re.compile(rf"(load|store) ({PLAIN_TYPE})(?: .*)?, {_POINTER}, align (\d+)")
_STEP = re.compile(rf"getelementptr (?:\w+ )*?({PLAIN_TYPE}), {_POINTER}, i\d+ (-?\d+)")
_UNREADABLE = {"invoke": "an", "callbr": "a", "catchswitch": "a", "indirectbr": "an"}


class Instruction(NamedTuple):
    """The source of an op."""

    position: int  # In the function's body.
    block: Block
    operands: tuple[Name, ...]  # As they were read.
    address: int | None = None  # Of a lookup, the position of its `getelementptr`.


def cannot_read(function: Function, module: Module) -> str:
    """Why not, if it cannot be."""
    if found := next((each.opcode for each in function.body if each.opcode in _UNREADABLE), ""):
        return f"it has {_UNREADABLE[found]} {found}"
    values = {each.name for each in function.body} | {each.name for each in function.parameters}
    both = values & module.types.keys()
    return f"{min(both)} is both a type and a value" if both else function.problem


def incoming(phi: Statement) -> list[tuple[str, str]]:
    """Each value, with the label of its block."""
    items = split_list(after_type(re.sub(rf"^phi {FLAGS}", "", phi.code)))
    return [(value, label) for value, label in (split_list(item[1:-1]) for item in items)]


class KernelReader:
    def __init__(self, function: Function, module: Module, loads_tables: bool = True) -> None:
        self.function, self.module = function, module
        types = {each.name: each.type for each in function.parameters}
        types |= {each.name: each.type for each in function.body if each.name and each.opcode != "label"}
        self.names = {name: Name(type, plain_type(type), name, name) for name, type in types.items()}
        self.lookups = lookups_in(function, module) if loads_tables else {}
        self.position, self.line = 0, function.line
        self.constants: dict[Typed, Name] = {}
        self.literals: list[Operation] = []  # They go to the top of the function.
        self.offsets: dict[str, tuple[str, int]] = {}  # Of each pointer that is at a constant offset from another.
        self.blocks, self.phis = self._blocks()
        self.block = next(iter(self.blocks.values()))

    def _blocks(self) -> tuple[dict[str, Block], dict[Block, list[tuple[Statement, dict[str, str]]]]]:
        """By their labels. The first may have none, and then only a phi tells what it is called."""
        begun = [each for each in self.function.body if each.opcode]
        first = begun.pop(0).name if begun[0].opcode == "label" else ""
        phis: dict[str, list[tuple[Statement, dict[str, str]]]] = {first: []}
        for statement in begun:
            if statement.opcode == "label":
                phis[statement.name] = []
            elif statement.opcode == "phi":
                phis[next(reversed(phis))].append((statement, {label: value for value, label in incoming(statement)}))
        named = (label for own in phis.values() for _, values in own for label in values if label not in phis)
        blocks = {label: Block([], source=label or next(named, ""), is_entry=label == first) for label in phis}
        return blocks, {blocks[label]: own for label, own in phis.items()}

    def read(self, threads: int, objection: Objection | None = None) -> Kernel:
        function, entry = self.function, self.block
        for block, phis in self.phis.items():
            block.set_arguments([self.defined(phi.name) for phi, _ in phis])
        entry.set_arguments([self.defined(each.name) for each in function.parameters])
        self.begin()
        addresses = {lookup.address for lookup in self.lookups.values()}
        for self.position, statement in enumerate(function.body):
            self.line = statement.line
            if statement.opcode == "label":
                self.block = self.blocks[statement.name]
                self.enter()
            elif statement.opcode not in ("", "phi") and self.position not in addresses:
                self.instruction(statement)
        entry.insert(0, self.literals)
        body = list(self.blocks.values())
        kernel = Kernel(function.name.strip('"'), body, threads, "llvm", function.line, function, trusts_inputs=False)
        Meanings(threads, objection).give(kernel.ops)
        self.finish(kernel)
        return kernel

    def begin(self) -> None:
        """Before the first instruction."""

    def enter(self) -> None:
        """After each label."""

    def finish(self, kernel: Kernel) -> None:
        for name, (is_defined, bounds) in known_values(self.function, self.module).items():
            self.names[name].is_defined |= is_defined
            if bounds:
                kernel.known[self.names[name]] = bounds

    def defined(self, name: str) -> Name:
        """The value as its definition gives it."""
        return self.names[name]

    def emit(self, name: str, operands: Sequence[Name], results: Sequence[Name], **attributes: str) -> Operation:
        self.block.append(op := Operation(name, list(operands), list(results), attributes, line=self.line))
        return op

    def emit_own(self, name: str, operands: Sequence[Name], statement: Statement, **attributes: str) -> Operation:
        """The op that stands for the statement."""
        op = self.emit(name, operands, [self.defined(statement.name)] if statement.name else [], **attributes)
        op.source = Instruction(self.position, self.block, tuple(operands))
        return op

    def operand(self, type: str, text: str) -> Name:
        if name := self.names.get(text) or self.constants.get((type, text)):
            return name
        name = Name(type, plain := plain_type(type), text, text)
        lanes = [None] * plain.lanes if plain and text == "poison" else plain and constant_lanes(text, plain)
        if not (plain and lanes):  # Each use of `undef` may see another value.
            is_undef = plain and text == "undef"
            self.emit("llvm.mlir.undef", [], [name]) if is_undef else self.emit("constant", [], [name], text=text)
            return name
        width = plain.element.width
        term = concat(*(poison(width) if lane is None else const(lane, width) for lane in lanes))
        name.number = lanes[0] if plain.shape is None and not plain.element.is_float else None
        self.literals.append(Operation("llvm.mlir.constant", [], [name], line=self.line, meaning={name: term}))
        return self.constants.setdefault((type, text), name)

    def instruction(self, statement: Statement) -> None:
        if lookup := self.lookups.get(self.position):
            self._lookup(lookup, statement)
        elif statement.opcode in ("br", "ret"):
            self._terminator(statement)
        elif op := as_op(statement):
            self.modelled(op, statement)
        else:
            self.opaque(statement)

    def modelled(self, op: AsOp, statement: Statement) -> None:
        if varies_by_chip(op.attributes.get("intrin", "").strip('"')):
            op.attributes[CHIP] = f'"{chip_of(self.module, self.function)}"'
        own = self.emit_own(op.name, [self.operand(*each) for each in op.operands], statement, **op.attributes)
        own.results[0].is_defined |= op.name == "llvm.freeze"

    def _lookup(self, lookup: Lookup, load: Statement) -> None:
        op = self.emit_own("llvm.extractelement", [self.operand(*lookup.table), self.operand(*lookup.entry)], load)
        op.source, op.is_pinned = op.source._replace(address=lookup.address), True

    def opaque(self, statement: Statement) -> None:
        text, typed, targets = self.with_holes(statement)
        operands = [self.operand(*each) for each in typed]
        operands += [name for target in targets for name in self._passed_to(target)]
        op = self.emit_own(statement.opcode, operands, statement, text=text)
        op.successors = [self.blocks[target] for target in targets]
        if (step := _STEP.fullmatch(statement.code)) and (size := _bytes(step[1])) and size.bit_count() == 1:
            base, offset = self.offsets.get(step[2], (step[2], 0))
            self.offsets[statement.name] = base, offset + int(step[3]) * size
        elif (found := _ACCESS.fullmatch(statement.code)) and (size := _bytes(found[2])):
            base, offset = self.offsets.get(found[3], (found[3], 0))
            op.access = Access(self.names[base], offset, size, int(found[4]), found[1] == "store")

    def with_holes(self, statement: Statement) -> tuple[str, list[Typed], list[str]]:
        """Its code with a % for each operand and each block that it may go to; and those."""
        typed, targets = list[Typed](), list[str]()

        def hole(found: re.Match[str]) -> str:
            if found[0] in self.names:
                typed.append(("", found[0]))
            elif found[0] in self.blocks and statement.opcode == "switch":
                targets.append(found[0])
            elif found["type"] and statement.opcode in ("store", "insertvalue", "call") and plain_type(found["type"]):
                typed.append((found["type"], found["constant"]))  # A pass may have folded a value.
                return f"{found['type']} %"
            else:
                return found[0]
            return "%"

        return _OPERAND.sub(hole, statement.code), typed, targets

    def _terminator(self, statement: Statement) -> None:
        items = split_list(statement.code.partition(" ")[2])
        if statement.opcode == "ret":
            type = self.function.result
            self.emit_own(
                "llvm.return", [] if type == "void" else [self.operand(type, after_type(items[0]))], statement
            )
            return
        condition = [self.operand("i1", after_type(items.pop(0)))] if len(items) > 1 else []
        targets = list(map(after_type, items))
        operands = [*condition, *(name for target in targets for name in self._passed_to(target))]
        op = self.emit_own("llvm.cond_br" if condition else "llvm.br", operands, statement)
        op.successors = [self.blocks[target] for target in targets]

    def _passed_to(self, target: str) -> list[Name]:
        return [self.operand(phi.type, values[self.block.source]) for phi, values in self.phis[self.blocks[target]]]


def _bytes(type: str) -> int:
    """Or 0, where its lanes are not whole bytes."""
    plain = plain_type(type)
    return plain.bits // 8 if plain and not plain.element.width % 8 else 0
