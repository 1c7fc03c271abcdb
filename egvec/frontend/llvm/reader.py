"""From a function of LLVM IR to a `Kernel`.

Arithmetic, moves and branches become ops of the `llvm` dialect. Any other instruction is an opaque op, named by its
opcode. Promises are left out, as they can only make a function less defined; `proving` adds them.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from egvec.analysis.assumptions import Range
from egvec.frontend.dialects.llvm_names import CHIP
from egvec.frontend.dialects.meanings import Meanings
from egvec.frontend.dialects.read.intrinsics import is_for_proofs, varies_by_chip
from egvec.frontend.llvm import memory
from egvec.frontend.llvm.addresses import step_of
from egvec.frontend.llvm.constants import (
    PLAIN_CONSTANT,
    PLAIN_TYPE,
    constant_lanes,
    plain_type,
    spelled_constant,
    spelled_type,
)
from egvec.frontend.llvm.fields import fields_in
from egvec.frontend.llvm.instructions import FLAGS, AsOp, Typed, as_op
from egvec.frontend.llvm.known import known_values
from egvec.frontend.llvm.module import (
    NAME,
    Function,
    Module,
    Statement,
    after_type,
    locals_in,
    split_list,
    without_comments,
)
from egvec.frontend.llvm.setting import attributes_of, chip_of
from egvec.frontend.llvm.tables import range_of_entries, small_table
from egvec.ir.kernel import Block, Kernel, Name, Operation, Stride
from egvec.ir.ops import Objection
from egvec.ir.terms import concat, const, poison

_OPERAND = re.compile(
    rf'%{NAME}|"[^"]*"|(?<=[ (])(?P<type>{PLAIN_TYPE}) (?:noundef )?(?P<constant>{PLAIN_CONSTANT})(?=[,)]|$)'
)
_CONTROL = ("label", "phi", "br", "switch", "ret", "unreachable", "add", "sub", "icmp")
_UNREADABLE = {"invoke": "an", "callbr": "a", "catchswitch": "a", "indirectbr": "an"}


class Instruction(NamedTuple):
    """The source of an op."""

    position: int  # In the function's body.
    block: Block | None  # None for a copy.
    operands: tuple[Name, ...]  # As they were read.
    address: int | None = None  # The position of a lookup's `getelementptr`, or of the call that a field is from.


class Lookup(NamedTuple):
    """A load from a small constant array."""

    address: int  # The position of its `getelementptr`, which nothing else uses.
    table: Typed  # As a constant vector.
    entry: str  # The index.


def cannot_read(function: Function, module: Module, may_invoke: bool = False) -> str:
    """Why not, if it cannot be. An `invoke` is read, but only a pass that puts nothing after it can take one."""
    opcodes = (each.opcode for each in function.body if not (may_invoke and each.opcode == "invoke"))
    if found := next(filter(_UNREADABLE.__contains__, opcodes), ""):
        return f"it has {_UNREADABLE[found]} {found}"
    values = {each.name for each in function.body} | {each.name for each in function.parameters}
    both = {name for name in values & module.types.keys() if _is_used_as_type(name, function)}
    return f"{min(both)} is both a type and a value" if both else function.problem


def _is_used_as_type(name: str, function: Function) -> bool:
    """A module may number its types as it does its values. A type comes before a value, or after certain words."""
    own = rf"{re.escape(name)}(?![-\w.$])"
    before = r"\b(?:alloca|load|volatile|atomic|getelementptr|inbounds|nusw|x|to|define) |getelementptr [a-z ]*|[({] ?"
    return bool(
        re.search(
            rf"(?:{before}){own}|{own}(?:\*| ?[}}\]](?<=}})| (?!=|to )[%@{{\[<\w])", without_comments(str(function))
        )
    )


def incoming(phi: Statement) -> list[tuple[str, str]]:
    """Each value, with the label of its block."""
    items = split_list(after_type(re.sub(rf"^phi {FLAGS}", "", phi.code)))
    return [(value, label) for value, label in (split_list(item[1:-1]) for item in items)]


class KernelReader:
    def __init__(self, function: Function, module: Module) -> None:
        self.function, self.module = function, module
        types = {each.name: each.type for each in function.parameters}
        types |= {each.name: each.type for each in function.body if each.name and each.opcode != "label"}
        self.names = {name: Name(type, plain_type(type), name, name) for name, type in types.items()}
        self.symbols: dict[str, Name] = {}  # The globals from which addresses start.
        self.steps = {each.name: step_of(each, module) for each in function.body if each.opcode == "getelementptr"}
        self.lookups, self.entries = self._loads_from_tables()
        self.fields = fields_in(function, module)
        self.position, self.line = 0, function.line
        self.constants: dict[Typed, Name] = {}
        self.literals: list[Operation] = []  # They go to the top of the function.
        self.blocks, self.phis = self._blocks()
        self.block = next(iter(self.blocks.values()))

    def _blocks(self) -> tuple[dict[str, Block], dict[Block, list[tuple[Statement, dict[str, str]]]]]:
        """By their labels. The first may have none, and is then called by the next number."""
        begun = [each for each in self.function.body if each.opcode]
        first = begun.pop(0).name if begun[0].opcode == "label" else ""
        phis: dict[str, list[tuple[Statement, dict[str, str]]]] = {first: []}
        for statement in begun:
            if statement.opcode == "label":
                phis[statement.name] = []
            elif statement.opcode == "phi":
                phis[next(reversed(phis))].append((statement, {label: value for value, label in incoming(statement)}))
        numbers = [int(each.name[1:]) + 1 for each in self.function.parameters if each.name[1:].isdigit()]
        unnamed = f"%{max(numbers, default=0)}"
        blocks = {label: Block([], source=label or unnamed, is_entry=label == first) for label in phis}
        return blocks, {blocks[label]: own for label, own in phis.items()}

    def _symbol(self, name: str) -> Name:
        if name not in self.symbols:
            pointee = memory.global_pointee(name, self.function, self.module)
            self.symbols[name] = Name("ptr", None, text=f"@{name}", pointee=pointee)
            self.symbols[name].owner = Block([])  # It is given from outside, as an argument is.
        return self.symbols[name]

    def _loads_from_tables(self) -> tuple[dict[int, Lookup], dict[str, Range]]:
        """The lookups, by their positions; and what the other loads from constants may give, by their names."""
        body, lookups, entries = self.function.body, dict[int, Lookup](), dict[str, Range]()
        if not any(step and step.is_global for step in self.steps.values()):
            return lookups, entries
        positions = {each.name: position for position, each in enumerate(body)}
        uses = Counter(name for each in body if each.opcode for name in locals_in(each.code))
        for position, load in enumerate(body):
            if not (load.opcode == "load" and (access := memory.access_of(load))):
                continue
            step = first = self.steps.get(pointer := memory.pointer_of(load))
            for _ in self.steps:  # In code that cannot be reached, an address may start from itself.
                if not first or first.is_global:
                    break
                first = self.steps.get(first.base)
            pointee = self._symbol(first.base).pointee if first and first.is_global else None
            if not (step and pointee and pointee.contents and (type := plain_type(load.type))):
                continue
            if step is first and uses[pointer] == 1 and (table := small_table(pointee, step, access, type)):
                constant = spelled_type(table.type), spelled_constant(*table)
                lookups[position] = Lookup(positions[pointer], constant, step.variables[0].name)
            elif "range" not in load.attachments and (bounds := range_of_entries(pointee, access, type)):
                entries[load.name] = bounds
        return lookups, entries

    def read_control(self) -> Kernel:
        """Only its blocks and its counters mean anything, which is far quicker for long vector code."""
        kept = (each for each in self.function.body if each.opcode in _CONTROL)
        body = tuple(each for each in kept if not each.type.startswith("<") or each.opcode == "phi")
        self.function, self.lookups, self.entries, self.fields = replace(self.function, body=body), {}, {}, {}
        for name in self.names.values():
            name.owner = self.block
        return self.read(1)

    def read(self, threads: int, objection: Objection | None = None) -> Kernel:
        function, entry = self.function, self.block
        for block, phis in self.phis.items():
            block.set_arguments([self.defined(phi.name) for phi, _ in phis])
        entry.set_arguments([self.defined(each.name) for each in function.parameters])
        for name, parameter in zip(entry.arguments, function.parameters):
            name.pointee = memory.parameter_pointee(parameter) if parameter.type.startswith("ptr") else None
        self.begin()
        addresses = {lookup.address for lookup in self.lookups.values()} | {each.call for each in self.fields.values()}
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
        kernel.is_launched = function.is_kernel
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
        for name, bounds in self.entries.items():
            self.names[name].is_defined, kernel.known[self.names[name]] = True, bounds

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
        op.is_inert, op.keeps_loop = memory.is_inert(statement, self.module), memory.keeps_loop(statement, self.module)
        return op

    def operand(self, type: str, text: str) -> Name:
        if name := self.names.get(text) or self.constants.get((type, text)):
            return name
        name = Name(type, plain := plain_type(type), text, text)
        lanes = [None] * plain.lanes if plain and text == "poison" else plain and constant_lanes(text, plain)
        if not (plain and lanes):  # Each use of `undef` may see another value.
            is_undef = plain and text == "undef"
            op = self.emit("llvm.mlir.undef", [], [name]) if is_undef else self.emit("constant", [], [name], text=text)
            op.is_inert = True
            return name
        width = plain.element.width
        term = concat(*(poison(width) if lane is None else const(lane, width) for lane in lanes))
        name.number = lanes[0] if plain.shape is None and not plain.element.is_float else None
        self.literals.append(Operation("llvm.mlir.constant", [], [name], line=self.line, meaning={name: term}))
        return self.constants.setdefault((type, text), name)

    def instruction(self, statement: Statement) -> None:
        if lookup := self.lookups.get(self.position):
            self._lookup(lookup, statement)
        elif field := self.fields.get(self.position):
            self.modelled(field.op, statement)
            self.block.ops[-1].source = self.block.ops[-1].source._replace(address=field.call)
        elif statement.opcode in ("br", "ret"):
            self._terminator(statement)
        elif (op := as_op(statement)) and self.reads(op):
            self.modelled(op, statement)
        else:
            self.opaque(statement)

    def reads(self, op: AsOp) -> bool:
        """The search would replace an instruction that has no price with the ops of its meaning, which are dearer."""
        return not is_for_proofs(op.attributes.get("intrin", "").strip('"'))

    def modelled(self, op: AsOp, statement: Statement) -> None:
        if varies_by_chip(op.attributes.get("intrin", "").strip('"')):
            op.attributes[CHIP] = f'"{chip_of(self.module, self.function)}"'
        own = self.emit_own(op.name, [self.operand(*each) for each in op.operands], statement, **op.attributes)
        own.results[0].is_defined |= op.name == "llvm.freeze"

    def _lookup(self, lookup: Lookup, load: Statement) -> None:
        op = self.emit_own("llvm.extractelement", [self.operand(*lookup.table), self.names[lookup.entry]], load)
        op.source, op.is_pinned = op.source._replace(address=lookup.address), True

    def opaque(self, statement: Statement) -> None:
        text, typed, targets = self.with_holes(statement)
        operands = [self.operand(*each) for each in typed]
        operands += [name for target in targets for name in self._passed_to(target)]
        op = self.emit_own(statement.opcode, operands, statement, text=text)
        op.successors = [self.blocks[target] for target in targets]
        op.access = memory.access_of(statement)
        if step := self.steps.get(statement.name):
            scales, symbol = (
                (each.scale for each in step.variables),
                self._symbol(step.base) if step.is_global else None,
            )
            op.stride = Stride(step.offset, tuple(scales), step.width, symbol)
        elif statement.opcode == "switch" and typed and (type := operands[0].type):
            op.cases = tuple(int(case) % (1 << type.bits) for case in re.findall(r"i\d+ (-?\d+), label", text))
            op.cases = op.cases if len(op.cases) == len(targets) - 1 else ()
        elif statement.opcode == "alloca":
            op.results[0].pointee = memory.alloca_pointee(statement)
        elif statement.opcode == "call" and self._is_ldexp(text):
            op.attributes["is_ldexp"] = ""

    def _is_ldexp(self, call: str) -> bool:
        """On a float. A function of that name may also be the user's own."""
        if "@ldexpf(" in call and "@ldexpf(" in self.module.outside:
            return "no-builtin" not in attributes_of(self.function, self.module)
        return "@llvm.ldexp.f32.i32(" in call

    def with_holes(self, statement: Statement) -> tuple[str, list[Typed], list[str]]:
        """Its code with a % for each operand and each block that it may go to; and those."""
        typed, targets = list[Typed](), list[str]()

        def hole(found: re.Match[str]) -> str:
            if found[0] in self.names:
                typed.append(("", found[0]))
            elif found[0] in self.blocks and statement.opcode in ("switch", "invoke"):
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
