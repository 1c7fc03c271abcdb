"""Optimizes seeded random programs of 8 to 25 ops, and runs each beside its result on the CPU.

The result runs as it is written, and after `opt -O3`. The seeds take the targets in turn.
"""

import os
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import click
import cpu
import numpy as np
from emulate import for_cpu
from programs import random_program

from egvec import api
from egvec.frontend.mlir.document import parse_document
from egvec.frontend.mlir.reader import KernelReader
from egvec.ir.dataflow import program_of_block
from egvec.ir.evaluate import Samples, random_lanes
from egvec.ir.numbers import are_nan
from egvec.ir.ops import definition, expanded, is_op
from egvec.ir.terms import walk
from egvec.ir.types import ones
from egvec.target.fences import ARITHMETIC
from egvec.toolchain.backends import measure_all
from egvec.toolchain.functions import functions_in
from egvec.verify.refuting.differences import SampledProgram

SAMPLES = 256
BATCH = 25  # Programs that share one run of each tool.
FAULTS = ("wrong", "misread", "longer", "refuted", "crashed")


class Case(NamedTuple):
    seed: int
    source: str
    result: str


def program_of(text):
    [chunk] = parse_document("fuzz", text).chunks
    [function] = chunk.functions()
    return program_of_block(KernelReader(32).read(function).body[0])


def inputs_for(program, seed):
    """Not the samples that the prover uses."""
    rng = np.random.default_rng([1, seed])
    return [Samples.of_lanes(random_lanes(t.element, (SAMPLES, t.lanes), rng), t.element.width) for t in program.inputs]


def agree(program, expected, found):
    """Whether each lane that is not expected to be poison is the same, and not poison."""
    for (_, (element, _)), old, new in zip(program.outputs, expected, found, strict=True):
        a, b = old.lanes(element.width), new.lanes(element.width)
        same = ((a == b) | (are_nan(a, element) & are_nan(b, element))) & ~new.poison_lanes(element.width)
        if not (same | old.poison_lanes(element.width)).all():
            return False
    return True


class Freedom(SampledProgram):
    """What a program leaves open. A flag frees an op to merge with the program's own arithmetic, and with no other.

    So a byte that is converted and then added to 0.3 under `reassoc` has one right result.
    """

    def __init__(self, program, inputs):
        self.read_as_bits = set(walk(term for term in walk(expanded(program.roots)) if is_op(term, "bitcast")))
        super().__init__(program, inputs, SAMPLES, old=True, regrouped=False)
        self.elements = [type.element for _, type in program.outputs]

    def _loose_lanes(self, term):
        op, loose = term.data, super()._loose_lanes(term)
        if {"reassoc", "contract"} & set(op.flags) and any(is_op(below, *ARITHMETIC) for below in _floats_under(term)):
            return np.full_like(loose, ones(op.result.width))
        if not op.result.is_float or not definition(op).on_floats:
            return loose
        # LLVM may drop an op that would only quiet a NaN. That shows only where the bits are read as integers.
        nans = are_nan(self.values[term].lanes(op.result.width), op.result) & (term in self.read_as_bits)
        return loose | nans * np.uint64(ones(op.result.format.mantissa))

    def differ(self, expected, found):
        """For each result, sample and lane: whether the two differ in what is not open."""
        for root, element, *sides in zip(self.roots, self.elements, expected, found, strict=True):
            (a, b), (_, loose) = (side.lanes(element.width) for side in sides), self.lanes(root, element.width)
            differs = ((a ^ b) & ~loose != 0) & ~(are_nan(a, element) & are_nan(b, element))
            # Results are passed in words, in which one lane's poison spoils the others.
            yield differs & ~self.values[root].poison.any(axis=1, keepdims=True)


def _floats_under(term):
    """What an op's operands are computed from, as far back as a conversion from integers."""
    return walk(term.args, lambda below: is_op(below, "uitofp", "sitofp"))


