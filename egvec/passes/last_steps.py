"""Brings the last step of a reduction across threads back to its exchange, so that one island holds all the steps.

In `v += shfl(v, 1); if (lane == 0) *out = v;` LLVM sinks the sum into the branch.
It does so again if nothing changes.
"""

from egvec.analysis.convergence import convergent_exchanges, sends_float_word
from egvec.ir.kernel import Kernel, Operation, detach, insert_before
from egvec.ir.ops import is_speculatable


def raise_last_steps(kernel: Kernel) -> None:
    exchanges = convergent_exchanges(kernel) if kernel.dialect == "llvm" else set()
    for exchange in [op for op in kernel.ops if op in exchanges and op.meaning and not sends_float_word(op)]:
        _raise_users(exchange, kernel)


def _raise_users(op: Operation, kernel: Kernel) -> None:
    """Through casts, up to the op that combines two values."""
    block = op.block
    for user in list(op.results[0].users):
        operands = [name for name in user.operands if not name.literal]
        is_sunk = user.block is not block and kernel.loops.get(user.block) == kernel.loops.get(block)
        if is_sunk and all(name.block is block for name in operands) and _may_run_early(user, kernel):
            detach([user])
            insert_before(block.ops[-1], [user])
        if user.block is block and user.meaning and len(user.operands) == 1:
            _raise_users(user, kernel)


def _may_run_early(op: Operation, kernel: Kernel) -> bool:
    """What is promised of a result holds only where the op stood."""
    is_promised = any(name.is_defined or name in kernel.known for name in op.results)
    return bool(op.meaning) and not op.is_pinned and not is_promised and all(map(is_speculatable, op.terms))
