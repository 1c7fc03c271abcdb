"""Respells the IR of a newer LLVM, such as IREE's or Triton's, for llvmlite's; and egvec's for an older clang."""

import re
import struct
from contextlib import suppress

# Of each float type: its bits, those of its mantissa, and how LLVM 22 starts a constant in hex.
_FLOATS = {"half": (16, 10, "0xH"), "bfloat": (16, 7, "0xR"), "float": (32, 23, "0x"), "double": (64, 52, "0x")}
_FLOAT = re.compile("half|float|double")
_MAY_BE_CONSTANT = re.compile(r"[-+ (<,\t](?:\d+\.|f0x|inf|[qs]?nan)")
_DENORMAL_MODES = {"preservesign": "preserve-sign", "positivezero": "positive-zero"}
_TYPE_OR_CONSTANT = re.compile(
    r'[%@!$][\w.$-]+|[\w.$-]+:|"[^"]*"|;.*|\b(?P<type>half|b?float|double)\b'  # Names and labels are passed over.
    r"|(?P<constant>\bf0x\w+|[+-](?:inf|qnan|s?nan\(\w+\))|[-+]?\b\d+\.\d*(?:[eE][+-]?\d+)?)"
    r"|\b(?P<other>x86_fp80|fp128|ppc_fp128)\b"
)
# LLVM 22 takes a buffer's size only as an i64.
_BUFFER_OF_32_BITS = re.compile(
    r"%(\w+) = (call .*@llvm\.amdgcn\.make\.buffer\.rsrc)[\w.]*\(([^,]+, [^,]+), (i32 [^,]+),"
)


def for_llvm_22(ir: str) -> str:
    # The parser declares intrinsics by itself, with the attributes that it knows.
    ir = re.sub(r"(?m)^(?:declare [^@]*@llvm\.|attributes #|target |source_filename|;).*\n| #\d+\b", "", ir)
    if "make.buffer.rsrc" in ir:
        ir = _BUFFER_OF_32_BITS.sub(r"%size.\1 = zext \4 to i64\n%\1 = \2(\3, i64 %size.\1,", ir)
    return constants_for_llvm_22(ir)


def module_for_llvm_22(ir: str) -> str:
    """A user's module, with each line where it was."""
    return constants_for_llvm_22(re.sub(r'"[^"]*"|;.*|\bdenormal_fpenv\(([^()]*)\)', _denormal_strings, ir))


def _denormal_strings(found: re.Match[str]) -> str:
    """`denormal_fpenv(ieee, float: dynamic|ieee)` was two attributes, each with modes for results and operands."""
    if found[1] is None:
        return found[0]
    attributes = []
    for part in found[1].split(","):
        type, _, modes = part.rpartition(":")
        names = ",".join(_DENORMAL_MODES.get(mode, mode) for mode in re.findall(r"\w+", modes))
        attributes.append(f'"denormal-fp-math{"-f32" * bool(type)}"="{names}"')
    return " ".join(attributes)


def constants_for_llvm_22(ir: str) -> str:
    type = ""

    def respelled(found: re.Match[str]) -> str:
        nonlocal type
        type = "" if found["other"] else found["type"] or type  # A constant is of the last float type before it.
        with suppress(ArithmeticError, ValueError):  # LLVM will say what is wrong with it.
            if found["constant"] and type:
                return float_constant(_bits(found["constant"], type), type)
        return found[0]

    def has_work(line: str) -> bool:
        return bool(_FLOAT.search(line) and _MAY_BE_CONSTANT.search(line))

    return "\n".join(_TYPE_OR_CONSTANT.sub(respelled, line) if has_work(line) else line for line in ir.split("\n"))


def float_constant(bits: int, type: str) -> str:
    """LLVM 22 has no names for infinities and NaNs, rounds no decimal, and spells a `float` as the equal `double`."""
    prefix = _FLOATS[type][2]
    if type == "float" and bits >> 23 & 0xFF == 0xFF:  # A conversion would quiet a NaN.
        bits = bits >> 31 << 63 | 0x7FF << 52 | (bits & 0x7FFFFF) << 29
    elif type == "float":
        bits = int.from_bytes(struct.pack(">d", *struct.unpack(">f", bits.to_bytes(4))))
    return f"{prefix}{bits:0{16 if prefix == '0x' else 4}X}"


def _bits(constant: str, type: str) -> int:
    width, mantissa, _ = _FLOATS[type]
    if constant.startswith("f0x"):
        return int(constant[3:], 16)
    if special := re.fullmatch(r"([+-])(inf|qnan|s?nan)(?:\((\w+)\))?", constant):
        sign, infinity = (special[1] == "-") << width - 1, (1 << width - 1) - (1 << mantissa)
        quiet = (special[2] in ("qnan", "nan")) << mantissa - 1
        return sign | infinity | quiet | int(special[3] or "0", 16)
    packed = int.from_bytes(struct.pack({"half": ">e", "double": ">d"}.get(type, ">f"), float(constant)))
    return packed + 0x8000 >> 16 if type == "bfloat" else packed


def for_older_llvm(module: str, version: int) -> str:
    """What egvec has edited, as that version reads it."""
    module = _for_llvm_21(module) if version < 22 else module
    return _for_llvm_15(module) if version < 19 else module


def _for_llvm_15(module: str) -> str:
    """It takes no gap among numbered values, so each gets a name; no `splat`; and no newer flag or overload."""
    module = re.sub(r"(@llvm\.amdgcn\.permlanex16)\.i32\b", r"\1", module)
    return re.sub(r"(?ms)^define .*?^\}", lambda function: _function_for_llvm_15(function[0]), module)


def _function_for_llvm_15(function: str) -> str:
    if "%egvec." not in function:
        return function
    head, _, body = function.partition("\n")
    entry = "" if re.match(r"\s*[\w.$-]+:", body) else f"{len(re.findall(r' %[0-9]+(?=[,)])', head))}:\n"
    text = re.sub(
        r'(?m)"[^"]*"|(%|^)(\d+)(?![\w.$-])',
        lambda found: f"{found[1]}egvec.v{found[2]}" if found[2] else found[0],
        f"{head}\n{entry}{body}",
    )

    def listed(found: re.Match[str]) -> str:
        """Two operands may share a type, which then stands only before the first."""
        lanes = re.findall(r"<(\d+) x ", text[text.rfind("\n", 0, found.start()) : found.start()])[-1]
        return f"<{', '.join([found[1]] * int(lanes))}>"

    text = re.sub(r"splat \(([^()]*)\)", listed, text)
    return re.sub(r"= (or|zext|uitofp|trunc)(?: (?:disjoint|nneg|nuw|nsw))+ ", r"= \1 ", text)


def _for_llvm_21(text: str) -> str:
    """There the factors of x86's dot products are vectors of words."""

    def on_words(found: re.Match[str]) -> str:
        start, words, name, total, *factors = found.groups()
        if start == "declare ":
            return f"declare {words} {name}({words}, {words}, {words})"
        result = start.split()[0]
        casts = "".join(f"  {result}.{number} = bitcast {each} to {words}\n" for number, each in enumerate(factors))
        return f"{casts}{start}{words} {name}({total}, {words} {result}.0, {words} {result}.1)"

    narrow = r"<\d+ x i(?:8|16)>(?: (?:<[^<>]*>|splat \([^()]*\)|[^,()]+))?"
    head = r"(?m)^(declare |  %vector\.\d+ = call )(<\d+ x i32>) (@llvm\.x86\.avx512\.vpdp\w+\.\d+)"
    return re.sub(rf"{head}\(([^,]+), ({narrow}), ({narrow})\)", on_words, text)
