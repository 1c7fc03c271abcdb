"""Runs blocks of LLVM IR on symbols, which unrolls their loops, and makes selects of their branches on data.

A value is a term, or an `Index` or an `Address` where it depends on no data. So constants decide the branches of an
inner loop, and a local array is read back from what was stored into it. This is trusted.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from egvec.ir.dataflow import made_by, type_of
from egvec.ir.kernel import Block, Name, Operation
from egvec.ir.loops import passed_on
from egvec.ir.ops import expanded, is_op, is_speculatable, makes_poison, op_on
from egvec.ir.program import Value
from egvec.ir.scalars import apply, compare, folded, select
from egvec.ir.terms import Term, const, lanes_of, lanewise, substitute, transform, walk
from egvec.ir.types import I8, I64, Type, ones
from egvec.ir.vector_loop import TRIP, AddressOf, Sources
from egvec.passes.vectorize.indices import Address, Index, applied
from egvec.passes.vectorize.ldexp import ldexp
from egvec.passes.vectorize.memory import Memory, Refused, looked_up
from egvec.passes.vectorize.predicates import Predicates

Symbolic = Term | Index | Address
_ONLY_STATING = re.compile(r"[^@]*@llvm\.(lifetime\.|assume\(|experimental\.noalias\.|prefetch\.|dbg\.)")
_FILLING = re.compile(r"[^@]*@llvm\.mem(cpy|move|set)\.[^@]*$")
_DEEPEST = 8  # Ops before the blocks that are looked into, for the ranges and the addresses that they tell.
_NESTED = 24  # Branches on data within one another.
_MOST_COPIED = 2048  # Bytes.


class Scope(NamedTuple):
    """What is known of a loop, whose blocks are run."""

    hoisted: Mapping[Operation, int] = {}  # These count as before it. A load has its bytes.
    others: Collection[Block] = ()  # Of the loops beside it. They may be vectorized too, so only their results count.
    indexing: Collection[Operation] = ()  # The ops that a test at run time may make linear.


_NO_LOOP = Scope()


class Executor:
    """`verify` has a stricter one, which overrides its steps and those of its memory."""

    def __init__(self, blocks: Collection[Block], most_steps: int, most_entries: int, scope: Scope = _NO_LOOP) -> None:
        self.blocks, self.most_steps, self.steps = blocks, most_steps, 0
        self.hoisted, self._others, self._indexing = scope
        self.sources = Sources()
        self.trip = Index.of_term(self.sources.term(TRIP))
        self.predicates = Predicates()
        self._reloads: dict[tuple[Symbolic, str], Name] = {}
        self.memory = Memory(self.sources, most_entries)
        self.values: dict[Name, Symbolic] = {}
        self._plain, self._joins = cache(made_by), cache(self._join_after)

    def value(self, name: Name, depth: int = _DEEPEST) -> Symbolic:
        if (found := self.values.get(name)) is None:
            found = self.values[name] = self._given(name, depth)
        return found

    def term(self, value: Symbolic) -> Term:
        """An address as a number."""
        if isinstance(value, Address):
            return apply("addi", self.sources.term(AddressOf(value.root)), value.offset.term)
        return value if isinstance(value, Term) else value.term

    def _given(self, name: Name, depth: int) -> Symbolic:
        """A value from before the blocks."""
        op = name.definer
        found: Symbolic | None = None
        if op and self.hoisted.get(op):  # Two loads from one address are one.
            name = self._reloads.setdefault((self.value(op.operands[0]), name.spelled_type), name)
        if name.literal:
            found = _without_poison(name.literal.term)
        elif op and depth and op.block not in self._others and (op.stride or tells_range(op)):
            found = self._computed(op, [self.value(operand, depth - 1) for operand in op.operands])
        elif name.spelled_type == "ptr":
            found = Address(name, Index.of_number(0, 64))
        elif not name.type:
            raise Refused(f"it reads a value of type {name.spelled_type}")
        found = found or self.sources.term(name)
        return Index.of_term(found) if isinstance(found, Term) and is_integer(name) else found

    def run(self, block: Block, end: Block | None) -> list[Symbolic]:
        """From a block whose arguments have their values. Gives what is passed to `end`, or else is returned."""
        while True:
            if block not in self.blocks:
                raise Refused("it may leave in the midst of a round")
            self.run_ops(block)
            if block.ops[-1].name == "llvm.return" and end is None:
                return list(map(self.value, block.ops[-1].operands))
            target, passed = self._branch(block.ops[-1], end)
            if target is end:
                return passed
            assert target
            self.values.update(zip(target.arguments, passed))
            block = target

    def run_ops(self, block: Block) -> None:
        """All but the last."""
        self.steps += len(block.ops)
        if self.steps > self.most_steps:
            raise Refused("a round is too long")
        for op in block.ops[:-1]:
            if (size := self.hoisted.get(op)) and isinstance(address := self.value(op.operands[0]), Address):
                self.memory.watch(address, size)
            if op.is_literal or op.name in ("constant", "alloca") or op in self.hoisted:
                continue
            if result := self._step(op, [self.value(name) for name in op.operands]):
                self.values[op.results[0]] = result

    def _branch(self, branch: Operation, end: Block | None) -> tuple[Block | None, list[Symbolic]]:
        """Where it leads to, with the values that are passed. On data, it leads to where its ways meet."""
        if branch.name != "llvm.br" and not branch.ways:
            raise Refused(f"it has {branch.title}")
        key = self.term(self.value(branch.operands[0])) if branch.ways else const(0, 1)
        edges = list(zip(branch.successors, passed_on(branch)))
        if key.kind == "const":
            target, passed = edges[branch.ways.get(key.data, branch.ways[None]) if branch.ways else 0]
            return target, list(map(self.value, passed))
        if len(self.memory.written.maps) > _NESTED:
            raise Refused("the count of an inner loop is not constant")
        ways = {case: edges[way] for case, way in branch.ways.items() if edges[way][0].ops[0].name != "unreachable"}
        join, arms, results = self._joins(branch.block, end), [], []
        for target, given in [(target, list(map(self.value, passed))) for target, passed in ways.values()]:
            self.memory.enter_branch()
            if target is not join:
                self.values.update(zip(target.arguments, given))
            results.append(given if target is join else self.run(target, join))
            arms.append(self.memory.leave_branch())
        conditions = [key if key.bits == 1 else compare("eq", key, const(case or 0, key.bits)) for case in ways]

        def choose(terms: Sequence[Term], type: Type) -> Term:
            """The default is the last."""
            chosen = terms[-1]
            for condition, term in zip(conditions[-2::-1], terms[-2::-1]):
                chosen = chosen if term is chosen else select(condition, term, chosen, type.element)
            return chosen

        def merged(name: Name, values: Sequence[Symbolic]) -> Symbolic:
            if len(set(values)) > 1 and not name.type:
                raise Refused("it chooses a pointer by data")
            return values[0] if len(set(values)) == 1 else choose(list(map(self.term, values)), type_of(name))

        self.memory.join(arms, choose)
        returns = (each.ops[-1].operands for each in self.blocks if each.ops[-1].name == "llvm.return")
        return join, list(map(merged, join.arguments if join else next(returns), zip(*results)))

    def _join_after(self, start: Block, end: Block | None) -> Block | None:
        """The first block that all its ways lead to. They must not come back to it before."""

        def reached(avoid: Block | None) -> list[Block]:
            found = list(dict.fromkeys(start.successors))
            for block in found:
                if block is not avoid and block is not end:
                    found += [after for after in dict.fromkeys(block.successors) if after not in found]
            return found

        def is_passed(block: Block) -> bool:
            others = (each for each in reached(block) if each is not block)
            return not any(each is end or each.ops[-1].name == "llvm.return" for each in others)

        join = min(filter(is_passed, reached(None)), key=lambda block: len(reached(block)), default=None)
        if start in reached(join) and start is not end:
            raise Refused("the count of an inner loop is not constant")
        return join

    def _step(self, op: Operation, operands: list[Symbolic]) -> Symbolic | None:
        if op.meaning or op.stride:
            return self._computed(op, operands)
        text, first = op.attributes.get("text", ""), operands[0] if operands else None
        if op.access and isinstance(address := operands[-1], Address):
            if not op.access.is_store:
                return self._numbered(self.memory.load(address, type_of(op.results[0])), op)
            self.memory.store(address, Value(self.term(operands[0]), type_of(op.operands[0])))
        elif op.name == "llvm.freeze":
            return first
        elif op.name == "select" and len(operands) == 3 and isinstance(first, Index) and not first.varying:
            return operands[1 if first.constant else 2]
        elif op.name == "icmp" and len(operands) == 2:
            return self._compared(re.findall(r"(\w+) ptr ", text)[0], *operands)
        elif "is_ldexp" in op.attributes and len(operands) == 2:
            return ldexp(*map(self.term, operands))
        elif op.name == "call" and (call := _FILLING.match(text)) and len(operands) == 4:
            self._fill(call[1] == "set", *operands)
        elif not (op.name == "call" and _ONLY_STATING.match(text)):
            callee = re.search(r"@[\w.$]+", text) if op.name == "call" else None
            raise Refused(f"it calls {callee[0]}" if callee else f"its {op.title} at line {op.line} is not modelled")
        return None

    def _computed(self, op: Operation, operands: list[Symbolic]) -> Symbolic:
        if op.stride:
            return self._stepped(op, operands)
        assert op.meaning
        if op.is_pinned and (table := op.operands[0].literal):
            element = table.type.element
            entry = looked_up(lanes_of(table.term, element.width), self.term(operands[1]), element)
            return self._numbered(folded(entry), op)
        plain, names = self._plain(op.results[0])
        if not plain:
            meaning = _without_poison(op.meaning[op.results[0]])
            if any(map(_may_trap, op.terms)):
                raise Refused("it divides by a variable")
            term = substitute(meaning, terms := list(map(self.term, operands)))
            is_constant = all(each.kind == "const" for each in terms)
            return self._numbered(transform([term], folded)[0] if is_constant else term, op)
        values = [self.value(name) for name in names]
        if isinstance(first := values[0], Index):
            if plain.name == "select" and not first.varying:
                return values[1 if first.constant else 2]
            indices = [each for each in values if isinstance(each, Index)]
            on_indices = self.predicates.applied if op in self._indexing else applied
            if len(indices) == len(values) <= 2 and (index := on_indices(plain, *indices)):
                return index
        term = lanewise(plain, *map(self.term, values))
        if _may_trap(term):
            raise Refused("it divides by a variable")
        return self._numbered(folded(term), op)

    def _numbered(self, term: Term, op: Operation) -> Symbolic:
        return Index.of_number(term.data, term.bits) if term.kind == "const" and is_integer(op.results[0]) else term

    def _stepped(self, op: Operation, operands: list[Symbolic]) -> Address:
        assert op.stride
        offset, scales, width, symbol = op.stride
        start = self.value(symbol) if symbol else operands[0]
        if not isinstance(start, Address) or width != I64.width or op.results[0].spelled_type != "ptr":
            raise Refused("it points into another address space")
        total = start.offset._replace(constant=start.offset.constant + offset)
        for index, scale in zip(operands[len(operands) - len(scales) :], scales):
            if not isinstance(index, Index) or not (index.is_signed or index.width == width):
                index = Index.of_term(self.term(index))
            total = total.plus(index, scale)
        return Address(start.root, total._replace(constant=Index.of_number(total.constant, width).constant))

    def _compared(self, predicate: str, a: Symbolic, b: Symbolic) -> Symbolic:
        if isinstance(a, Address) and isinstance(b, Address) and a.root is b.root and predicate in ("eq", "ne"):
            return applied(op_on("cmpi", I64, predicate), a.offset, b.offset) or compare(
                predicate, a.offset.term, b.offset.term
            )
        return compare(predicate, self.term(a), self.term(b))

    def _fill(self, is_set: bool, to: Symbolic, source: Symbolic, size: Symbolic, is_volatile: Symbolic) -> None:
        count = self.term(size)
        if (
            count.kind != "const"
            or count.data > _MOST_COPIED
            or self.term(is_volatile).data
            or not isinstance(to, Address)
        ):
            raise Refused("it copies bytes of no small constant number")

        def at(address: Address, offset: int) -> Address:
            return Address(address.root, address.offset.plus(Index.of_number(offset, 64)))

        offsets, byte = range(count.data), Type(I8)
        self.steps += count.data
        if isinstance(source, Address) and not is_set:
            terms = [self.memory.load(at(source, offset), byte) for offset in offsets]
        else:
            terms = [self.term(source)] * count.data
        for offset, term in zip(offsets, terms):
            self.memory.store(at(to, offset), Value(term, byte))


def is_integer(name: Name) -> bool:
    type = name.literal.type if name.literal else name.type
    return bool(type and type.shape is None and not type.element.is_float)


def _may_trap(term: Term) -> bool:
    if is_speculatable(term):
        return False
    width, divisor = term.data.result.width, term.args[-1]
    return divisor.kind != "const" or not {0, ones(width)}.isdisjoint(lanes_of(divisor, width))


@lru_cache(maxsize=1 << 10)
def _without_poison(meaning: Term) -> Term:
    """Any value may stand for poison."""

    def other_arm(term: Term) -> Term:
        arms = [arm for arm in term.args[1:] if arm.kind != "poison"] if is_op(term, "select") else []
        return arms[0] if len(arms) == 1 else term

    return transform(
        transform([meaning], other_arm), lambda term: const(0, term.bits) if term.kind == "poison" else term
    )[0]


def tells_range(op: Operation) -> bool:
    """Whether it is integer arithmetic that may be done again anywhere."""
    if not op.meaning or op.is_pinned or not all(map(is_integer, (*op.operands, *op.results))):
        return False
    steps = (term for term in walk(expanded(list(op.meaning.values()))) if term.kind == "lanewise")
    return not any(not is_speculatable(each) or makes_poison(each.data._replace(flags=()), each.args) for each in steps)
