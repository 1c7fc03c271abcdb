import os
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from egvec.cli import common
from egvec.errors import InputError, ToolError


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("script", metavar="SCRIPT")
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
@click.option("-m", "is_module", is_flag=True, help="SCRIPT is the name of a module, as for `python -m`.")
@common.build_options
def triton(script: str, args: Sequence[str], is_module: bool, settings: Any) -> None:
    """Run a Python script, with egvec in Triton's compiler, in every process that it starts too.

    A kernel is changed only if that is proved, and Triton's own back end makes it better. Options go before SCRIPT.
    """
    from egvec.tools.cc.commands import hand_over_to
    from egvec.tools.triton.processes import environment_for

    if not is_module and not os.path.exists(script):
        raise InputError(f"{script}: there is no such file")
    if not find_spec("triton"):
        raise ToolError("Triton is not installed: pip install 'egvec[triton]'")
    settings.check()
    settings = replace(settings, owner=str(Path("" if is_module else script).resolve()), run=time.time_ns())
    # Python itself runs the script, so that all is as without egvec: its `__main__`, its signals and its exit status.
    hand_over_to([sys.executable, "-m" if is_module else "--", script, *args], environment_for(settings))
