"""Runs two functions at each of some lengths, and says what holds of them.

The default lengths are those around each power of two. They go as far as that makes another block of either function
run, or another loop go round. So they pass two whole trips of a vector loop, with a remainder.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from egvec.analysis.arguments import lengths_of
from egvec.frontend.llvm.module import Module
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Kernel
from egvec.ir.types import ones
from egvec.passes.vectorize.memory import Refused
from egvec.verify.counterexample import NamedValue
from egvec.verify.options import VerifyOptions
from egvec.verify.refuting.search import shown_lane
from egvec.verify.unrolled.contract import changed_signature, doubts
from egvec.verify.unrolled.proof import Prover
from egvec.verify.unrolled.trace import Aborted, Inputs, TooLong, Trace
from egvec.verify.verdicts import Judgement, Undecided

_SIDES = ("old", "new")
_POWERS = [1 << power for power in range(3, 12)]
_SMALL = range(6)
_MOST_STEPS = 120_000  # Ops that one function may run at one length.
_MANY_STEPS = 12_000  # Past these, only one length is taken for each power, and no longer one is looked at.


class _Coverage:
    """The blocks that have not run, and the loops that have not gone round."""

    def __init__(self, kernel: Kernel) -> None:
        self.blocks = [block for block in kernel.loops if block.ops[-1].name != "unreachable"]
        self.loops = kernel.all_loops

    def __len__(self) -> int:
        return len(self.blocks) + len(self.loops)

    def add(self, trace: Trace) -> None:
        self.blocks = [block for block in self.blocks if block not in trace.visited]
        self.loops = [each for each in self.loops if not any((block, each.first) in trace.edges for block in each.body)]

    def __str__(self) -> str:
        if self.blocks:
            return f"line {self.blocks[0].ops[-1].line} never ran"
        return f"loop at line {self.loops[0].first.ops[-1].line} never went round"


class _Comparison:
    def __init__(self, kernels: Sequence[Kernel], modules: Sequence[Module]) -> None:
        self.kernels, self.modules, self.inputs = kernels, modules, Inputs(kernels[0])
        self.numbers = sorted({kernel.arguments.index(each) for kernel in kernels for each in lengths_of(kernel)})
        self.names = " = ".join(self.inputs.names[number] for number in self.numbers)
        self.steps = 0  # Of the longest run so far.

    def at(self, length: int) -> str:
        return f", at {self.names} = {length}" if self.numbers else ""

    def trace(self, side: int, length: int) -> Trace | None:
        """None if the function does not return."""
        trace = Trace(self.kernels[side], self.modules[side], self.inputs, _MOST_STEPS, is_new=bool(side))
        try:
            trace.call(dict.fromkeys(self.numbers, length))
        except Aborted:
            return None
        except Refused as why:
            raise Undecided(f"the {_SIDES[side]} function cannot be run on symbols, as {why}") from None
        return trace

    def _longest(self, side: int) -> int:
        """The last power of two, just past which the function does something new."""
        left, longest = _Coverage(self.kernels[side]), 0
        limit = min(1 << type_of(self.kernels[0].arguments[number]).bits for number in self.numbers)
        with suppress(TooLong):
            for power in (each for each in (_SMALL[-2], *_POWERS) if each < limit):
                before = len(left)
                if trace := self.trace(side, power + 1) or self.trace(side, power):
                    left.add(trace)
                longest = power if len(left) < before else longest
                if not left or (trace and trace.steps > _MANY_STEPS):
                    break
        return longest

    def default_lengths(self) -> Iterator[int]:
        yield from _SMALL
        longest = max(map(self._longest, (0, 1)))
        for power in (each for each in _POWERS if each <= longest):
            yield from (power + 1,) if self.steps > _MANY_STEPS else (power - 1, power, power + 1)

    def shown(self, length: int) -> list[NamedValue]:
        types = {self.inputs.names[number]: type_of(self.kernels[0].arguments[number]) for number in self.numbers}
        return [
            NamedValue(name, str(type), [shown_lane(length & ones(type.bits), type.element)])
            for name, type in types.items()
        ]


def verify_unrolled(kernels: Sequence[Kernel], modules: Sequence[Module], options: VerifyOptions) -> Judgement:
    """Raises `Undecided` with the reason, where the verdict is unknown."""
    if reason := changed_signature(*kernels):
        raise Undecided(reason)
    name, pair, left = kernels[0].name, _Comparison(kernels, modules), list(map(_Coverage, kernels))
    prover, proved, doubt = Prover(pair.inputs), list[int](), ""
    for length in (options.lengths or pair.default_lengths()) if pair.numbers else [0]:
        at = pair.at(length)
        try:
            if not (old := pair.trace(0, length)):
                continue
            if not (new := pair.trace(1, length)):
                raise Undecided(f"only the new function is undefined, or does not return{at}")
        except TooLong:
            if any(proved) and not options.lengths:
                break
            raise Undecided(f"it takes more than {_MOST_STEPS:,} steps to run on symbols{at}") from None
        pair.steps = max(pair.steps, old.steps, new.steps)
        # Once there can be no proof, another length may still give a counterexample.
        try:
            found = prover.refute(old, new) if doubt else prover.compare(old, new)
        except Undecided as why:
            found, doubt = None, f"{why}{at}"
        if found and options.fast_math:
            raise Undecided(f"{found.summary()}{at}, which the fast-math flags may allow")
        if found:
            found.inputs[:0] = pair.shown(length)
            return Judgement(name, "unknown").refuted_by(found)
        doubt = doubt or next((f"the values are the same{at}, but {each}" for each in doubts(old, new)), "")
        proved.append(length)
        left[0].add(old)
        left[1].add(new)
    if doubt or not proved:
        raise Undecided(doubt or "the old function returned at no length that was tried")
    if not pair.numbers:
        return Judgement(name, "proved", notes=["with its loops unrolled"] * any(each.all_loops for each in kernels))
    notes = [f"the {side} function's {each}" for side, each in zip(_SIDES, left) if each]
    return Judgement(name, "bounded", f"proved only for {pair.names} = {', '.join(map(str, proved))}", notes=notes)
