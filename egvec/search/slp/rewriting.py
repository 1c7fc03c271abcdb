"""The tactic that asks the e-graph, for an expression of two values that needs wider lanes than they do.

Such is `(x + y + 1) >> 1`. The rules narrow it, find its idiom, and lower that to an instruction of the back end.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import Any

from egvec.analysis.ranges import Known
from egvec.ir.ops import op_on
from egvec.ir.program import Program, Value
from egvec.ir.terms import Op, Term, lanewise, splat, variable, walk
from egvec.ir.types import I32, Type, integer
from egvec.search.slp.lanewise import each, kind_of
from egvec.search.slp.packer import Lanes, Packer, bounds_of, present, signedness
from egvec.search.slp.registers import Vector
from egvec.search.slp.scalars import Scalar

# The forms that the rules find for a program of one result, given what is known of its inputs.
Rewriter = Callable[[Program, tuple[Known, ...]], Sequence[Term]]
Tree = int | tuple[Any, ...]  # The number of an operand, or a scalar's kind and data with the trees under it.
_OPS = {"product": "muli", "min": "minsi", "max": "maxsi", "abs": "absi"}
_MOST_NODES, _MOST_OPERANDS = 6, 2


def rewritten(rewriter: Rewriter, packer: Packer, lanes: Lanes, width: int, wanted: int) -> Iterator[Vector | None]:
    if width >= I32.width or kind_of(lanes) not in ("shift", "min", "max") or packer.at_width(lanes, width, wanted):
        return
    operands = {lane: list[Scalar]() for lane in present(lanes)}
    trees = {_cut(lane, width, own) for lane, own in operands.items()}
    if len(trees) > 1 or not (tree := trees.pop()):
        return
    columns = [
        tuple(lane and operands[lane][number] for lane in lanes) for number in range(len(operands[present(lanes)[0]]))
    ]
    signs = [signedness(column, width) for column in columns]
    if None in signs:
        return
    type = Type(integer(width), (packer.count(width),))
    extended = [
        lanewise(Op("extsi" if sign else "extui", (type.element,), I32), variable(number, type.bits))
        for number, sign in enumerate(signs)
    ]
    root = lanewise(Op("trunci", (I32,), type.element), _term(tree, extended, type.lanes))
    known = tuple(Known.of_interval(width, *bounds_of(column)) for column in columns)
    for form in rewriter(Program((type,) * len(columns), (Value(root, type),)), known):
        if all(term.bits == type.bits and term.kind in ("input", "const", "lanewise") for term in walk([form])):
            yield _built(packer, form, [packer.vector(column, width) for column in columns], len(lanes) // type.lanes)


def _cut(x: Scalar, width: int, operands: list[Scalar]) -> Tree | None:
    """Down to what fits the lanes. None where that is much, or is not all arithmetic in words."""
    nodes = 0

    def tree(y: Scalar) -> Tree | None:
        nonlocal nodes
        if y is not x and y.kind != "const" and y.width <= width and y.widest <= width:
            operands.extend([y] * (y not in operands))
            return operands.index(y) if len(operands) <= _MOST_OPERANDS else None
        nodes += 1
        if y.kind not in (*_OPS, "sum", "shift", "const") or not y.fits(I32.width, True) or nodes > _MOST_NODES:
            return None
        below = list(map(tree, y.args))
        return None if None in below else (y.kind, y.data, *below)

    return tree(x)


def _term(tree: Tree, operands: Sequence[Term], lanes: int) -> Term:
    if isinstance(tree, int):
        return operands[tree]
    kind, data, *below = tree
    args, number = [_term(each, operands, lanes) for each in below], partial(splat, width=I32.width, lanes=lanes)
    if kind == "const":
        return number(data)
    if kind == "shift":
        return lanewise(op_on("shrsi"), args[0], number(data))
    if kind != "sum":
        return lanewise(op_on(_OPS[kind]), *args)
    factors, rest = data
    scaled = [
        (factor < 0, x if abs(factor) == 1 else lanewise(op_on("muli"), x, number(abs(factor))))
        for factor, x in zip(factors, args)
    ]
    plus = [x for is_negative, x in scaled if not is_negative] + [number(rest)] * bool(rest) or [number(0)]
    total = reduce(partial(lanewise, op_on("addi")), plus)
    return reduce(partial(lanewise, op_on("subi")), (x for is_negative, x in scaled if is_negative), total)


def _built(packer: Packer, form: Term, operands: Sequence[Vector | None], count: int) -> Vector | None:
    made: dict[Term, Vector | None] = {}
    for term in walk([form]):
        if term.kind == "lanewise":
            made[term] = each(packer, term.data, *(made[arg] for arg in term.args))
        else:
            made[term] = (
                operands[term.data] if term.kind == "input" else (packer.registers.constant(term.data),) * count
            )
    return made[form]
