"""Builds programs for a CPU, and runs them on this machine: as they are, or under QEMU."""

import shutil
import subprocess
import sys
from pathlib import Path

from egvec.target import cpus
from egvec.target.backends import BACKENDS

CLANG = shutil.which("clang-22") or "clang"
_FEATURES = {
    "x86-64-v3": {"avx2", "fma", "bmi2"},
    "znver4": {"avx512vnni", "avx512vbmi", "avx512vbmi2", "avx512bitalg", "gfni"},  # With `-mno-avx512bf16`.
    "alderlake": {"avxvnni", "gfni"},
}
_ARM = ("neoverse-v2", "neoverse-n1")
CPUS = (*_FEATURES, *_ARM)


def flags_for(cpu):
    if cpu in _ARM:
        return [f"--target={BACKENDS['aarch64'].simd.triple.replace('-unknown', '')}", f"-mcpu={cpu}"]
    return [f"-march={cpu}", *["-mno-avx512bf16", "-mno-sse4a"] * (cpu == "znver4")]


def can_run(cpu):
    if cpu in _ARM:
        return bool(shutil.which("qemu-aarch64") and Path("/usr/aarch64-linux-gnu/lib/libc.a").exists())
    return cpus.this_cpu()[1].features >= _FEATURES[cpu]


def run(cpu, parts, program):
    """Links them first."""
    linking = ["-fuse-ld=lld", "-static"] * (cpu in _ARM)
    subprocess.run([CLANG, *flags_for(cpu), "-O1", *linking, *parts, "-o", program], check=True)
    emulator = ["qemu-aarch64", "-cpu", "max,sve128=on"] * (cpu in _ARM)
    return subprocess.run([*emulator, program], capture_output=True, text=True, check=False)


def through_egvec(arguments, *options):
    """What `egvec cc clang` says."""
    command = [sys.executable, "-m", "egvec", "cc", "--no-cache", *options, CLANG, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr
