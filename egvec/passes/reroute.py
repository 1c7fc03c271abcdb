"""Makes an exchange through local memory, such as HIP's `__shfl_xor`, one between registers.

No rule can say this, as the rules take all threads to be active, which nothing in AMD's LLVM IR promises. The proof is
that the op as it is written has the same route, which `target.routes` works out for every thread.
"""

from egvec.frontend.dialects.write.writer import write_form
from egvec.ir import warp
from egvec.ir.kernel import Kernel, Operation, Outcome, erase, insert_before
from egvec.ir.program import Value
from egvec.ir.terms import lanewise, variable
from egvec.ir.types import I32, WORD, Type
from egvec.target.model import Target
from egvec.target.routes import routes_in

_WORD = Type(I32)


def reroute(kernel: Kernel, target: Target) -> Outcome:
    backend, threads, changed = target.backend, kernel.threads, 0
    if kernel.dialect != "llvm" or not target.legal.exchanges:
        return Outcome()
    for op, route in routes_in(kernel.ops, backend, threads).items():
        if op.meaning or not (exchange := warp.by_sources(target.exchanges, threads).get(route.sources)):
            continue
        sent = op.operands[backend.zeroing_exchanges[op.title].sent]  # An earlier step may have replaced it.
        form = write_form((_WORD,), [Value(lanewise(exchange, variable(0, WORD)), _WORD)], "llvm", ())
        ops, [result] = form.applied([sent], threads, op)
        insert_before(op, ops)
        if list(routes_in(ops, backend, threads).values()) != [(sent, route.sources)]:
            erase(ops)
            continue
        op.results[0].replace_with(result)
        _erase_unused(op)
        changed += 1
    return Outcome(bool(changed), [f"{changed} of its exchanges now stay in registers"] if changed else [])


def _erase_unused(exchange: Operation) -> None:
    """With the arithmetic that only went into its address."""
    pending = [exchange]
    while pending:
        op = pending.pop()
        sources = dict.fromkeys(name.definer for name in op.operands)
        erase([op])
        arithmetic = (each for each in sources if each and (each.meaning or each.name == "llvm.freeze"))
        pending += (each for each in arithmetic if not (each.is_pinned or any(name.users for name in each.results)))
