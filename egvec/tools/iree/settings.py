"""What the user asked of egvec, apart from iree-compile's flags."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from egvec.driver.workers.resources import Resources

if TYPE_CHECKING:
    from egvec.target.model import Target


@dataclass(frozen=True, kw_only=True)
class Settings:
    target: str | None = None  # In place of the model that follows from each kernel's chip.
    numbers: Mapping[str, float] = field(default_factory=dict)  # Changes to a model.
    portable: bool = False
    fast_math: frozenset[str] = frozenset()
    rule_files: Sequence[Path] = ()
    measure: bool | None = None  # Whether to count CUDA's and Vulkan's machine code. None: if the tools are there.
    resources: Resources = field(default_factory=Resources)
    progress: Callable[[Sequence[Any]], Iterable[Any]] = iter

    def load(self, name: str) -> Target:
        from egvec.target.chips import named_target
        from egvec.target.settings import with_settings

        target = named_target(name)
        return with_settings(target.without_intrinsics() if self.portable else target, self.numbers)
