"""Hooks each Python process of a run, when it imports Triton. Until then it loads nothing more of egvec."""

from __future__ import annotations

import os
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from egvec.tools.settings import Settings


def environment_for(settings: Settings) -> dict[str, str]:
    """Python finds a `sitecustomize` in `startup`, which calls `hook_on_import`."""
    from egvec.files import PACKAGE

    path = [
        str(PACKAGE / "tools" / "triton" / "startup"),
        *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)),
    ]
    if sys.path[0] == str(PACKAGE.parent):  # It runs from a checkout, and need not be installed.
        path.append(sys.path[0])
    return settings.as_environment() | {"PYTHONPATH": os.pathsep.join(dict.fromkeys(path))}


def hook_on_import() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    _is_finding = False

    def find_spec(self, name: str, *_: object) -> Any:
        if name != "triton" or self._is_finding:
            return None
        self._is_finding = True
        try:
            spec: Any = find_spec(name)
        finally:
            self._is_finding = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_hook(module: object) -> None:
                execute(module)
                _hook()

            spec.loader.exec_module = execute_and_hook
        return spec


def _hook() -> None:
    """The process may be another Python, which finds egvec and not what egvec needs."""
    try:
        from egvec.tools.settings import Settings
        from egvec.tools.triton.hook import hook_for

        if settings := Settings.inherited():
            hook_for(settings).install()
    except Exception as error:
        print(f"egvec: warning: the kernels of process {os.getpid()} stay as they are: {error}", file=sys.stderr)
