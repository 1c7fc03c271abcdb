"""Hooks each Python process of a run, when it imports Triton. A process that never does pays next to nothing."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from egvec.files import read_text
from egvec.tools.settings import Settings

_STARTUP = str(Path(__file__).with_name("startup"))  # It has the `sitecustomize` that calls `hook_on_import`.


def pass_on(settings: Settings) -> None:
    """To the processes that this one starts."""
    path = [_STARTUP, *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    os.environ.update(settings.as_environment(), PYTHONPATH=os.pathsep.join(dict.fromkeys(path)))
    sys.path.append(_STARTUP)  # PyTorch gives its workers this path in the place of the variable.


def hook_now(settings: Settings) -> None:
    from egvec.tools.triton.hook import TritonHook

    target = None
    if settings.target:
        from egvec.target.load import load_target

        target = load_target(settings.target)
    rules = tuple(read_text(Path(each)) + "\n" for each in settings.rules)
    given = frozenset(settings.fast_math), rules, settings.resources, settings.quiet, settings.control
    TritonHook(target, *given, settings.owner, settings.run, predicts=False).install()


def hook_on_import(settings: Settings) -> None:
    if "triton" in sys.modules:
        hook_now(settings)
    else:
        sys.meta_path.insert(0, _Finder(settings))


class _Finder:
    def __init__(self, settings: Settings) -> None:
        self.settings, self._is_finding = settings, False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "triton" or self._is_finding:
            return None
        self._is_finding = True
        try:
            spec: Any = find_spec(name)
        finally:
            self._is_finding = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_hook(module: ModuleType) -> None:
                execute(module)
                hook_now(self.settings)

            spec.loader.exec_module = execute_and_hook
        return spec
