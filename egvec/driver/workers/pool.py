"""Hands out tasks, and sees to it that none is done twice."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, Self, TypeVar

from pydantic import TypeAdapter

from egvec.driver.workers import sandbox
from egvec.driver.workers.cache import Cache
from egvec.driver.workers.cluster import Cluster
from egvec.driver.workers.cores import cores
from egvec.driver.workers.resources import Resources

T = TypeVar("T")
OVERDUE = "the budget of time was spent"
_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def _load_rules() -> None:
    from egvec.search.island import load_rules

    load_rules()


class Pool:
    """A task is a picklable function of no arguments. To submit one gives a function that waits for its result, and
    that raises `Lost` if there is none."""

    def __init__(self, resources: Resources, shares_cores: bool = False) -> None:
        """With `shares_cores`, a second worker starts only if a core has none from any other process."""
        self.resources, self.cache = resources, Cache(resources.cache)
        self.deadline = math.inf  # By `time.monotonic`. Tasks are given up then.
        self._shares_cores = shares_cores and not resources.jobs
        self._known: dict[str, Callable[[], Any]] = {}
        self._is_warm = False
        self._stop = threading.Event()
        self._threads = ThreadPoolExecutor(resources.jobs or len(cores()))  # Each watches one sandbox.
        self._cluster = Cluster(resources) if resources.scheduler else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stop.set()
        self._threads.shutdown(cancel_futures=True)
        if self._cluster:
            self._cluster.close()

    def warm_up(self, workers: int = 1) -> None:
        """Starts so many workers before there is work for them, if none has been started."""
        if not (self._is_warm or self._cluster or self.resources.jobs == 0):
            self._is_warm = True
            for _ in range(min(workers, self.resources.jobs or workers)):
                self.submit(_load_rules)

    def is_overdue(self) -> bool:
        return time.monotonic() > self.deadline

    def _check(self) -> None:
        if self._stop.is_set() or self.is_overdue():
            raise sandbox.Lost("the run was stopped" if self._stop.is_set() else OVERDUE)

    def notes(self) -> list[str]:
        return [f"the cache was not updated: {self.cache.trouble}"] if self.cache.trouble else []

    def submit(self, task: Callable[[], T], keep: Callable[[T], T] = lambda result: result) -> Callable[[], T]:
        """`keep` sees the result as early as can be, so that a run which is cut short has not worked in vain."""
        if self._cluster:
            wait = self._cluster.submit(task)
        elif self.resources.jobs == 0:
            wait = partial(sandbox.guarded, task)
        else:
            run = partial(sandbox.run, task, self.resources, self._check, self._shares_cores)
            return self._threads.submit(lambda: keep(run())).result
        return cache(lambda: keep(wait()))

    def submit_once(
        self, key: str, task: Callable[[], T], kind: type[T], shortcut: Callable[[], T | None] | None = None
    ) -> Callable[[], T]:
        """The key must cover all that the result depends on, other than egvec itself.

        `shortcut` is tried first, in this process, and may give the result with no need of a worker.
        """

        def keep(result: T) -> T:
            self.cache.put(key, _adapter(kind).dump_json(result).decode())
            return result

        if key not in self._known and shortcut and (result := shortcut()):
            self._known[key] = lambda: result
        if key not in self._known:
            text = self.cache.get(key)
            self._known[key] = partial(_adapter(kind).validate_json, text) if text else self.submit(task, keep)
        return self._known[key]
