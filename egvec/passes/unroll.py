"""Unrolls an inner loop whole, where constants decide every branch in it and it works on parts of words.

The loop is run, on the values that are constant. Each other op that it meets is copied, so a branch on the counter
leaves only the arm that is taken:

    for (i = 0; i < 2; ++i) sum += i ? q[0] >> 4 : q[0] & 15;       ->      sum += q[0] & 15; sum += q[0] >> 4;

This pass is trusted, and what it computes with is the ops' one meaning.
"""

from dataclasses import replace

from egvec.frontend.dialects.forms import new_name
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Block, Kernel, Name, Operation, erase, erase_unused
from egvec.ir.loops import Loop, passed_on
from egvec.ir.ops import is_op, is_speculatable
from egvec.ir.program import Program, Value
from egvec.ir.terms import Term, const, substitute
from egvec.ir.types import WORD

MAX_OPS = 1500  # That are left of the loop.
_MAX_STEPS = 4 * MAX_OPS  # With those that are folded.


def unroll(kernel: Kernel, loop: Loop) -> bool:
    """Whether it has. The loop's first block then holds it all, and its other blocks cannot be reached."""
    ops = [op for block in loop.body for op in block.ops]
    exits = [(block, after) for block in loop.body for after in block.successors if after not in loop.body]
    entries = [block.ops[-1] for block in loop.predecessors if block not in loop.body]
    if loop.inner or len(exits) != 1 or len(entries) != 1 or not all(map(_can_be_copied, ops)):
        return False
    if not (any(map(_is_narrow, ops)) and _starts_from_a_constant(loop, entries[0])):
        return False
    run = _Run(passed_on(entries[0])[entries[0].successors.index(loop.first)])
    if not (end := run.through(loop)):
        erase(run.block.ops)
        return False
    erase(ops)
    for old, new in run.values.items():
        old.replace_with(new, list(old.users))  # Debug records would give it the last trip's value.
    entry, at = entries[0], entries[0].successors.index(loop.first)
    passed = passed_on(entry)
    own = entry.operands[: len(entry.operands) - sum(map(len, passed))]
    entry.set_operands([*own, *(name for number, each in enumerate(passed) if number != at for name in each)])
    loop.first.set_arguments([])
    loop.first.set_ops([*run.block.ops, end])
    kernel.body = [block for block in kernel.body if block is loop.first or block not in loop.body]
    erase_unused(name for op in loop.first.ops for name in op.results)
    return True


def _can_be_copied(op: Operation) -> bool:
    is_known = not op.is_barrier or op.name == "llvm.br" or op.ways
    return bool(is_known) and not op.keeps_loop


def _is_narrow(op: Operation) -> bool:
    """A narrow access, or a shift by what may be the counter."""
    if op.access:
        return op.access.size < WORD // 8
    return any(is_op(term, "shrui", "shrsi") for term in op.terms) and not all(name.literal for name in op.operands[1:])


def _starts_from_a_constant(loop: Loop, entry: Operation) -> bool:
    return any(name.number is not None for name in passed_on(entry)[entry.successors.index(loop.first)])


class _Run:
    def __init__(self, arguments: list[Name]) -> None:
        self.arguments, self.block = arguments, Block([])
        self.values: dict[Name, Name] = {}  # What each of the loop's values was when it was last made.

    def through(self, loop: Loop) -> Operation | None:
        """The branch that leaves the loop. None if it runs too long, or one of its branches is not decided."""
        block, arguments, steps = loop.first, self.arguments, 0
        while block in loop.body:
            steps += len(block.ops)
            if steps > _MAX_STEPS or len(self.block.ops) > MAX_OPS:
                return None
            self.values.update(zip(block.arguments, arguments))
            *body, end = block.ops
            for op in body:
                self.values.update(zip(op.results, self._step(op, self._now(op.operands))))
            key = self._now(end.operands)[0].number if end.ways else 0
            if key is None:
                return None
            way = end.ways.get(key, end.ways[None]) if end.ways else 0
            block, arguments = end.successors[way], self._now(passed_on(end)[way])
        return Operation("llvm.br", arguments, [], successors=[block], line=end.line, origin=end)

    def _now(self, names: list[Name]) -> list[Name]:
        return [self.values.get(name, name) for name in names]

    def _step(self, op: Operation, operands: list[Name]) -> list[Name]:
        if op.is_literal or op.name == "constant":
            return op.results
        if op.name.endswith("select") and len(operands) == 3 and operands[0].number is not None:
            return [operands[2 - operands[0].number]]
        if op.meaning and len(op.results) == 1 and (value := _folded(op, operands)):
            name = new_name(value.type)
            name.literal, name.number = (
                value,
                None if value.type.shape or value.type.element.is_float else value.term.data,
            )
            self.block.append(Operation("llvm.mlir.constant", [], [name], meaning={name: value.term}, is_literal=True))
            return [name]
        results = [Name(name.spelled_type, name.type) for name in op.results]
        meaning = op.meaning and {new: op.meaning[old] for old, new in zip(op.results, results)}
        source = op.source and op.source._replace(block=None)
        self.block.append(replace(op, operands=operands, results=results, meaning=meaning, source=source))
        return results


def _folded(op: Operation, operands: list[Name]) -> Value | None:
    """Integer arithmetic on constants, or an entry of a table. None for poison."""
    from egvec.ir.evaluate import run

    values, type = [name.literal for name in operands if name.literal], type_of(op.results[0])
    is_exact = op.is_pinned or not any(each.element.is_float for each in (type, *(value.type for value in values)))
    if not (op.meaning and values and len(values) == len(operands) and is_exact):
        return None
    term: Term = substitute(op.meaning[op.results[0]], [value.term for value in values])
    if any(each.data.name == "other" or not is_speculatable(each) for each in op.terms if each.kind == "lanewise"):
        return None
    [result], _ = run(Program((), (Value(term, type),)), [], 1)
    number = sum(int(bit) << place for place, bit in enumerate(result.bits[0]))
    return None if result.poison.any() else Value(const(number, type.bits), type)
