"""Each row of a CPU's back end runs on the chip, or under QEMU, and must give what its meaning does.

A row runs under each of its names in LLVM and under its name in C, at each size of register, and with each set of
features that it claims to need.
"""

import re
import shutil
import subprocess
import sys
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest

from egvec.errors import ToolError
from egvec.frontend.llvm.constants import spelled_type
from egvec.frontend.llvm.parsing import read_module
from egvec.frontend.llvm.proving import ProofReader
from egvec.frontend.llvm.reader import KernelReader
from egvec.ir.definition import Definition
from egvec.ir.evaluate import Samples, random_lanes, run
from egvec.ir.intrinsic import Constant, VectorIntrinsic
from egvec.ir.program import Program, Value
from egvec.ir.terms import const, lanewise, substitute, variable
from egvec.ir.types import I8, Type, integer
from egvec.target.backends import BACKENDS
from egvec.target.cpus import this_cpu
from egvec.target.simd import on_registers
from egvec.tools.cpp.checking import required_clang

CPUS = [name for name, backend in BACKENDS.items() if backend.simd]
SLOT = 64  # Bytes for each operand, and for the result.
MOST_OPERANDS = 5
SAMPLES = 256
CONSTANTS, SAMPLES_OF_CONSTANT = 4, 8  # `random_lanes` has four kinds of rows.

MAIN = """
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **words) {
    char operands[%d], result[%d] = {0};
    while (fread(operands, sizeof operands, 1, stdin)) {
        calls[atoi(words[1])](operands, result);
        fwrite(result, sizeof result, 1, stdout);
    }
}
""" % (SLOT * MOST_OPERANDS, SLOT)  # noqa: UP031


class Case(NamedTuple):
    backend: str
    row: Definition
    bits: int
    features: tuple[str, ...]
    name: str  # In LLVM or in C.
    types: tuple[Type, ...]  # Of the operands, and then of the result.

    def __str__(self):
        return f"{self.row.name}-{self.name}-{'+'.join(self.features)}"

    @property
    def is_in_c(self):
        return not self.name.startswith("llvm.")

    @property
    def target_features(self):
        return ",".join(f"+{each}" if self.backend == "aarch64" or not self.is_in_c else each for each in self.features)


