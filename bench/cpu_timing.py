"""Times kernels of plain C on this CPU: as `egvec cc` builds them, and as clang, GCC and an expert do.

Each figure is the other's time over egvec's, each the least of many turns. Means are geometric.
"Tuned" is the best, for each kernel, of clang's builds with the vectorizer flags below that write the same bytes.
"""

import ctypes
import re
import statistics
import subprocess
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import cpu_programs
import numpy as np
from c_kernels import random_kernel
from cpu_programs import CLANG

from egvec.tables import table

CASES = Path(__file__).with_name("cases")
FLAGS = ["-O3", "-w", "-ffp-contract=off", "-fPIC", "-falign-loops=64"]
WIDEST, BANDWIDTH = "-mprefer-vector-width=512", "-mllvm -vectorizer-maximize-bandwidth"
TUNINGS = [
    WIDEST,
    f"{WIDEST} {BANDWIDTH}",
    f"{WIDEST} -fno-vectorize",
    f"{WIDEST} -fno-slp-vectorize",
    f"{WIDEST} -fno-unroll-loops",
    f"{WIDEST} -fno-unroll-loops {BANDWIDTH}",
    f"{WIDEST} -mllvm -unroll-threshold=2000",
    *(f"{WIDEST} -mllvm -force-vector-width={lanes}" for lanes in (1, 16, 32)),
]
FOR_GCC = {"znver4": ["-march=icelake-server", WIDEST]}  # GCC 12 knows no Zen 4.
# The bytes of a kernel's three buffers together, and its turns.
SIZES = {"cache": (32 << 10, 400), "memory": (256 << 20, 3)}
TURN_NS = 100_000


def library(path, *command):
    subprocess.run([*command, "-shared", "-o", path], check=True)
    return ctypes.CDLL(path)


def built(source, cpu, folder, has_rivals):
    """By a name, each build's kernel; and egvec's own figures."""
    flags, start = [*FLAGS, *cpu_programs.flags_for(cpu)], time.monotonic()
    said = cpu_programs.through_egvec([*flags, "-c", source, "-o", own := folder / "egvec.o"])
    gain = re.search(r"([\d.]+)x fewer cycles", said)
    figures = {"compile s": time.monotonic() - start, "predicted": float(gain[1]) if gain else 1}
    commands = {"egvec": [CLANG, own], "clang": [CLANG, *flags, source]}
    if has_rivals:
        commands |= {f"tuned {each}": [CLANG, *flags, *each.split(), source] for each in TUNINGS}
        commands["GCC"] = ["gcc", *FLAGS, *FOR_GCC.get(cpu, [f"-march={cpu}"]), source]
    if (expert := source.parent / "expert" / f"{source.stem}.{cpu}.c").exists():
        commands["expert"] = [CLANG, *flags, expert]
    paths = (folder / f"{source.stem}.{number}.so" for number in range(len(commands)))
    return {name: library(path, *each).kernel for (name, each), path in zip(commands.items(), paths)}, figures


def buffer(size, is_float, rng):
    """At the start of a cache line. Its halves and floats are finite, as a NaN's bits are not fixed."""
    whole = np.empty(size + 128, np.uint8)
    found = whole[-whole.ctypes.data % 64 :][: size + 64]
    pattern = rng.uniform(-8, 8, 1 << 14).astype(np.float32) if is_float else rng.integers(0, 256, 1 << 16, np.uint8)
    found[:] = np.resize(pattern.view(np.uint8), len(found))
    return found


