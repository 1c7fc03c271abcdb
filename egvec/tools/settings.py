"""What `cc` and `triton` are told to do. It is plain data, so that other processes get it through the environment."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from egvec.driver.workers.cache import build, digest
from egvec.driver.workers.resources import Resources
from egvec.errors import InputError
from egvec.files import read_bytes

_VARIABLE = "_EGVEC_SETTINGS"


@dataclass(frozen=True)
class Control:
    """Which kernels are optimized, and for how long."""

    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    budget: float | None = None  # Seconds.

    def __post_init__(self) -> None:
        if self.budget is not None and not self.budget >= 0:
            raise InputError("the budget must not be below 0")

    def selects(self, names: Iterable[str]) -> bool:
        """Given all the names of one kernel."""
        matched = {pattern for name in names for pattern in self.only + self.skip if fnmatchcase(name, pattern)}
        return (not self.only or not matched.isdisjoint(self.only)) and matched.isdisjoint(self.skip)


@dataclass(frozen=True)
class Settings:
    target: str | None = None  # The cost model, where it is not the chip's own.
    fast_math: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()  # Paths.
    quiet: bool = False
    control: Control = field(default_factory=Control)
    resources: Resources = field(default_factory=Resources)
    owner: str = ""  # The script of a run, or its folder.
    run: int = 0  # When that started, in nanoseconds.

    @property
    def key(self) -> str:
        """Of all that decides a finished result."""
        files = list(map(Path, self.rules))
        if self.target:
            from egvec.target.load import model_files

            files += model_files(self.target)
        return digest(
            build(), self.target, self.fast_math, *map(read_bytes, files), self.control.only, self.control.skip
        )

    def check(self) -> None:
        """A wrong model or rule is an error now, and not a warning for each kernel."""
        if self.target or self.rules:
            from egvec.driver.inputs import options_for_a_compiler
            from egvec.target.chips import named_target

            options_for_a_compiler(self.fast_math, map(Path, self.rules))
            named_target(self.target or "generic")

    def as_environment(self) -> dict[str, str]:
        return {_VARIABLE: json.dumps(asdict(self), default=str)}

    @staticmethod
    def inherited() -> Settings | None:
        """Those of the egvec that has started this process."""
        if _VARIABLE not in os.environ:
            return None
        given = json.loads(
            os.environ[_VARIABLE],
            object_hook=lambda fields: {
                name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()
            },
        )
        return Settings(
            **given | {"control": Control(**given["control"]), "resources": Resources(**given["resources"])}
        )
