"""A kernel's ops as PTX's instructions, on variables that have no register yet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from egvec.frontend.dialects.read.ptx import INSTRUCTION, KEEPS, LOOKUP, PACK, UNPACK
from egvec.frontend.dialects.write.ptx import lower
from egvec.frontend.dialects.write.ptx_registers import Registers
from egvec.frontend.ptx.instructions import memory_operands
from egvec.frontend.ptx.scopes import Register
from egvec.graphs import postorder
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Block, Kernel, Name, Operation
from egvec.ir.loops import passed_on
from egvec.ir.terms import Term, concat, part, split_bits, substitute, variable
from egvec.ir.types import WORD

_TAKES_NUMBERS = re.compile(r"(add|sub|mul\.lo|min|max|sh[lrf]|and|x?or|bfe|prmt|lop3|selp|setp)\.(\w+\.)*[bsu]\d+ ")
_MOVES = {1: "mov.pred", 8: "cvt.u8.u8"}
_WIDEST = 16  # Bytes of a new access.


@dataclass(eq=False)
class Variable:
    bits: int
    wanted: Register | None = None  # The register that the input has it in.


@dataclass
class Line:
    """One instruction. Its text has a hole for each variable that it writes, and then for each that it reads."""

    text: str
    writes: list[Variable]
    reads: list[Variable | str]  # A string is a number or a symbol.
    op: Operation  # Whose place in the source it has.
    is_old: bool = False  # Whether it is the statement of that op.
    keeps: bool = False  # Whether it also reads what it writes.
    holding: tuple[
        Variable, ...
    ] = ()  # Of a copy: those that are known to hold its value, and so may share a register.

    @property
    def uses(self) -> list[Variable]:
        return [*(each for each in self.reads if isinstance(each, Variable)), *self.writes * self.keeps]


class Lines:
    """A value is held as wiring on variables, so moving bits costs nothing until an instruction reads them."""

    def __init__(self, kernel: Kernel) -> None:
        self.of: dict[Block, list[Line]] = {block: [] for block in kernel.body}
        self._variables: list[Variable] = []
        self._held: dict[Name, Term] = {}
        self._registers = Registers(self._emit)
        # Each way into a block copies its values to these, and the block copies them on. Most copies come to nothing.
        self.passed = {name: Variable(_bits(name), name.source) for block in kernel.body for name in block.arguments}
        for block in reversed(postorder(kernel.body[0], lambda block: block.successors)):
            self._registers.made.clear()
            self._op = block.ops[0]
            for name in block.arguments:
                self._copy(self._define(name), self.passed[name])
            for self._op in block.ops:
                self._write(self._op)

    def _new(self, bits: int, wanted: Register | None = None) -> Term:
        self._variables.append(Variable(bits, wanted))
        return variable(len(self._variables) - 1, bits)

    def _define(self, name: Name) -> Variable:
        self._held[name] = self._new(_bits(name), name.source)
        return self._variables[-1]

    def _term(self, name: Name) -> Term:
        return name.literal.term if name.literal else self._held[name]

    def _add(self, text: str, writes: list[Variable], reads: Sequence[Variable | str]) -> Line:
        self.of[self._op.block].append(line := Line(text, writes, list(reads), self._op))
        return line

    def _copy(self, to: Variable, value: Variable | str, *equal: Variable) -> None:
        line = self._add(f"{_MOVES.get(to.bits, f'mov.b{to.bits}')} $0, $1", [to], [value])
        line.holding = (value, *equal) if isinstance(value, Variable) else ()

    def _emit(self, text: str, operands: Sequence[Term], sizes: Sequence[int]) -> list[Term]:
        is_number = [x.kind == "const" and x.bits > 1 and _TAKES_NUMBERS.match(text) for x in operands]
        reads = [_number(x) if number else self._variable(x) for x, number in zip(operands, is_number)]
        results = list(map(self._new, sizes))
        self._add(text, [self._variables[each.data] for each in results], reads)
        return results

    def _variable(self, x: Term) -> Variable:
        if (x := self._registers.register(x)).kind != "const":
            return self._variables[x.data]
        text = f"mov.b{x.bits} $0, {_number(x)}" if x.bits > 1 else f"setp.eq.b32 $0, {x.data}, 1"
        return self._variables[self._registers.assembly(text, [], [x.bits])[0].data]

    def _operand(self, name: Name) -> Variable | str:
        """Of an old instruction, which reads a constant from the register that the input has it in."""
        if name.definer and name.definer.name == "constant":
            return name.text
        return self._variable(self._held[name] if name in self._held else self._term(name))

    def _old(self, results: Sequence[Name], operands: Sequence[Name], before: Sequence[Name] = ()) -> None:
        """The op's own statement. `before` is what its results' registers must hold first."""
        reads, kept = list(map(self._operand, operands)), list(map(self._operand, before))
        writes = list(map(self._define, results))
        for result, value in zip(writes, kept):
            self._copy(result, value)
        line = self._add(self._op.source.shape.text, writes, [each for each in reads if isinstance(each, Variable)])
        line.is_old, line.keeps = True, bool(before)

    def _write(self, op: Operation) -> None:
        if op.is_last:
            self._terminator(op)
        elif op.access:
            self._store(op) if op.access.is_store else self._load(op)
        elif op.name == LOOKUP:
            self._lookup(op)
        elif op.stride or op.name == "constant" or (op.results and op.results[0] in self._held):
            pass
        elif op.name == "llvm.mlir.undef":
            self._define(op.results[0])
        elif op.source and op.name not in (PACK, UNPACK):
            own = len(op.operands) - len(op.results) * (KEEPS in op.attributes)
            self._old(op.results, op.operands[:own], op.operands[own:])
        elif op.name == INSTRUCTION:
            operands = [self._registers.register(self._term(name)) for name in op.operands]
            sizes = [type_of(name).bits for name in op.results]
            self._held.update(zip(op.results, self._registers.assembly(op.attributes["text"], operands, sizes)))
        elif not op.is_literal:
            assert op.meaning
            operands = list(map(self._term, op.operands))
            terms = [substitute(term, operands) for term in op.meaning.values()]
            self._held.update(zip(op.results, lower(terms, self._registers)))

    def _lookup(self, op: Operation) -> None:
        """The load that it was read from."""
        [start] = self._registers.assembly(f"mov.u64 $0, {op.attributes['text'].split()[-1]}", [], [64])
        address = self._registers.instruction(
            "add.s64", 64, start, self._registers.register(self._term(op.operands[0]))
        )
        self._add(op.source.shape.text, [self._define(op.results[0])], [self._variable(address)])

    def _load(self, op: Operation) -> None:
        [value], (base, _) = op.results, _address(op.operands[0])
        user = next(iter(value.users)) if len(value.users) == 1 else None
        if op.source and user and _is_part(user, op):
            return self._old(user.results, [base])
        if op.source and _moves_one_register(op):
            return self._old([value], [base])
        loaded = []
        for text, address, bits, count in self._pieces(op):
            words = [self._new(WORD) for _ in range(count)]
            self._add(text.format(data=_holes(0, count), base=f"${count}"), list(map(self._variable, words)), [address])
            loaded += [part(word, 0, bits) for word in words]
        self._held[value] = concat(*loaded)

    def _store(self, op: Operation) -> None:
        value, (base, _) = op.operands[0], _address(op.operands[1])
        if op.source and value.definer and _is_part(value.definer, op) and not value.literal:
            return self._old([], [base, *value.definer.operands])
        if op.source and _moves_one_register(op):
            return self._old([], [base, value])
        pieces = self._pieces(op)
        lanes = iter(split_bits(self._term(value), pieces[0][2]))
        for text, address, _, count in pieces:
            parts = [next(lanes) for _ in range(count)]
            data = [self._variable(x if x.kind == "input" else self._registers.word(x)) for x in parts]
            self._add(text.format(data=_holes(1, count), base="$0"), [], [address, *data])

    def _pieces(self, op: Operation) -> list[tuple[str, Variable | str, int, int]]:
        """PTX needs each access to be as aligned as it is large. Each has its text, base, lanes' width and lanes."""
        assert op.access
        (base, offset), size = _address(op.operands[-1]), min(op.access.alignment, op.access.size, _WIDEST)
        bits, count = min(8 * size, WORD), max(1, 8 * size // WORD)
        type = f"{op.access.hints}{f'.v{count}' * (count > 1)}.u{bits}"
        places = (f"[{{base}}{f'+{at}' * bool(at)}]" for at in range(offset, offset + op.access.size, size))
        texts = (
            f"st{type} {place}, {{data}}" if op.access.is_store else f"ld{type} {{data}}, {place}" for place in places
        )
        return [(text, self._operand(base), bits, count) for text in texts]

    def _terminator(self, op: Operation) -> None:
        """Its line has no text if it only goes on to one block."""
        guard = [self._operand(op.operands[0])] if op.name == "llvm.cond_br" else []
        arguments = (self.passed[name] for target in op.successors for name in target.arguments)
        copies = dict(zip(arguments, (self._operand(name) for names in passed_on(op) for name in names)))
        for number, (argument, value) in enumerate(copies.items()):
            self._copy(argument, value, *(each for each in list(copies)[:number] if copies[each] is value))
        line = self._add(op.source.shape.text if op.source else "" if op.successors else "ret", [], guard)
        line.is_old = bool(op.source)


def _bits(name: Name) -> int:
    return int(name.spelled_type[1:])


def _is_part(op: Operation, access: Operation) -> bool:
    """Whether it stands for the rest of that load or store. The ops of one statement share a position."""
    return op.name in (PACK, UNPACK) and bool(op.source) and op.source.position == access.source.position


def _moves_one_register(access: Operation) -> bool:
    operands = memory_operands(access.source.shape.text)
    return bool(operands and operands.is_whole(access.source.shape))


def _address(pointer: Name) -> tuple[Name, int]:
    op = pointer.definer
    assert op and op.stride
    base, offset = (op.operands[0], 0) if op.stride.symbol else _address(op.operands[0])
    return base, offset + op.stride.offset


def _holes(first: int, count: int) -> str:
    listed = ", ".join(f"${number}" for number in range(first, first + count))
    return f"{{{listed}}}" if count > 1 else listed


def _number(constant: Term) -> str:
    return str(constant.data) if constant.data < 256 else hex(constant.data)