def run_both(cases):
    """For each case: "wrong", "misread" where egvec's meaning of the input is not LLVM's, or nothing."""
    helpers, programs = {}, [program_of(case.source) for case in cases]
    inputs = [inputs_for(program, case.seed) for program, case in zip(programs, cases)]
    jobs = [(for_cpu(text, helpers), own) for case, own in zip(cases, inputs) for text in (case.source, case.result)]
    with tempfile.TemporaryDirectory() as folder:
        plain, optimized = (cpu.run_on_cpu(jobs, SAMPLES, Path(folder), helpers, o3) for o3 in (False, True))
    findings = []
    for number, (program, own) in enumerate(zip(programs, inputs)):
        freedom, (expected, result) = Freedom(program, own), plain[2 * number : 2 * number + 2]
        meant = [freedom.values[root] for root in freedom.roots]
        if any(lanes.any() for lanes in freedom.differ(meant, expected)):
            findings.append("misread")
            continue
        # Where LLVM's optimizer changes even the input's result, a difference is not egvec's doing.
        excused, later = (freedom.differ(expected, side) for side in optimized[2 * number : 2 * number + 2])
        differences = [*freedom.differ(expected, result), *(lanes & ~excuse for lanes, excuse in zip(later, excused))]
        findings.append("wrong" if any(lanes.any() for lanes in differences) else "")
    return findings


def lengths(cases, target):
    counts = measure_all([functions_in("fuzz", text)[0][1] for case in cases for text in case[1:]], target)
    return list(map(_length, counts[::2], counts[1::2]))


def _length(old, new):
    if isinstance(old, api.ToolError):
        return "uncounted"
    if isinstance(new, api.ToolError):
        return "crashed"
    return {-1: "shorter", 0: "as long", 1: "longer"}[np.sign(new.instructions - old.instructions)]


def _halving(check, cases):
    """A tool that fails names no culprit, so the batch is halved until it stands alone."""
    try:
        return check(cases) if cases else []
    except Exception:
        if half := len(cases) // 2:
            return _halving(check, cases[:half]) + _halving(check, cases[half:])
        traceback.print_exc()
        return ["crashed"]


def fuzz(seeds, name, counted=False, keep=None):
    """What was found for each seed, as a list of words."""
    target, sources = api.load_target(name), [random_program(seed) for seed in seeds]
    files = api.optimize(sources, target, resources=api.Resources(jobs=0, cache=False)).files
    found, changed = {}, []
    for seed, source, file in zip(seeds, sources, files, strict=True):
        [function] = file.report.functions
        refuted = any(island.refuted for island in function.islands)
        found[seed] = ["crashed" if function.errors else "refuted" if refuted else function.verdict]
        if file.mlir != file.before:
            changed.append(Case(seed, source, file.mlir))
        if keep:
            (keep / f"{seed}.{name}.src.mlir").write_text(source)
            (keep / f"{seed}.{name}.tgt.mlir").write_text(file.mlir)
    for check in [run_both, partial(lengths, target=target)][: 1 + counted]:
        for case, word in zip(changed, _halving(check, changed), strict=True):
            found[case.seed] += [word] if word else []
    return found


@click.command(help=__doc__)
@click.option("--seed", "first", default=0, help="The first seed.")
@click.option("--count", default=1000, show_default=True)
@click.option("--target", "names", multiple=True, default=("gfx1100", "sm_80"), show_default=True)
@click.option("--jobs", default=os.cpu_count(), help="Processes; by default one for each core.")
@click.option("--lengths", "counted", is_flag=True, help="Also count instructions, and report results that are longer.")
@click.option("--keep", type=Path, help="A folder for each SEED.TARGET.src.mlir and its .tgt.mlir.")
def main(first, count, names, jobs, counted, keep):
    cpu.require()
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
    seeds, step, totals, done = range(first, first + count), BATCH * len(names), Counter(), 0
    batches = [
        (own, name)
        for start in range(0, count, step)
        for turn, name in enumerate(names)
        if (own := [seed for seed in seeds[start : start + step] if seed % len(names) == turn])
    ]
    # egglog starts threads, and a forked child would wait for them forever.
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        for (_, name), found in zip(batches, pool.map(partial(fuzz, counted=counted, keep=keep), *zip(*batches))):
            for seed, words in found.items():
                totals.update(words)
                if faults := [word for word in words if word in FAULTS]:
                    click.echo(f"seed {seed} on {name}: {', '.join(faults)}")
            done += len(found)
            click.echo(f"{done} programs: " + ", ".join(f"{n} {word}" for word, n in sorted(totals.items())))
    raise SystemExit(any(totals[fault] for fault in FAULTS))


if __name__ == "__main__":
    main()
