from collections import Counter
from pathlib import Path
from typing import Any

import click

from egvec.cli import common
from egvec.files import check_outputs, write_text


def _numbers(_: click.Context, __: click.Parameter, text: str | None) -> list[int]:
    try:
        return [int(each) for each in text.split(",")] if text is not None else []
    except ValueError:
        raise click.BadParameter(f"'{text}' is not a list of integers, such as 0,32,64") from None


@click.command()
@click.argument("before", type=click.Path(exists=True, allow_dash=True, path_type=Path))
@click.argument("after", type=common.INPUT, required=False)
@click.option("--passes", metavar="PIPELINE", help="Run these on BEFORE, which may be a folder, in place of AFTER.")
@click.option("--tool", metavar="PROGRAM", help="What runs the passes, such as mlir-opt.  [default: iree-opt]")
@click.option("--replay", type=common.FILE, metavar="OUT", help="Write the first counterexample for mlir-runner.")
@click.option(
    "--lengths",
    metavar="N,N,...",
    callback=_numbers,
    help="Where arguments decide the loops of code for a CPU, the values to give them.  [default: some small ones]",
)
@common.index_width_option
@common.warp_option
@common.fast_math_option
@common.pass_option
@common.json_option
@common.smt_option
def verify(
    before: Path,
    after: Path | None,
    passes: str | None,
    tool: str | None,
    replay: Path | None,
    lengths: list[int],
    as_json: bool,
    smt: Path | None,
    **options: Any,
) -> None:
    """Check that each function in AFTER refines the one in BEFORE.

    Exits with 0 if all are proved, 1 if one is refuted, 2 for bad input, 3 if any is unknown, and 4 if any is
    proved for some lengths only.
    """
    from egvec import api
    from egvec.tables import printable
    from egvec.verify.refinement.transcript import recording, standalone
    from egvec.verify.verdicts import EXIT_CODES

    if (after is None) == (passes is None) or (tool and after) or (passes and options.pop("dump")):
        raise click.UsageError("give either AFTER, or --passes with any --tool")
    if passes and lengths:
        raise click.UsageError("--lengths is for LLVM IR, and --passes for MLIR")
    check_outputs([replay] if replay else [], filter(None, (before, after)))
    with recording() as queries:
        found = (
            api.verify(before, after, lengths=lengths, **options)
            if after
            else api.verify_passes(before, passes or "", tool=tool, **options)
        )
    for note in found.notes:
        click.echo(printable(note), err=True)
    if replay:
        texts = [each.counterexample.reproducer for each in found.functions if each.counterexample]
        if any(texts):
            write_text(replay, next(filter(None, texts)))
        elif texts:
            click.echo(f"{replay} was not written, as no counterexample can run on a CPU by itself", err=True)
    if smt:
        for number, (query, answer) in enumerate(queries.items(), 1):
            write_text(smt / f"query-{number:04}.smt2", standalone(query, answer))
        click.echo(f"wrote {len(queries)} queries to {smt}" if queries else "the verdict took no query", err=True)
    click.echo(found.to_json() if as_json else str(found))
    if passes and not as_json:
        counts = Counter("unchanged" if "unchanged" in each.notes else each.result for each in found.functions)
        click.echo(", ".join(f"{counts[kind]} {kind}" for kind in ("unchanged", "proved", "unknown", "refuted")))
    raise SystemExit(EXIT_CODES[found.result])
