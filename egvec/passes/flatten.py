"""Turns short branches into selects, and joins blocks that always run one after the other.

    if (e == 0) x = m << 3; else x = m | e << 7;       ->      x = e == 0 ? m << 3 : m | e << 7;

Only arithmetic that cannot trap is made to run on both ways. The threads of a warp are likely to differ on a loaded
value, so that the warp ran both arms anyway. Other conditions are left alone. This pass is trusted.
"""

from egvec.frontend.dialects.meanings import Meanings
from egvec.graphs import reachable
from egvec.ir.kernel import Block, Kernel, Name, Operation, erase
from egvec.ir.loops import passed_on, predecessors_in
from egvec.ir.ops import is_speculatable

MAX_ARM = 16  # Ops of its own in a block that is made to run always.
MAX_OPS = 96  # With those of the branches under it.


def flatten(kernel: Kernel) -> bool:
    """Whether any branch has become selects."""
    predecessors, changed = predecessors_in(kernel.body), False
    pending = [block for block in kernel.body if block in kernel.loops]
    while pending:
        head = pending.pop()
        if head in predecessors and (gone := _flattened(head, predecessors, kernel)) is not None:
            join = head.successors[0]
            predecessors[join] = [*(each for each in predecessors[join] if each is not head and each not in gone), head]
            for block in gone:
                del predecessors[block]
            while join_next(head, predecessors):
                pass
            pending += [*predecessors[head], head]
            changed = True
    kernel.body = [block for block in kernel.body if block in predecessors]
    return changed


def _flattened(head: Block, predecessors: dict[Block, list[Block]], kernel: Kernel) -> list[Block] | None:
    """The arms, which are now part of the head. None if it stays as it is."""
    branch = head.ops[-1]
    if branch.name != "llvm.cond_br" or branch.keeps_loop:
        return None
    arms = [block if _is_short_arm(block, predecessors) else None for block in branch.successors]
    if arms[0] and arms[0].successors == branch.successors[1:]:
        arms[1] = None
    elif arms[1] and arms[1].successors == branch.successors[:1]:
        arms[0] = None
    joins = [arm.successors[0] if arm else block for arm, block in zip(arms, branch.successors)]
    ways = [passed_on(arm.ops[-1])[0] if arm else values for arm, values in zip(arms, passed_on(branch))]
    is_loop = kernel.loops[joins[0]] and kernel.loops[joins[0]][-1].first is joins[0]
    if joins[0] is not joins[1] or is_loop or not all(a.type or a is b for a, b in zip(*ways)):
        return None
    if not _depends_on_data(condition := branch.operands[0], kernel):
        return None
    selects = {(a, b): Name(a.spelled_type, a.type) for a, b in zip(*ways) if a is not b}
    ops = [
        Operation("llvm.select", [condition, *pair], [name], line=branch.line, origin=branch)
        for pair, name in selects.items()
    ]
    passed = [selects.get(pair, pair[0]) for pair in zip(*ways)]
    end = Operation("llvm.br", passed, [], successors=joins[:1], line=branch.line, origin=branch)
    gone = [arm for arm in arms if arm]
    erase([branch, *(arm.ops[-1] for arm in gone)])
    head.set_ops([*head.ops, *(op for arm in gone for op in arm.ops), *ops, end])
    Meanings(kernel.threads).give(ops)
    return gone


def _is_short_arm(block: Block, predecessors: dict[Block, list[Block]]) -> bool:
    *body, end = block.ops
    own = sum(bool(op.source and op.source.block is block) for op in body)
    if (
        len(predecessors[block]) != 1
        or block.arguments
        or end.name != "llvm.br"
        or own > MAX_ARM
        or len(body) > MAX_OPS
    ):
        return False
    return all(op.meaning and not op.is_pinned and all(map(is_speculatable, op.terms)) for op in body)


def _depends_on_data(condition: Name, kernel: Kernel) -> bool:
    """On a load at an address that is not constant, or on an argument of a function that is no kernel."""

    def sources(name: Name) -> list[Name]:
        return name.definer.operands if name.definer and name.definer.meaning else []

    def is_data(name: Name) -> bool:
        if not (op := name.definer):
            return name.block.is_entry and not kernel.is_launched
        return bool(op.access and not op.operands[-1].pointee)

    return any(map(is_data, reachable([condition], sources)))


def join_next(block: Block, predecessors: dict[Block, list[Block]]) -> bool:
    """Makes its one successor part of it, if nothing else leads there. That block leaves `predecessors`."""
    end = block.ops[-1]
    if end.name != "llvm.br" or predecessors[after := end.successors[0]] != [block] or after is block:
        return False
    for argument, value in zip(after.arguments, list(end.operands)):
        argument.replace_with(value)
    erase([end])
    block.set_ops([*block.ops, *after.ops])
    del predecessors[after]
    for successor in block.successors:
        predecessors[successor] = [block if each is after else each for each in predecessors[successor]]
    return True
