"""How much the spelling matters: each case is respelled by random identities, and each spelling is optimized.

The figure is the worst count of a case's spellings over the best, as a geometric mean of the cases. The case as it
stands counts among them. The identities are those of respellings.egg.
"""

import random
import statistics
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import click
import run

from egvec import api
from egvec.analysis.facts import Facts
from egvec.files import read_text, write_text
from egvec.frontend.mlir.document import parse_document
from egvec.frontend.mlir.reader import KernelReader
from egvec.frontend.mlir.snippets import write_function
from egvec.ir.dataflow import program_of_block
from egvec.ir.ops import drop_poison
from egvec.ir.program import Program
from egvec.ir.terms import Term, substitute, transform, walk
from egvec.search.rewrite.instance import instantiate
from egvec.search.rewrite.load import parse_rules
from egvec.search.rewrite.match_terms import matches
from egvec.search.rewrite.syntax import Rule

IDENTITIES = Path(__file__).with_name("respellings.egg")
THREADS = 32


@cache
def identities() -> tuple[Rule, ...]:
    return parse_rules(read_text(IDENTITIES), IDENTITIES.name)


def spellings_of(term: Term) -> Iterator[Term]:
    """One step away."""
    for rule in identities():
        for match in matches(rule.left, term, ()):
            instance = instantiate(rule, match.data, [value.bits for value in match.values])
            if instance and all(each.holds([Facts()] * len(match.values)) for each in instance.conditions):
                yield substitute(instance.right, match.values)
                break


def respelled(program: Program, seed: str, steps: int) -> Program:
    rng, roots = random.Random(seed), drop_poison(program.roots)
    for _ in range(steps):
        choices = {term: found for term in walk(roots) if (found := list(spellings_of(term)))}
        if choices:
            old = rng.choice(list(choices))
            roots = _replaced(roots, old, rng.choice(choices[old]))
    return program.with_roots(roots)


def _replaced(roots: Sequence[Term], old: Term, new: Term) -> list[Term]:
    return transform(roots, lambda term: new if term is old else term)


def spelling(case: str, seed: int, steps: int) -> str:
    [chunk] = parse_document(case, read_text(run.CASES / case)).chunks
    program = program_of_block(KernelReader(THREADS).read(next(chunk.functions())).body[0])
    new = respelled(program, f"{case} {seed}", steps)
    return write_function(new.inputs, new.outputs)


def count(case: str, seed: int, steps: int, target: str, keep: Path | None) -> int:
    text = spelling(case, seed, steps) if steps else read_text(run.CASES / case)
    if keep and steps:
        write_text(keep / case.replace(".mlir", f".{seed}.mlir"), text)
    return run.optimize(case, text, api.load_target(target)).egvec or 1


@click.command(help=__doc__)
@click.option("--target", "-t", "targets", multiple=True, default=("gfx1100", "sm_80"), show_default=True)
@click.option("--suite", "-s", "suites", multiple=True, default=("formats", "spellings"), show_default=True)
@click.option("--only", "-k", default="", help="Only the cases with this in their name.")
@click.option("--first", default=0, show_default=True, help="The first seed.")
@click.option("--spellings", "-n", default=10, show_default=True, help="Of each case.")
@click.option("--steps", default=4, show_default=True, help="Identities in each spelling.")
@click.option("--jobs", "-j", default=2, show_default=True)
@click.option("--keep", type=click.Path(path_type=Path), help="Write the spellings under this folder.")
def main(
    targets: Sequence[str],
    suites: Sequence[str],
    only: str,
    first: int,
    spellings: int,
    steps: int,
    jobs: int,
    keep: Path | None,
) -> None:
    with ProcessPoolExecutor(jobs) as pool:
        for target in targets:
            cases = [case for suite in suites for case in run.cases(suite, target) if only in case]
            draws = [(0, 0), *((seed, steps) for seed in range(first, first + spellings))]
            futures = {case: [pool.submit(count, case, *draw, target, keep) for draw in draws] for case in cases}
            spreads = []
            for case, own in futures.items():
                counts = [future.result() for future in own]
                spreads.append(max(counts) / min(counts))
                click.echo(f"{case:<48}{spreads[-1]:6.2f}  {' '.join(map(str, counts))}")
            click.echo(f"{target}: the worst spelling over the best is {statistics.geometric_mean(spreads):.3f}\n")


if __name__ == "__main__":
    main()
