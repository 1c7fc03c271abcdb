"""The meanings of PTX's moves, logic and integer arithmetic."""

from egvec.frontend.dialects.parsed import NotModelled
from egvec.frontend.dialects.ptx.registers import Operands, Table
from egvec.frontend.dialects.ptx.scalars import apply, compare, resized, select, shifted
from egvec.ir.ops import op_on, regroup
from egvec.ir.terms import Term, const, lanewise, take
from egvec.ir.types import I32, WORD, Element, integer, ones

_SIZE = "(16|32|64)"
_UNSIGNED_TESTS = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}


def predicate(test: str, sign: str) -> str:
    return test if test in ("eq", "ne") else sign + _UNSIGNED_TESTS.get(test, test)


def saturated(x: Term, width: int, own_sign: str, sign: str, bits: int) -> Term:
    """Lanes of that width and sign, held to the range of an integer of so many bits."""
    least, most = (-(1 << bits - 1), ones(bits - 1)) if sign == "s" else (0, ones(bits))
    if own_sign == "s" and least > -(1 << width - 1):
        x = apply("maxsi", x, least, width=width)
    return apply(f"min{own_sign}i", x, most, width=width) if most < ones(width - (own_sign == "s")) else x


def _type(kind: str, size: str) -> Element:
    """With no size, it is a predicate."""
    return Element(f"f{size}", int(size)) if kind == "f" else integer(int(size or 1))


def _move(operands: Operands, kind: str, size: str) -> Term:
    return operands.read(_type(kind, size))[0]


def _lanewise(operands: Operands, name: str, sign: str, size: str, pair: str = "") -> Term:
    bits = int(size or 1) * (2 if pair else 1)
    op = f"{name}{sign}i" if name in ("min", "max") else f"{name}i"
    return apply(op, *operands.read(bits, bits), width=int(size or 1))


def _unary(operands: Operands, name: str, size: str) -> Term:
    [x] = operands.read(int(size or 1))
    if name in ("popc", "clz"):
        return resized(apply("ctpop" if name == "popc" else "ctlz", x), WORD)
    if name == "brev":
        return regroup(take(x, reversed(range(x.bits)), 1), integer(x.bits))
    return apply("absi", x) if name == "abs" else apply("subi", 0, x) if name == "neg" else apply("xori", x, -1)


def _product(operands: Operands, name: str, half: str, sign: str, size: str) -> Term:
    width = int(size)
    if half != "lo" and width > WORD:
        raise NotModelled
    a, b, *addend = operands.read(width, width, *[width * (2 if half == "wide" else 1)] * (name == "mad"))
    product = apply("muli", *(x if half == "lo" else resized(x, 2 * width, sign) for x in (a, b)))
    if half == "hi":
        product = resized(apply("shrui", product, width), width)
    return apply("addi", product, *addend) if addend else product


def _distance(operands: Operands, sign: str, size: str) -> Term:
    a, b, total = operands.read(*[int(size)] * 3)
    return apply("addi", total, apply("subi", apply(f"max{sign}i", a, b), apply(f"min{sign}i", a, b)))


def _shift(operands: Operands, way: str, sign: str, size: str) -> Term:
    return shifted("shli" if way == "l" else "shrsi" if sign == "s" else "shrui", *operands.read(int(size), WORD))


def _funnel_shift(operands: Operands, way: str, mode: str) -> Term:
    low, high, amount = operands.read(WORD, WORD, WORD)
    if (way, mode) == ("r", "wrap"):
        return apply("funnel", high, low, amount)
    amount = apply("andi", amount, WORD - 1) if mode == "wrap" else apply("minui", amount, WORD)
    right = amount if way == "r" else apply("subi", WORD, amount)
    return select(compare("eq", right, WORD), high, apply("funnel", high, low, right))


def _low_ones(count: Term) -> Term:
    return apply("xori", shifted("shli", const(-1, WORD), count), -1)


