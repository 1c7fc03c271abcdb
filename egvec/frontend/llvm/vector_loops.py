"""Writes a vector loop into a function of LLVM IR, before the old one.

So that no lane can spoil its neighbours, it freezes the values that it is given, each op that may make poison, and
the bytes that the old loop did not load. LLVM could not fold other loads into broadcasts if they were frozen.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from egvec.frontend.dialects.forms import Form, new_name
from egvec.frontend.dialects.meanings import Meanings
from egvec.frontend.dialects.write.writer import write_form
from egvec.frontend.llvm.constants import spelled_constant, spelled_type
from egvec.frontend.llvm.instructions import as_instruction
from egvec.frontend.llvm.module import Function, Statement, locals_in, renamed
from egvec.frontend.llvm.reader import incoming
from egvec.graphs import postorder
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Name, Operation
from egvec.ir.ops import expanded, makes_poison
from egvec.ir.program import Value
from egvec.ir.terms import Term, transform, variable, walk
from egvec.ir.types import I1, I8, I64, Type, flat
from egvec.ir.vector_loop import TRIP, AddressOf, Bytes, Own, Pointer, Source, VectorLoop, type_of_source


class Written(NamedTuple):
    function: Function
    declarations: tuple[str, ...]
    label: str  # Of the vector loop's one block.


def with_vector_loop(function: Function, plan: VectorLoop, body: Form, inputs: Sequence[Source]) -> Written:
    """Of several loops, the later must be written first, as it may read what the earlier one leaves."""
    return _Writer(function, plan).written(body, inputs)


def blocks_of(function: Function) -> dict[str, list[Statement]]:
    """By their labels, which are their first statements. The first block may have none."""
    numbers = [int(each.name[1:]) + 1 for each in function.parameters if each.name[1:].isdigit()]
    blocks, label = dict[str, list[Statement]](), f"%{max(numbers, default=0)}"
    for statement in function.body:
        if statement.opcode == "label":
            is_first = not any(each.opcode for own in blocks.values() for each in own)
            blocks, label = {statement.name: blocks.get(label, [])} if is_first else blocks, statement.name
        blocks.setdefault(label, []).append(statement)
    return blocks


def _with(statement: Statement, names: dict[str, str]) -> Statement:
    source = renamed(statement.source, names)
    return statement if source == statement.source else replace(statement, source=source)


def _holds(whole: Source, load: Bytes) -> bool:
    if not (isinstance(whole, Bytes) and whole.base == load.base):
        return False
    return 0 <= 8 * (load.offset - whole.offset) <= whole.type.bits - load.type.bits


class _Writer:
    def __init__(self, function: Function, plan: VectorLoop) -> None:
        self.function, self.plan, self.fresh = function, plan, function.unused_names("vector")
        self.blocks = {label: [self._label(label)] for label in islice(self.fresh, 6)}
        self.check, self.test, self.before, self.loop, self.after, self.exit = self.blocks
        self.at, self.declarations = self.check, dict[str, None]()
        self.known: dict[Source | Pointer, str] = {}
        self.inside = {block.source for block in plan.loop.body}
        self.latch, self.old = plan.latch.source, blocks_of(function)
        self.made = {each.name: each for label in self.inside for each in self.old[label][1:] if each.name}
        self.copies: dict[str, str] = {}
        self.branch = next(each for each in reversed(self.old[self.latch]) if each.opcode)
        place = self.branch.attachments.get("dbg")
        self.place = f", !dbg {place}" if place else ""

    def _label(self, label: str) -> Statement:
        return Statement(f"\n{label[1:]}:\n", self.plan.loop.head.line or 0, "label", label)

    def emit(self, code: str, type: str = "void", name: str = "", block: str = "") -> str:
        name = name or (next(self.fresh) if type != "void" else "")
        source = f"  {f'{name} = ' * bool(name)}{code}{self.place}\n"
        self.blocks[block or self.at].append(Statement(source, self.branch.line, code.split()[0], name, type))
        return name

    def source(self, source: Source) -> str:
        if source not in self.known:
            type = spelled_type(type_of_source(source))
            if isinstance(source, Bytes):
                # LLVM could not hoist a load by itself, as it does not know what the test for overlap has found.
                at, self.at = self.at, self.before if source.base in self.plan.steady else self.at
                self.known[source], self.at = self._load(source, type), at
            elif isinstance(source, AddressOf):
                address = self.emit(f"ptrtoint ptr {self._given(source.pointer)} to i64", type, block=self.check)
                self.known[source] = self.emit(f"freeze i64 {address}", type, block=self.check)
            else:
                assert isinstance(source, Name)
                self.known[source] = self.emit(f"freeze {type} {self._given(source)}", type, block=self.check)
        return self.known[source]

    def _given(self, name: Name) -> str:
        return self._hoisted(str(name.source or name.text))

    def _hoisted(self, value: str) -> str:
        """One that the old loop makes anew in each round is made once more, before both loops."""
        if (statement := self.made.get(value)) and value not in self.copies:
            code = renamed(statement.code, {each: self._hoisted(each) for each in locals_in(statement.code)})
            self.copies[value] = self.emit(code, statement.type, block=self.check)
        return self.copies.get(value, value)

    def _load(self, source: Bytes, type: str) -> str:
        if not source.has_gaps:
            return self.emit(f"load {type}, ptr {self._address(source)}, align 1", type)
        bytes = spelled_type(flat(I8, source.type.bits // 8))  # So that one which is poison is frozen alone.
        loaded = self.emit(f"load {bytes}, ptr {self._address(source)}, align 1", bytes)
        frozen = self.emit(f"freeze {bytes} {loaded}", bytes)
        return frozen if bytes == type else self.emit(f"bitcast {bytes} {frozen} to {type}", type)

    def _pointer(self, pointer: Pointer) -> str:
        if pointer not in self.known:
            offset = self.term(pointer.offset, Type(I64))
            self.known[pointer] = self.emit(f"getelementptr i8, ptr {self._given(pointer.root)}, i64 {offset}", "ptr")
        return self.known[pointer]

    def _address(self, at: Bytes) -> str:
        base = self._pointer(at.base)
        return self.emit(f"getelementptr i8, ptr {base}, i64 {at.offset}", "ptr") if at.offset else base

    def term(self, term: Term, type: Type) -> str:
        numbers = {each: number for number, each in enumerate(each for each in walk([term]) if each.kind == "input")}
        [own] = transform(
            expanded([term]), lambda each: variable(numbers[each], each.bits) if each in numbers else each
        )
        sources = [self.plan.sources[each.data] for each in numbers]
        form = write_form(list(map(type_of_source, sources)), [Value(own, type)], "llvm")
        return next(self.form(form, sources))[1]

    def value(self, value: Value | Pointer) -> str:
        return self._pointer(value) if isinstance(value, Pointer) else self.term(*value)

    def form(self, form: Form, sources: Sequence[Source]) -> Iterator[tuple[int, str]]:
        """Writes it, with each input just before its first use. Gives each output as soon as it is there."""
        given = dict(zip(map(new_name, form.inputs), sources, strict=True))
        ops, outputs = form.ops_on(list(given))
        Meanings(1).give(ops)
        names: dict[Name, str] = {}
        loads = sorted((each for each in sources if isinstance(each, Bytes)), key=lambda each: each.type.bits)

        def spelled(name: Name) -> str:
            if name.literal:
                return spelled_constant(*name.literal)
            if name not in names:
                # LLVM would cut a later load out of one that holds it, with shifts of scalars.
                for load in (each for each in loads if _holds(given[name], each)):
                    self.source(load)
                names[name] = self.source(given[name])
            return names[name]

        def missing(name: Name) -> list[Name]:
            operands = name.definer.operands[::-1] if name not in given and name.definer else []
            return [each for each in operands if not (each.literal or each in given or each in names)]

        for number, output in enumerate(outputs):
            for name in () if output.literal or output in given or output in names else postorder(output, missing):
                assert name.definer
                names[name] = self._op(name.definer, spelled)
            yield number, spelled(output)

    def _op(self, op: Operation, spelled: Callable[[Name], str]) -> str:
        (code, declaration), type = as_instruction(op, spelled), spelled_type(type_of(op.results[0]))
        self.declarations[declaration], result = None, self.emit(code, type)
        may_be_poison = any(term.kind == "lanewise" and makes_poison(term.data, term.args) for term in op.terms)
        return self.emit(f"freeze {type} {result}", type) if may_be_poison else result

    def written(self, body: Form, inputs: Sequence[Source]) -> Written:
        plan, header = self.plan, self.plan.loop.first.source
        firsts = [self.term(*carried.first) for carried in plan.carried]
        trips = self.term(plan.trips, Type(I64))
        has_trips = self.emit(f"icmp ne i64 {trips}, 0", "i1")
        self.at = self.test  # A short run of an inner loop must not pay for this.
        self.emit(f"br i1 {self.term(plan.is_safe, Type(I1))}, label {self.before}, label {header}")
        self.at = self.loop
        owns = [TRIP, *(Own("carried", number, each.first.type) for number, each in enumerate(plan.carried))]
        self.known |= {own: next(self.fresh) for own in owns}
        self._body(body, inputs)
        following = [self.emit(f"add nuw nsw i64 {self.known[TRIP]}, 1", "i64")]
        following += [self.term(each.following, each.first.type) for each in plan.carried]
        is_last = self.emit(f"icmp eq i64 {following[0]}, {trips}", "i1")
        self.emit(f"br i1 {is_last}, label {self.after}, label {self.loop}")
        label, *code = self.blocks[self.loop]
        self.blocks[self.loop] = [label]
        for own, first, then in zip(owns, ["0", *firsts], following):
            type = spelled_type(own.type)
            self.emit(f"phi {type} [ {first}, {self.before} ], [ {then}, {self.loop} ]", type, self.known[own])
        self.blocks[self.loop] += code
        self.at = self.after
        for at, value in plan.last_stores.items():
            self._store(at, self.term(*value))
        resumed = {name.source: self.value(value) for name, value in plan.resumed.items()}
        live = {name: self.value(value) for name, value in plan.live.items()}
        self.emit(f"br i1 {self.term(plan.is_done, Type(I1))}, label {self.exit}, label {header}")
        self.emit(f"br i1 {has_trips}, label {self.test}, label {header}", block=self.check)
        self.emit(f"br label {self.loop}", block=self.before)
        self.at = self.exit
        outside = {
            name.source: self.emit(
                f"phi {name.spelled_type} [ {name.source}, {self.latch} ], [ {new}, {self.after} ]", name.spelled_type
            )
            for name, new in live.items()
        }
        exit = next(each for each in re.findall(r"label (%[^\s,]+)", self.branch.code) if each != header)
        self.emit(f"br label {exit}")
        statements = self._spliced(header, exit, resumed, outside)
        return Written(
            replace(self.function, body=tuple(statements)), tuple(filter(None, self.declarations)), self.loop
        )

    def _body(self, body: Form, inputs: Sequence[Source]) -> None:
        """A result is stored at once, to free its register, unless loads from the same place may yet come."""
        loaded, late = {each.base for each in (*inputs, *self.plan.sources) if isinstance(each, Bytes)}, []
        results = {each.number: each for each in self.plan.sources if isinstance(each, Own) and each.kind == "result"}
        for number, value in self.form(body, inputs):
            if number in results:
                self.known[results[number]] = value
            elif (at := self.plan.stores[number]).base in loaded:
                late.append((at, value))
            else:
                self._store(at, value)
        for at, _ in late:
            self._pointer(at.base)
        for at, value in late:
            self._store(at, value)

    def _store(self, at: Bytes, value: str) -> None:
        self.emit(f"store {spelled_type(at.type)} {value}, ptr {self._address(at)}, align 1")

    def _spliced(self, header: str, exit: str, resumed: dict[str, str], outside: dict[str, str]) -> Iterator[Statement]:
        for label, statements in self.old.items():
            if label == header:
                yield from (
                    each
                    for own in (self.check, self.test, self.before, self.loop, self.after)
                    for each in self.blocks[own]
                )
            for statement in statements:
                if label == header and statement.opcode == "phi":
                    [(first, entry)] = (each for each in incoming(statement) if each[1] != self.latch)
                    last = statement.source.rindex("]") + 1
                    more = f", [ {first}, {self.test} ], [ {resumed[statement.name]}, {self.after} ]"
                    statement = replace(statement, source=statement.source[:last] + more + statement.source[last:])
                    yield _with(statement, {entry: self.check})
                elif label in self.inside:
                    yield _with(statement, {exit: self.exit}) if statement is self.branch else statement
                elif statement.opcode == "phi":
                    yield _with(statement, outside | {self.latch: self.exit})
                else:
                    yield statement if statement.opcode == "label" else _with(statement, outside | {header: self.check})
            if label == self.latch:
                yield from self.blocks[self.exit]
