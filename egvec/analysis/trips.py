"""How often a loop runs, where a counter goes from one constant to another."""

import math
import operator
from collections.abc import Iterable

from egvec.ir.arith import INTEGER_PREDICATES
from egvec.ir.dataflow import made_by
from egvec.ir.kernel import Name
from egvec.ir.loops import Edge, Loop
from egvec.ir.types import INDEX

_NEGATED = {"lt": "ge", "ge": "lt", "le": "gt", "gt": "le", "eq": "ne", "ne": "eq"}
_SWAPPED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}


def trip_count(loop: Loop) -> int | None:
    if (edges := loop.edges()) is None:
        return None
    if not loop.is_structured:
        return _branch_trips(loop, *edges)
    signed = "unsignedCmp" not in loop.head.attributes
    start, limit, step = (_constant(name, signed) for name in loop.head.operands[:3])
    return None if start is None or limit is None or step is None or step <= 0 else _count(start, limit, step)


def expected_trips(loop: Loop, default: int) -> int:
    count = trip_count(loop)
    return default if count is None else count


def runs(loops: Iterable[Loop], default: int) -> int:
    """How often what is inside all those loops runs."""
    return math.prod(expected_trips(loop, default) for loop in loops)


def _branch_trips(loop: Loop, entry: Edge, back: Edge) -> int | None:
    exits = [block.ops[-1] for block in loop.body if not loop.body.keys() >= set(block.successors)]
    if len(exits) != 1 or not exits[0].name.endswith(".cond_br") or exits[0] not in (loop.head, back.op):
        return None
    (branch,) = exits
    name, predicate, operands = _made_by(branch.operands[0])
    if name != "cmpi":
        return None
    signed, order = not predicate.startswith("u"), predicate[-2:]
    tested, bound = operands
    if branch.successors[0] not in loop.body:
        order = _NEGATED[order]
    if bound.number is None:
        tested, bound, order = bound, tested, _SWAPPED[order]
    for number, counter in enumerate(loop.carried):
        if tested in (counter, back.value(number)):
            start, limit = _constant(entry.value(number), signed), _constant(bound, signed)
            if start is None or limit is None or not (step := _step(counter, back.value(number))):
                return None
            first_tested = start if tested is counter else start + step
            passes = _passes(first_tested, order, limit, step, _values(counter, signed))
            # A test at the bottom comes after the body has run.
            return None if passes is None else passes + (branch is back.op)
    return None


def _passes(start: int, order: str, limit: int, step: int, values: range) -> int | None:
    """How many tests in a row a counter passes. None if it wraps around."""
    if not getattr(operator, order)(start, limit):
        return 0 if start in values else None
    if order == "eq" or (order == "ne" and (limit - start) % step):
        return None
    count = _count(start, limit + {"le": 1, "ge": -1}.get(order, 0), step)
    return count if count and start in values and start + count * step in values else None


def _count(start: int, stop: int, step: int) -> int:
    return max(0, -((start - stop) // step))


def _step(counter: Name, following: Name) -> int | None:
    name, _, operands = _made_by(following)
    if name == "addi" and counter in operands:
        return _constant(operands[operands[0] is counter])
    if name == "subi" and operands[0] is counter:
        return (amount := _constant(operands[1])) and -amount
    return None


def _made_by(value: Name) -> tuple[str, str, list[Name]]:
    """The op's name, its predicate if it has one, and its operands. MLIR's ops on `index` have no meaning to ask."""
    if (op := value.definer) and op.name.startswith("arith."):
        predicate = INTEGER_PREDICATES[int(op.attributes["predicate"].split()[0])] if op.name == "arith.cmpi" else ""
        return op.name.removeprefix("arith."), predicate, op.operands
    plain, operands = made_by(value)
    return (plain.name, "".join(plain.params[:1]) if plain.name == "cmpi" else "", operands) if plain else ("", "", [])


def _values(name: Name, signed: bool) -> range:
    size = 1 << (INDEX.width if name.spelled_type == "index" else int(name.spelled_type[1:]))
    return range(-size // 2, size // 2) if signed else range(size)


def _constant(name: Name, signed: bool = True) -> int | None:
    if name.number is None:
        return None
    values = _values(name, signed)
    return (name.number - values.start) % (values.stop - values.start) + values.start
