import os
from collections.abc import Sequence
from typing import Any

import click

from egvec.cli import common


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, metavar="COMPILER [ARGS]...", type=click.UNPROCESSED)
@common.build_options
def cc(command: Sequence[str], settings: Any) -> None:
    """Run nvcc, hipcc or clang, with egvec in the midst of it. clang's C and C++ is vectorized for its CPU.

    A kernel is changed only if that is proved, and the compiler's own back end makes it better. If egvec fails, the
    compiler runs by itself. Options go before COMPILER, which may follow `ccache`.
    """
    from egvec.tools.cc.commands import hand_over_to, may_compile_for_a_chip

    if not may_compile_for_a_chip(command):
        hand_over_to(command)
    from egvec.tools.cc.launcher import launch

    launch(command, (os.environ.get("CCACHE_PREFIX") == "egvec-cc" and settings.inherited()) or settings)
