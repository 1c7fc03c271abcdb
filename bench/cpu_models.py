"""Writes the cost models of the CPUs from LLVM's scheduling models. With --check, it only says if they differ.

Each price is of one op on a whole register: `llc` compiles it, and `llvm-mca` gives its reciprocal throughput.
Each rate of `[issue]` is that of one instruction which stands for its class.
"""

import argparse
import json
import re
import sys
from typing import NamedTuple

from egvec.files import shipped
from egvec.frontend.dialects.write.writer import write_form
from egvec.frontend.llvm.snippets import text_of
from egvec.ir.arith import SHIFTS
from egvec.ir.ops import OPS, expanded, op_on
from egvec.ir.program import Value
from egvec.ir.terms import Op, concat, const_lanes, lanewise, part, splat, take, variable
from egvec.ir.types import F16, F32, F64, I1, I32, Type, flat, integer
from egvec.target.backends import BACKENDS
from egvec.target.simd import CHUNK, on_registers
from egvec.toolchain import tools


class Model(NamedTuple):
    backend: str
    scheduled_as: str
    features: str  # What sets the least chip of its family apart from that one.
    bits: int
    registers: int
    description: str


MODELS = {
    "haswell": Model(
        "x86", "skylake-avx512", "-avx512f", 256, 16, "Intel from Haswell to Cascade Lake: one port shuffles"
    ),
    "x86-64-v3": Model("x86", "icelake-client", "-avx512f,-gfni", 256, 16, "AVX2, on any recent chip"),
    "icelake-server": Model("x86", "icelake-server", "", 512, 32, "Intel's AVX-512, from Ice Lake on"),
    "znver3": Model("x86", "znver3", "", 256, 16, "AMD Zen 1 to 3, with AVX2"),
    "znver4": Model("x86", "znver4", "", 512, 32, "AMD's AVX-512, from Zen 4 on"),
    "neoverse-n1": Model("aarch64", "neoverse-n1", "", 128, 32, "NEON with two pipes, as in Graviton 2"),
    "neoverse-v2": Model("aarch64", "neoverse-v2", "", 128, 32, "NEON with four pipes and i8mm, as in Grace"),
}
LEAST_FOR_512 = 0.5  # No chip has three pipes for 512 bits, whatever its model says.
WIDTHS = (8, 16, 32, 64)

ACROSS_CHUNKS = "vperm(?!il).*|vinsert[if].*|vextract[if].*|vshuf[if].*|valign.|vp?broadcast.*|vpmov[sz]x.*"
WITHIN_CHUNKS = "vp?shuf.*|vp?unpck.*|vpalignr|vpermil.*|vps[lr]ldq|vinsertps|vmovs[hl]dup|vph(add|sub).*"
# For each pipe, patterns of opcodes, each with the instruction that stands for it. V is a vector register.
X86_PIPES = {
    "vector": {"v.*": "vpaddd V1, V2, V3"},
    "shuffle": {
        "vperm[ti]2[bw]|vpermw": "vpermt2w V1, V2, V3",
        "vpinsr.|vpextr.|vextractps": "vpinsrw $1, %eax, %xmm2, %xmm3",
        ACROSS_CHUNKS: "vpermd V1, V2, V3",
        "vpmov(s|us)?[qdw][dwb]": "vpmovwb %ymm1, %xmm2",
        "vpack.*": "vpackuswb V1, V2, V3",
        WITHIN_CHUNKS: "vpshufb V1, V2, V3",
        "v?psadbw": "vpsadbw V1, V2, V3",
    },
    "multiply": {
        "vpmull[dq]": "vpmulld V1, V2, V3",
        "vpmul.*|vpmadd.*|vpdp.*|vf.*|vmul.*|vcvt.*|vgf2p8.*": "vpmaddwd V1, V2, V3",
    },
    "shift": {"vps(ll|rl|ra)v?[wdq]": "vpsrlw $1, V2, V3"},
    "divide": {"v?(div|sqrt)p.": "vdivps V1, V2, V3", "v?(div|sqrt)s.": "vdivss %xmm1, %xmm2, %xmm3"},
    "load": {"load": "vmovups (%rax), V1"},
    "store": {"store": "vmovups V1, (%rax)"},
    "scalar multiply": {"i?mul.*": "imull %eax, %ebx"},
}
ARM_PIPES = {
    "vector": {".*\\\\.v": "add v1.4s, v2.4s, v3.4s"},
    "multiply": {"([su]|sqr?d)?(mul|ml[as]).*\\\\.v": "smull v1.8h, v2.8b, v3.8b"},
    "shift": {"[su]?q?r?(sh[lr]|sra).*\\\\.v": "ushr v1.4s, v2.4s, #1"},
    "table": {"tb[lx]\\\\.v": "tbl v1.16b, {v2.16b}, v3.16b"},
    "across": {"[su]?(addl?|max|min)v\\\\.v": "addv s1, v2.4s"},
    "transfer": {"(fmov|[su]?mov|ins|dup)\\\\.v": "mov v1.s[1], w2"},
    "load": {"load": "ldr q1, [x0]"},
    "store": {"store": "str q1, [x0]"},
    "scalar multiply": {"[su]?(mul|madd|msub)l?": "madd w1, w2, w3, w4"},
}
# What only fetches a constant or leaves the function. A loop does neither.
OUTSIDE_LOOP = re.compile(
    r"(v?mov|vp?broadcast|vpmov[sz]x)\w*\s+(\.LCPI|\$)|vmov(dq|[au]p)\w+\s+%|vp?broadcast\w+\s+%[er]|kmov|ret|vzeroupper"
    r"|vpxor\w*\s+(%\w+), \4|vpcmpeq.\s+(%\w+), \5|adrp|ldr.*:lo12:|m[ov][vn]i|mov\s+(\w+, #|v\d+.16b)|dup\s+\S+ [wx]"
)


