"""The small programs from which a cost model is calibrated."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import NamedTuple

from egvec.ir.arith import FLOAT, INTEGER, SHIFTS
from egvec.ir.definition import Pattern
from egvec.ir.idioms import SATURATING, SATURATING_CASTS
from egvec.ir.machine import FUSED
from egvec.ir.numbers import from_reals
from egvec.ir.ops import OPS, definition, instantiate, op_on
from egvec.ir.program import Program, Value
from egvec.ir.terms import (
    Op,
    Term,
    concat,
    const,
    lanewise,
    part,
    splat,
    split_bits,
    split_lanes,
    take,
    transform,
    variable,
)
from egvec.ir.types import BF16, F16, F32, F64, I1, I8, I16, I32, I64, WORD, Element, flat, integer, parse_element
from egvec.target.isa import Backend, BytePermute
from egvec.target.legalize import through_words
from egvec.target.model import type_key, variants_of

WORDS = 4
CONDITIONAL = ("cmpi", "cmpf", "select")
_INTEGERS = (integer(2), integer(4), I8, I16, I32, I64)
_FLOATS = (F16, BF16, F32, F64)
_SMALL_FLOATS = list(filter(None, map(parse_element, ("f8E5M2", "f8E4M3FN", "f8E5M2FNUZ", "f8E4M3FNUZ", "f4E2M1FN"))))
# Unlike each other, too large for an instruction's own small constants, and no byte masks.
_MASKS = (0x0F3C0F3C, 0x64416441, 0x13572468)


class Probe(NamedTuple):
    key: str
    program: Program
    steps: int = 0  # How many times it takes the step that it is for; 0 for an op, whose step is yet to be found.
    op: Op | None = None
    variants: tuple[str, ...] = ()
    lanes: int = 0
    others: int = 0  # Instructions that it needs besides.


def _program(inputs: Sequence[tuple[Element, int]], result: Term, element: Element) -> Program:
    return Program(tuple(flat(*x) for x in inputs), (Value(result, flat(element, result.bits // element.width)),))


def moves() -> Iterator[Probe]:
    for width in (1, 2, 4, 8, 16):
        element, each = integer(width), WORD // width
        lanes = WORDS * each
        x, y, words = variable(0, lanes * width), variable(1, lanes * width), variable(0, lanes * WORD)
        one = lanewise(Op("extui", (element,), I32), take(x, range(1, lanes, each), width))
        yield Probe(f"unpack-{element}", _program([(element, lanes)], one, I32), WORDS)
        packed = lanewise(Op("trunci", (I32,), element), words)
        yield Probe(f"pack-{element}", _program([(I32, lanes)], packed, element), lanes - WORDS)
        alternately = [lane // 2 + lanes * (lane % 2) for lane in range(2 * lanes)]
        zipped = take(concat(x, y), alternately, width)
        yield Probe(f"permute-{element}", _program([(element, lanes)] * 2, zipped, element), 2 * WORDS)
        if width == 8:  # A back end may see a permute in a shuffle of loaded bytes, and miss it after arithmetic.
            shifted = lanewise(op_on("shrui"), x, splat(4, WORD, WORDS))
            masked = [lanewise(op_on("andi"), half, splat(0x0F0F0F0F, WORD, WORDS)) for half in (x, shifted)]
            program = _program([(element, lanes)], take(concat(*masked), alternately, width), element)
            yield Probe(f"permute-{element}-computed", program, 2 * WORDS, others=3 * WORDS)
        if each > 2:
            transposed = take(x, [lane % WORDS * each + lane // WORDS for lane in range(lanes)], width)
            yield Probe(f"gather-{element}", _program([(element, lanes)], transposed, element), WORDS)
        repeated = take(x, [lane // each * each for lane in range(lanes)], width)
        yield Probe(f"broadcast-{element}", _program([(element, lanes)], repeated, element), WORDS)


def _on_words(key: str, build: Op | Pattern, constants: dict[int, int], count: int, words: int = WORDS) -> Probe:
    """The same few instructions on each of several words."""
    numbers = [number for number in range(count) if number not in constants]
    columns = [
        split_bits(variable(numbers.index(n), words * WORD), WORD)
        if n in numbers
        else [const(constants[n], WORD)] * words
        for n in range(count)
    ]
    if isinstance(build, Op):
        narrowed = (
            [part(word, 0, element.width) for word, element in zip(row, build.operands)] for row in zip(*columns)
        )
        results = [lanewise(build, *row) for row in narrowed]
    else:
        results = [instantiate(build, row) for row in zip(*columns)]
    return Probe(key, _program([(I32, words)] * len(numbers), concat(*results), I32), words)


def _examples(backend: Backend, crosses_threads: bool) -> Iterator[Op]:
    for row in backend.instructions:
        if row.crosses_threads == crosses_threads:
            yield op_on(row.name, I32, *row.examples[0])


def intrinsics(backend: Backend, chip: str) -> Iterator[Probe]:
    for op in _examples(backend, crosses_threads=False):
        if (intrinsic := definition(op).intrinsic) and chip not in (intrinsic.chips or [chip]):
            continue
        if backend.byte_permute and op.name == backend.byte_permute.name:
            yield from _permutes(op, backend.byte_permute)
        else:
            yield _on_words(op.name, op, {}, len(op.operands))
        if op.name == backend.ternary_logic:  # Its second constant takes a register, which many uses share.
            yield _on_words(f"{op.name}-const2", op, dict(enumerate(_MASKS[:2], 1)), 3, 4 * WORDS)


def _permutes(op: Op, permute: BytePermute) -> Iterator[Probe]:
    yield _on_words(op.name, op, {2: permute.selector([0, 4, 1, 5])}, 3)
    # A second constant needs a register, which a back end may fill again for each use.
    selectors = [const(permute.selector([byte, 4, byte + 1, 4]), WORD) for byte in (0, 2)]
    words = split_bits(variable(0, 2 * WORDS * WORD), WORD)
    results = [lanewise(op, word, const(0x64, WORD), selector) for word in words for selector in selectors]
    yield Probe(f"{op.name}-const2", _program([(I32, len(words))], concat(*results), I32), len(results))


def warp_ops(backend: Backend, threads: int) -> Iterator[Probe]:
    for op in (op_on("shuffle", I32, "xor", 4, threads), *_examples(backend, crosses_threads=True)):
        yield _on_words(op.name, op, {}, 1)
    for row, element in product(INTEGER + FLOAT, (I16, I32, F16, F32)):
        if row.typing == ("AA>A" if element.is_float else "aa>a") and row.commutative and "mulh" not in row.name:
            term = lanewise(op_on("subgroup_reduce", element, row.name, threads, 1), variable(0, element.width))
            yield Probe(f"subgroup_reduce-{row.name}-{element}", _program([(element, 1)], term, element), 1)


def fusions(backend: Backend) -> Iterator[Probe]:
    special = {
        "blend": {"-const": {1: 0x0F0F0F0F, 3: 0xF0F0F0F0}, "-const2": {1: 0x0F0F0F0F, 2: _MASKS[1], 3: 0xF0F0F0F0}},
        "bfe": {"-const2": {1: 4, 2: 15}},
        "sbfe": {"-const2": {1: 20, 2: 28}},
        "med3": {"-const2": {1: 5, 2: 1000}},
        "med3_down": {"-const2": {1: 1000, 2: 5}},
        **{name: {"": {1: 3}, "-const": {1: 3, 2: _MASKS[1]}} for name in ("lshl_or", "lshl_add")},
    }
    usual = {"": {}, "-const": {1: _MASKS[0]}, "-const2": {1: _MASKS[0], 2: _MASKS[1]}}
    for row in (*FUSED, *backend.fused):
        assert row.pattern
        for suffix, constants in special.get(row.name, usual).items():
            yield _on_words(row.name + suffix, row.pattern, constants, row.typing.index(">"))


def _less_than(element: Element) -> Op:
    return op_on("cmpf", element, "olt") if element.is_float else op_on("cmpi", element, "slt")


def _lanewise_ops(backend: Backend) -> Iterator[Op]:
    saturating = [OPS[name] for name in SATURATING if backend.is_llvm]
    for row in INTEGER + FLOAT + saturating:
        if row.typing in ("a>a", "aa>a", "AA>A", "A>A", "AAA>A") and not row.name.startswith("mulh"):
            few = row.trap or row.typing == "a>a" or row.is_idiom or row.name in ("minsi", "maxsi")
            for element in _FLOATS if row.on_floats else _INTEGERS[2 if few else 1 :]:
                yield op_on("fma", element, "vector") if row.name == "fma" else op_on(row.name, element)
    for element in (*_INTEGERS[1:], *_FLOATS):
        yield _less_than(element)
        yield op_on("select", element)
    for a, b in permutations((I1, *_INTEGERS), 2):
        yield from (Op(name, (a,), b) for name in (("extui", "extsi") if a.width < b.width else ("trunci",)))
    for a, b in product((I1, *_INTEGERS), _FLOATS):
        yield from (Op(name, (a,), b) for name in ("uitofp", "sitofp"))
        yield from (Op(name, (b,), a) for name in ("fptoui", "fptosi") if a.width >= 4)
    for name, a, b in product(SATURATING_CASTS if backend.is_llvm else (), (F16, F32), (I8, I16, I32)):
        yield Op(name, (a,), b)
    for a, b in permutations((*_FLOATS, *_SMALL_FLOATS), 2):
        if a.width != b.width and max(a.width, b.width) > 8 and (F64 not in (a, b) or F32 in (a, b)):
            yield Op("extf" if a.width < b.width else "truncf", (a,), b)
    for wide, small in product((F16, BF16, F32), _SMALL_FLOATS[:2] + _SMALL_FLOATS[-1:]):
        yield from (Op("scaling_extf", (small, F32), wide), Op("scaling_truncf", (wide, F32), small))


def _last_operands(op: Op, lanes: int) -> Iterator[Term]:
    element, number = op.operands[-1], len(op.operands) - 1
    yield variable(number, lanes * element.width)
    if op.name in SHIFTS:
        yield splat(min(3, element.width - 1), element.width, lanes)
        yield concat(*(const(1 + lane % 2, element.width) for lane in range(lanes)))
    elif op.name.startswith("scaling"):
        yield take(variable(number, lanes * element.width), [0] * lanes, element.width)
    elif len(op.operands) == 2:
        value = int(from_reals(7.25, element)[0]) if element.is_float else 0x2D if element.width > 4 else 5
        yield splat(value, element.width, lanes)


def ops(backend: Backend) -> Iterator[Probe]:
    """Each op on several registers. On 16-bit lanes also a register at a time, which a back end may treat better."""
    for op in _lanewise_ops(backend):
        widths = [element.width for element in (*op.operands, op.result)]
        lanes = max(8, min(32, WORDS * WORD // min(widths)))
        if op.name in CONDITIONAL and max(widths) == WORD:  # More conditions than a chip has registers for would spill.
            lanes = WORDS
        is_packed = set(widths) == {16}
        for narrow in (True, False) if is_packed else (False,):
            for last in _last_operands(op, lanes):
                args = [variable(n, lanes * element.width) for n, element in enumerate(op.operands[:-1])]
                term, inputs = lanewise(op, *args, last), [(element, lanes) for element in op.operands]
                variants = (*variants_of(term), "wide") if is_packed and not narrow else variants_of(term)
                key = "-".join([op.name, *map(str, type_key(op)), *variants])
                program = _observable(term) if op.name in CONDITIONAL else _program(inputs, term, op.result)
                yield Probe(key, _in_pairs(program) if narrow else program, 0, op, variants, lanes=lanes)


def _observable(term: Term) -> Program:
    """Conditions live in a chip's own registers, so a select is probed with the comparison that feeds it."""
    element = term.data.operands[-1]
    inputs = [variable(number, term.lanes * element.width) for number in range(4)]
    condition = lanewise(_less_than(element), *inputs[:2]) if term.data.name == "select" else term
    return _program([(element, term.lanes)] * 4, lanewise(op_on("select", element), condition, *inputs[2:]), element)


def _in_pairs(program: Program) -> Program:
    """Each op on two lanes, with its operands and result in words, as synthesis writes it."""

    def split(term: Term) -> Term:
        return concat(*map(through_words, split_lanes(term, 2))) if term.kind == "lanewise" else term

    return Program(program.inputs, (Value(transform(program.roots, split)[0], program.outputs[0].type),))
