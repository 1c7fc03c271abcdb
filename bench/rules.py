"""What the shipped rules are worth: the results without them, the matches that Python rejects, and unused rules."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

import click
import run

from egvec import api
from egvec.analysis.islands import survey
from egvec.files import read_text
from egvec.frontend.mlir.document import read_document
from egvec.frontend.mlir.reader import KernelReader
from egvec.ir.program import Program
from egvec.search import island
from egvec.search.rewrite.load import shipped_rules
from egvec.verify.refinement import is_proved

PARTS = ("worth", "matches", "unused")
WITNESSES = Path(__file__).parent / "cases" / "rules.mlir"  # A case for each rule that no suite reaches.


def programs_in(paths: Iterable[Path], target: api.Target) -> Iterator[Program]:
    for path in paths:
        for chunk in read_document(path).chunks:
            for function in chunk.functions():
                yield from (found.program for found in survey(KernelReader(target.warp_size).read(function)).islands)


def fired_in(paths: Iterable[Path], target: api.Target) -> set[str]:
    """The last input is taken to change less often than the others, as in a loop."""
    names: set[str] = set()
    for program in programs_in(paths, target):
        frequencies = [1.0] * (len(program.inputs) - 1) + [0.5] if len(program.inputs) > 2 else []
        found = island.search(island.Query(program, target, target.warp_size, is_proved, frequencies))
        names.update(rule.name for rule in found.fired)
    return names


def rejections(paths: Iterable[Path], target: api.Target) -> tuple[int, int]:
    """How many matches Python turns down, and how many egglog finds."""
    queries = (island.Query(program, target, target.warp_size, is_proved) for program in programs_in(paths, target))
    searches = [(found.rejected.total(), found.matched.total()) for found in map(island.search, queries)]
    return sum(rejected for rejected, _ in searches), sum(matched for _, matched in searches)


def counts(suite: str, target: api.Target) -> list[int]:
    rows = [run.optimize(case, read_text(run.CASES / case), target) for case in run.cases(suite, target.name)]
    return [max(row.egvec or 1, 1) for row in rows]


@click.command(help=__doc__)
@click.option("--target", "-t", "targets", multiple=True, default=("gfx1100", "sm_80"), show_default=True)
@click.option("--part", "parts", multiple=True, default=PARTS, type=click.Choice(PARTS))
def main(targets: Sequence[str], parts: Sequence[str]) -> None:
    models = [api.load_target(name) for name in targets]
    for target in models if "worth" in parts else ():
        for suite in ("spellings", "formats"):
            with patch.object(island, "shipped_rules", tuple):
                without = counts(suite, target)
            ratio = statistics.geometric_mean(a / b for a, b in zip(without, counts(suite, target)))
            click.echo(f"{suite} on {target.name}: {ratio:.2f} times longer without the rules")
    for target in models if "matches" in parts else ():
        rejected, matched = rejections(sorted(run.CASES.glob("*formats/*.mlir")), target)
        click.echo(
            f"formats on {target.name}: Python rejects {rejected} of {matched} matches, {rejected / matched:.0%}"
        )
    if "unused" in parts:
        paths = [path for path in sorted(run.CASES.glob("*/*.mlir")) if path.parent.name not in ("wrong", "reference")]
        in_suites = set().union(*(fired_in(paths, target) for target in models))
        in_witnesses = set().union(*(fired_in([WITNESSES], target) for target in models))
        exact = [rule.name for rule in shipped_rules() if not rule.flags]  # The others wait for a fast-math flag.
        rest = [name for name in exact if name not in in_suites]
        click.echo(f"{len(exact) - len(rest)} of the {len(exact)} rules that need no flag fire on the suites")
        click.echo(f"only on {WITNESSES.name}: {' '.join(name for name in rest if name in in_witnesses) or 'none'}")
        click.echo(f"never: {' '.join(name for name in rest if name not in in_witnesses) or 'none'}")


if __name__ == "__main__":
    main()
