"""An instruction on one lane, as C that is defined wherever the instruction is, and also where that gives poison."""

from collections.abc import Sequence

from egvec.ir.types import F16, F64, Element, ones
from egvec.tools.cpp.cpu.values import c_type, container, frozen, number, recast
from egvec.tools.cpp.pure import LeftOut

WRAPPING = {"add": "+", "sub": "-", "mul": "*"}
BITWISE = {"and": "&", "or": "|", "xor": "^"}
SHIFTS = {"shl": ("u", "<<"), "lshr": ("u", ">>"), "ashr": ("s", ">>")}
ON_FLOATS = {"fadd": "+", "fsub": "-", "fmul": "*", "fdiv": "/"}
EXTREMES = {"llvm.umin": "ult", "llvm.umax": "ugt", "llvm.smin": "slt", "llvm.smax": "sgt"}
RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_DIVISIONS = {"udiv": "/", "sdiv": "/", "urem": "%", "srem": "%"}
_OPPOSITES = {"ueq": "one", "ugt": "ole", "uge": "olt", "ult": "oge", "ule": "ogt", "une": "oeq", "uno": "ord"}
_ROUNDINGS = ("floor", "ceil", "trunc", "round", "roundeven", "rint", "nearbyint")
_BUILT_IN = {f"llvm.{name}": name for name in (*_ROUNDINGS, "fabs", "copysign", "fma", "sqrt", "lrint", "lround")}
_BUILT_IN |= {"llvm.minnum": "fmin", "llvm.maxnum": "fmax"}


def float_comparison(predicate: str, a: str, b: str, negation: str) -> str:
    if predicate in _OPPOSITES:
        return f"({negation}{float_comparison(_OPPOSITES[predicate], a, b, negation)})"
    if predicate == "one":
        return f"(({a} < {b}) | ({a} > {b}))"
    if predicate == "ord":
        return f"(({a} == {a}) & ({b} == {b}))"
    if predicate[1:] not in RELATIONS:
        raise LeftOut(f"it has fcmp {predicate}")
    return f"({a} {RELATIONS[predicate[1:]]} {b})"


def _promoted(element: Element) -> int:
    """C would do narrower arithmetic in `int`, which may not overflow."""
    return max(32, container(element))


def extended(x: str, element: Element, sign: str) -> str:
    """As a number of 32 or 64 bits."""
    wide = _promoted(element)
    if sign == "u" or element.width == wide:
        return f"({c_type(sign, wide)}){x}"
    if element.width == container(element):
        return f"({c_type('s', wide)})({c_type('s', element.width)}){x}"
    spare = wide - element.width
    return f"(({c_type('s', wide)})(({c_type('u', wide)}){x} << {spare}) >> {spare})"


def wrapped(expression: str, element: Element) -> str:
    cast, width = f"({c_type('u', container(element))})", element.width
    return (
        f"{cast}({expression})"
        if width == container(element)
        else f"{cast}(({expression}) & {number(ones(width), width)})"
    )


def scalar(opcode: str, operands: Sequence[str], source: Element, result: Element, predicate: str = "") -> str:
    """`source` is the type of the first operand."""
    if opcode == "select" and result == F16:  # As bits, or clang would branch.
        condition, a, b = operands
        return recast(f"(egvec_u16)({condition} ? {recast(a, 16, 'f', 'u')} : {recast(b, 16, 'f', 'u')})", 16, "u", "f")
    if opcode == "select":
        return "({} ? {} : {})".format(*operands)
    if opcode == "freeze":
        return operands[0]
    if opcode in ("sitofp", "uitofp"):
        return f"({c_type('f', container(result))}){extended(operands[0], source, opcode[0])}"
    if source.is_float:
        return _on_floats(opcode, operands, source, result, predicate)
    return wrapped(_on_integers(opcode, operands, source, predicate), result)


