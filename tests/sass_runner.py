"""Runs the straight-line integer code that ptxas makes for sm_75. It takes nothing from egvec's meanings."""

import operator
import re

from triton_on_cpu import lop3, prmt

_WORD = (1 << 32) - 1


def _signed(x, bits=32):
    return (x & (1 << bits) - 1) - ((x >> bits - 1 & 1) << bits)


def _fields(word, type):
    bits = int(type[1:])
    return [_signed(word >> at, bits) if type[0] == "S" else word >> at & (1 << bits) - 1 for at in range(0, 32, bits)]


def _clamped(x, type):
    size = 1 << int(type[1:])
    return min(max(x, -size // 2), size // 2 - 1) if type[0] == "S" else min(max(x, 0), size - 1)


def _shift(modes, low, amount, high):
    limit = 64 if {"U64", "S64"} & set(modes) else 32
    amount = amount % limit if "W" in modes else min(amount, limit)
    both = _signed(high << 32 | low, 64) if {"S32", "S64"} & set(modes) else high << 32 | low
    return (both << amount if "L" in modes else both >> amount) >> 32 * ("HI" in modes)


def _result(name, modes, xs):
    a, b, c, d = [*xs, 0, 0, 0][:4]
    number = (lambda x: x) if "U32" in modes else _signed
    match name, *modes[:1]:
        case ("MOV",) | ("UMOV",) | ("IADD3",):
            return sum(xs)
        case ("IMAD", "HI"):
            return number(a) * number(b) >> 32
        case ("IMAD", *_):
            return a * b + c
        case ("LOP3", "LUT"):
            return lop3(a, b, c, d)
        case ("PRMT",):
            return prmt(a, c, b)
        case ("SHF", _):
            return _shift(modes, a, b, c)
        case ("LEA", "HI"):
            return b + (_signed(a) << c if "SX32" in modes else (c << 32 | a) << d) // (1 << 32)
        case ("SEL",):
            return a if c else b
        case ("IMNMX", *_):
            return (min if c else max)(number(a), number(b))
        case ("ISETP", test):
            holds = getattr(operator, test.lower())(number(b), number(c))
            return getattr(operator, {"AND": "and_", "OR": "or_", "XOR": "xor"}[modes[-1]])(holds, d)
        case ("PLOP3", "LUT"):
            return xs[4] >> 4 * b + 2 * c + d & 1
        case ("IABS",):
            return abs(_signed(a))
        case ("POPC",):
            return a.bit_count()
        case ("FLO", "U32"):
            return a.bit_length() - 1
        case ("BREV",):
            return int(f"{a:032b}"[::-1], 2)
        case ("BMSK",):
            return (1 << min(b, 32)) - 1 << min(a, 32)
        case ("SGXT", *_):
            return a & (1 << min(b, 32)) - 1 if modes or not b else _signed(a, min(b, 32))
        case ("VABSDIFF", *_):
            return abs(number(a) - number(b)) + c
        case ("VABSDIFF4", type):
            lanes = [abs(x - y) for x, y in zip(_fields(a, type), _fields(b, type))]
            return sum(lanes) + c if "ACC" in modes else int.from_bytes(lanes, "little")
        case ("IDP", _):
            return c + sum(map(operator.mul, _fields(a, modes[-2]), _fields(b, modes[-1])[2 * ("HI" in modes) :]))
        case ("I2I", type):
            return _clamped(_signed(a), type)
        case ("I2IP", type):
            return c << 16 | _clamped(_signed(a), type) % 256 << 8 | _clamped(_signed(b), type) % 256
    raise NotImplementedError((name, modes))


def parse(code):
    """Each instruction before the return: its guard, name, modifiers and operands."""
    lines = re.findall(
        r"/\*\w+\*/\s+(?:@(\S+) )?(\w+)([\w.]*) (.*?) ?;", code.partition("RET")[0].replace(".reuse", "")
    )
    return [(guard or "PT", name, modes.split(".")[1:], rest.split(", ")) for guard, name, modes, rest in lines]


def run(instructions, arguments):
    """A function takes its words from R4 on, and gives one in R4."""
    registers = {"RZ": 0, "PT": 1} | {f"R{4 + number}": word for number, word in enumerate(arguments)}

    def value(text):
        if text[0] in "-~!":
            return {"-": operator.neg, "~": operator.invert, "!": operator.not_}[text[0]](value(text[1:])) & _WORD
        if text.endswith(".SIGN"):
            return value(text[:-5]) >> 31
        return int(text, 16) if text.startswith("0x") else registers.get(text, 0xDEADBEEF)

    for guard, name, modes, (result, *sources) in instructions:
        if value(guard):
            registers[result] = _result(name, modes, list(map(value, sources))) & _WORD
    return registers["R4"]