def _extract_field(operands: Operands, sign: str) -> Term:
    x, *field = operands.read(WORD, WORD, WORD)
    start, length = (apply("andi", each, 0xFF) for each in field)
    if sign == "u":
        return apply("andi", shifted("shrui", x, start), _low_ones(length))
    spare = apply("subi", WORD, apply("minui", length, WORD))
    return shifted("shrsi", shifted("shli", shifted("shrsi", x, start), spare), spare)


def _insert_field(operands: Operands) -> Term:
    x, base, *field = operands.read(WORD, WORD, WORD, WORD)
    start, length = (apply("andi", each, 0xFF) for each in field)
    mask = shifted("shli", _low_ones(length), start)
    return apply("ori", apply("andi", shifted("shli", x, start), mask), apply("andi", base, apply("xori", mask, -1)))


def _ternary_logic(operands: Operands) -> Term:
    *words, table = operands.read(WORD, WORD, WORD, WORD)
    if table.kind != "const" or table.data > 0xFF:
        raise NotModelled
    return lanewise(op_on("lop3", I32, table.data), *words)


def _on_words(operands: Operands, name: str, *params: object) -> Term:
    """An instruction that has a row of its own."""
    return lanewise(op_on(name, I32, *params), *operands.read(WORD, WORD, WORD))


def _comparison(operands: Operands, test: str, sign: str, size: str) -> Term:
    if (sign == "b" and test not in ("eq", "ne")) or (sign == "s" and test in _UNSIGNED_TESTS):
        raise NotModelled
    a, b = operands.read(int(size), int(size))
    return compare(predicate(test, sign), a, b)


def _selection(operands: Operands, kind: str, size: str) -> Term:
    a, b, condition = operands.read(_type(kind, size), _type(kind, size), 1)
    return select(condition, a, b)


def _conversion(operands: Operands, saturates: str, sign: str, size: str, own_sign: str, own_size: str) -> Term:
    x = operands.read_low(integer(int(own_size)))
    x = saturated(x, x.bits, own_sign, sign, int(size)) if saturates else x
    return operands.filling(resized(x, int(size), own_sign), sign)


TABLE: Table = {
    rf"mov\.(?:([bsuf]){_SIZE}|pred)": _move,
    rf"(and|or|xor)\.(?:(b){_SIZE}|pred)": _lanewise,
    rf"(add|sub|min|max)\.([su]){_SIZE}": _lanewise,
    r"(add|min|max)\.([su])(16)(x2)": _lanewise,
    r"(add|sub)\.sat\.s32": lambda operands, name: apply(f"s{name}sat", *operands.read(WORD, WORD)),
    rf"(not)\.(?:b{_SIZE}|pred)": _unary,
    rf"(abs|neg)\.s{_SIZE}": _unary,
    r"(popc|clz|brev)\.b(32|64)": _unary,
    rf"(mul|mad)\.(lo|hi|wide)\.([su]){_SIZE}": _product,
    rf"sad\.([su]){_SIZE}": _distance,
    rf"sh(l)\.(b){_SIZE}": _shift,
    rf"sh(r)\.([bsu]){_SIZE}": _shift,
    r"shf\.([lr])\.(wrap|clamp)\.b32": _funnel_shift,
    r"bfe\.([su])32": _extract_field,  # On 64 bits, ptxas reads more of the position than the manual says.
    r"bfi\.b32": _insert_field,
    r"lop3\.b32": _ternary_logic,
    r"(prmt)\.b32": _on_words,
    r"(dp4a)\.([su])32\.([su])32": _on_words,
    r"dp2a\.(lo|hi)\.([su])32\.([su])32": lambda operands, half, a, b: _on_words(
        operands, "dp2a", a, b, int(half == "hi")
    ),
    rf"setp\.(eq|ne|lt|le|gt|ge|lo|ls|hi|hs)\.([bsu]){_SIZE}": _comparison,
    rf"selp\.([bsuf]){_SIZE}": _selection,
    r"cvt(\.sat)?\.([su])(8|16|32|64)\.([su])(8|16|32|64)": _conversion,
}