def _on_floats(opcode: str, operands: Sequence[str], source: Element, result: Element, predicate: str) -> str:
    """Halves are worked on as floats, which round a sum, a product or a quotient of theirs as they would."""
    xs, cast = [f"{'(float)' * (source == F16)}{x}" for x in operands], f"({c_type('f', container(result))})"
    if opcode in ON_FLOATS:
        return f"{cast}({xs[0]} {ON_FLOATS[opcode]} {xs[1]})"
    if opcode in ("fneg", "llvm.fabs") and source == F16:
        change = "^ 0x8000" if opcode == "fneg" else "& 0x7fff"
        return recast(f"(egvec_u16)({recast(operands[0], 16, 'f', 'u')} {change})", 16, "u", "f")
    if opcode == "fneg":
        return f"(-{xs[0]})"
    if opcode == "fcmp":
        return wrapped(float_comparison(predicate, xs[0], xs[1], "!"), result)
    if opcode in ("fpext", "fptrunc"):
        return cast + operands[0]
    if opcode in ("fptosi", "fptoui"):
        type = c_type(opcode[4], _promoted(result))
        return wrapped(frozen(type, "r", f"({type}){xs[0]}"), result)
    if opcode in _BUILT_IN and source != F16:
        call = f"__builtin_{_BUILT_IN[opcode]}{'f' * (source != F64)}({', '.join(xs)})"
        return call if result.is_float else wrapped(call, result)
    raise LeftOut(f"it has {opcode} on {source}")


def _on_integers(opcode: str, operands: Sequence[str], element: Element, predicate: str) -> str:
    width, wide = element.width, _promoted(element)
    by_sign = {sign: [extended(x, element, sign) for x in operands] for sign in "us"}
    unsigned, signed = by_sign["u"], by_sign["s"]
    a, b = unsigned[0], unsigned[min(1, len(unsigned) - 1)]
    if symbol := (WRAPPING | BITWISE).get(opcode):
        return f"{a} {symbol} {b}"
    if opcode in _DIVISIONS:
        return f" {_DIVISIONS[opcode]} ".join(by_sign[opcode[0]])
    if opcode in SHIFTS:
        sign, symbol = SHIFTS[opcode]
        return f"{by_sign[sign][0]} {symbol} ({b} & {wide - 1})"
    if opcode == "icmp":
        return f" {RELATIONS[predicate[-2:]]} ".join(signed if predicate[0] == "s" else unsigned)
    if opcode in EXTREMES:
        return f"{_on_integers('icmp', operands, element, EXTREMES[opcode])} ? {a} : {b}"
    match opcode:
        case "zext" | "trunc":
            return a
        case "sext":
            return signed[0]
        case "llvm.abs":
            return f"{signed[0]} < 0 ? 0 - {a} : {a}"
        case "llvm.uadd.sat":
            return f"{wrapped(f'{a} + {b}', element)} < {a} ? {number(ones(width), wide)} : {a} + {b}"
        case "llvm.usub.sat":
            return f"{a} > {b} ? {a} - {b} : 0"
        case "llvm.sadd.sat" | "llvm.ssub.sat":
            whole, other = (f"({a} + {b})", f"~{b}") if "add" in opcode else (f"({a} - {b})", b)
            overflows = f"(({a} ^ {other}) & ({a} ^ {whole})) >> {width - 1} & 1"
            return f"({overflows}) ? {number(ones(width - 1), wide)} + ({a} >> {width - 1}) : {whole}"
        case "llvm.ctpop":
            return f"__builtin_popcount{'ll' * (wide == 64)}({a})"
        case "llvm.ctlz":
            return f"{a} ? __builtin_clz{'ll' * (wide == 64)}({a}) - {wide - width} : {width}"
        case "llvm.cttz":
            return f"{a} ? __builtin_ctz{'ll' * (wide == 64)}({a}) : {width}"
        case "llvm.bswap":
            return f"__builtin_bswap{wide}({a}) >> {wide - width}"
        case "llvm.fshl":
            return f"{a} << {unsigned[2]} % {width} | {b} >> 1 >> ({width - 1} - {unsigned[2]} % {width})"
        case "llvm.fshr":
            return f"{a} << 1 << ({width - 1} - {unsigned[2]} % {width}) | {b} >> {unsigned[2]} % {width}"
    raise LeftOut(f"it has {opcode}")