def cases_of(backend, row):
    if not (spelled := row.intrinsic):  # NEON's packs are written as plain ops.
        [pack] = [each for each in BACKENDS[backend].simd.packs if each.name == row.name]
        wide = Type(integer(pack.wide), (128 // pack.wide,))
        name = f"vqmov{'' if pack.is_signed else 'u'}n{{}}_s{pack.wide}"
        yield Case(backend, row, 128, ("neon",), name, (wide, wide, Type(I8, (16,))))
        return
    others = VectorIntrinsic(spelled.also_read).names
    for (bits, name), needed in product(spelled.names.items(), spelled.features or [""]):
        if bits == 512 and needed == "avxvnni":
            continue
        least = "neon" if backend == "aarch64" else "avx512bw" if bits == 512 else "avx2"
        features = tuple(dict.fromkeys(filter(None, (least, *needed.split("+")))))
        types = tuple(map(spelled.at(bits).type_of, range(len(spelled.types.split()))))
        in_c = spelled.in_c.format("" if bits == 128 else bits)
        for each in filter(None, (name, others.get(bits), in_c)):
            yield Case(backend, row, bits, features, each, types)


CASES = [case for backend in CPUS for row in BACKENDS[backend].instructions for case in cases_of(backend, row)]


def call_in_llvm(case, number):
    """LLVM would reject a call whose types are not the intrinsic's."""
    spelled, types = case.row.intrinsic, list(map(spelled_type, case.types))
    if case.name not in spelled.names.values():  # The same on floats, but for the indices.
        types = [type if at == len(types) - 2 else type.replace("i32", "float") for at, type in enumerate(types)]
    *operands, result = types
    arguments = ", ".join(
        f"{each.element} {each.value}" if isinstance(each, Constant) else f"{operands[each]} %x{each}"
        for each in spelled.arguments
    )
    loads = "".join(
        f"  %p{at} = getelementptr i8, ptr %in, i64 {SLOT * at}\n  %x{at} = load {type}, ptr %p{at}, align 1\n"
        for at, type in enumerate(operands)
    )
    return f"""define void @call{number}(ptr %in, ptr %out) "target-features"="{case.target_features}" {{
{loads}  %r = call {result} @{case.name}({arguments})
  store {result} %r, ptr %out, align 1
  ret void
}}
"""


def call_in_c(case, number):
    spelled, operands = case.row.intrinsic, range(len(case.types) - 1)
    if case.backend == "x86":
        types = [f"__m{case.bits}i" if type.shape else "int" for type in case.types]
    else:
        signs = spelled.signs if spelled else "ss"
        types = [f"{'u' * (s == 'u')}int{t.element.width}x{t.lanes}_t" for s, t in zip(signs, case.types)]
    if not spelled:
        call = f"{case.name.format('_high')}({case.name.format('')}(x0), x1)"
    elif (registers := re.match(r"vqtbl([24])", case.name)) is not None:
        table = ", ".join(f"x{at}" for at in operands[:-1])
        call = f"{case.name}(((uint8x16x{registers[1]}_t){{{{{table}}}}}), x{operands[-1]})"
    else:
        order = spelled.arguments[:: -1 if "permutexvar" in case.name else 1]  # These take the indices first.
        call = f"{case.name}({', '.join(str(x.value) if isinstance(x, Constant) else f'x{x}' for x in order)})"
    loads = "".join(f"{types[at]} x{at}; __builtin_memcpy(&x{at}, in + {SLOT * at}, sizeof x{at}); " for at in operands)
    return f"""__attribute__((target("{case.target_features}"))) void call{number}(const char *in, char *out) {{
    {loads}__auto_type r = {call}; __builtin_memcpy(out, &r, sizeof r);
}}
"""


def clang(backend, *arguments, text=None):
    try:
        program = required_clang()
    except ToolError as missing:
        pytest.skip(str(missing))
    triple = [] if backend == this_cpu()[0] else [f"--target={BACKENDS[backend].simd.triple}"]
    command = [program, *triple, "-O1", "-w", *map(str, arguments)]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


def numbered(backend, is_in_c):
    return [(case, at) for at, case in enumerate(CASES) if (case.backend, case.is_in_c) == (backend, is_in_c)]


@cache
def from_c(backend):
    """The LLVM IR of the calls in C. It needs no library of that machine."""
    calls = "".join(call_in_c(*each) for each in numbered(backend, True))
    text = f"#include <{BACKENDS[backend].simd.header}>\n{calls}"
    compiled = clang(backend, "-ffreestanding", "-S", "-emit-llvm", "-xc", "-", "-o", "-", text=text)
    assert not compiled.returncode, compiled.stderr
    return compiled.stdout


@cache
def from_llvm(backend):
    return "".join(call_in_llvm(*each) for each in numbered(backend, False))


@cache
def command_for(backend, folder):
    """What runs the call whose number follows, or why there is no way to."""
    emulator, flags = [], []
    if backend != this_cpu()[0]:
        if backend != "aarch64" or sys.platform != "linux" or not shutil.which("qemu-aarch64"):
            return f"the rows of {backend} did not run: this machine is of another kind, and has no QEMU for them"
        emulator, flags = ["qemu-aarch64", "-cpu", "max"], ["-static", "-fuse-ld=lld"]
        trial = clang(backend, *flags, "-xc", "-", "-o", folder / "trial", text="#include <stdio.h>\nint main() {}")
        if trial.returncode:
            return "the rows of aarch64 did not run: clang needs lld and the C library of arm64 to link for QEMU"
    own = [at for at, case in enumerate(CASES) if case.backend == backend]
    table = f"void {', '.join(f'call{at}(const char *, char *)' for at in own)};\n"
    table += f"void (*calls[])(const char *, char *) = {{{', '.join(f'[{at}] = call{at}' for at in own)}}};\n"
    sources = {"main.c": table + MAIN, "from_c.ll": from_c(backend), "from_llvm.ll": from_llvm(backend)}
    for name, text in sources.items():
        (folder / name).write_text(text)
    built = clang(backend, *flags, *(folder / name for name in sources), "-o", folder / backend)
    assert not built.returncode, built.stderr
    return [*emulator, folder / backend]


@cache
def functions_from_llvm(backend):
    module = read_module("rows.ll", from_llvm(backend).encode())
    return {each.name: (each, module) for each in module.functions}


def meaning_of(case):
    """As egvec reads the call. Input n is the row's operand n."""
    operands = [variable(at, type.bits) for at, type in enumerate(case.types[:-1])]
    if case.is_in_c:
        return lanewise(on_registers(case.row.name, case.bits), *operands)
    source = functions_from_llvm(case.backend)[f"call{CASES.index(case)}"]
    kernel = ProofReader(*source).read(1)
    is_searched = any(op.meaning for op in KernelReader(*source).read(1).ops if op.title == case.name)
    assert is_searched != case.row.intrinsic.is_for_proofs
    [call] = [op for op in kernel.ops if op.title == case.name]
    given = [name.literal.term if name.literal else operands[int(name.text[2:])] for name in call.operands]
    return substitute(call.meaning[call.results[0]], given)


@cache
def expectations(meaning, types):
    """Operands and results, as rows of bytes. A meaning may take another path where an operand is constant."""
    *types, result = types
    rng = np.random.default_rng(0)

    def drawn(type, count):
        lanes = random_lanes(type.element, (count, type.lanes), rng)
        if not type.shape:  # A count of a shift, which tells most where it is near the width.
            lanes[::2, 0] = rng.permutation(np.arange(count // 2) % 66) if count > CONSTANTS else (3, 16)
        return Samples.of_lanes(lanes, type.element.width)

    def evaluated(term, inputs):
        [output] = run(Program(tuple(types), (Value(term, result),)), inputs, len(inputs[0].bits)).outputs
        assert not output.poison.any()
        operands = np.zeros((len(output.bits), MOST_OPERANDS, SLOT), np.uint8)
        for at, each in enumerate(inputs):
            operands[:, at, : types[at].bits // 8] = each.lanes(8)
        return operands, output.lanes(8).astype(np.uint8)

    found = [evaluated(meaning, [drawn(type, SAMPLES) for type in types])]
    groups = {(at,) for at in range(len(types))} | {tuple(range(len(types) - 1))}  # A table may be several registers.
    for group, kind in product(sorted(filter(None, groups)), range(CONSTANTS)):
        inputs = [drawn(type, SAMPLES_OF_CONSTANT) for type in types]
        terms = [variable(at, type.bits) for at, type in enumerate(types)]
        for at in group:
            inputs[at] = Samples(*(each[[kind] * SAMPLES_OF_CONSTANT] for each in drawn(types[at], CONSTANTS)))
            terms[at] = const(int.from_bytes(bytes(inputs[at].lanes(8)[0].tolist()), "little"), types[at].bits)
        found.append(evaluated(substitute(meaning, terms), inputs))
    return tuple(map(np.concatenate, zip(*found)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("rows")


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_chip_gives_what_the_meaning_does(case, folder):
    backend, cpu = this_cpu()
    if case.backend == backend and (lacking := set(case.features) - cpu.features - {"neon"}):
        pytest.skip(f"the rows that need {' and '.join(sorted(lacking))} did not run: {cpu.name} lacks that")
    if isinstance(command := command_for(case.backend, folder), str):
        pytest.skip(command)
    operands, expected = expectations(meaning_of(case), case.types)
    ran = subprocess.run([*command, str(CASES.index(case))], input=operands.tobytes(), capture_output=True, check=True)
    got = np.frombuffer(ran.stdout, np.uint8).reshape(-1, SLOT)[:, : expected.shape[1]]
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("backend", CPUS)
def test_the_name_in_c_is_of_the_same_intrinsic(backend):
    """This needs no chip."""
    bodies = dict(re.findall(r"(?ms)^define [^@]*@call(\d+)(.*?)^}", from_c(backend)))
    for case, number in numbered(backend, True):
        if case.row.intrinsic:
            called = set(re.findall(r"@(llvm\.(?:x86|aarch64)[\w.]+)", bodies[str(number)]))
            assert called == {case.row.intrinsic.names[case.bits]}, case.name
