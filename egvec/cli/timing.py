"""`egvec measure --time`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from egvec.api.inputs import functions_named, load_target, read_all, target_for
from egvec.api.optimizing import optimize_files
from egvec.errors import InputError, ToolError
from egvec.frontend.function import File
from egvec.frontend.llvm.constants import plain_type
from egvec.frontend.llvm.function import LlvmFile, LlvmFunction
from egvec.sources import is_c
from egvec.tables import first_of, printable
from egvec.target.cpus import this_cpu
from egvec.tools.timing.host import check_runs_here, cpu_name, timed
from egvec.tools.timing.jobs import is_kept_rolled, job_for
from egvec.tools.timing.records import Where
from egvec.tools.timing.report import describe

Pair = tuple[LlvmFunction, LlvmFunction]
_REORDERS = re.compile(r"\b(fast|reassoc|contract|arcp|afn|fmuladd)\b")


def time_files(
    paths: Sequence[Path],
    target: str | None,
    wanted: Sequence[str],
    values: Mapping[str, float],
    where: Where,
    timeout: float,
) -> None:
    files = [_as_llvm(file) for file in read_all(paths, None, None, target or "native")]
    if len(files) > 2 or (len(files) == 2 and target and not any(map(is_c, paths))):
        raise click.UsageError("--time takes one file, or two; with two, a target is only for compiling C")
    chosen = functions_named(wanted, [each.name for each in files[0].functions])
    firsts = [each for each, is_wanted in zip(files[0].functions, chosen) if is_wanted]
    given = _numbered(values, firsts)
    chip, names = this_cpu()[1].name, [file.name for file in files]
    if len(files) == 1:
        model = load_target(target_for(files, target or (None if files[0].cpus else "native")))
        chip, names = model.model.machine.chip or chip, ["stock", "egvec"]
        if model.model.machine.backend != this_cpu()[0]:
            raise InputError(f"--time runs on this machine's CPU, and {model.name} is of another kind")
        for function in firsts:
            check_runs_here(function, chip)
        copy = LlvmFile(files[0].name, bytes(files[0]))
        [result] = optimize_files([copy], model, None, (), (), (), None, iter).files
        files.append(LlvmFile(files[0].name, result.content))
    pairs = _paired(firsts, *files)
    for function in (each for pair in pairs for each in pair):
        check_runs_here(function, chip)
    click.echo(f"on {cpu_name()}")
    failed, differ = 0, False
    for pair in pairs:
        place = f"{files[0].name}: @{pair[0].name}"
        try:
            timing = timed(job_for(pair, chip, given[pair[0]], where, timeout))
        except ToolError as error:
            click.echo(printable(f"{place}: not timed: {error}"), err=True)
            failed += 1
            continue
        timing.notes += _notes(pair, bool(timing.difference))
        differ |= bool(timing.difference)
        for number, line in enumerate(describe(timing, names, where)):
            click.echo(printable(line if number else f"{place}: {line}"))
    if differ:
        raise SystemExit(1)
    if failed:
        raise ToolError(f"{failed} of {len(pairs)} functions could not be timed")


def _as_llvm(file: File) -> LlvmFile:
    if not isinstance(file, LlvmFile):
        raise InputError(f"{file.name}: --time takes C or LLVM IR for a CPU, and not MLIR or PTX")
    if not file.functions:
        raise InputError(f"{file.name}:1: no function with a body is defined here")
    return file


def _paired(firsts: Sequence[LlvmFunction], before: LlvmFile, after: LlvmFile) -> list[Pair]:
    """By name, unless each file has but one."""
    if len(before.functions) == len(after.functions) == 1:
        return [(firsts[0], after.functions[0])]
    if pairs := [(old, new) for old in firsts for new in after.functions if old.name == new.name]:
        return pairs
    raise InputError(f"{after.name}:1: it has no function named {first_of([each.name for each in firsts])}")


def _numbered(values: Mapping[str, float], functions: Sequence[LlvmFunction]) -> dict[LlvmFunction, dict[int, float]]:
    """An argument goes by its name, or by its number from 0."""
    found: dict[LlvmFunction, dict[int, float]] = {each: {} for each in functions}
    settable = [
        (function, number, parameter.name, type)
        for function in functions
        for number, parameter in enumerate(function.source.parameters)
        if (type := plain_type(parameter.type))
    ]
    for key, value in values.items():
        if not (named := [each for each in settable if key.removeprefix("%") in (str(each[1]), each[2][1:])]):
            names = first_of(list(dict.fromkeys(each[2] for each in settable))) or "none"
            raise InputError(printable(f"--arg: no number argument is named {key}; there are {names}"))
        for function, number, name, type in named:
            width = type.element.width
            if not type.element.is_float and not (value == int(value) and -(1 << width - 1) <= value < 1 << width):
                raise InputError(
                    printable(f"--arg: {name} of @{function.name} is an {type.element}, and {value} is not")
                )
            found[function][number] = value
    return found


def _notes(pair: Pair, differ: bool) -> list[str]:
    old, new = (each.source for each in pair)
    notes = ["the two are the same code"] * (str(old) == str(new))
    if differ and _REORDERS.search(str(old)):
        notes.append("the first function's flags let a compiler round floats otherwise")
    if any(map(is_kept_rolled, pair)):
        notes.append("the marks that -fno-unroll-loops leaves were dropped, as a stock build has none")
    return notes
