"""The ops with regions that are run in place: branches, short loops, and `vector.mask`."""

from typing import Any

from egvec.frontend.dialects.constants import signed
from egvec.ir import scalars
from egvec.ir.kernel import Name, Operation
from egvec.ir.ops import op_on
from egvec.ir.terms import Term, const, lanewise
from egvec.verify.symbolic.executor import Executor, defines
from egvec.verify.symbolic.memory import View
from egvec.verify.symbolic.shaped import Tensor
from egvec.verify.symbolic.tensors import chosen
from egvec.verify.verdicts import Undecided


@defines("scf.if")
def _branch(executor: Executor, node: Operation, operands: list[Any]) -> list[Any]:
    [condition] = operands
    if condition.kind == "const":
        return executor.run_block(node, 1 - condition.data)
    executor.require_defined(condition)
    with executor.under(condition):
        first = executor.run_block(node, 0)
    with executor.under(scalars.negated(condition)):
        second = executor.run_block(node, 1)
    return [_merged(condition, a, b, name) for a, b, name in zip(first, second, node.results)]


def _merged(condition: Term, first: Any, second: Any, name: Name) -> Any:
    if first is second:
        return first
    if isinstance(first, Tensor):
        return chosen(condition, first, second)
    if isinstance(first, View) or not name.type:
        raise Undecided(f"{name.text} is one memref or another")
    return scalars.select(condition, first, second, name.type.element)


@defines("scf.for")
def run_loop(executor: Executor, node: Operation, operands: list[Any]) -> list[Any]:
    bounds, carried = operands[:3], operands[3:]
    if any(bound is None or bound.kind != "const" for bound in bounds):
        raise Undecided(f"{node} has bounds that are not constant")
    start, limit, step = (signed(bound.data, bound.bits) for bound in bounds)
    if step <= 0 or ("unsignedCmp" in node.attributes and min(start, limit) < 0):
        raise Undecided(f"{node} has bounds that are negative as signed numbers")
    for counter in range(start, limit, step):
        carried = executor.run_block(node, 0, [const(counter, bounds[0].bits), *carried])
    return carried


@defines("vector.mask")
def _masked(executor: Executor, node: Operation, operands: list[Any]) -> list[Any]:
    mask, *otherwise = operands
    *inside, end = node.regions[0][0].ops
    if inside and inside[0].meaning is not None:  # Masked arithmetic that is modelled has a meaning of its own.
        raise Undecided(
            f"{inside[0]} is not modelled under a mask"
            + (f", as {node.why_opaque}" if " " in node.why_opaque.removeprefix("on ") else "")
        )
    if inside:
        executor.mask = mask
        executor.run(inside[0])
        executor.mask = None
    results = [executor.values[name] for name in end.operands]
    if otherwise and (type := node.results[0].type):
        if type.lanes != mask.bits:
            raise Undecided(f"{node} has a mask of another shape than its result")
        return [lanewise(op_on("select", type.element), mask, results[0], otherwise[0])]
    return results
