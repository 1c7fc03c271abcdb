"""Builds programs for a CPU, and runs them on this machine: as they are, or under QEMU."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from egvec.target import cpus

CLANG = shutil.which("clang-22") or "clang"
_FEATURES = {
    "x86-64-v3": {"avx2", "fma", "bmi2"},
    "znver4": {"avx512vnni", "avx512vbmi", "avx512vbmi2", "avx512bitalg", "gfni"},  # With `-mno-avx512bf16`.
    "alderlake": {"avxvnni", "gfni"},
}
X86, ARM = tuple(_FEATURES), ("neoverse-v2", "neoverse-n1")
CPUS = X86 + ARM


def flags_for(cpu):
    if cpu in ARM:
        return ["--target=aarch64-linux-gnu", f"-mcpu={cpu}"]
    return ["--target=x86_64-linux-gnu", f"-march={cpu}", *["-mno-avx512bf16", "-mno-sse4a"] * (cpu == "znver4")]


def can_run(cpu):
    if cpu in ARM:
        return bool(shutil.which("qemu-aarch64") and Path("/usr/aarch64-linux-gnu/lib/libc.a").exists())
    return cpus.this_cpu()[1].features >= _FEATURES[cpu]


def run(cpu, parts, program, for_qemu=()):
    """Links them first."""
    linking = ["-fuse-ld=lld", "-static"] * (cpu in ARM)
    subprocess.run([CLANG, *flags_for(cpu), "-O1", *linking, *parts, "-lm", "-o", program], check=True)
    emulator = ["qemu-aarch64", "-cpu", "max,sve128=on", *for_qemu] * (cpu in ARM)
    return subprocess.run([*emulator, program], capture_output=True, text=True, check=False)


def through_egvec(arguments, *options):
    """What `egvec cc clang` says. It has no cache, unless the options name one."""
    options = options if "--cache" in options else ("--no-cache", *options)
    command = [sys.executable, "-m", "egvec", "cc", *options, CLANG, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr


def blocks_of(text):
    """The bytes of a round in each of a kernel's three buffers, and whether they are floats, as its comment says."""
    line = re.search(r"bytes per block: (.*)", text)[1]
    return [(int(size), bool(type)) for size, type in re.findall(r"=(\d+)(:f32)?", line)]
