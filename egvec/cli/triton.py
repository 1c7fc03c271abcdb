import os
import runpy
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
from egvec.process import hand_over


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("script", metavar="SCRIPT")
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
@click.option("-m", "is_module", is_flag=True, help="SCRIPT is the name of a module, as for `python -m`.")
@common.build_options
def triton(script: str, args: Sequence[str], is_module: bool, settings: Any) -> None:
    """Run a Python script, with egvec in Triton's compiler, in every process that it starts too.

    A kernel is changed only if that is proved, and Triton's own back end makes it better. Options go before SCRIPT.
    """
    from egvec.tools.triton.processes import hook_on_import, pass_on

    sys.path[0] = os.getcwd() if is_module else str(Path(script).resolve().parent)
    if not (find_spec(script.partition(".")[0] or script) if is_module else os.path.isfile(script)):
        raise InputError(f"{script}: there is no such {'module' if is_module else 'file'}")
    if not find_spec("triton"):
        raise ToolError("Triton is not installed: pip install 'egvec[triton]'")
    settings.check()
    settings = replace(settings, owner=str(Path("" if is_module else script).resolve()), run=time.time_ns())
    pass_on(settings)
    hook_on_import(settings)

    def run() -> None:
        sys.argv = [script, *args]
        hand_over()
        if is_module:
            runpy.run_module(script, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(script, run_name="__main__")

    # After the command has ended, so that the script's errors and exit status are its own.
    click.get_current_context().find_root().call_on_close(run)