def lanewise_cases(bits):
    """By key, each a function of three registers."""
    a, b, c = (variable(number, bits) for number in range(3))

    def applied(op, *operands):
        lanes = bits // max(element.width for element in (*op.operands, op.result))
        return lanewise(op, *(part(x, 0, lanes * element.width) for x, element in zip(operands, op.operands)))

    cases = {"default": applied(op_on("addi"), a, b)}
    for width in WIDTHS:
        element, lanes = integer(width), bits // width
        for name in ("muli", "minsi", "maxsi", "minui", "maxui", "absi", "ctpop", "ctlz", "cttz", *SHIFTS):
            cases[f"{name}-{element}"] = applied(op_on(name, element), a, b)
        for name in SHIFTS:
            amounts = const_lanes([(3 * lane + 1) % 7 for lane in range(lanes)], width)
            cases[f"{name}-{element}-splat"] = applied(op_on(name, element), a, splat(3, width, lanes))
            cases[f"{name}-{element}-const"] = applied(op_on(name, element), a, amounts)
        for name in ("uaddsat", "usubsat", "saddsat", "ssubsat") if width < 32 else ():
            cases[f"{name}-{element}"] = applied(op_on(name, element), a, b)
    for name in ("extui", "extsi"):
        cases[name] = applied(Op(name, (integer(8),), integer(16)), a)
    for element in (F32, F64):
        for name in ("addf", "subf", "mulf", "divf", "fma", "minnumf", "maxnumf", "round", "roundeven", "floor"):
            cases[f"{name}-{element}"] = applied(op_on(name, element), a, b, c)
    for name, source, result in [
        ("sitofp", I32, F32),
        ("uitofp", I32, F32),
        ("fptosi", F32, I32),
        ("fptoui", F32, I32),
    ]:
        cases[name] = applied(Op(name, (source,), result), a)
    cases["extf"], cases["truncf"] = applied(Op("extf", (F16,), F32), a), applied(Op("truncf", (F32,), F16), a)
    cases["other"] = cases["fma-f32"]
    chosen = lanewise(op_on("cmpi", I32, "slt"), a, b)
    cases["select"] = lanewise(Op("select", (I1, I32, I32), I32), chosen, c, b)  # Less a comparison, below.
    return cases


