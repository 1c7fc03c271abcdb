"""Finds the integers that a loop carries in more than a word, though a word would do.

There are two reasons, and each is proved by an induction over the run:
- Demanded bits. Nothing that is stored, returned or tested depends on the high bits, as when a sum in i64 is truncated
  after the loop. Each op that they reach is proved to keep them out of the low word of its result.
- Ranges. The value starts at a constant, and an iteration is proved to add so little that all of them together cannot
  leave the word.
"""

from collections.abc import Iterator
from functools import lru_cache

from egvec.analysis.facts import Facts
from egvec.analysis.trips import trip_count
from egvec.frontend.dialects.parsed import NotModelled
from egvec.graphs import reachable
from egvec.ir.dataflow import inputs_of, program_of, type_of
from egvec.ir.kernel import Name
from egvec.ir.loops import Loop, handed_on
from egvec.ir.ops import op_on
from egvec.ir.program import Program, Prover, Value
from egvec.ir.terms import Op, Term, concat, const, lanewise, split_bits, substitute, transform, variable, walk
from egvec.ir.types import I32, WORD, Element, Type, flat, integer, ones
from egvec.passes.carried_layouts import Carried

# They fetch a value from another thread, a word at a time.
_EXCHANGES = ("gpu.shuffle", "amdgpu.dpp", "rocdl.update.dpp", "rocdl.permlanex16", "rocdl.readlane")


def is_wide(type: Type) -> bool:
    return not type.element.is_float and type.element.width > WORD


def truncated(term: Term, element: Element, to: Element = I32) -> Term:
    return lanewise(Op("trunci", (element,), to), term)


def extended(term: Term, to: Element, element: Element = I32) -> Term:
    return lanewise(Op("extsi", (element,), to), term)


def only_low_word_matters(name: Name, prove: Prover) -> bool:
    try:
        return bool(reachable([name], lambda each: _high_bits_reach(each, prove)))
    except NotModelled:
        return False


def _high_bits_reach(name: Name, prove: Prover) -> Iterator[Name]:
    """The values whose high bits depend on those of this one. Raises NotModelled if anything else may."""
    for op in name.users:
        if op.name in _EXCHANGES:
            yield op.results[0]
        elif handed := [each for operand, each in handed_on(op) if operand is name]:
            if op.name == "scf.for" and name in op.operands[:3]:
                raise NotModelled
            yield from handed
        elif op.meaning is None or op.is_pinned or any(result.is_defined for result in op.results):
            raise NotModelled
        elif not _ignores_high_bits(program := program_of([op], inputs_of([op]), list(op.meaning)), False, prove):
            if not _ignores_high_bits(program, True, prove):
                raise NotModelled
            yield from (result for result in op.meaning if is_wide(type_of(result)))


@lru_cache(maxsize=256)
def _ignores_high_bits(op: Program, in_low_words: bool, prove: Prover) -> bool:
    """Whether the op's results, or their low words, stay the same whatever the high bits of its operands are."""
    if op.traps:
        return False
    count, others = len(op.inputs), []
    for number, type in enumerate(op.inputs):
        own = variable(number, type.bits)
        if is_wide(type):
            lanes = zip(*(split_bits(each, type.element.width) for each in (own, variable(count + number, type.bits))))
            own = concat(
                *(word for low, high in lanes for word in (split_bits(low, WORD)[0], *split_bits(high, WORD)[1:]))
            )
        others.append(own)
    outputs = tuple(
        Value(truncated(term, type.element), flat(I32, type.lanes))
        if in_low_words and is_wide(type)
        else Value(term, type)
        for term, type in op.outputs
    )
    before = Program(op.inputs * 2, outputs, maybe_poison=frozenset(range(count)))
    return prove(before, before.with_roots([substitute(root, others) for root in before.roots]))


def stays_in_a_word(value: Carried, start: Value | None, loop: Loop, prove: Prover) -> bool:
    """As a signed number."""
    trips, element = trip_count(loop), value.type.element
    if not trips or not start or start.term.kind != "const":
        return False
    [step] = transform([value.following], lambda term: const(0, term.bits) if term is value.current else term)
    first = Facts(constant=start.term).at(element.width).signed
    room = ones(WORD - 1) - max(-first.low, first.high)
    if room < trips:
        return False
    bits = (room // trips).bit_length()  # Of a signed step that is small enough.
    small = extended(truncated(step, element, integer(bits)), element, integer(bits))
    following = [value.following, lanewise(op_on("addi", element), value.current, small)]
    inputs = [term for term in walk(following) if term.kind == "input"]
    renumbered = {term: variable(number, term.bits) for number, term in enumerate(inputs)}
    types = tuple(flat(integer(1), term.bits) for term in inputs)
    before, after = (
        Program(types, (Value(root, value.type),)) for root in transform(following, lambda t: renumbered.get(t, t))
    )
    return prove(before, after)
