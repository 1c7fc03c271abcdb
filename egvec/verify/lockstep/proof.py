"""Tries to prove that one kernel refines another, once a `Lockstep` has paired their parts."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from egvec.ir.kernel import Kernel
from egvec.ir.ops import crosses_threads, expanded
from egvec.ir.program import Program
from egvec.ir.terms import Term, walk
from egvec.ir.threads import with_strict_widths
from egvec.verify.flags import assuming
from egvec.verify.lockstep.fusing import may_fuse, unfused
from egvec.verify.lockstep.layouts import resolved
from egvec.verify.lockstep.walk import Flow, Lockstep, Traps
from egvec.verify.refinement import refines
from egvec.verify.unknowns import Side, can_trap
from egvec.verify.verdicts import Judgement, Undecided

_MOST_LANES = 80_000
_MOST_LANES_OF_A_WARP = 20_000  # Where threads exchange, over all of them.


def attempted(
    lockstep: Lockstep,
    kernels: Sequence[Kernel],
    flags: frozenset[str],
    start: Judgement,
    flushed: Collection[str] = (),
) -> tuple[Judgement, bool]:
    """The verdict "proved" or "unknown", and whether the two have the same shape."""
    judgement, are_alike = replace(start, notes=list(start.notes)), False
    try:
        lockstep.of(*(kernel.body for kernel in kernels))
        are_alike = True
        _prove(lockstep, flags, kernels[0].threads, judgement, tuple(sorted(flushed)))
    except Undecided as why:
        judgement.reason = str(why)
    return judgement if judgement.reason else replace(judgement, result="proved"), are_alike


def _prove(
    lockstep: Lockstep, flags: frozenset[str], threads: int, judgement: Judgement, flushed: tuple[str, ...]
) -> None:
    """Gives the judgement a reason, if anything is left unproved."""
    flows, hazards = resolved(lockstep)
    # All that the same traps excuse is one proof, so that shared work is looked at once.
    # What crosses threads is a proof of its own, as that is made for each thread.
    claims: dict[tuple[Traps, bool], tuple[list[Flow], list[Term]]] = defaultdict(lambda: ([], []))
    for flow in flows:
        if flow.before.term is not flow.after:
            terms = walk([flow.before.term])
            own = (term for term in terms if can_trap(term) and term not in flow.excuses)
            claims[(*flow.excuses, *own), any(map(crosses_threads, terms))][0].append(flow)
    for term, excuses in hazards:
        if term not in excuses:
            claims[excuses, False][1].append(term)
    for (excuses, _), (values, traps) in claims.items():
        terms = lockstep.freezes.adopted(
            [flow.before.term for flow in values], excuses, [*(flow.after for flow in values), *traps]
        )
        old = Side([flow.before._replace(term=term) for flow, term in zip(values, terms)], terms[len(values) :])
        results = [flow.after for flow in values]
        results = unfused(results) if may_fuse(terms[: len(values)]) else results
        new = Side([flow.before._replace(term=term) for flow, term in zip(values, results)], traps)
        _, programs = lockstep.unknowns.programs(old, new)
        before, after = (with_strict_widths(program, programs[0], threads) for program in programs)
        if reason := _too_large(programs, threads):
            judgement.reason = reason
            return
        verdict = refines(
            replace(assuming(flags, before), exact_nans=lockstep.exact_nans, flushed=flushed), after, threads
        )
        if verdict.result == "proved":
            if verdict.detail:
                judgement.note(f"relies on {verdict.detail}")
            continue
        detail = _in_places(verdict.detail.partition(" for the inputs")[0], values)
        judgement.suspect = verdict.result != "unknown"
        # Its values are of unknowns that need not arise together, so they would show a fault that may not be there.
        detail = re.sub(r"in (lane .*), 0x\w+ became 0x\w+", r"\1 may differ", detail)
        doubt = ", though no run was found in which that happens"
        judgement.reason = detail + doubt if judgement.suspect else f"could not prove: {detail}"
        return


def _too_large(programs: Sequence[Program], threads: int) -> str:
    terms = walk(expanded([root for program in programs for root in (*program.roots, *program.traps)]))
    lanes, most = sum(term.lanes for term in terms if term.kind == "lanewise"), _MOST_LANES
    if any(map(crosses_threads, terms)):
        lanes, most = lanes * threads, _MOST_LANES_OF_A_WARP
    return f"the change is too large to prove, with {lanes:,} lanes of arithmetic" if lanes > most else ""


def _in_places(detail: str, flows: Sequence[Flow]) -> str:
    return re.sub(r"result (\d+)", lambda found: flows[int(found[1])].place, detail)
