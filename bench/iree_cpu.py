"""Builds programs for this CPU with iree-compile and with `egvec iree`, compares their outputs, and times both.

    python bench/iree_cpu.py [--cpu NAME] [--model] [PROGRAM...]

A program is a name in bench/kernels, and by default all are taken. `--model` takes the int8 MiniLM of model.py instead.
Each runs on one thread, on random inputs. It exits with 1 if an output differs, or if a program is slower.
Two builds that are the same byte for byte are timed as one.
"""

from __future__ import annotations

import argparse
import json
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from iree_builds import KERNELS
from model import imported

ROUNDS, REPETITIONS = 5, 8  # The two builds take turns, and the least of all a build's times counts.
NOISE = 1.05
TOKENS = 128


def flags_for(cpu: str) -> list[str]:
    backend = "--iree-hal-local-target-device-backends=llvm-cpu"
    return ["--iree-hal-target-device=local", backend, f"--iree-llvmcpu-target-cpu={cpu}"]


def tool(name: str, *arguments: str | Path) -> str:
    command = [Path(sys.executable).with_name(name), *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def random_bytes(element: str, lanes: int, random: np.random.Generator) -> bytes:
    if element == "i64":  # Tokens, masks and their like, for which 0 and 1 are always valid.
        return random.integers(0, 2, lanes).tobytes()
    if element == "bf16":
        return random.normal(size=lanes).astype(np.float32).view(np.uint16)[1::2].tobytes()
    if element in ("f16", "f32"):
        return random.normal(size=lanes).astype(f"float{element[1:]}").tobytes()
    return random.bytes(lanes * int(re.findall(r"\d+", element)[0]) // 8)


def call_of(program: Path, folder: Path) -> list[str]:
    """The flags that call its first function. A dynamic size is 1024."""
    with program.open() as lines:
        head = next(line for line in lines if "func.func" in line)
    name, parameters = re.findall(r"@(\w+)\((.*?)\) ->", head)[0]
    flags, random = [f"--function={name}"], np.random.default_rng(1)
    for number, type in enumerate(re.findall(r"tensor<([^>]*)>", parameters)):
        *shape, element = re.findall(r"[^x,\[\]]+", type.replace("?", "1024"))
        element = re.sub("^[su]i", "i", element)
        (path := folder / f"{number}.bin").write_bytes(random_bytes(element, math.prod(map(int, shape)), random))
        flags.append(f"--input={'x'.join([*shape, element])}=@{path}")
    return flags


def output_of(module: Path, call: list[str]) -> bytes:
    result = module.with_suffix(".out")
    tool("iree-run-module", "--device=local-task", f"--module={module}", *call, f"--output=@{result}")
    return result.read_bytes()


def milliseconds(module: Path, call: list[str]) -> float:
    timing = ["--benchmark_min_time=0.02s", f"--benchmark_repetitions={REPETITIONS}", "--benchmark_format=json"]
    runs = json.loads(tool("iree-benchmark-module", "--device=local-sync", f"--module={module}", *call, *timing))
    assert {each["time_unit"] for each in runs["benchmarks"]} == {"ms"}
    return min(each["real_time"] for each in runs["benchmarks"] if each["run_type"] == "iteration")


def compare(program: Path, cpu: str, folder: Path) -> bool:
    """Prints its row."""
    old, new, report = folder / "stock.vmfb", folder / "egvec.vmfb", folder / "report.json"
    try:
        tool("iree-compile", program, "-o", old, *flags_for(cpu))
    except subprocess.CalledProcessError:
        print(f"| `{program.stem}` | n/a | | | | |")
        return True
    tool("python", "-m", "egvec", "iree", program, "-o", new, "--report", report, "--", *flags_for(cpu))
    verdicts = [each["verdict"] for each in json.loads(report.read_text())["dispatches"]]
    call = call_of(program, folder)
    is_equal = output_of(old, call) == output_of(new, call)
    builds = [old] if old.read_bytes() == new.read_bytes() else [old, new]
    least = list(map(min, zip(*([milliseconds(each, call) for each in builds] for _ in range(ROUNDS)))))
    before, after = least[0], least[-1]
    changed, outputs = verdicts.count("optimized"), "equal" if is_equal else "DIFFERENT"
    times = f"{before:.3g} | {after:.3g} | {before / after:.2f}"
    print(f"| `{program.stem}` | {changed} of {len(verdicts)} | {times} | {outputs} |", flush=True)
    return is_equal and after <= NOISE * before


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", nargs="*", metavar="PROGRAM")
    parser.add_argument("--cpu", default="host", help="One whose code this CPU can run.")
    parser.add_argument("--model", action="store_true")
    arguments = parser.parse_args()
    print(f"| Program | Dispatches changed | Stock, ms | egvec, ms | Gain | Outputs |\n|{'---|' * 6}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        programs = [KERNELS / f"{each}.mlir" for each in arguments.programs] or sorted(KERNELS.glob("*.mlir"))
        programs = [imported(folder, TOKENS)] if arguments.model else programs
        outcomes = [compare(program, arguments.cpu, folder) for program in programs]
    return all(outcomes)


if __name__ == "__main__":
    raise SystemExit(not main())
