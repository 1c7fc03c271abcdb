"""From terms to PTX's instructions. PTX has no vectors, so a narrow lane is computed in a word of its own."""

from collections.abc import Sequence

from egvec.frontend.dialects.forms import Form
from egvec.frontend.dialects.ptx.integers import saturated
from egvec.frontend.dialects.ptx.scalars import apply, resized
from egvec.frontend.dialects.read.ptx import INSTRUCTION, PACK, REGISTER_SIZES, UNPACK
from egvec.frontend.dialects.write.builders import Operand, Unwritable
from egvec.frontend.dialects.write.llvm import LlvmBuilder
from egvec.frontend.dialects.write.ptx_registers import Registers
from egvec.ir.idioms import SATURATING
from egvec.ir.nans import makes_nans
from egvec.ir.ops import definition, expanded, is_op, op_on
from egvec.ir.program import Value
from egvec.ir.terms import (
    Op,
    Term,
    concat,
    const,
    lanewise,
    part,
    rebuild,
    splat,
    split_lanes,
    substitute,
    transform,
    variable,
    walk,
)
from egvec.ir.types import BF16, F16, F32, F64, I32, WORD, Type, integer, ones
from egvec.target.backends.nvptx import INTEGER_ROUNDINGS

# The mnemonic less its size, and how each narrow operand must be extended: by its sign, by zeros, or anyhow.
_INTEGER = {
    "addi": ("add.s", ".."),
    "subi": ("sub.s", ".."),
    "muli": ("mul.lo.s", ".."),
    "shli": ("shl.b", ".u"),
    "shrui": ("shr.u", "uu"),
    "shrsi": ("shr.s", "su"),
    "absi": ("abs.s", "s"),
    **{f"{name}{sign}i": (f"{name}.{sign}", sign * 2) for name in ("min", "max") for sign in "su"},
}
_BITWISE = {"andi": "and", "ori": "or", "xori": "xor"}
_FLOAT = {"addf": "add", "subf": "sub", "mulf": "mul", "divf": "div.rn", "fma": "fma.rn", "negf": "neg", "absf": "abs"}
_FLOAT |= {"minnumf": "min", "maxnumf": "max", "minimumf": "min.NaN", "maximumf": "max.NaN"}
_ROUNDINGS = {name: rounding for rounding, name in INTEGER_ROUNDINGS.items()}
# The instructions that LLVM IR calls as intrinsics, each with its operands in PTX's order.
_ROWS = {
    "prmt": ("prmt.b32", (0, 1, 2)),
    "funnel": ("shf.r.wrap.b32", (1, 0, 2)),
    "dp4a": ("dp4a.{}32.{}32", (0, 1, 2)),
    "dp2a": ("dp2a.{half}.{}32.{}32", (0, 1, 2)),
    **{f"ff2{type}x2": (f"cvt.rn.{type}x2.f32", (1, 0)) for type in (F16, BF16)},
    **{f"{type}x2": (f"cvt.rn.f16x2.{type}x2", (0,)) for type in ("e4m3", "e5m2")},
}
_BF16_ONE, _BF16_SIGN = 0x3F80, 0x8000


def _is_register(type: Type) -> bool:
    return type.bits in (1, *REGISTER_SIZES) and type == Type(integer(type.bits))


def write_ptx(inputs: Sequence[Type], outputs: Sequence[Value]) -> Form:
    out = LlvmBuilder(len(inputs))

    def as_operand(x: Term) -> Operand:
        type = Type(integer(x.bits))
        return out.constant(x, type) if x.kind == "const" else Operand(x.data, type)

    def emit(text: str, operands: Sequence[Term], types: Sequence[Type], name: str = INSTRUCTION) -> list[Term]:
        made = out.emit_many(name, list(map(as_operand, operands)), types, text=text)
        return [variable(each.number, each.type.bits) for each in made]

    def holes(first: int, count: int) -> str:
        return f"{{{', '.join(f'${number}' for number in range(first, first + count))}}}"

    def taken(number: int, type: Type) -> Term:
        whole, count = variable(number, type.bits), -(-type.bits // WORD)
        if _is_register(type):
            return whole
        return part(
            concat(*emit(f"unpack.u32 {holes(0, count)}, ${count}", [whole], [Type(I32)] * count, UNPACK)), 0, type.bits
        )

    def given(x: Term, type: Type) -> int:
        if type.bits in (1, *REGISTER_SIZES):
            return as_operand(registers.register(x)).number
        words = [registers.word(each) for each in words_of(x)]
        return int(emit(f"pack.b32 $0, {holes(1, len(words))}", words, [type], PACK)[0].data)

    registers = Registers(lambda text, operands, sizes: emit(text, operands, [Type(integer(size)) for size in sizes]))
    arguments = [taken(number, type) for number, type in enumerate(inputs)]
    lowered = lower([substitute(term, arguments) for term, _ in outputs], registers)
    results = tuple(given(term, output.type) for term, output in zip(lowered, outputs))
    return Form(tuple(inputs), tuple(out.lines), results)


def words_of(x: Term) -> list[Term]:
    """The last may be short."""
    return [part(x, low, min(WORD, x.bits - low)) for low in range(0, x.bits, WORD)]


def lower(roots: Sequence[Term], registers: Registers) -> list[Term]:
    """Makes the instructions for terms whose inputs are registers. Each result is wiring on registers."""

    def unfenced(term: Term) -> Term:
        """An instruction that states its rounding is not fused."""
        if not is_op(term, "fence"):
            return term
        [x] = term.args
        return lanewise(x.data._replace(flags=()), *x.args) if x.kind == "lanewise" else x

    roots = transform(roots, unfenced)
    # `neg` and `abs` may change a NaN's bits, so they are only for values that go into arithmetic.
    seen = {*roots, *(arg for term in walk(roots) if not makes_nans(term) for arg in term.args)}
    lowering, done = _Lowering(registers), dict[Term, Term]()
    for term in walk(roots):
        own = rebuild(term, [done[arg] for arg in term.args])
        done[term] = lowering.step(_on_bits(own) if is_op(term, "negf", "absf") and term in seen else own)
    return [done[root] for root in roots]


def _on_bits(term: Term) -> Term:
    width = term.data.result.width
    name, mask = ("xori", 1 << width - 1) if is_op(term, "negf") else ("andi", ones(width - 1))
    return apply(name, term.args[0], mask, width=width)


class _Lowering:
    def __init__(self, registers: Registers) -> None:
        self.out = registers

    def step(self, term: Term) -> Term:
        """Its operands have been lowered."""
        if term.kind == "poison":
            return const(0, term.bits)
        if term.kind not in ("lanewise", "composite"):
            return term
        if term.kind == "composite":
            return lower([substitute(term.data.body, term.args)], self.out)[0]
        op, row = term.data, definition(term.data)
        if op.name == "bitcast":
            return term.args[0]
        if op.name in _BITWISE and 1 < op.result.width <= WORD:
            return concat(*(self._bitwise(op, *pair) for pair in zip(*map(words_of, term.args))))
        if row.value is None and not row.intrinsic:
            return lower(expanded([term]), self.out)[0]
        in_pairs = op.name in _FLOAT and op.result in (F16, BF16) and term.lanes % 2 == 0
        return concat(*(self._lane(lane) for lane in split_lanes(term, 2 if in_pairs else 1)))

    def _bitwise(self, op: Op, a: Term, b: Term) -> Term:
        return part(
            self.out.instruction(f"{_BITWISE[op.name]}.b32", WORD, self.out.word(a), self.out.word(b)), 0, a.bits
        )

    def _lane(self, term: Term) -> Term:
        op, row = term.data, definition(term.data)
        if row.intrinsic:
            return self._row(op, [self.out.register(arg) for arg in term.args])
        if op.name == "select":
            return self._select(*term.args)
        if any(each.is_float and each not in (F16, BF16, F32, F64) for each in (*op.operands, op.result)):
            raise Unwritable(op.name)
        return self._float(term) if row.on_floats else self._integer(op, term.args)

    def _row(self, op: Op, operands: list[Term]) -> Term:
        intrinsic = definition(op).intrinsic
        if intrinsic and intrinsic.kind == "assembly" and intrinsic.register == "r":
            given = [operands[each] if isinstance(each, int) else const(0, WORD) for each in intrinsic.arguments]
            return self.out.assembly(intrinsic.name.format(*op.params).removesuffix(";"), given, [WORD])[0]
        if op.name not in _ROWS:
            raise Unwritable(op.name)
        mnemonic, order = _ROWS[op.name]
        mnemonic = mnemonic.format(*op.params, half="hi" if op.params[2:] == (1,) else "lo")
        return self.out.instruction(mnemonic, WORD, *(operands[number] for number in order))

    def _extended(self, x: Term, sign: str) -> Term:
        """To a register of 32 or 64 bits."""
        if x.bits <= WORD:
            return self.out.word(x, sign.strip("."))
        if x.bits != 2 * WORD:
            raise Unwritable(f"i{x.bits}")
        return self.out.register(x)

    def _select(self, condition: Term, a: Term, b: Term) -> Term:
        if condition.kind == "const":
            return a if condition.data else b
        arms = [self.out.register(x) if x.bits in REGISTER_SIZES else self._extended(x, "") for x in (a, b)]
        size = arms[0].bits
        return part(self.out.instruction(f"selp.b{size}", size, *arms, self.out.register(condition)), 0, a.bits)

    def _integer(self, op: Op, args: Sequence[Term]) -> Term:
        out, x, width = self.out, args[0], op.result.width
        size = WORD if x.bits <= WORD else 2 * WORD
        if op.name == "trunci":
            return part(x, 0, width)
        if op.name == "extui":
            return concat(x, const(0, width - x.bits))
        if op.name == "extsi":
            word = self._extended(x, "s")
            return part(out.instruction("cvt.s64.s32", 2 * WORD, word) if width > WORD else word, 0, width)
        if op.name in _BITWISE:
            if width == 1 and not any(arg.kind == "const" for arg in args):
                return out.instruction(f"{_BITWISE[op.name]}.pred", 1, *map(out.register, args))
            return (
                self._bitwise(op, *args)
                if width == 1
                else out.instruction(f"{_BITWISE[op.name]}.b64", size, *(self._extended(arg, "") for arg in args))
            )
        if op.name == "cmpi":
            sign, test = op.params[0][:-2] or "u", op.params[0][-2:]
            return out.instruction(f"setp.{test}.{sign}{size}", 1, *(self._extended(arg, sign) for arg in args))
        if op.name in SATURATING and width < WORD:
            sign, name = op.name[0], op.name[1:4]
            exact = apply(f"{name}i", *(resized(arg, WORD, sign) for arg in args))
            return part(lower([saturated(exact, WORD, "s", sign, width)], out)[0], 0, width)
        if op.name in ("saddsat", "ssubsat") and width == WORD:
            return out.instruction(f"{op.name[1:4]}.sat.s32", WORD, *map(out.word, args))
        if op.name in ("mulhu", "mulhs") and width == WORD:
            return out.instruction(f"mul.hi.{op.name[-1]}32", WORD, *map(out.word, args))
        if (op.name == "ctpop" and width <= WORD) or (op.name == "ctlz" and width == WORD):
            return part(
                out.instruction("popc.b32" if op.name == "ctpop" else "clz.b32", WORD, out.word(x, "u")), 0, width
            )
        if op.name not in _INTEGER:
            raise Unwritable(op.name)
        mnemonic, signs = _INTEGER[op.name]
        if op.name.startswith("sh") and width > WORD:  # An amount is always a word.
            args = [x, part(args[1], 0, WORD)]
        return part(out.instruction(f"{mnemonic}{size}", size, *map(self._extended, args, signs)), 0, width)

    def _float(self, term: Term) -> Term:
        op, out, args = term.data, self.out, term.args
        source, result = op.operands[0], op.result
        if op.name == "copysign":
            return concat(part(args[0], 0, result.width - 1), part(args[1], result.width - 1, 1))
        if op.name in ("sitofp", "uitofp"):
            x, sign = self._extended(args[0], op.name[0]), op.name[0]
            if result == BF16 and source.width <= 16:  # Exact in an f32. Only sm_90 and later convert in one step.
                return out.instruction("cvt.rn.bf16.f32", 16, out.instruction(f"cvt.rn.f32.{sign}32", WORD, x))
            return out.instruction(f"cvt.rn.{result}.{sign}{x.bits}", result.width, x)
        if result == BF16 and op.name in ("addf", "subf", "mulf") and "contract" not in op.flags:
            return self._float(_as_fma(term))
        operands = list(map(out.register, args))
        if op.name in _FLOAT:
            rounding = ".rn" * (op.name in ("addf", "subf", "mulf") and "contract" not in op.flags)
            return out.instruction(
                f"{_FLOAT[op.name]}{rounding}.{result}{'x2' * (term.lanes > 1)}", term.bits, *operands
            )
        if op.name == "cmpf" and op.params[0] not in ("true", "false"):
            test = op.params[0]
            test = {"ord": "num", "uno": "nan"}.get(test, test[1:] + "u" * (test[0] == "u"))
            return out.instruction(f"setp.{test}.{source}", 1, *operands)
        if op.name.startswith("fpto"):
            size = result.width if op.name.endswith("sat") or result.width > WORD else WORD
            return part(
                out.instruction(f"cvt.rzi.{op.name[4]}{size}.{source}", max(size, WORD), *operands), 0, result.width
            )
        if op.name in _ROUNDINGS:
            return out.instruction(f"cvt.{_ROUNDINGS[op.name]}.{result}.{source}", result.width, *operands)
        if op.name in ("extf", "truncf") and op.params in ((), ("to_nearest_even",)):
            return out.instruction(f"cvt{'.rn' * (op.name == 'truncf')}.{result}.{source}", result.width, *operands)
        raise Unwritable(op.name)


def _as_fma(term: Term) -> Term:
    """Before sm_90, that is all the arithmetic that there is on bf16."""
    a, b = term.args

    def each(bits: int) -> Term:
        return splat(bits, BF16.width, term.lanes)

    operands = {
        "addf": (a, each(_BF16_ONE), b),
        "subf": (b, each(_BF16_ONE | _BF16_SIGN), a),
        "mulf": (a, b, each(_BF16_SIGN)),
    }
    return lanewise(op_on("fma", BF16), *operands[term.data.name])
