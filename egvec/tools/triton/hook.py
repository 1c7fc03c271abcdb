"""Puts egvec after the stage in which Triton makes LLVM IR.

Triton's `compile` gets its back end from one function, and its cache from another. Both are wrapped, which works alike
in every version. From 3.7 on, Triton's own hook also keeps apart the kernels that a process has already launched.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from egvec.driver.workers.cache import Cache, build, digest
from egvec.driver.workers.resources import Resources
from egvec.errors import ToolError
from egvec.files import read_text
from egvec.tools.gains.log import Entry, Log
from egvec.tools.gains.records import Gain, say
from egvec.tools.settings import Control, Settings

if TYPE_CHECKING:  # A process may import Triton and compile nothing.
    from egvec.driver.records import FunctionReport
    from egvec.target.model import Target
    from egvec.tools.triton.compilation import Session

OLDEST, NEWEST = (3, 3), (3, 9)  # egvec has been tested with each version between them.
_KEYS_LAUNCHES = (3, 7)
_GAINS = "egvec.gains"  # A file beside each kernel in Triton's cache.


@dataclass(eq=False)
class TritonHook:
    """While it is installed, each kernel that Triton compiles goes through egvec. `with` removes it at the end."""

    target: Target | None
    fast_math: frozenset[str]
    rules: tuple[str, ...]
    resources: Resources
    quiet: bool = False
    control: Control = field(default_factory=Control)
    owner: str = field(default_factory=os.getcwd)  # Of its entries in the log.
    run: int = field(default_factory=time.time_ns)
    predicts: bool = True  # Whether its reports have the model's costs, which takes time.
    functions: list[FunctionReport] = field(default_factory=list)  # One for each kernel that has been compiled.
    _stock: dict[str, Any] = field(default_factory=dict)  # The functions that it has wrapped.
    _knobs: Any = None
    _previous: Any = None  # The hook that was set before, to which this one chains.
    _sessions: dict[int, Session] = field(default_factory=dict)  # By process, as a fork has none of a pool's threads.

    def install(self) -> TritonHook:
        try:
            import triton
        except ImportError:
            raise ToolError("Triton is not installed: pip install 'egvec[triton]'") from None
        version = tuple(map(int, triton.__version__.split(".")[:2]))
        if not OLDEST <= version <= NEWEST:
            known = "{}.{} to {}.{}".format(*OLDEST, *NEWEST)
            say(f"warning: kernels stay as they are, as this is Triton {triton.__version__}, not {known}")
            return self
        compiler = triton.compiler.compiler
        if isinstance(earlier := getattr(compiler.make_backend, "__self__", None), TritonHook):
            earlier.remove()  # A notebook's cell is run again.
        self._stock = {name: getattr(compiler, name) for name in ("make_backend", "get_cache_manager")}
        compiler.make_backend, compiler.get_cache_manager = self._backend, self._cache_manager
        if version >= _KEYS_LAUNCHES:
            self._knobs = triton.knobs.runtime
            self._previous, self._knobs.add_stages_inspection_hook = self._knobs.add_stages_inspection_hook, self
        return self

    def remove(self) -> None:
        import triton

        if getattr(triton.compiler.compiler.make_backend, "__self__", None) is self:
            vars(triton.compiler.compiler).update(self._stock)
        if self._knobs and self._knobs.add_stages_inspection_hook is self:
            self._knobs.add_stages_inspection_hook = self._previous

    def __enter__(self) -> TritonHook:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()

    def __call__(self, *stages: Any) -> tuple[str, str] | None:
        """As Triton's hook. With no arguments, it gives what tells these kernels from others."""
        answer = self._previous(*stages) if self._previous else ("", "")
        return None if stages else (answer[0] + self._key, answer[1] + self._key)

    @cached_property
    def _key(self) -> str:
        """Triton asks for it at every launch."""
        chosen = self.control.only, self.control.skip
        return digest(build(), self.target and self.target.digest, sorted(self.fast_math), self.rules, chosen)

    @property
    def _session(self) -> Session:
        from egvec.driver.inputs import options_for_a_compiler
        from egvec.driver.workers.pool import Pool
        from egvec.tools.triton.compilation import Session

        if os.getpid() not in self._sessions:
            options, pool = options_for_a_compiler(self.fast_math, self.rules), Pool(self.resources, shares_cores=True)
            options = replace(options, predicts=self.predicts)
            self._sessions[os.getpid()] = Session(self.target, options, pool, self.control, self.functions)
        return self._sessions[os.getpid()]

    def _backend(self, target: Any) -> Any:
        """Its hash is part of the keys of Triton's cache, and of PyTorch's."""
        backend = self._stock["make_backend"](target)
        stock_hash, add_stock_stages = backend.hash, backend.add_stages

        def add_stages(stages: dict[str, Any], *others: Any) -> None:
            import triton

            from egvec.tools.triton.compilation import Compilation

            add_stock_stages(stages, *others)
            knobs = getattr(triton, "knobs", None)
            hook = knobs and getattr(knobs.runtime, "add_stages_inspection_hook", None)
            chip = f"sm_{target.arch}" if isinstance(target.arch, int) else str(target.arch)
            if "llir" in stages:
                Compilation(chip, self._session, not (self._previous if hook is self else hook)).install(stages)

        backend.hash, backend.add_stages = lambda: f"{stock_hash()}-egvec-{self._key}", add_stages
        return backend

    def _cache_manager(self, key: str) -> Any:
        """Triton takes a kernel for cached once the group of its files is, so that of an unfinished one is withheld."""
        manager = self._stock["get_cache_manager"](key)
        get_group, put_group = manager.get_group, manager.put_group

        def get(name: str) -> Any:
            if (group := get_group(name)) and (path := manager.get_file(_GAINS)):
                with suppress(OSError, ValueError, TypeError):  # A damaged file only costs the line.
                    self._announce(key, [Gain(**each) for each in json.loads(Path(path).read_bytes())], " (cached)")
            return group

        def put(*group: Any) -> None:
            self._announce(key, gains := self._session.gains.pop(key, []))
            if key not in self._session.unfinished:
                manager.put(json.dumps(list(map(asdict, gains))), _GAINS, binary=False)
                put_group(*group)

        manager.get_group, manager.put_group = get, put
        return manager

    def _announce(self, key: str, gains: list[Gain], remark: str = "") -> None:
        Log(Cache(self.resources.cache)).add(Entry(self.owner, gains, run=self.run), key)
        for gain in () if self.quiet else gains:
            first, *advice = gain.lines()
            for line in [first + remark, *advice]:
                say(line)


def hook_for(settings: Settings) -> TritonHook:
    """That of `egvec triton`."""
    target = None
    if settings.target:
        from egvec.target.load import load_target

        target = load_target(settings.target)
    rules = tuple(read_text(Path(each)) + "\n" for each in settings.rules)
    given = frozenset(settings.fast_math), rules, settings.resources, settings.quiet, settings.control
    return TritonHook(target, *given, settings.owner, settings.run, predicts=False)
