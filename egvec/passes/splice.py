"""Puts proved forms in the place of their islands."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from graphlib import TopologicalSorter

from egvec.analysis.islands import Island
from egvec.frontend.dialects.forms import Form
from egvec.ir.kernel import Kernel, Name, Operation, detach, erase


def splice(kernel: Kernel, changes: Sequence[tuple[Island, Form]], left_out: Collection[Operation] = ()) -> None:
    """All at once, as one island may read another's results. The ops that are `left_out` keep their operands."""
    added: dict[Operation, list[Operation]] = defaultdict(list)  # By the op that they go before.
    replacements: dict[Name, Name] = {}
    for island, form in _in_order(changes):
        freezes = _freezes(island, form)
        inputs = [freezes[name].results[0] if name in freezes else name for name in island.inputs]
        ops, results = form.applied(inputs, kernel.threads, island.ops[-1])
        added[island.anchor] += [*freezes.values(), *ops]
        replacements.update(zip(island.outputs, results))
    for block in {anchor.block for anchor in added}:
        block.set_ops([each for op in block.ops for each in (*added.get(op, ()), op)])
    for old, new in replacements.items():
        while new in replacements:
            new = replacements[new]
        old.replace_with(new)
    erase_with_literals([op for island, _ in changes for op in island.ops])
    for freeze in (op for ops in added.values() for op in ops if op.name == "llvm.freeze" and op.operands):
        _share(freeze, left_out)


def _share(freeze: Operation, left_out: Collection[Operation]) -> None:
    """Has all arithmetic on a value read one frozen copy. Two could differ, and `verify` could not relate them."""
    [value], [frozen] = freeze.operands, freeze.results
    others = [op for op in value.users if op.name == "llvm.freeze" and op is not freeze and op.source is None]
    arithmetic = [op for op in value.users if op.meaning and op not in left_out and not op.is_pinned]
    if (others or arithmetic) and not (value.definer and value.definer.is_last):
        detach([freeze])
        value.block.insert(value.block.ops.index(value.definer) + 1 if value.definer else 0, [freeze])
        value.replace_with(frozen, arithmetic)
        for other in others:
            other.results[0].replace_with(frozen)
        erase(others)


def _in_order(changes: Sequence[tuple[Island, Form]]) -> list[tuple[Island, Form]]:
    """Of those with one anchor, each comes after the ones whose results it reads."""
    makers = {(name, island.anchor): n for n, (island, _) in enumerate(changes) for name in island.outputs}
    needs = {
        n: [makers[name, island.anchor] for name in island.inputs if (name, island.anchor) in makers]
        for n, (island, _) in enumerate(changes)
    }
    return [changes[n] for n in TopologicalSorter(needs).static_order()]


def erase_with_literals(ops: Sequence[Operation]) -> None:
    """The ops, and the constants that only they read."""
    literals = {name.definer for op in ops for name in op.operands}
    erase(ops)
    erase(op for op in literals if op and op.is_literal and not op.operands and not op.results[0].users)


def _freezes(island: Island, form: Form) -> dict[Name, Operation]:
    """The proof of an island in the `llvm` dialect takes no input to be poison or `undef`, and `freeze` makes it so."""
    read = {*form.outputs, *(number for line in form.lines for number in line.operands)}
    doubtful = [name for number, name in enumerate(island.inputs) if number in read and not name.is_defined]
    return {name: _freeze(name, island.ops[-1]) for name in doubtful if island.dialect == "llvm"}


def _freeze(name: Name, origin: Operation) -> Operation:
    frozen = Name(name.spelled_type, name.type, is_defined=True)
    return Operation("llvm.freeze", [name], [frozen], line=origin.line, origin=origin)
