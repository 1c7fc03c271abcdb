"""How long egvec takes, as ratios to other commands that are timed in the same run. Run it on an idle machine."""

from __future__ import annotations

import compileall
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import click
import psutil
from gpu_cases import functions_of
from programs import random_function

import egvec
from egvec.errors import ToolError
from egvec.toolchain import Subject, tools

EGVEC, CASES = Path(sys.executable).with_name("egvec"), Path(__file__).parent / "cases"
SWEEPS = [
    ("founding/u4_unpack_spirv.mlir", "gfx1100", "shrui-i8-const=0:99"),
    ("founding/u4_unpack_nonsplat_shift.mlir", "gfx1100", "perm=1:100"),
    ("lowerings/warp_two_f16_sums.mlir", "sm_80", "shuffle=0:99"),
    ("lowerings/s8_to_f16.mlir", "sm_80", "prmt=1:100"),
    ("founding/loop_many_invariants.mlir", "aie2", "registers=1:100"),
]
LOWERING = """--canonicalize --cse --arith-expand=include-f4e2m1 --convert-vector-to-llvm
    --convert-gpu-to-rocdl=chipset=gfx1100 --convert-ub-to-llvm --reconcile-unrealized-casts"""
CODEGEN = ("-O3", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1100")
Timer = Callable[[], float]


class Usage(NamedTuple):
    seconds: float
    main: float  # The most MiB at once.
    worker: float


class Ratio(NamedTuple):
    what: str
    measured: float
    base: float
    aim: str

    def __str__(self) -> str:
        return f"{self.what:<66}{self.measured:8.2f}{self.base:8.2f}{self.measured / self.base:8.2f}  {self.aim}"


def timer(*command: object, empties: Path | None = None) -> Timer:
    def seconds() -> float:
        if empties:
            shutil.rmtree(empties, ignore_errors=True)
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        return time.perf_counter() - start

    return seconds


def medians(runs: int, *timers: Timer) -> list[float]:
    """They take turns, so that a slow spell of the machine falls on all of them."""
    return list(map(statistics.median, zip(*([each() for each in timers] for _ in range(runs)))))


def stock_seconds(batches: Sequence[Sequence[Subject]]) -> float:
    """The time in mlir-opt, opt and llc, which are started anew for each batch."""
    seconds = 0.0
    for batch in batches:
        functions = "\n".join(function.renamed(f"f{number}") for number, function in enumerate(batch))
        start = time.perf_counter()
        lowered = tools.run("mlir-opt", *LOWERING.split(), text=f"gpu.module @m {{\n{functions}\n}}")
        seconds += time.perf_counter() - start
        # Only the functions of the outermost module are translated.
        module = re.sub(r"gpu\.module @m.*", "module {", lowered.strip().removeprefix("module {").removesuffix("}"))
        ir = tools.run("mlir-translate", "--mlir-to-llvmir", text=module)
        start = time.perf_counter()
        tools.run("llc", *CODEGEN, text=tools.run("opt", "-S", *CODEGEN, text=ir))
        seconds += time.perf_counter() - start
    return seconds


def compiles(function: Subject) -> bool:
    with suppress(ToolError):
        return stock_seconds([[function]]) > 0
    return False


def start_up(runs: int, scratch: Path) -> Iterator[Ratio]:
    times = medians(7 * runs, timer(EGVEC, "--help"), timer(sys.executable, "-c", "pass"))
    yield Ratio("egvec --help / python -c pass", *times, "at most 12")


def lowerings(runs: int, scratch: Path) -> Iterator[Ratio]:
    found = [function for path in sorted((CASES / "lowerings").glob("*.mlir")) for function in functions_of(path)]
    # A case that the stock tools refuse counts against egvec alone.
    together = list(filter(compiles, found))
    command = (EGVEC, "opt", CASES / "lowerings", "-t", "gfx1100", "--jobs", 1, "--cache", scratch / "cache")
    cold, warm, stock, batched = medians(
        runs,
        timer(*command, empties=scratch / "cache"),
        timer(*command),
        lambda: stock_seconds([[function] for function in together]),
        lambda: stock_seconds([together]),
    )
    yield Ratio("opt --jobs 1, cold / the stock tools on each file", cold, stock, "at most 5")
    yield Ratio("opt --jobs 1, warm / the stock tools on each file", warm, stock, "at most 1")
    yield Ratio("opt --jobs 1, cold / the stock tools on all as one module", cold, batched, "")
    yield Ratio("opt --jobs 1, warm / the stock tools on all as one module", warm, batched, "")


def sweeps(runs: int, scratch: Path) -> Iterator[Ratio]:
    for case, target, over in SWEEPS:
        common = (CASES / case, "-t", target, "--no-cache")
        times = medians(runs, timer(EGVEC, "explore", *common, "--sweep", over), timer(EGVEC, "opt", *common))
        yield Ratio(f"explore {Path(case).stem} {over} / opt", *times, "at most 3")


def usage(path: Path, cores: int) -> Usage:
    """Of `opt` with its default number of workers, on that many cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    command = [EGVEC, "opt", path, "-t", "gfx1100", "--no-cache", "-o", path.with_suffix(".out")]
    start, main, worker = time.perf_counter(), 0, 0
    run = psutil.Popen(command, stderr=subprocess.DEVNULL, preexec_fn=lambda: os.sched_setaffinity(0, allowed))
    while run.poll() is None:
        with suppress(psutil.Error):
            main = max(main, run.memory_info().rss)
            worker = max([worker, *(child.memory_info().rss for child in run.children())])
            run.wait(0.2)
    if run.returncode:
        raise click.ClickException(f"opt failed on {path}")
    return Usage(time.perf_counter() - start, main / 2**20, worker / 2**20)


def functions(runs: int, scratch: Path) -> Iterator[Ratio]:
    """Once each, as the large runs take minutes."""
    distinct: dict[str, None] = {}
    for seed in count():
        distinct[random_function(seed, 3)] = None
        if len(distinct) == 1000:
            break
    for size in (100, 1000):
        texts = (text.replace("@f(", f"@f{number}(") for number, text in enumerate(islice(distinct, size)))
        (scratch / f"{size}.mlir").write_text("".join(texts))
    few, many, shared = (usage(scratch / f"{size}.mlir", cores) for size, cores in ((100, 1), (1000, 1), (1000, 2)))
    yield Ratio("1,000 functions / 100, seconds on one core", many.seconds, few.seconds, "at most 12")
    yield Ratio(
        "1,000 functions / 100, MiB of all processes", many.main + many.worker, few.main + few.worker, "at most 12"
    )
    yield Ratio("1,000 functions, MiB of a worker / 1 GB", max(many.worker, shared.worker), 1e9 / 2**20, "under 1")
    yield Ratio("1,000 functions, seconds on one core / on two", many.seconds, shared.seconds, "at least 1.7")


def compiled(source: str, path: Path) -> Path:
    """HIP as LLVM IR, with debug info."""
    flags = "-x hip --offload-arch=gfx1100 --cuda-device-only -nogpulib -nogpuinc -O3 -g -S -emit-llvm"
    path.write_text(tools.run("clang", *flags.split(), "-", "-o", "-", text=source))
    return path


def kernel(name: str, rounds: range) -> str:
    """Each round is about twenty instructions, with constants that no other has."""
    body = "".join(
        f"{{ unsigned w = in[i + {64 * n}], s = {n};"
        f" for (int b = 0; b < 4; b++) s += (w >> 8 * b & 15) * {n % 113 + 3}; out[i + {64 * n}] = s; }}\n"
        for n in rounds
    )
    head = f'extern "C" __attribute__((global)) void {name}(const unsigned *in, unsigned *out)'
    return f"{head} {{ unsigned i = __builtin_amdgcn_workitem_id_x();\n{body}}}\n"


def growth(what: str, small: Path, large: Path) -> Iterator[Ratio]:
    few, many = usage(small, 2), usage(large, 2)
    yield Ratio(f"{what}, seconds", many.seconds, few.seconds, "at most 12")
    yield Ratio(f"{what}, MiB of all processes", many.main + many.worker, few.main + few.worker, "at most 12")


def kernels(runs: int, scratch: Path) -> Iterator[Ratio]:
    sources = {size: "".join(kernel(f"k{n}", range(n, n + 1)) for n in range(size)) for size in (100, 1000)}
    yield from growth("1,000 kernels of LLVM IR / 100", *(compiled(sources[n], scratch / f"{n}.ll") for n in sources))


def instructions(runs: int, scratch: Path) -> Iterator[Ratio]:
    paths = [compiled(kernel("k", range(rounds)), scratch / f"{rounds}.ll") for rounds in (110, 1100)]
    sizes = [len(re.findall(r"(?m)^  [%a-z]", path.read_text())) for path in paths]
    yield from growth(f"a kernel of {sizes[1]:,} instructions / {sizes[0]:,}", *paths)


PARTS = {
    part.__name__.replace("_", "-"): part for part in (start_up, lowerings, sweeps, functions, kernels, instructions)
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--runs", default=3, show_default=True, help="Each time is the median of this many.")
def main(parts: Sequence[str], runs: int) -> None:
    compileall.compile_dir(Path(egvec.__file__).parent, quiet=1)  # As pip does when it installs.
    click.echo(f"{'':<66}{'egvec':>8}{'base':>8}{'ratio':>8}  aim")
    with tempfile.TemporaryDirectory() as scratch:
        for part in parts or PARTS:
            for ratio in PARTS[part](runs, Path(scratch)):
                click.echo(ratio)


if __name__ == "__main__":
    main()
