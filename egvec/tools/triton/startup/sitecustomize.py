"""Python runs this as it starts, in each process under `egvec triton`. It then runs the one that it has hidden."""

import os
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

# A script may start another Python, which has no egvec or is too old for it.
with suppress(ImportError, SyntaxError):
    from egvec.tools.triton.processes import hook_on_import

    hook_on_import()

_others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
if (_hidden := PathFinder.find_spec(__name__, _others)) and _hidden.loader:
    sys.modules[__name__] = module_from_spec(_hidden)
    _hidden.loader.exec_module(sys.modules[__name__])
