"""What the commands share: their options, and the progress bar."""

import functools
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from egvec.driver.workers.resources import Resources
from egvec.files import shipped
from egvec.flags import fast_math_flags

Command = Callable[..., None]

INPUT = click.Path(allow_dash=True, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
FILE_OR_STDOUT = click.Path(dir_okay=False, allow_dash=True, readable=False, path_type=Path)
STDOUT = Path("-")

files_argument = click.argument("files", nargs=-1, required=True, metavar="FILE...", type=INPUT)
rule_files_argument = click.argument("files", nargs=-1, metavar="[RULE_FILE]...", type=INPUT)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and not text.")
report_option = click.option("--report", type=FILE, help="Also write a JSON report here.")
smt_option = click.option("--smt", metavar="DIR", type=FOLDER, help="Write each of z3's queries here, as SMT-LIB.")
warp_option = click.option("--target", "-t", metavar="T", help="Take the warp size from it, and not from the shuffles.")
target_option = click.option(
    "--target", "-t", required=True, metavar="T", help="A name from `egvec targets`, or the path of a cost model."
)
optional_target_option = click.option(
    "--target",
    "-t",
    metavar="T",
    help="A name from `egvec targets`, or the path of a cost model.  [default: the chip that LLVM IR names]",
)
index_width_option = click.option(
    "--index-width", type=int, default=64, show_default=True, metavar="BITS", help="Of the type `index`: 32 or 64."
)
portable_option = click.option("--portable", is_flag=True, help="Keep target intrinsics out of the result.")
measure_option = click.option(
    "--measure/--no-measure",
    default=None,
    help="Let the real compilers pick among the best forms.  [default: where they can, and not with --set]",
)
pass_option = click.option(
    "--pass", "dump", metavar="NAME", help="Of a pass log, take this pass's dump, or `all`, and not the last one."
)
fast_math_option = click.option(
    "--fast-math",
    default="",
    metavar="FLAGS",
    callback=lambda _, __, text: fast_math_flags(text),
    help="Flags, such as reassoc, to assume on every float op.",
)
assume_option = click.option(
    "--assume",
    multiple=True,
    metavar="NAME=LO:HI",
    help="A range for every lane of a value; NAME=order:0,4,... for an order in which its lanes are stored; or "
    "`input` for the ranges of util.assume.int. May be repeated.",
)
rules_option = click.option(
    "--rules",
    "rule_files",
    multiple=True,
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Prove the rules in this file, and use them too. May be repeated.",
)


def number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    raise click.BadParameter(f"'{text}' is not a number")


def _settings(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> dict[str, float]:
    settings = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if not equals:
            raise click.BadParameter(f"'{text}' is not KEY=VALUE")
        settings[key] = number(value)
    return settings


set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_settings,
    help="Change a number of the cost model, such as perm.cycles=4 or machine.registers=32. May be repeated.",
)


def resource_options(command: Command) -> Command:
    """The command gets them as one argument, `resources`."""

    @click.option("--jobs", "-j", type=click.IntRange(0, 1024), metavar="N", help="Workers.  [default: one a core]")
    @click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
    @click.option(
        "--timeout",
        default=str(Resources.timeout),
        type=number,
        metavar="SECONDS",
        show_default=True,
        help="For one search, or one other step.",
    )
    @click.option("--memory", default=Resources.memory, metavar="MIB", show_default=True, help="For one worker.")
    @click.option("--cache", metavar="DIR", type=click.Path(path_type=Path), help="Keep proved results in this folder.")
    @click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
    @functools.wraps(command)
    def bundled(cache: Path | None, no_cache: bool, **options: Any) -> None:
        limits = {name: options.pop(name) for name in ("jobs", "scheduler", "timeout", "memory")}
        command(resources=Resources(cache=False if no_cache else cache or True, **limits), **options)

    return bundled


def search_options(command: Command) -> Command:
    """Those of every command that searches."""
    for option in (resource_options, fast_math_option, rules_option, set_option, portable_option):
        command = option(command)
    return command


def _patterns(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> tuple[str, ...]:
    """A comma within a template's brackets is part of its pattern."""
    return tuple(found.strip() for text in texts for found in re.findall(r"(?:<[^<>]*>|[^,])+", text) if found.strip())


class _Patterns(click.types.StringParamType):
    def split_envvar_value(self, rv: str) -> Sequence[str]:
        return [rv]


def build_options(command: Command) -> Command:
    """Those of `cc` and `triton`. The command gets them as one argument, `settings`."""
    pattern: dict[str, Any] = {
        "multiple": True,
        "metavar": "PATTERN",
        "type": _Patterns(),
        "callback": _patterns,
        "show_envvar": True,
    }

    @click.option(
        "--only", envvar="EGVEC_ONLY", help="Optimize only the kernels whose names match, such as 'matvec*'.", **pattern
    )
    @click.option("--skip", envvar="EGVEC_SKIP", help="Leave those whose names match.", **pattern)
    @click.option(
        "--budget",
        envvar="EGVEC_BUDGET",
        show_envvar=True,
        type=number,
        metavar="SECONDS",
        help="After so long, leave what is not finished.",
    )
    @click.option("--quiet", "-q", envvar="EGVEC_QUIET", show_envvar=True, is_flag=True, help="Print only warnings.")
    @click.option("--target", "-t", metavar="T", help="The cost model.  [default: that of each kernel's chip]")
    @resource_options
    @fast_math_option
    @rules_option
    @functools.wraps(command)
    def bundled(
        target: str | None,
        fast_math: frozenset[str],
        rule_files: Sequence[Path],
        quiet: bool,
        resources: Resources,
        **options: Any,
    ) -> None:
        from egvec.tools.settings import Control, Settings

        control = Control(*(options.pop(name) for name in ("only", "skip", "budget")))
        # Other processes get these, and may have another working folder.
        if isinstance(resources.cache, Path):
            resources = replace(resources, cache=resources.cache.absolute())
        target = os.path.abspath(target) if target and os.path.isfile(target) else target
        rules = tuple(map(os.path.abspath, rule_files))
        command(settings=Settings(target, tuple(sorted(fast_math)), rules, quiet, control, resources), **options)

    return bundled


def files_read(targets: Iterable[str], rule_files: Iterable[Path]) -> list[Path]:
    """The cost models and rule files that a command reads, none of which may be one of its outputs."""
    from egvec.target.load import model_files

    models = (path for name in targets if name.lower() != "native" for path in model_files(name))
    return [*models, *rule_files, *shipped("rules").rglob("*.egg")]


def progress_bar(unit: str) -> Callable[[Sequence[Any]], Iterable[Any]]:
    """Shows on a terminal only, and only once the work has taken a second."""
    if not (sys.stderr and sys.stderr.isatty()):
        return iter
    from tqdm import tqdm

    return lambda items: tqdm(items, unit=unit, delay=1, leave=False)


def echo_report(text: str) -> None:
    for line in text.splitlines():
        click.secho(line, err=True, fg="red" if line.startswith("  WARNING") else None)
