"""From a function of PTX to a `Kernel`.

Each write of a register makes a new value. An instruction that egvec models is one op, with its text as an attribute,
and any other is an opaque op that is named by its mnemonic. A load or a store is up to three:

    ld.global.s8 %r1, [%rd2+4]      is      p = address(%rd2) + 4;  x = ld(p) : i8;  %r1 = unpack.s8 x
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from egvec.frontend.dialects.meanings import Meanings
from egvec.frontend.dialects.parsed import NotModelled
from egvec.frontend.dialects.read.ptx import INSTRUCTION, LOOKUP, PACK, REGISTER_SIZES, UNPACK, with_text
from egvec.frontend.ptx.flow import Flow, Stretch, is_branch
from egvec.frontend.ptx.instructions import HOLE, MemoryOperands, Shape, memory_operands
from egvec.frontend.ptx.module import Function, Module
from egvec.frontend.ptx.scopes import Register
from egvec.frontend.ptx.tables import table_in
from egvec.ir.dataflow import made_by, type_of
from egvec.ir.kernel import Access, Block, Kernel, Name, Operation, Pointee, Stride
from egvec.ir.loops import passed_on
from egvec.ir.program import Value
from egvec.ir.types import I64, Type, flat, integer

# No two spaces overlap, but a generic address may be in any. What `ld.global.nc` reads, the kernel must not write.
_SPACES: dict[str, Literal["own", "global", "any"]] = {"": "any", "read-only": "own"}
SYMBOL = "ptx.symbol"  # The op that gives the address of a variable.


class Source(NamedTuple):
    """Of an op. The ops of one statement share it."""

    position: int
    block: Block | None  # None for a copy.
    shape: Shape


def cannot_read(function: Function, flow: Flow, module: Module) -> str:
    """Why not, if it cannot be."""
    if "debug" in module.targets:
        return "it is compiled for a debugger"
    if re.search(r"\.reg\b", function.head):
        return "it takes registers as parameters"
    for shape in flow.shapes.values():
        if shape.mnemonic.startswith(("wgmma", "tcgen05")):
            return f"its {shape.mnemonic.partition('.')[0]} writes registers while other instructions run"
        if shape.mnemonic.startswith("brx"):
            return "it has a table of branches"
        if not all(register.bits for register in (*shape.writes, *shape.reads)):
            return "it has vector registers"
        if any(map(HOLE.fullmatch, shape.symbols)):
            return "it has a symbol such as $1"
    return ""


class KernelReader:
    def __init__(self, function: Function, flow: Flow, module: Module, threads: int) -> None:
        self.function, self.flow, self.module, self.threads = function, flow, module, threads
        self.meanings = Meanings(threads)
        self.blocks = {each: Block([], source=each, is_entry=each is flow.all[0]) for each in flow.running}
        self.block = self.entry = self.blocks[flow.all[0]]
        self.values: dict[Register, Name] = {}  # What each register holds here.
        self.given: dict[Register | str, Name] = {}  # What registers hold before they are written, and symbols.
        self.spaces: dict[str, Name] = {}
        self.source: Source | None = None
        self.line = function.line

    def read(self) -> Kernel:
        starts = {self.flow.all[0]: self.values}
        for stretch in self.flow.running:
            self.block, self.values = self.blocks[stretch], dict(starts[stretch])
            self.block.set_arguments(list(map(self._written, stretch.arguments)))
            for position in stretch.positions:
                if shape := self.flow.shapes.get(position):
                    self.source, self.line = Source(position, self.block, shape), self.function.body[position].line
                    if shape is not self.flow.last_of(stretch):
                        self._instruction(shape)
            self._terminator(stretch)
            starts = dict.fromkeys(stretch.successors, self.values) | starts
        body = [self.blocks[each] for each in self.flow.all if each in self.blocks]
        _drop_needless_arguments(body)
        function = self.function
        kernel = Kernel(function.name, body, self.threads, "ptx", function.line, function, has_poison=False)
        kernel.is_launched = function.is_kernel
        return kernel

    def _written(self, register: Register) -> Name:
        self.values[register] = name = _value_in(register)
        return name

    def _read(self, register: Register) -> Name:
        return self.values.get(register) or self._given(register, _value_in(register), "llvm.mlir.undef")

    def _given(self, key: Register | str, name: Name, op: str) -> Name:
        if key not in self.given:
            self.given[key] = name
            self.entry.insert(0, [Operation(op, [], [name], {"text": name.text}, is_inert=True)])
        return self.given[key]

    def _emit(self, op: Operation) -> Operation:
        op.source, op.line = self.source, self.line
        self.block.append(op)
        return op

    def _instruction(self, shape: Shape) -> None:
        assert self.source
        reads = [self._read(register) for register in shape.uses]
        # Such a symbol may mean nothing outside its braces, so the instruction must not move.
        is_confined = bool(shape.symbols) and len(self.flow.scopes[self.source.position]) > 1
        if not is_confined and (operands := memory_operands(shape.text)) and self._access(shape, operands, reads):
            return
        op = self._emit(with_text(INSTRUCTION, shape.text, reads, list(map(self._written, shape.writes)), shape.keeps))
        if not self._is_modelled(op):
            reads_parameter = self.function.is_kernel and shape.mnemonic.startswith("ld.param")
            op.name, op.is_inert = shape.mnemonic, (shape.is_inert or reads_parameter) and not is_confined
            if op.is_inert and re.fullmatch(r"mov\.[bu]\d+ \$0, [\w$]+", shape.text):
                op.name = SYMBOL

    def _is_modelled(self, op: Operation) -> bool:
        try:
            op.meaning = self.meanings.meaning_of(op)
        except NotModelled:
            return False
        op.computes = any(term.kind == "lanewise" for term in op.terms)
        op.is_literal = all(term.kind == "const" for term in op.meaning.values())
        for name, term in op.meaning.items() if op.is_literal else ():
            name.literal, name.number = Value(term, type_of(name)), term.data
        return True

    def _access(self, shape: Shape, access: MemoryOperands, reads: list[Name]) -> bool:
        """Whether it has read the instruction as one."""
        held, is_whole = access.registers(shape), access.is_whole(shape)
        sizes = (access.width,) if access.sign == "f" else [size for size in REGISTER_SIZES if size >= access.width]
        base = self._base(shape, access, reads)
        if not base or any(register.bits not in sizes for register in held):
            return False
        lanes, element = len(access.data), integer(access.width)
        type = flat(element, lanes) if lanes > 1 else Type(element)
        data, size, listed = Name(str(type), type), type.bits // 8, f"{{{', '.join(access.data)}}}"
        if access.is_store:
            stored = reads[len(reads) - len(held) :]
            holes = iter(range(1, lanes + 1))
            text = f"pack.b{access.width} $0, {HOLE.sub(lambda _: f'${next(holes)}', listed)}"
            if not is_whole and not self._is_modelled(self._emit(with_text(PACK, text, stored, [data]))):
                self.block.ops.pop().set_operands([])
                return False
            op = Operation("st", [stored[0] if is_whole else data, self._address(access, base)], [])
        elif len(shape.writes) != lanes:
            return False
        elif self._lookup(shape, access, base):
            return True
        else:
            op = Operation("ld", [self._address(access, base)], [self._written(held[0]) if is_whole else data])
        self._emit(op).access = Access(size, size, access.is_store, access.hints)
        if not (is_whole or access.is_store):
            text = f"unpack.{_extension(access)} {listed}, ${lanes}"
            self._is_modelled(self._emit(with_text(UNPACK, text, [data], list(map(self._written, held)))))
        return True

    def _base(self, shape: Shape, access: MemoryOperands, reads: list[Name]) -> Name | None:
        if HOLE.fullmatch(access.base):
            return reads[0] if shape.reads[0].bits in (32, 64) else None
        if access.base not in shape.symbols:
            return None
        return self._given(access.base, Name("i64", Type(I64), access.base, access.base), "constant")

    def _address(self, access: MemoryOperands, base: Name) -> Name:
        assert base.type
        if access.space not in self.spaces:
            space = Name("ptr", None, text=access.space, pointee=Pointee(_SPACES.get(access.space, "global")))
            self.spaces[access.space], space.owner = space, Block([])
        stride = Stride(access.offset, (1,), base.type.bits, self.spaces[access.space])
        place = {"text": f"{access.space}+{access.offset}"}
        return self._emit(
            Operation("address", [base], [Name("ptr", None)], place, stride=stride, is_inert=True)
        ).results[0]

    def _lookup(self, shape: Shape, access: MemoryOperands, address: Name) -> bool:
        """Whether it has read the load as one from a small constant table."""
        add, addends = made_by(address)
        if not (add and add.name == "addi") or len(access.data) > 1 or access.offset or address.spelled_type != "i64":
            return False
        for start, offset in (addends, addends[::-1]):
            name = (
                start.definer.attributes["text"].split()[-1] if start.definer and start.definer.name == SYMBOL else ""
            )
            if table := table_in(self.module, name, access.width):
                entries = ", ".join(map(hex, table))
                text = f"lookup.{_extension(access)} $0, $1, {{{entries}}}, {name}"
                op = self._emit(with_text(LOOKUP, text, [offset], [self._written(shape.writes[0])]))
                op.is_pinned = self._is_modelled(op)
                return True
        return False

    def _terminator(self, stretch: Stretch) -> None:
        last = self.flow.last_of(stretch)
        self.source = self.source if last else None
        passed = [self._read(register) for after in stretch.successors for register in after.arguments]
        if last and not is_branch(last):
            op = self._emit(Operation(last.mnemonic, [], []))
        elif not stretch.successors:
            op = self._emit(Operation("ret", [], []))
        else:
            condition = list(map(self._read, last.reads)) if last else []
            op = self._emit(Operation("llvm.cond_br" if condition else "llvm.br", [*condition, *passed], []))
        if last and last.is_guarded and ".uni" in last.mnemonic:
            op.attributes["promises"] = "uni@"  # That all threads go one way.
        op.successors = [self.blocks[after] for after in stretch.successors]
        texts = (self.function.body[position].text for position in stretch.positions)
        op.keeps_loop = self.flow.has_branches_in_braces or any('"nounroll"' in text for text in texts)


def _value_in(register: Register) -> Name:
    """Registers hold bits, so every value is an integer."""
    type = Type(integer(register.bits)) if register.bits in (1, *REGISTER_SIZES) else None
    return Name(f"i{register.bits}", type, register, register.name)


def _extension(access: MemoryOperands) -> str:
    return f"{'s' if access.sign == 's' else 'u'}{access.width}"


def _drop_needless_arguments(body: Sequence[Block]) -> None:
    """Those to which every way in gives one value, or the argument itself."""
    branches = {block: list[Operation]() for block in body}
    for block in body:
        for after in dict.fromkeys(block.successors):
            branches[after].append(block.ops[-1])
    has_changed = True
    while has_changed:
        has_changed = False
        for block, ways in branches.items():
            passed = [names for op in ways for after, names in zip(op.successors, passed_on(op)) if after is block]
            given = ({names[number] for names in passed} - {name} for number, name in enumerate(block.arguments))
            if same := {name: values.pop() for name, values in zip(block.arguments, given) if len(values) == 1}:
                _drop_arguments(block, ways, same)
                has_changed = True


def _drop_arguments(block: Block, ways: Sequence[Operation], same: dict[Name, Name]) -> None:
    for op in ways:
        arguments = [name for after in op.successors for name in after.arguments]
        own = len(op.operands) - len(arguments)
        op.set_operands(
            op.operands[:own] + [value for value, name in zip(op.operands[own:], arguments) if name not in same]
        )
    block.set_arguments([name for name in block.arguments if name not in same])
    for name, value in same.items():
        while value.replaced_by:
            value = value.replaced_by
        name.replace_with(value)
