"""CPU time and peak memory of `egvec opt` on one island, at sizes that grow tenfold in lanes or in ops.

Each run is a fresh process without a cache. A step's ratio is given for the whole run, and with start-up taken off,
which is what the same command takes for an island of one op.
"""

from __future__ import annotations

import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import click

LIMIT = 12
LANES, MORE_LANES, OPS = (16, 160, 1600), (32, 320, 3200), (10, 100, 1000)
_FLOOR = (0.05, 5.0)  # Seconds and megabytes above start-up, below which a difference is noise.


def function(arguments: Sequence[str], body: Sequence[str], results: dict[str, str]) -> str:
    """The arguments are %a0, %a1 and so on. `results` gives the type of each value that is returned."""
    parameters, types = ", ".join(f"%a{n}: {type}" for n, type in enumerate(arguments)), ", ".join(results.values())
    lines = "".join(f"  {line}\n" for line in [*body, f"return {', '.join(results)} : {types}"])
    return f"func.func @f({parameters}) -> ({types}) {{\n{lines}}}\n"


def converted(op: str, source: str, result: str, n: int) -> str:
    a, b = f"vector<{n}x{source}>", f"vector<{n}x{result}>"
    return function([a], [f"%r = arith.{op} %a0 : {a} to {b}"], {"%r": b})


def dequantized(n: int) -> str:
    nibbles, halves = f"vector<{n}xi4>", f"vector<{n}xf16>"
    body = [
        f"%x = arith.uitofp %a0 : {nibbles} to {halves}",
        f"%s = vector.broadcast %a1 : f16 to {halves}",
        f"%r = arith.mulf %x, %s : {halves}",
    ]
    return function([nibbles, "f16"], body, {"%r": halves})


def byte_arithmetic(n: int) -> str:
    type = f"vector<{n}xi8>"
    return function(
        [type] * 3, [f"%s = arith.addi %a0, %a1 : {type}", f"%r = arith.subi %s, %a2 : {type}"], {"%r": type}
    )


def dot(left: str, n: int) -> str:
    a, b, wide = f"vector<{n}x{left}>", f"vector<{n}xi8>", f"vector<{n}xi32>"
    body = [
        f"%x = arith.extsi %a0 : {a} to {wide}",
        f"%y = arith.extsi %a1 : {b} to {wide}",
        f"%p = arith.muli %x, %y : {wide}",
        f"%r = vector.reduction <add>, %p, %a2 : {wide} into i32",
    ]
    return function([a, b, "i32"], body, {"%r": "i32"})


def transposed(n: int) -> str:
    a, b = f"vector<4x{n // 4}xi8>", f"vector<{n // 4}x4xi8>"
    return function([a], [f"%r = vector.transpose %a0, [1, 0] : {a} to {b}"], {"%r": b})


def shuffled(n: int) -> str:
    """No two words are the same problem."""
    type, mask = f"vector<{n}xi8>", random.Random(0).sample(range(n), n)
    return function([type], [f"%r = vector.shuffle %a0, %a0 {mask} : {type}, {type}"], {"%r": type})


def inserted(n: int) -> str:
    """A vector op that was taken apart, so the ops grow with the lanes."""
    a, b = f"vector<{n}xi8>", f"vector<{n}xf16>"
    body = [f"%v0 = arith.constant dense<0.0> : {b}"]
    for lane in range(n):
        body += [
            f"%x{lane} = vector.extract %a0[{lane}] : i8 from {a}",
            f"%y{lane} = arith.uitofp %x{lane} : i8 to f16",
            f"%v{lane + 1} = vector.insert %y{lane}, %v{lane} [{lane}] : f16 into {b}",
        ]
    return function([a], body, {f"%v{n}": b})


def chain(type: str, n: int) -> str:
    """Each op reads the one before it. They are drawn at random, so no stretch repeats another."""
    rng, body, last = random.Random(0), [], "%a0"
    for index in range(n):
        op = rng.choice(["addi", "subi"] if index % 2 else ["xori", "addi", "maxui"])
        body.append(f"%v{index} = arith.{op} {last}, %a{rng.randrange(1, 4)} : {type}")
        last = f"%v{index}"
    return function([type] * 4, body, {last: type})


