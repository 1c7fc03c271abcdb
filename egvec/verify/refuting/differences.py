"""Runs two programs on numpy, and finds the differences that no freedom of the old one excuses.

Beside each value goes a mask of its loose bits: those that the semantics leave open, such as a NaN's payload, or that a
fast-math flag lets a compiler change. A difference in loose bits refutes nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from egvec.ir.arith import SIGN_OPS
from egvec.ir.evaluate import Samples, run
from egvec.ir.numbers import Array, are_nan, compute, to_reals
from egvec.ir.ops import definition, expanded, makes_poison
from egvec.ir.program import Program, Value
from egvec.ir.terms import Op, Term, walk
from egvec.ir.types import I1, Type, ones

_REGROUPING = {"reassoc", "contract", "arcp", "afn"}
_ROUNDING = ("addf", "subf", "mulf", "divf", "remf", "fma", "truncf")


class Differences(NamedTuple):
    traps: Array  # Of bool, for each sample: only the new program traps.
    lanes: list[Array]  # Of bool, for each output, sample and lane.

    @property
    def any(self) -> Array:
        return np.logical_or.reduce([self.traps, *(lanes.any(axis=1) for lanes in self.lanes)])


class SampledProgram:
    """Every term of a program on samples. `regrouped` says that float arithmetic may be the result of regrouping."""

    def __init__(self, program: Program, inputs: Sequence[Samples], count: int, old: bool, regrouped: bool) -> None:
        self.old, self.regrouped = old, regrouped
        roots = expanded([*program.roots, *program.traps])
        self.roots = roots[: len(program.outputs)]
        terms = walk(roots)
        outputs = tuple(Value(term, Type(I1, (term.bits,))) for term in terms)
        ran = run(Program(program.inputs, outputs), inputs, count)
        self.values, self.trapped = dict(zip(terms, ran.outputs)), ran.trapped
        self.doubtful = np.zeros(count, bool)  # Whether it traps, or makes poison, depends on loose bits.
        self.loose: dict[Term, Array] = {}
        for term in terms:
            args = [self.loose[arg] for arg in term.args]
            if term.kind == "gather":
                self.loose[term] = args[0][:, term.data.lanes(1)]
            elif term.kind == "concat" or (term.kind == "lanewise" and term.data.name == "bitcast"):
                self.loose[term] = np.hstack(args)
            elif term.kind == "lanewise":
                self.loose[term] = Samples.of_lanes(self._loose_lanes(term), term.data.result.width).bits
            else:
                self.loose[term] = np.zeros((count, term.bits), np.uint8)

    def lanes(self, term: Term, width: int) -> tuple[Array, Array]:
        """The values, and their masks of loose bits."""
        return self.values[term].lanes(width), Samples(self.loose[term], None).lanes(width)

    def _loose_lanes(self, term: Term) -> Array:
        op, row = term.data, definition(term.data)
        values, masks = zip(*(self.lanes(arg, element.width) for arg, element in zip(term.args, op.operands)))
        result = self.values[term].lanes(op.result.width)
        # Arithmetic does not care which NaN it is given.
        blind = row.on_floats and op.name not in SIGN_OPS
        whole = np.zeros(result.shape, bool)
        for bits, mask, element in zip(values, masks, op.operands):
            whole |= (mask != 0) & ~(blind & are_nan(bits & ~mask, element))
        if op.name in ("muli", "andi", "ori"):  # One firm operand may settle the result.
            absorbing = ones(op.result.width) if op.name == "ori" else 0
            whole &= ~np.logical_or.reduce([(bits == absorbing) & (mask == 0) for bits, mask in zip(values, masks)])
        if row.trap or (makes_poison(op, term.args) and not row.on_floats and op.name != "select"):
            self.doubtful |= whole.any(axis=1)
        if op.name == "other" and "." in op.params[0]:  # An op of MLIR whose meaning is not known.
            whole |= True
        elif row.on_floats or op.flags:
            whole |= self._open_by_flags(op, values, result)
        if op.name in ("minnumf", "maxnumf"):  # A signalling NaN may or may not be passed over.
            quiet = np.uint64(1 << op.result.format.mantissa >> 1)
            whole |= np.logical_or.reduce([are_nan(bits, op.result) & (bits & quiet == 0) for bits in values])
        unspecified = result ^ compute(op, values, salt=1) if row.on_floats else np.uint64(0)
        # What is open in the new program counts against it, except a conversion that each lowering settles for itself.
        if not self.old and op.name != "other":
            whole |= unspecified == ones(op.result.width)
        return np.where(whole, np.uint64(ones(op.result.width)), unspecified if self.old else np.uint64(0))

    def _open_by_flags(self, op: Op, operands: Sequence[Array], result: Array) -> Array:
        flags = set(op.flags) if self.old else set()
        regroups = op.name in _ROUNDING and self.regrouped
        free = np.zeros(result.shape, bool)
        if not (regroups or flags & {"nsz", *_REGROUPING}) or not op.result.is_float:
            return free
        typed = zip((*operands, result), (*op.operands, op.result))
        numbers = [to_reals(bits, element) for bits, element in typed if element.is_float]
        free |= numbers[-1] == 0
        if op.name in ("divf", "copysign"):  # The sign of a zero operand shows in a result that is not zero.
            free |= (numbers[1] == 0) | ("afn" in flags)
        if regroups:  # On small whole numbers, no order of the work rounds at all.
            limit = 1 << op.result.format.mantissa
            with np.errstate(invalid="ignore"):
                free |= ~np.logical_and.reduce([(abs(each) <= limit) & (each == np.floor(each)) for each in numbers])
        return free


def may_regroup(program: Program) -> bool:
    terms = walk(expanded([*program.roots, *program.traps]))
    return any(term.kind == "lanewise" and _REGROUPING & set(term.data.flags) for term in terms)


def differences(before: Program, after: Program, inputs: Sequence[Samples], count: int) -> Differences:
    regrouped = may_regroup(before)
    old = SampledProgram(before, inputs, count, old=True, regrouped=regrouped)
    new = SampledProgram(after, inputs, count, old=False, regrouped=regrouped)
    runs = ~old.trapped & ~old.doubtful
    found = []
    for old_root, new_root, (_, type) in zip(old.roots, new.roots, before.outputs):
        element, width = type.element, type.element.width
        bits, open_before = old.lanes(old_root, width)
        new_bits, open_after = new.lanes(new_root, width)
        known = (open_before != ones(width)) & (open_after != ones(width))
        differs = (bits ^ new_bits) & ~open_before & ~open_after != 0
        differs &= ~(are_nan(bits | open_before, element) & are_nan(new_bits | open_after, element))
        differs |= are_nan(bits & ~open_before, element) & ~are_nan(new_bits | open_after, element)
        defined = runs[:, None] & ~old.values[old_root].poison_lanes(width)
        found.append(defined & known & (differs | new.values[new_root].poison_lanes(width)))
    return Differences(runs & new.trapped & ~new.doubtful, found)
