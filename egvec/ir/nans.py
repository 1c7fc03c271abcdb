"""Which bits of a NaN are free. Arithmetic may give any NaN, but a copy, a select or a new sign keeps the bits."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce

from egvec.ir.arith import SIGN_OPS
from egvec.ir.floats import infinity
from egvec.ir.ops import definition, is_op, op_on
from egvec.ir.program import Value
from egvec.ir.terms import Op, Term, const, lanewise, pieces, poison, rebuild, splat, take, walk
from egvec.ir.types import I1, Element, Type, flat, integer


def makes_nans(term: Term) -> bool:
    """Whether it is arithmetic on floats that gives floats."""
    if term.kind == "composite":
        return bool(term.data.result.element.is_float)
    op = term.data
    if term.kind != "lanewise" or not definition(op).on_floats or op.name in (*SIGN_OPS, "sitofp", "uitofp"):
        return False
    return bool(op.result.is_float)


def shows_nan_bits(outputs: Sequence[Value]) -> bool:
    """Whether the bits of a NaN that an op makes could show, which they do unless it stays a whole float."""
    made: dict[Term, int] = {}

    def shows(term: Term, width: int) -> bool:
        return any(s in made and (made[s] != width or start % width or size % width) for s, start, size in pieces(term))

    for term in walk(output.term for output in outputs):
        if term.kind in ("lanewise", "composite"):
            op = term.data
            elements = [x if isinstance(op, Op) else x.element for x in (*op.operands, op.result)]
            looks = isinstance(op, Op) and op.name == "copysign"
            if any(shows(arg, e.width if e.is_float and not looks else -1) for arg, e in zip(term.args, elements)):
                return True
            if elements[-1].is_float and op.name not in ("uitofp", "sitofp"):
                made[term] = elements[-1].width
    return any(shows(root, type.element.width if type.element.is_float else -1) for root, type in outputs)


def as_computed(value: Value) -> Value:
    """With the type of its floats, if float ops make all its lanes. A register of PTX does not say what it holds."""
    parts = pieces(value.term)
    elements = {source.data.result if source.kind == "lanewise" else I1 for source, _, _ in parts}
    element = elements.pop()
    if (
        elements
        or not element.is_float
        or any(start % element.width or size % element.width for _, start, size in parts)
    ):
        return value
    lanes = value.term.bits // element.width
    return value._replace(type=flat(element, lanes) if lanes > 1 else Type(element))


def exact_parts(old: Value, new: Term, only_inputs: bool) -> Iterator[tuple[Value, Term]]:
    """Pairs of integers that must be equal, beyond the two being equal floats or both NaNs.

    The old one is poison, and so asks for nothing, in the lanes that arithmetic has made. With `only_inputs`, it is
    poison in all but the copies of inputs.
    """
    element, lanes = old.type.element, old.type.lanes
    if not element.is_float:
        return
    whole, signs = (_fixed(old.term, only_inputs, only_signs) for only_signs in (False, True))
    if any(source.kind != "poison" for source, _, _ in pieces(whole)):
        yield Value(whole, flat(integer(element.width), lanes)), new
    if signs is not whole:
        tops = range(element.width - 1, new.bits, element.width)
        yield Value(take(signs, tops, 1), flat(I1, lanes)), take(new, tops, 1)


def _fixed(root: Term, only_inputs: bool, only_signs: bool) -> Term:
    done: dict[Term, Term] = {}
    for term in walk([root], stop=lambda each: not is_copy(each)):
        if not is_copy(term):
            is_free = term.kind != "input" if only_inputs else makes_nans(term)
            done[term] = poison(term.bits) if is_free else term
            continue
        args = [done[arg] for arg in term.args]
        if is_op(term, "select"):
            args[0] = term.args[0]
        elif only_signs and is_op(term, "absf", "copysign") and args[0] is not term.args[0]:
            args[0] = const(0, term.bits)
        done[term] = rebuild(term, args)
    return done[root]


def is_copy(term: Term) -> bool:
    return term.kind in ("gather", "concat") or is_op(term, "select", "bitcast", "fence", *SIGN_OPS)


def with_signalling_nans(term: Term) -> Term:
    """LLVM's `minnum` and `maxnum` may give a NaN, and not the other operand, where one is a signalling NaN."""
    if not is_op(term, "minnumf", "maxnumf") or "nnan" in term.data.flags:
        return term
    element = term.data.result
    either = lanewise(op_on("ori", I1), *(_is_signalling(arg, element) for arg in term.args))
    anything = lanewise(Op("other", (element,), element, ("llvm.signalling", "")), term)
    return lanewise(Op("select", (I1, element, element), element), either, anything, term)


def with_signalling_results(term: Term) -> Term:
    """Arithmetic may pass on a signalling NaN without making it quiet."""
    element, lanes = term.data.result, term.lanes
    tests = [_is_signalling(arg, own) for arg, own in zip(term.args, term.data.operands) if own.is_float]
    passes = lanewise(Op("other", (element,), I1, ("llvm.signalling", "")), term)
    # The result is a NaN there anyway. To say so spares the prover a look into the op.
    conditions = [
        passes,
        lanewise(op_on("cmpf", element, "uno"), term, term),
        reduce(partial(lanewise, op_on("ori", I1)), tests),
    ]
    passes = reduce(partial(lanewise, op_on("andi", I1)), conditions)
    least = splat(infinity(element) + 1, element.width, lanes)
    return lanewise(Op("select", (I1, element, element), element), passes, least, term)


def _is_signalling(x: Term, element: Element) -> Term:
    bits, half = integer(element.width), 1 << element.format.mantissa - 1

    def each(number: int) -> Term:
        return splat(number, element.width, x.bits // element.width)

    magnitude = lanewise(op_on("andi", bits), x, each((1 << element.width - 1) - 1))
    above_infinity = lanewise(op_on("subi", bits), magnitude, each((1 << element.width - 1) - 2 * half + 1))
    return lanewise(op_on("cmpi", bits, "ult"), above_infinity, each(half - 1))
