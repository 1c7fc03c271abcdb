"""The hook that puts egvec after the stage in which Triton makes LLVM IR."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from egvec.driver.inputs import options_of
from egvec.driver.job import Options
from egvec.driver.records import FunctionReport
from egvec.driver.workers.cache import build, digest
from egvec.driver.workers.pool import Pool
from egvec.driver.workers.resources import Resources
from egvec.errors import ToolError
from egvec.target.model import Target
from egvec.tools.triton.compilation import Compilation, say

VERSIONS = ("3.9",)  # Those whose hook and stages egvec has been tested with.


@dataclass(eq=False)
class TritonHook:
    """While it is installed, each kernel that Triton compiles goes through egvec. `with` removes it at the end."""

    target: Target | None
    fast_math: frozenset[str]
    rules: tuple[str, ...]
    resources: Resources
    quiet: bool = False
    functions: list[FunctionReport] = field(default_factory=list)  # One for each kernel that has been compiled.
    _knobs: Any = None
    _previous: Any = None  # The hook that was set before, to which this one chains.
    _stock_cache_manager: Any = None
    _unfinished: set[str] = field(default_factory=set)  # The keys of kernels that another search may improve.

    def install(self) -> TritonHook:
        try:
            import triton
        except ImportError:
            raise ToolError("Triton is not installed: pip install 'egvec[triton]'") from None
        if ".".join(triton.__version__.split(".")[:2]) not in VERSIONS:
            say(f"warning: kernels stay as they are, as this is Triton {triton.__version__}, not {', '.join(VERSIONS)}")
            return self
        self._knobs = triton.knobs.runtime
        if isinstance(earlier := self._knobs.add_stages_inspection_hook, TritonHook):  # A notebook's cell is run again.
            earlier.remove()
        self._previous, self._knobs.add_stages_inspection_hook = self._knobs.add_stages_inspection_hook, self
        compiler = triton.compiler.compiler
        self._stock_cache_manager, compiler.get_cache_manager = compiler.get_cache_manager, self._cache_manager
        return self

    def remove(self) -> None:
        if self._knobs and self._knobs.add_stages_inspection_hook is self:
            import triton

            self._knobs.add_stages_inspection_hook = self._previous
            triton.compiler.compiler.get_cache_manager = self._stock_cache_manager

    def __enter__(self) -> TritonHook:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()

    @cached_property
    def _key(self) -> str:
        """Triton asks for it at every launch."""
        return digest(build(), self.target and self.target.digest, sorted(self.fast_math), self.rules)

    @cached_property
    def _options(self) -> Options:
        """Triton's own back end measures the result, so egvec's need not, and a small gain can be risked."""
        return replace(options_of("", self.fast_math, self.rules), hints=False, cautious=False)

    @cached_property
    def _pool(self) -> Pool:
        """It lasts as long as the program, and an autotuner's kernels find one another's islands there."""
        return Pool(self.resources)

    def __call__(self, backend: Any = None, stages: Any = None, *others: Any) -> tuple[str, str] | None:
        if backend is None:  # Triton wants what tells these kernels from others in its caches.
            key, short = self._previous() if self._previous else ("", "")
            return key + self._key, short + self._key
        if self._previous:
            self._previous(backend, stages, *others)
        arch = backend.target.arch
        chip = f"sm_{arch}" if isinstance(arch, int) else str(arch)
        shared = self._options, self._pool, self.quiet, self.functions, self._unfinished
        Compilation(chip, self.target, *shared, is_alone=not self._previous).install(stages)
        return None

    def _cache_manager(self, key: str) -> Any:
        """Triton takes a kernel for cached once the group of its files is, so that of an unfinished one is withheld."""
        manager = self._stock_cache_manager(key)
        put_group = manager.put_group
        manager.put_group = lambda *group: None if key in self._unfinished else put_group(*group)
        return manager
