"""Compiles C++ for a GPU, and runs its LLVM IR on the CPU, with `gpu_runtime.cpp` for the GPU's instructions.

The code has one kernel, of two or three pointers and an int, and runs as one group of at most a warp.
"""

import re
import struct
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cpu
import numpy as np

from egvec import api
from egvec.frontend.llvm.constants import PLAIN_TYPE, plain_type
from egvec.frontend.llvm.module import NAME, bracketed, split_list
from egvec.toolchain import tools
from egvec.toolchain.clang import required_clang
from egvec.tools.cpp.header import language_of

PRELUDE = """#define DEVICE __attribute__((device))
#define KERNEL __attribute__((global))
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef _Float16 f16;
"""
_INSTRUCTION = re.compile(
    rf"(?m)^ *(?P<result>%{NAME}) = (?:tail )?call .*?(?P<type>{PLAIN_TYPE}) "
    r"(?:@llvm\.(?P<intrinsic>(?:amdgcn|nvvm)\.[\w.]+)|"
    r'asm (?:sideeffect )?"(?P<assembly>[^"]*)", "[^"]*")(?P<rest>\(.*)'
)
_ACCESS = re.compile(
    rf"(?m)^ *(?:%{NAME} = )?(load|store) (?:volatile )?({PLAIN_TYPE}).*, (ptr %{NAME}), align (\d+).*"
)
_MISALIGNED = 4
_ONLY_FOR_GPUS = (
    r"(?m)^target .*|^@llvm\.(compiler\.)?used .*|^declare .*@llvm\.(amdgcn|nvvm)\..*"
    r'|,? addrspace\(\d+\)|"target-(cpu|features)"="[^"]*"|\b(amdgpu|ptx)_kernel '
)


class Launch(NamedTuple):
    """The pointers are offsets into the memory."""

    memory: bytes
    a: int
    b: int
    out: int
    n: int
    threads: int = 1
    flushes: bool = False  # Whether f32 subnormals are flushed to zero, which takes an x86 host.


def to_llvm(source, chip, options=("-O3",)):
    language = language_of(api.load_target(chip)).clang_options(chip)
    command = [required_clang(), *language, "--cuda-device-only", "-nogpulib", "-nogpuinc", "-w", *options]
    return tools.execute("clang", [*command, "-S", "-emit-llvm", "-", "-o", "-"], text=PRELUDE + source).output.decode()


class Observed(NamedTuple):
    """Of all launches, one after another."""

    memory: bytes
    touched: np.ndarray  # For each byte, 1 if it was loaded and 2 if it was stored.

    def oversteps(self, other):
        """Whether it has touched a byte that the other has not, or made an access less aligned than that says."""
        return bool((self.touched & ~other.touched).any() or (self.touched & _MISALIGNED).any())


def run(llvm, launches):
    return observe(llvm, launches).memory


def observe(llvm, launches):
    inputs = b"".join(struct.pack("<7I", *each[1:], len(each.memory)) + each.memory for each in launches)
    with tempfile.TemporaryDirectory() as folder:
        (runtime := Path(folder, "runtime.o")).write_bytes(_runtime())
        output = cpu.execute(_for_cpu(llvm), Path(folder), f"--extra-object={runtime}", inputs=inputs)
    parts = np.split(
        np.frombuffer(output, np.uint8), np.repeat([len(each.memory) for each in launches], 2).cumsum()[:-1]
    )
    return Observed(np.concatenate(parts[::2]).tobytes(), np.concatenate(parts[1::2]))


@cache
def _runtime():
    source = Path(__file__).with_name("gpu_runtime.cpp")
    return tools.execute("clang", [required_clang(), "-O1", "-fPIC", "-w", "-c", source, "-o", "-"]).output


def _for_cpu(llvm):
    [(kernel, parameters)] = re.findall(rf"(?m)^define .*_kernel .*?(@{NAME})(\(.*)", llvm)
    unused = "ptr %egvec.unused, " * (len(split_list(bracketed(parameters, 0))) == 3)
    text = re.sub(_ONLY_FOR_GPUS, "", _INSTRUCTION.sub(_as_call, llvm)).replace("addrspacecast", "bitcast")
    declarations = [f"declare i32 {name}(...)" for name in sorted(set(re.findall(r"@gpu_\w+", text)))]
    text = _ACCESS.sub(_with_touch, text).replace(f"{kernel}(", f"@kernel({unused}")
    return "\n".join([text, *declarations, "declare void @touch(ptr, i32, i32, i32)", ""])


def _with_touch(access):
    kind, type, pointer, alignment = access.groups()
    size = -(-plain_type(type).bits // 8)
    return f"  call void @touch({pointer}, i32 {size}, i32 {alignment}, i32 {1 + (kind == 'store')})\n{access[0]}"


def _as_call(found):
    """A call of the runtime, on words. Its debug location is dropped."""
    result, type, assembly, stem = found["result"], found["type"], found["assembly"], f"%gpu{found.start()}"
    arguments = [re.sub(r"noundef |range\(.*?\) ", "", each) for each in split_list(bracketed(found["rest"], 0))]
    if assembly == "":  # It only hides a value from the optimizer.
        return f"  {result} = bitcast {arguments[0]} to {type}"
    name = found["intrinsic"] or re.search(r"(?<![.\w])[a-z]\w*(\.\w+)+|v_\w+", assembly)[0]
    arguments += [f"i32 {table}" for table in re.findall(r"^lop3.*, (\w+);", assembly or "")]
    steps, words = [], []
    for number, argument in enumerate(arguments):
        bits = plain_type(re.match(PLAIN_TYPE, argument)[0]).bits
        steps.append(f"{stem}.bits{number} = bitcast {argument} to i{bits}")
        steps.append(f"{stem}.{number} = {'zext' if bits < 32 else 'bitcast'} i{bits} {stem}.bits{number} to i32")
        words.append(f"i32 {stem}.{number}")
    steps.append(f"{stem} = call i32 @gpu_{name.replace('.', '_')}({', '.join(words)})")
    steps.append(f"{result} = {'trunc' if type == 'i16' else 'bitcast'} i32 {stem} to {type}")
    return "\n".join(f"  {step}" for step in steps)