def move_cases(bits):
    a, b = (variable(number, bits) for number in range(2))

    def of_two(width, source):
        """`source` gives, from a lane's place in its chunk and their count, the register and the place it takes."""
        size, lanes = CHUNK // width, bits // width
        picks = [(lane - lane % size, *source(lane % size, size)) for lane in range(lanes)]
        return take(concat(a, b), [start + which * lanes + place for start, which, place in picks], width)

    cases = {"unpack": of_two(8, lambda lane, _: (lane % 2, lane // 2))}
    cases["align"] = of_two(8, lambda lane, size: divmod(lane + 5, size))
    for width in WIDTHS:
        cases[f"blend-i{width}"] = of_two(width, lambda lane, _: (lane % 3 == 1, lane))
        cases[f"pack-i{width}"] = of_two(width, lambda lane, size: divmod(2 * lane + 1, size))
    if bits > CHUNK:
        cases["gather-i128"] = take(concat(a, b), range(1, 2 * bits // CHUNK, 2), CHUNK)
    cases["extract"] = part(a, bits // 2, bits // 2)
    cases["broadcast"] = take(a, [0] * (bits // 16), 16)
    cases["permute"] = of_two(8, lambda lane, size: (0, (5 * lane + 3) % size))
    cases["pack"] = cases["pack-i32"]
    cases["gather"] = of_two(8, lambda lane, size: (lane % 3 == 1, (5 * lane + 3) % size))
    return cases


def row_cases(model):
    cases = {}
    for row in BACKENDS[model.backend].instructions:
        if not row.intrinsic or model.bits in row.intrinsic.names:
            op = on_registers(row.name, model.bits)
            term = lanewise(op, *(variable(number, model.bits) for number in range(len(op.operands))))
            cases[row.name] = term if row.intrinsic else expanded([term])[0]
    return cases


def function_of(name, term, bits):
    """LLVM IR that takes five registers and returns the term."""
    element = term.data.result if term.kind == "lanewise" and term.data.result.width <= 64 else integer(8)
    result = flat(element, term.bits // element.width)
    form = write_form([Type(integer(64), (bits // 64,))] * 5, [Value(term, result)], "llvm")
    text = text_of(*form.as_function())
    type, value = re.search(r"store volatile (<.*>|\w+) (\S+), ptr", text).groups()
    text = re.sub(r"  store volatile.*\n  ret void", f"  ret {type} {value}", text)
    return text.replace("void @island(", f'{type} @"{name}"(').replace(
        ", ptr %results)", ') "min-legal-vector-width"="512"'
    )


def scheduled(regions, model):
    """For each piece of assembly, its instructions and its reciprocal throughput."""
    marks = "#" if model.backend == "x86" else "//"
    text = "".join(f"{marks} LLVM-MCA-BEGIN\n{each}\n{marks} LLVM-MCA-END\n" for each in regions)
    options = [f"-mtriple={BACKENDS[model.backend].simd.triple}", f"-mcpu={model.scheduled_as}"]
    found = json.loads(tools.run("llvm-mca", *options, "-json", "-iterations=1", text=text))["CodeRegions"]
    return [(each["SummaryView"]["Instructions"], each["SummaryView"]["BlockRThroughput"]) for each in found], found


def prices(cases, model, features):
    lines = "".join(function_of(f"f{number}", term, model.bits) for number, term in enumerate(cases.values()))
    declared = dict.fromkeys(re.findall(r"(?m)^declare.*\n", lines))
    module = re.sub(r"(?m)^declare.*\n", "", lines) + "".join(declared)
    triple = BACKENDS[model.backend].simd.triple
    assembly = tools.run(
        "llc", "-O3", f"-mtriple={triple}", f"-mcpu={model.scheduled_as}", f"-mattr={features}", text=module
    )
    regions = []
    for body in re.findall(r"(?ms)^f\d+:.*?^\.Lfunc_end", assembly):
        code = [re.split(r"\s+(#|//) ", line)[0] for line in re.findall(r"(?m)^\t([a-z].*)", body)]
        kept = [line for line in code if not OUTSIDE_LOOP.match(line)]
        in_registers = (re.sub(r"\.LCPI\w+\(%rip\)(\{1to\d+\})?(?=, %([xyz])mm)", r"%\2mm9", line) for line in kept)
        regions.append("\n".join(in_registers) or "nop")
    return dict(zip(cases, scheduled(regions, model)[0], strict=True))


def has_row(name, model):
    """Whether the chip that is scheduled has it."""
    flag = "-march=" if model.backend == "x86" else "-mcpu="
    options = [f"--target={BACKENDS[model.backend].simd.triple}", flag + model.scheduled_as, "-S", "-emit-llvm", "-o-"]
    features = re.findall(r"\+([\w.-]+)", tools.run("clang", *options, "-xc", "-", text="void f(void) {}"))
    return not OPS[name].intrinsic or OPS[name].intrinsic.is_among(features)


def issue_table(model):
    pipes = X86_PIPES if model.backend == "x86" else ARM_PIPES
    sizes = {"": "y", "\\\\.z": "z"} if model.bits == 512 else {"": "y"}
    entries = [(pipe, pattern, code) for pipe, rates in pipes.items() for pattern, code in rates.items()]
    has_avx512 = model.backend == "x86" and has_row("vpermw", model)
    variants = [
        (pipe, f"({pattern}){ending}" if ending else pattern, re.sub(r"V(\d)", rf"%{letter}mm\1", code))
        for ending, letter in reversed(sizes.items())
        for pipe, pattern, code in entries
        if (re.search(r"V\d", code) or not ending) and (has_avx512 or not code.startswith(("vpermt2", "vpmovwb")))
    ]
    rates, regions = scheduled([code for _, _, code in variants], model)
    slot = round(1 / regions[0]["SummaryView"]["DispatchWidth"], 3)
    lines = ["[issue]", f'cycles = {{ "load|store" = 0, ".*" = {slot} }}']
    for pipe in pipes:
        own = (
            f'"{pattern}" = {max(rate, LEAST_FOR_512 * ("zmm" in code)):.3g}'
            for (each, pattern, code), (_, rate) in zip(variants, rates)
            if each == pipe
        )
        lines += ["", f'[issue.pipes."{pipe}"]', *own]
    return lines


def memory_prices(model):
    register = {256: "%ymm1", 512: "%zmm1"}.get(model.bits)
    pieces = ["ldr q1, [x0]", "str q1, [x0]", "ld1 {v1.h}[1], [x0]", "fadd s1, s1, s2"]
    if register:
        pieces = [f"vmovups (%rax), {register}", f"vmovups {register}, (%rax)"]
        pieces += ["vpinsrw $1, (%rax), %xmm2, %xmm3", "vaddss %xmm1, %xmm2, %xmm1"]
    (load, store, insert, _), regions = scheduled(pieces, model)
    latency = regions[-1]["InstructionInfoView"]["InstructionList"][0]["Latency"]
    # On x86 most loads are part of another instruction.
    return {"load": (0 if register else 1, load[1]), "store": store, "insert": insert, "carried": (1, latency)}


def text_of_model(name, model):
    found = prices(lanewise_cases(model.bits) | move_cases(model.bits), model, model.features)
    found |= prices({row: term for row, term in row_cases(model).items() if has_row(row, model)}, model, "")
    if model.backend == "x86":  # These run on the same multipliers, which some of LLVM's models do not know.
        found["vpdpbusd"] = found["vpdpwssd"] = found["pmaddwd"]
    overwriting = {"vpermt2b", "vpermt2w", "vpermt2d"}  # Their operand is first copied.
    found |= {key: (2, cycles) for key, (_, cycles) in found.items() if key in overwriting}
    least = max(found["default"][1], LEAST_FOR_512 * (model.bits == 512))
    found["select"] = (found["select"][0] - 1, found["select"][1] - least)
    found = {key: (count, max(cycles, least)) for key, (count, cycles) in found.items()} | memory_prices(model)
    found["spill"] = (2, found["load"][1] + found["store"][1])
    lines = [
        "# Written by bench/cpu_models.py.",
        "format = 1",
        f'description = "{model.description}"',
        f'source = "LLVM 22\'s lowering, and its scheduling model of {model.scheduled_as}"',
        "",
        "[machine]",
        f'backend = "{model.backend}"',
        f'chip = "{name}"',
        f"register_bits = {model.bits}",
        f"registers = {model.registers}",
        f"access_bytes = {model.bits // 8}",
        "warp_size = 1",
        "",
        "[objective]",
        "instructions = 0.25",
        "cycles = 1",
        "",
        *issue_table(model),
        "",
        "[ops]",
        *(f"{key} = {{ instructions = {count}, cycles = {cycles:.3g} }}" for key, (count, cycles) in found.items()),
    ]
    return "\n".join(lines) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    checks = parser.parse_args().check
    for name, model in MODELS.items():
        path, text = shipped("costmodels") / f"{name}.toml", text_of_model(name, model)
        if not checks:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path} is not what LLVM's models give")


if __name__ == "__main__":
    main()
