"""Whole GPU kernels in C++: the instructions of each one's loop, as it stands, after `opt`, and in an expert form.

The counts are static, by `llc -O3` alone and ptxas, with loads, stores and scalar instructions. A loop within the loop
is unrolled by clang for the stock count. Each result is verified, and is run on the CPU beside the other two.
It exits with 1 if one differs, or if a row is worse than in counts.tsv.
"""

import statistics
from pathlib import Path
from typing import NamedTuple

import click
import recorded
from fuzz_kernels import machine_code
from gpu_on_cpu import Launch, observe, to_llvm
from gpu_timing import BLOCK_BYTES, finite_bytes

from egvec import api
from egvec.driver.measuring import count_of_kernel

SUITES = ("whole", "more_whole")
BLOCKS = 70  # So that some threads take three, and others two.
_UNROLLED = ("-mllvm", "-unroll-threshold=100000")


class Row(NamedTuple):
    case: str
    stock: int
    egvec: int
    cycles: float
    expert: int
    remarks: str

    def __str__(self):
        return f"{self.case:<36}{self.stock:>9}{self.egvec:>9}{self.cycles:>9g}{self.expert:>9}  {self.remarks}"


def kernels(suite):
    return [path for path in sorted(Path(__file__).with_name(suite).glob("*.cpp")) if ".expert" not in path.name]


def compiled(path, chip, *options):
    features = ("-Xclang", "-target-feature", "-Xclang", "+ptx80") * chip.startswith("sm_")
    source = f'#undef DEVICE\n#undef KERNEL\n#include "{path}"\n'
    return to_llvm(source, chip, ("-O3", "-std=c++17", *features, *options))


def loop_of(llvm, chip):
    """Its instructions, and its cycles."""
    [code] = machine_code(llvm, chip).values()
    measured = code.whole()
    counters = (*measured.opcodes_by_depth[1:], *measured.others_by_depth[1:])
    cycles = sum(cost.cycles for cost in count_of_kernel(code, api.load_target(chip)).by_depth[1:])
    return sum(counter.total() for counter in counters), cycles


def launches():
    size = BLOCKS * BLOCK_BYTES
    return [Launch(finite_bytes(3 * size, seed).tobytes(), 0, size, 2 * size, BLOCKS, threads=32) for seed in range(4)]


def measure(path, chip):
    plain, expert = compiled(path, chip), compiled(path.with_suffix(".expert.cpp"), chip)
    [file] = api.optimize(plain, chip, resources=api.Resources(jobs=0, cache=False)).files
    old, new, best = (observe(llvm, launches()) for llvm in (plain, file.mlir, expert))
    faults = ["DIFFERS"] * (new.memory != old.memory or new.oversteps(old)) + ["EXPERT DIFFERS"] * (
        best.memory != old.memory
    )
    remarks = " ".join([api.verify(plain, file.mlir).result, *faults])
    stock = loop_of(compiled(path, chip, *_UNROLLED), chip)[0]
    return Row(f"{path.parent.name}/{path.name}", stock, *loop_of(file.mlir, chip), loop_of(expert, chip)[0], remarks)


@click.command(help=__doc__)
@click.option("--target", "-t", "chips", multiple=True, default=("gfx1100", "sm_80"), show_default=True)
@click.option("--suite", "-s", "suites", multiple=True, default=SUITES, type=click.Choice(SUITES), show_default=True)
@click.option("--only", "-k", default="", help="Only the kernels with this in their name.")
@click.option("--record", is_flag=True, help="Write the counts into counts.tsv.")
def main(chips, suites, only, record):
    counts, is_right = {}, True
    for chip, suite in ((chip, suite) for chip in chips for suite in suites):
        if not (rows := [measure(path, chip) for path in kernels(suite) if only in path.name]):
            continue
        click.echo(
            f"{f'{suite} on {chip}':<36}" + "".join(f"{head:>9}" for head in ("stock", "egvec", "cycles", "expert"))
        )
        click.echo("\n".join(map(str, rows)))
        gain = statistics.geometric_mean(row.stock / row.egvec for row in rows)
        behind = statistics.geometric_mean(row.egvec / row.expert for row in rows)
        click.echo(f"geometric means: stock / egvec {gain:.2f}, egvec / expert {behind:.2f}\n")
        counts |= {(row.case, chip): recorded.Figures(row.egvec, row.cycles) for row in rows}
        is_right &= all(row.remarks == "proved" for row in rows)
    raise SystemExit(not (recorded.check(counts, record) and is_right))


if __name__ == "__main__":
    main()