def times(kernels, source, timer, total, turns):
    """The least of each, in nanoseconds for a block."""
    text, rng = source.read_text(), np.random.default_rng(0)
    layout = cpu_programs.blocks_of(text)
    blocks = max(64, total // sum(size for size, _ in layout) // 64 * 64)
    a, b, out = (buffer(blocks * size, is_float, rng) for size, is_float in layout)
    for each in (a, b) if "_Float16" in text else ():
        each[1::2] &= 0xBF

    def run(kernel, calls):
        pointers = (ctypes.c_void_p(each.ctypes.data) for each in (a, b, out))
        return timer(kernel, *pointers, ctypes.c_long(blocks), ctypes.c_long(calls)) / calls

    calls, results = {}, {}
    for name, kernel in kernels.items():
        out[:] = 0
        calls[name] = max(1, int(TURN_NS / run(kernel, 1)))
        results[name] = hash(out.tobytes())
    wrong = [name for name in kernels if results[name] != results["clang"]]
    if {"egvec", "expert"}.intersection(wrong):
        raise click.ClickException(f"{source.name}: {', '.join(wrong)} and clang write different bytes")
    if "GCC" in wrong:
        click.echo(f"{source.name}: GCC's build writes other bytes than clang's")
    kernels = {name: each for name, each in kernels.items() if name == "GCC" or name not in wrong}
    each_turn = [{name: run(kernel, calls[name]) for name, kernel in kernels.items()} for _ in range(turns)]
    return {name: min(turn[name] for turn in each_turn) / blocks for name in kernels}


def timed(source, cpu, folder, timer, has_rivals):
    kernels, row = built(source, cpu, folder, has_rivals)
    for place in SIZES if has_rivals else ["cache"]:
        found = times(kernels, source, timer, *SIZES[place])
        best = min((name for name in found if name.startswith(("tuned", "clang"))), key=found.get)
        others = {"clang": "clang", "tuned": has_rivals and best, "GCC": "GCC", "expert": "expert"}
        row |= {f"{name}, {place}": found[own] / found["egvec"] for name, own in others.items() if own in found}
        kernels = {name: kernel for name, kernel in kernels.items() if name in ("egvec", *others.values())}
    return row


def sources_of(suite, folder):
    if not (seeds := re.fullmatch(r"(\d+)-(\d+)", suite)):
        return sorted((CASES / suite).glob("*.c"))
    paths = {folder / f"{seed}.c": seed for seed in range(int(seeds[1]), int(seeds[2]) + 1)}
    for path, seed in paths.items():
        path.write_text(random_kernel(seed))
    return list(paths)


def lines_of(rows):
    headings = list(next(iter(rows.values())))
    means = {key: statistics.geometric_mean(row[key] for row in rows.values()) for key in headings}
    cells = [[name, *(f"{row[key]:.2f}" for key in headings)] for name, row in (rows | {"mean": means}).items()]
    yield from table(["", *headings], cells, headings)
    if shares := sorted(row["clang, cache"] / row["predicted"] for row in rows.values() if row["predicted"] > 1):
        spread = f"{statistics.geometric_mean(shares):.2f}, from {shares[0]:.2f} to {shares[-1]:.2f}"
        yield f"{len(shares)} changed, whose timed gain over the predicted one is {spread}"


@click.command(help=__doc__)
@click.option("--cpu", "cpus", multiple=True, type=click.Choice(cpu_programs.X86), default=["x86-64-v3", "znver4"])
@click.option(
    "--suite", "suites", multiple=True, default=["unseen_cpu", "more_cpu", "cpu"], help="A folder, or seeds: 100-199."
)
@click.option("--only", "-k", default="", help="Only the cases with this in their name.")
@click.option("--rivals/--only-clang", "has_rivals", default=True, help="With only clang, the data is only in cache.")
def main(cpus, suites, only, has_rivals):
    click.echo(re.search(r"model name.*", Path("/proc/cpuinfo").read_text())[0])
    for cpu, suite in product(filter(cpu_programs.can_run, cpus), suites):
        with TemporaryDirectory() as name:
            folder = Path(name)
            timer = library(folder / "timer.so", CLANG, "-O2", Path(__file__).with_name("cpu_timer.c")).nanoseconds
            timer.restype = ctypes.c_long
            sources = (source for source in sources_of(suite, folder) if only in source.stem)
            if rows := {source.stem: timed(source, cpu, folder, timer, has_rivals) for source in sources}:
                click.echo("\n".join([f"\n{suite} for {cpu}", *lines_of(rows)]))


if __name__ == "__main__":
    main()
