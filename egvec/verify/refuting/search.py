"""Refutes a pair of functions by running both: the counterexample is inputs, not a state that may never arise.

A path fixes every index and the way of every branch, such as "all indices are 2, and the first branch alone is taken".
Both functions are then straight-line programs of their data, which are sampled, and given to z3 if no sample differs.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from egvec.analysis.polynomials import Polynomials
from egvec.frontend.dialects.constants import signed
from egvec.ir.evaluate import Samples, run
from egvec.ir.kernel import Kernel
from egvec.ir.numbers import Array, to_reals
from egvec.ir.ops import crosses_threads
from egvec.ir.program import Program, Value
from egvec.ir.terms import Term, pieces, walk
from egvec.ir.threads import over_warp, with_strict_widths
from egvec.ir.types import Element, Type
from egvec.verify.counterexample import ChangedCell, Counterexample, LaneValue, NamedValue
from egvec.verify.flags import assuming
from egvec.verify.refinement import refines
from egvec.verify.refuting.differences import differences
from egvec.verify.refuting.inputs import as_samples, failing, sampled, shrunk
from egvec.verify.refuting.paths import POISON, PathChoices, PathExecutor, TooLong
from egvec.verify.symbolic.executor import trap_unless
from egvec.verify.symbolic.memory import Memory
from egvec.verify.unknowns import Side, Unknowns
from egvec.verify.verdicts import Undecided

_WAYS = ((True,), (False,), (True, False), (False, True), (True, True, False))
_SIZES = (1, 0, 2, 4, 16, 64)
_SEEDS = 24
_SOLVED_PATHS, _SOLVED_TERMS = 3, 400  # How many paths z3 is asked about, and how long unrolled ones may be.
_MAX_BITS = 1 << 21  # In all the values of one pair of paths, each of which is held for every sample.
_MAX_TOO_LONG = 4


class PathPair:
    """The same path through both functions."""

    def __init__(
        self, kernels: Sequence[Kernel], choices: PathChoices, flags: frozenset[str], warp_size: int, width: int
    ) -> None:
        self.unknowns = Unknowns()
        indices = Polynomials(width)
        self.paths = [
            PathExecutor(kernel, kernels[0].arguments, Memory(self.unknowns, indices, is_apart=True), choices, is_old)
            for kernel, is_old in zip(kernels, (True, False))
        ]
        old, new = self.paths
        results = enumerate(zip(old.results, new.results))
        pairs = {
            f"result {number}": (was, now) for number, (was, now) in results if was and now and was.type == now.type
        }
        pairs |= {key: (value, new.handed_out[key]) for key, value in old.handed_out.items() if key in new.handed_out}
        for buffer in (buffer for buffer in old.buffers if buffer not in old.spoiled | new.spoiled):
            for address in old.memory.own.get(buffer, {}) | new.memory.own.get(buffer, {}):
                was, now = (Value(path.memory.read(buffer, address), Type(buffer.element)) for path in self.paths)
                pairs[old.label(buffer, address)] = was, now
        if old.pointers and new.pointers:
            pairs.update(old.pointers.compared(new.pointers))
        self.places = list(pairs)
        # Off the path nothing is claimed, just as where the old function divides by zero.
        off_path = [trap_unless(taken) for taken in old.conditions + new.conditions]
        self.sides = [
            Side([was for was, _ in pairs.values()], old.traps + off_path),
            Side([now for _, now in pairs.values()], new.traps),
        ]
        self.inputs, (before, after) = self.unknowns.programs(*self.sides)
        self.original = before
        self.terms = walk(root for program in (before, after) for root in (*program.roots, *program.traps))
        self.threads = warp_size if any(map(crosses_threads, self.terms)) else 1
        # Every thread would use the same addresses, which is not how such a function is run.
        if self.threads > 1 and (old.placed or new.placed):
            raise Undecided
        if self.threads * sum(term.bits for term in self.terms) > _MAX_BITS:
            raise TooLong
        self.before, self.after = self._lifted(assuming(flags, before)), self._lifted(after)

    def _lifted(self, program: Program) -> Program:
        if self.threads == 1:
            return program
        return over_warp(with_strict_widths(program, self.original, self.threads), self.threads)

    @property
    def is_solvable(self) -> bool:
        return len(self.terms) <= _SOLVED_TERMS or not any(path.is_unrolled for path in self.paths)

    def solved(self) -> list[Array] | None:
        if (found := refines(self.before, self.after).witness) is None:
            return None
        lanes = [samples.lanes(type.element.width) for samples, type in zip(found, self.before.inputs)]
        return failing(self.before, self.after, lanes, len(lanes[0]) if lanes else 1)

    def counterexample(self, witness: list[Array]) -> Counterexample:
        samples = as_samples(self.before.inputs, shrunk(self.before, self.after, witness))
        found = differences(self.before, self.after, samples, 1)
        inputs = [self._shown(each.label, each.type, values) for each, values in zip(self.inputs, samples)]
        inputs = _with_poison(inputs)
        result = Counterexample("trap", self.threads, inputs, self.paths[0].chosen)
        roots = [list(side.traps) for side in self.sides]
        if not found.traps[0]:
            number = next(number for number, lanes in enumerate(found.lanes) if lanes.any())
            type, at = self.sides[0].outputs[number].type, int(found.lanes[number].argmax())
            old, new = (
                self._shown("", type, run(program, samples, 1).outputs[number]).lanes[at]
                for program in (self.before, self.after)
            )
            result.kind = "poison" if new.bits is None else "value"
            result.place = self.places[number]
            result.thread, result.lane = divmod(at, type.lanes)
            result.position = [int(n) for n in np.unravel_index(result.lane, type.shape)] if type.shape else []
            result.expected, result.got = old, new
            roots = [[side.outputs[number].term] for side in self.sides]
        result.arguments, result.memory = list(self.paths[0].labels), self._memory(inputs, samples)
        result.before, result.after = (self._trace(path, terms, samples) for path, terms in zip(self.paths, roots))
        return result

    def _memory(self, inputs: list[NamedValue], samples: list[Samples]) -> list[ChangedCell]:
        initial, cells = {value.name: value.lanes[0] for value in inputs}, []
        outputs = (run(program, samples, 1).outputs for program in (self.before, self.after))
        for place, (_, type), *values in zip(self.places, self.sides[0].outputs, *outputs):
            if place.endswith("]"):
                start = initial.get(place, shown_lane(0, type.element))
                was, now = (self._shown("", type, each).lanes[0] for each in values)
                cells += [ChangedCell(place, start, was, now)] if not start == was == now else []
        return cells

    def _trace(self, path: PathExecutor, roots: list[Term], samples: list[Samples]) -> list[NamedValue]:
        """The named values that lead to the roots."""
        cone = set(walk(roots))
        named = [
            (name.text, Value(term, name.type))
            for name, term in path.trace
            if name.type and term.kind != "const" and _is_made_of(term, cone)
        ]
        # The two sides go along only so that the inputs are numbered as they are in the samples.
        inputs, (program, *_) = self.unknowns.programs(Side([value for _, value in named], []), *self.sides)
        assert inputs == self.inputs
        values = run(self._lifted(replace(program, steps=())), samples, 1).outputs
        return [self._shown(text, value.type, own) for (text, value), own in zip(named, values)]

    def _shown(self, name: str, type: Type, samples: Samples) -> NamedValue:
        element = type.element
        lanes = zip(samples.lanes(element.width)[0].tolist(), samples.poison_lanes(element.width)[0])
        return NamedValue(
            name, str(type), [LaneValue(None, "poison") if bad else shown_lane(bits, element) for bits, bad in lanes]
        )


def _with_poison(inputs: list[NamedValue]) -> list[NamedValue]:
    """Each argument with its poison lanes shown, in place of the unknown that says which those are."""
    masks = {each.name.removesuffix(POISON): each.lanes for each in inputs if each.name.endswith(POISON)}
    for each in inputs:
        if mask := masks.get(each.name):
            each.lanes = [lane if flag.is_zero else LaneValue(None, "poison") for lane, flag in zip(each.lanes, mask)]
    return [each for each in inputs if not each.name.endswith(POISON)]


def _is_made_of(term: Term, cone: set[Term]) -> bool:
    sources = [source for source, _, _ in pieces(term) if source.kind not in ("const", "poison")]
    return all(source in cone for source in sources) if sources else term in cone


def shown_lane(bits: int, element: Element) -> LaneValue:
    if element.is_float:
        number = f"{to_reals(np.array([bits], np.uint64), element)[0]:.{17 if element.width > 32 else 9}g}"
    else:
        number = str(signed(bits, element.width) if element.width > 1 else bits)
    return LaneValue(f"0x{bits:0{-(-element.width // 4)}x}", number)


def refute(
    kernels: Sequence[Kernel], flags: frozenset[str], warp_size: int, width: int, alike: bool
) -> Counterexample | None:
    """`alike` says that the ops without a known meaning are the same in both, so that passing them by is fair."""
    tried: list[PathChoices] = []
    solved = too_long = 0
    plain = [PathChoices(size, ways, alike) for size in _SIZES for ways in _WAYS]
    seeded = [PathChoices(1, _WAYS[seed % len(_WAYS)], alike, seed) for seed in range(1, _SEEDS + 1)]
    aliased = [
        PathChoices(size, _WAYS[0], alike, seed, aliased=True) for size, seed in ((0, 0), (1, 0), (1, 1), (1, 2))
    ]
    has_poison = any(name.type and name.maybe_poison for name in kernels[0].arguments)
    poisoned = [PathChoices(0, ways, alike, poisons=True) for ways in _WAYS if has_poison]
    for choices in (*plain, PathChoices(None, _WAYS[0], alike), *seeded, *aliased, *poisoned):
        if too_long == _MAX_TOO_LONG or any(earlier.covers(choices) for earlier in tried):
            continue
        tried.append(choices)
        try:
            pair = PathPair(kernels, choices, flags, warp_size, width)
        except Undecided as stuck:
            too_long += isinstance(stuck, TooLong)
            continue
        witness = sampled(pair.before, pair.after)
        may_solve = solved < _SOLVED_PATHS or choices.size is None or choices.poisons
        if witness is None and may_solve and pair.is_solvable:
            witness, solved = pair.solved(), solved + 1
        if witness is not None:
            return pair.counterexample(witness)
    return None
