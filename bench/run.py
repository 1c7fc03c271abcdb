"""For each case and target: the stock count, egvec's, the best known, and what the model predicts of the first two.

It exits with 1 if a row is worse than in counts.tsv.
"""

import csv
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import recorded

from egvec import api
from egvec.driver.measuring import count_all
from egvec.files import read_text, write_text
from egvec.toolchain.functions import functions_in

CASES = Path(__file__).parent / "cases"
SUITES = ("corpus", "fresh", "chains", "formats", "more_formats", "spellings", "more_spellings")
IN_THIS_PROCESS = api.Resources(jobs=0, cache=False)


@dataclass
class Row:
    case: str
    text: str  # Of the result.
    verdict: str
    stock: int | None
    egvec: int | None
    cycles: float | None  # Of the result.
    best: int | None
    predicted: tuple[float, float]
    is_across_threads: bool

    def __str__(self) -> str:
        counts = ["-" if count is None else f"{count:g}" for count in (self.stock, self.egvec, self.cycles, self.best)]
        cells = [*counts, *(f"{figure:.0f}" for figure in self.predicted)]
        return f"{self.case:<48}" + "".join(f"{cell:>9}" for cell in cells) + f"  {self.verdict}"


def cases(suite: str, target: str) -> dict[str, int | None]:
    """Each case, with the fewest instructions known for it before egvec."""
    with (CASES / "best_known.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    known = {row["case"]: int(row["best_known"]) for row in rows if row["target"] == target}
    if suite != "corpus":
        names = [f"{suite}/{path.name}" for path in sorted((CASES / suite).glob("*.mlir"))]
    else:
        listed = known or [row["case"] for row in rows if row["target"] == "gfx1100"]
        names = [name for name in listed if name.startswith(("founding/", "lowerings/"))]
    return {name: known.get(name) for name in names}


def count(text: str, target: api.Target) -> tuple[int | None, float | None]:
    """Instructions and cycles."""
    [found] = count_all([functions_in("case", text)[-1][1]], target)
    return (None, None) if found.failure else (round(found.total.instructions), found.total.cycles)


def optimize(case: str, text: str, target: api.Target, best: int | None = None) -> Row:
    result = api.optimize(text, target, resources=IN_THIS_PROCESS)
    report = result.functions[-1]
    if report.measured:
        stock, egvec, cycles = report.measured["before"], report.measured["after"], report.measured_cycles["after"]
    else:
        (stock, _), (egvec, cycles) = count(text, target), count(result.mlir, target)
    verdict = report.verdict + " REFUTED" * any(island.refuted for island in report.islands)
    predicted = report.before.instructions, report.after.instructions
    return Row(case, result.mlir, verdict, stock, egvec, cycles, best, predicted, "gpu." in text)


def spread(rows: Sequence[Row]) -> float | None:
    """The geometric mean of worst over best, among the spellings of each computation."""
    counts = defaultdict(list)
    for row in rows:
        if row.egvec and row.case.count(".") == 2:
            counts[row.case.partition(".")[0]].append(row.egvec)
    return statistics.geometric_mean(max(own) / min(own) for own in counts.values()) if counts else None


def summarize(rows: Sequence[Row]) -> str:
    counted = [(row, row.stock, row.egvec) for row in rows if row.stock is not None and row.egvec is not None]
    # Code across threads is another kind of problem, and a case that costs nothing has no ratio.
    gains = [stock / max(egvec, 1) for row, stock, egvec in counted if stock and not row.is_across_threads]
    longer = [row.case for row, stock, egvec in counted if egvec > stock]
    behind = [row.case for row, _, egvec in counted if row.best and egvec > max(row.best + 1, 1.15 * row.best)]

    def is_close(real: int, predicted: float) -> bool:
        return abs(predicted - real) <= max(2, 0.15 * real)

    inputs = sum(is_close(stock, row.predicted[0]) for row, stock, _ in counted)
    results = sum(is_close(egvec, row.predicted[1]) for row, _, egvec in counted)
    lines = [
        f"geometric mean of stock / egvec: {statistics.geometric_mean(gains or [1]):.2f} over {len(gains)} cases",
        f"longer than stock: {', '.join(longer) or 'none'}",
        f"over 15% and one instruction above the best known: {', '.join(behind) or 'none'}",
        f"predictions within 15% or two instructions, of {len(counted)}: {inputs} inputs, {results} results",
    ]
    if ratio := spread(rows):
        lines.append(f"geometric mean of worst spelling / best: {ratio:.2f}")
    return "\n".join(lines)


def second_pass(rows: Sequence[Row], target: api.Target) -> str:
    again = [optimize(row.case, row.text, target) for row in rows]
    gained = [f"{row.case} {row.stock} -> {row.egvec}" for row in again if (row.egvec or 0) <= 0.9 * (row.stock or -1)]
    return f"a second opt gains 10% or more on: {', '.join(gained) or 'none'}"


@click.command(help=__doc__)
@click.option("--target", "-t", "targets", multiple=True, default=("gfx1100", "sm_80"), show_default=True)
@click.option("--suite", "-s", "suites", multiple=True, default=SUITES, type=click.Choice(SUITES), show_default=True)
@click.option("--only", "-k", default="", help="Only the cases with this in their name.")
@click.option("--portable", is_flag=True, help="Without target intrinsics.")
@click.option("--twice", is_flag=True, help="Also optimize each result again.")
@click.option("--keep", type=click.Path(path_type=Path), help="Write the optimized cases under this folder.")
@click.option("--record", is_flag=True, help="Write the counts into counts.tsv.")
def main(
    targets: Sequence[str],
    suites: Sequence[str],
    only: str,
    portable: bool,
    twice: bool,
    keep: Path | None,
    record: bool,
) -> None:
    counts = {}
    for name in targets:
        target = api.load_target(name, portable=portable)
        for suite in suites:
            chosen = {case: best for case, best in cases(suite, name).items() if only in case}
            rows = [optimize(case, read_text(CASES / case), target, best) for case, best in chosen.items()]
            if not rows:
                continue
            heads = ("stock", "egvec", "cycles", "best", "model in", "out")
            click.echo(f"{f'{suite} on {name}':<48}" + "".join(f"{head:>9}" for head in heads))
            click.echo("\n".join([*map(str, rows), summarize(rows)]))
            click.echo(f"{second_pass(rows, target)}\n" if twice else "")
            for row in rows if keep else ():
                write_text(keep / name / row.case, row.text)
            column = f"{name} --portable" if portable else name
            counts |= {(row.case, column): recorded.Figures(row.egvec, row.cycles) for row in rows}
    raise SystemExit(not recorded.check(counts, record))


if __name__ == "__main__":
    main()
