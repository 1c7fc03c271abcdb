"""Times kernels of plain C on this CPU: as `egvec cc` builds them, and as clang, GCC and an expert do.

Each figure is the other's time over egvec's, each the least of many turns. All must write the same bytes.
"Tuned" is the best, for each kernel, of clang's builds with the vectorizer flags below.
"""

import ctypes
import re
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import cpu_programs
import numpy as np
from cpu_programs import CLANG

from egvec.tables import table

CASES = Path(__file__).with_name("cases")
FLAGS = ["-O3", "-ffp-contract=off", "-fPIC", "-falign-loops=64"]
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
SIZES = {"cache": (32 << 10, 400), "memory": (512 << 20, 3)}
TURN_NS = 100_000


def library(path, *command):
    subprocess.run([*command, "-shared", "-o", path], check=True)
    return ctypes.CDLL(path)


def built(source, cpu, folder):
    """By a name, each build's kernel; and the seconds that egvec took."""
    flags, start = [*FLAGS, *cpu_programs.flags_for(cpu)], time.monotonic()
    cpu_programs.through_egvec([*flags, "-c", source, "-o", own := folder / "egvec.o"])
    seconds = time.monotonic() - start
    commands = {"egvec": [CLANG, own], "clang": [CLANG, *flags, source]}
    commands |= {f"tuned {each}": [CLANG, *flags, *each.split(), source] for each in TUNINGS}
    if shutil.which("gcc"):
        commands["GCC"] = ["gcc", *FLAGS, *FOR_GCC.get(cpu, [f"-march={cpu}"]), source]
    if (expert := source.parent / "expert" / f"{source.stem}.{cpu}.c").exists():
        commands["expert"] = [CLANG, *flags, expert]
    paths = (folder / f"{source.stem}.{number}.so" for number in range(len(commands)))
    return {name: library(path, *each).kernel for (name, each), path in zip(commands.items(), paths)}, seconds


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

    calls, results = {}, set()
    for name, kernel in kernels.items():
        out[:] = 0
        calls[name] = max(1, int(TURN_NS / run(kernel, 1)))
        results.add(hash(out.tobytes()))
    if len(results) > 1:
        raise click.ClickException(f"the builds of {source.name} write different bytes")
    each_turn = [{name: run(kernel, calls[name]) for name, kernel in kernels.items()} for _ in range(turns)]
    return {name: min(turn[name] for turn in each_turn) / blocks for name in kernels}


def timed(source, cpu, folder, timer):
    kernels, seconds = built(source, cpu, folder)
    row = {"compile s": seconds}
    for place, size in SIZES.items():
        found = times(kernels, source, timer, *size)
        best = min((name for name in kernels if name.startswith(("tuned", "clang"))), key=found.get)
        others = {"clang": "clang", "tuned": best, "GCC": "GCC", "expert": "expert"}
        row |= {f"{name}, {place}": found[own] / found["egvec"] for name, own in others.items() if own in found}
        kernels = {name: kernel for name, kernel in kernels.items() if name in ("egvec", *others.values())}
    return row


@click.command(help=__doc__)
@click.option("--cpu", "cpus", multiple=True, type=click.Choice(cpu_programs.X86), default=["x86-64-v3", "znver4"])
@click.option("--suite", "suites", multiple=True, default=["more_cpu", "cpu"], help="Folders of bench/cases.")
@click.option("--only", "-k", default="", help="Only the cases with this in their name.")
def main(cpus, suites, only):
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    for cpu, suite in ((cpu, suite) for cpu in filter(cpu_programs.can_run, cpus) for suite in suites):
        with TemporaryDirectory() as folder:
            timer = library(Path(folder, "timer.so"), CLANG, "-O2", Path(__file__).with_name("cpu_timer.c")).nanoseconds
            timer.restype = ctypes.c_long
            sources = sorted((CASES / suite).glob(f"*{only}*.c"))
            rows = {source.stem: timed(source, cpu, Path(folder), timer) for source in sources}
        if headings := list(next(iter(rows.values()), ())):
            rows["geometric mean"] = {
                key: statistics.geometric_mean(row[key] for row in rows.values()) for key in headings
            }
            cells = [[case, *(f"{row[key]:.2f}" for key in headings)] for case, row in rows.items()]
            click.echo(
                "\n".join([f"\n{suite} for {cpu}, on {name and name[1]}", *table(["", *headings], cells, headings)])
            )


if __name__ == "__main__":
    main()