def parallel(type: str, n: int) -> str:
    """Results of two ops each, which all read one argument and so are one island."""
    rng, body = random.Random(0), []
    for index in range(n // 2):
        body += [
            f"%x{index} = arith.{rng.choice(['addi', 'subi'])} %a0, %a{index + 1} : {type}",
            f"%c{index} = arith.constant dense<{rng.randrange(1, 128)}> : {type}",
            f"%r{index} = arith.{rng.choice(['addi', 'xori'])} %x{index}, %c{index} : {type}",
        ]
    return function([type] * (n // 2 + 1), body, {f"%r{index}": type for index in range(n // 2)})


class Kind(NamedTuple):
    program: Callable[[int], str]
    sizes: tuple[int, ...]


KINDS = {
    "nibbles-to-bytes": Kind(partial(converted, "extui", "i4", "i8"), LANES),
    "nibbles-to-f16": Kind(partial(converted, "uitofp", "i4", "f16"), MORE_LANES),
    "bytes-to-f16": Kind(partial(converted, "sitofp", "i8", "f16"), (40, 408, 4096)),
    "dequantize": Kind(dequantized, MORE_LANES),
    "byte-arithmetic": Kind(byte_arithmetic, LANES),
    "dot-bytes": Kind(partial(dot, "i8"), LANES),
    "dot-nibbles": Kind(partial(dot, "i4"), MORE_LANES),
    "transpose": Kind(transposed, LANES),
    "shuffle": Kind(shuffled, LANES),
    "inserts": Kind(inserted, (16, 160, 1600)),
    "chain-i8": Kind(partial(chain, "vector<8xi8>"), OPS),
    "chain-i32": Kind(partial(chain, "vector<4xi32>"), OPS),
    "parallel-i8": Kind(partial(parallel, "vector<8xi8>"), OPS),
    "parallel-i32": Kind(partial(parallel, "vector<4xi32>"), OPS),
}


class Run(NamedTuple):
    seconds: float
    megabytes: float
    before: float
    after: float


def run(text: str, target: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        source, report = Path(folder, "in.mlir"), Path(folder, "report.json")
        source.write_text(text)
        command = [sys.executable, "-m", "egvec", "opt", source, "--target", target, "--report", report, "--no-cache"]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)  # Its workers count too.
        if status:
            raise click.ClickException(f"egvec opt failed on\n{text[:400]}")
        [found] = json.loads(report.read_text())["files"][0]["functions"]
    costs = (found[side]["instructions"] for side in ("before", "after"))
    return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, *costs)


def ratios(small: Run, large: Run, start: Run) -> list[float]:
    """Of time and memory, and of both again with start-up taken off."""
    whole = [b / a for a, b in zip(small[:2], large[:2])]
    return whole + [max(b - s, floor) / max(a - s, floor) for a, b, s, floor in zip(small, large, start, _FLOOR)]


@click.command(help=__doc__)
@click.option("--target", "-t", default="gfx1100", show_default=True)
@click.option("--only", "-k", default="", help="Only the kinds with this in their name.")
@click.option("--repeats", default=1, show_default=True, help="Runs at each size, of which the quickest counts.")
def main(target: str, only: str, repeats: int) -> None:
    def best(text: str) -> Run:
        return min(run(text, target) for _ in range(repeats))

    start = min(best(converted("extui", "i8", "i16", 2)) for _ in range(3))
    click.echo(f"start-up: {start.seconds:.2f} s, {start.megabytes:.0f} MB")
    heads = ("size", "model in", "out", "CPU s", "MB", "x time", "x memory", "net time", "memory")
    click.echo(f"{'':<18}" + "".join(f"{head:>9}" for head in heads))
    worst = [0.0] * 4
    for name, (program, sizes) in ((name, kind) for name, kind in KINDS.items() if only in name):
        runs = [best(program(size)) for size in sizes]
        steps = [ratios(*pair, start) for pair in pairwise(runs)]
        for size, found, step in zip(sizes, runs, [[], *steps]):
            cells = [size, round(found.before), round(found.after), f"{found.seconds:.2f}", round(found.megabytes)]
            click.echo(f"{name:<18}" + "".join(f"{cell:>9}" for cell in [*cells, *(f"{x:.1f}" for x in step)]))
        worst = list(map(max, worst, *steps))
    click.echo(f"{'worst':<63}" + "".join(f"{ratio:>9.1f}" for ratio in worst))
    if max(worst[:2]) > LIMIT:
        raise click.ClickException(f"ten times the size took over {LIMIT} times the time or memory")


if __name__ == "__main__":
    main()
