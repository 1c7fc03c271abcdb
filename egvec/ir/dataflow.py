"""Joins the meanings of a kernel's ops into one `Program`."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from egvec.ir.kernel import Block, Name, Operation
from egvec.ir.program import Program, Step, Value
from egvec.ir.terms import Op, Term, join, pieces, split_pieces, substitute, variable
from egvec.ir.types import Element, Type, flat

_INSERTS = ("vector.insert", "vector.insert_strided_slice")
_LONG = 64  # Pieces of a vector, past which a chain of inserts is read in place.
_applied = lru_cache(maxsize=1 << 12)(substitute)  # Unrolled code has the same island again and again.


def type_of(name: Name) -> Type:
    """Of a value that a modelled op reads or makes."""
    type = name.literal.type if name.literal else name.type
    assert type
    return type


def made_by(value: Name) -> tuple[Op | None, list[Name]]:
    """The op that makes the value, if that is one lanewise op on whole values and constants; and those operands."""
    op = value.definer
    term = (op.meaning or {}).get(value) if op else None
    if not (op and term and term.kind == "lanewise") or any(arg.kind not in ("input", "const") for arg in term.args):
        return None, []

    def operand(arg: Term, element: Element) -> Name:
        if arg.kind == "input":
            return op.operands[int(arg.data)]
        type = flat(element, term.lanes) if term.lanes > 1 else Type(element)
        name = Name(str(type), type, literal=Value(arg, type), number=None if type.shape else arg.data)
        name.owner = op.block
        return name

    return term.data, list(map(operand, term.args, term.data.operands))


def inputs_of(ops: Sequence[Operation]) -> list[Name]:
    """What the ops read, other than literals and their own results."""
    own = {name for op in ops for name in op.results}
    read = dict.fromkeys(name for op in ops for name in op.operands)
    return [name for name in read if name not in own and not name.literal]


def with_literals(ops: Sequence[Operation], outputs: Sequence[Name], inputs: Sequence[Name]) -> list[Operation]:
    """Each op after those that make the literals which it reads."""
    found, given = dict[Operation, None](), set(inputs)

    def add(names: Sequence[Name]) -> None:
        for op in (name.definer for name in names if name not in given):
            if op and op.is_literal and op not in found:
                add(op.operands)
                found[op] = None

    for op in ops:
        add(op.operands)
        found[op] = None
    add(outputs)
    return list(found)


def program_of(
    ops: Sequence[Operation],
    inputs: Sequence[Name],
    outputs: Sequence[Name],
    cuts: Sequence[Name] = (),
    views: Mapping[Name, Term] | None = None,
) -> Program:
    """The ops are modelled, and in order. Each of the `cuts` is one more result, and its users read one more input.

    The inputs in `views` are read through those terms, which are equal to their own input 0.
    """
    types = tuple(map(type_of, (*inputs, *cuts)))
    given = {name: Value(variable(n, type.bits), type) for n, (name, type) in enumerate(zip((*inputs, *cuts), types))}
    for name, view in (views or {}).items():
        given[name] = given[name]._replace(term=substitute(view, [given[name].term]))
    made, chains, steps = dict[Name, Value](), dict[Name, _Chain](), []
    inserts, shown = {op for op in ops if op.name in _INSERTS}, {*outputs, *cuts}

    def value(name: Name) -> Value:
        return name.literal or given.get(name) or made[name]

    def is_link(name: Name) -> bool:
        """Whether the next insert is all that sees the value. Its step then shows the chain's first vector."""
        if len(name.users) != 1 or name in shown:
            return False
        [user] = name.users
        return user in inserts and user.operands.count(name) == 1 and user.operands[1] is name

    for op in ops:
        assert op.meaning is not None
        operands = tuple(map(value, op.operands))
        terms = tuple([operand.term for operand in operands])
        for result, term in op.meaning.items():
            if op in inserts and len(pieces(terms[1])) > _LONG:
                chain = chains.pop(op.operands[1], None) or _Chain(operands[1])
                chain.insert(term, terms)
                if is_link(result):
                    chains[result], made[result] = chain, operands[1]
                else:
                    made[result] = Value(chain.term(), type_of(result))
            else:
                made[result] = Value(_applied(term, terms), type_of(result))
        steps.append(Step(op.name, operands, tuple(made[result] for result in op.meaning), op.computes))
    return Program(types, (*map(value, outputs), *(made[name] for name in cuts)), tuple(steps))


def program_of_block(block: Block) -> Program:
    """Of a function of one block, all of whose ops are modelled."""
    *body, end = block.ops
    return program_of([op for op in body if not op.is_literal], block.arguments, end.operands)


class _Chain:
    """A long chain of inserts. A term for each vector on the way would take quadratic time."""

    def __init__(self, first: Value) -> None:
        self.width, self.bits = first.type.element.width, first.type.bits
        self.lanes = split_pieces(first.term, self.width)

    def insert(self, meaning: Term, operands: Sequence[Term]) -> None:
        """In the op's meaning, input 1 is the vector so far."""
        at = 0
        for piece in pieces(meaning):
            if piece[0] is not variable(1, self.bits):
                new = split_pieces(substitute(join([piece]), operands), self.width)
                self.lanes[at // self.width : at // self.width + len(new)] = new
            at += piece[2]

    def term(self) -> Term:
        return join(piece for lane in self.lanes for piece in lane)
