from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from egvec.cli import common
from egvec.errors import InputError
from egvec.files import check_outputs, write_all
from egvec.sources import File, files_in, is_c


@click.command()
@common.files_argument
@common.optional_target_option
@click.option("--output", "-o", metavar="OUT", help="A file, or a folder where there are several inputs.")
@click.option(
    "--emit",
    type=click.Choice(["same", "cpp"], case_sensitive=False),
    default="same",
    help="The input's own form, or one header: for CUDA or HIP, or with a CPU's intrinsics.  [default: same]",
)
@click.option("--cflags", default="", metavar="FLAGS", help="For clang, where it reads C or C++, such as '-I include'.")
@common.report_option
@common.measure_option
@common.assume_option
@common.pass_option
@common.search_options
def opt(
    files: Sequence[Path],
    target: str | None,
    output: str | None,
    emit: str,
    cflags: str,
    report: Path | None,
    portable: bool,
    settings: dict[str, float],
    rule_files: Sequence[Path],
    **options: Any,
) -> None:
    """Optimize every function, and write it in the language of its input: MLIR, LLVM IR or PTX.

    A FILE may be a folder, or - for standard input. C and C++ are read for a CPU, by clang, and written as LLVM IR.
    Only changes that z3 has proved are written.
    """
    from egvec.api.inputs import load_target, read_all, target_for
    from egvec.api.optimizing import optimize_files
    from egvec.tables import printable

    inputs = files_in(files, Path(output) if output else None)
    sources = [file.path for file in inputs]
    if emit == "cpp":
        destinations = [Path(output)] if output and output != "-" else []
    else:
        destinations = _destinations(inputs, output, several=len(files) > 1 or files[0].is_dir())
    read = [*sources, *common.files_read([target] if target else [], rule_files)]
    in_place = {new: old for new, old in zip(destinations, sources) if emit == "same" and not is_c(old)}
    check_outputs([*destinations, report] if report else destinations, read, in_place=in_place)
    cflags = f"-g {cflags}" if emit == "cpp" else cflags  # Debug info has the signs of the results.
    loaded = read_all(sources, options.pop("dump"), options["resources"], target, cflags)
    model = load_target(target_for(loaded, target), settings=settings, portable=portable)
    if emit == "cpp":
        from egvec.tools.cpp.header import check_writable

        check_writable(model)
    result = optimize_files(loaded, model, rules=rule_files, progress=common.progress_bar("function"), **options)
    common.echo_report(str(result))
    contents = {destination: file.content for destination, file in zip(destinations, result.files)}
    text = result.mlir
    if emit == "cpp":
        header = result.to_cpp()
        common.echo_report("\n".join(map(printable, header.notes)))
        text, contents = header.text, dict.fromkeys(destinations, header.text.encode())
    if report:
        contents[report] = result.to_json().encode()
    write_all(contents)
    if not destinations:
        click.echo(text.encode(), nl=False)


def _destinations(inputs: Sequence[File], output: str | None, several: bool) -> list[Path]:
    if output is None or output == "-":
        return []
    inputs = [File(path, relative.with_suffix(".ll") if is_c(path) else relative) for path, relative in inputs]
    if not (several or Path(output).is_dir() or output.endswith("/")):
        return [Path(output)]
    folder = Path(output)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: with several inputs, the output must be a folder")
    taken: dict[Path, Path] = {}
    for path, relative in inputs:
        if taken.setdefault(relative, path) != path:
            raise InputError(f"{taken[relative]} and {path} would both be written to {folder / relative}")
    return [folder / relative for _, relative in inputs]
