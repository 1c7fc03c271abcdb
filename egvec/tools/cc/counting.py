"""Counts functions by the user's own back end. It is slow to start, so many go into one module."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self

from egvec.driver.measuring import Count, count_of_kernels
from egvec.errors import ToolError
from egvec.frontend.function import Function
from egvec.frontend.llvm.function import LlvmFile
from egvec.frontend.ptx.function import PtxFile
from egvec.target.model import Target
from egvec.toolchain.machine_code import read_code
from egvec.toolchain.tools import cause
from egvec.tools.cc.steps import StepFailed
from egvec.tools.cc.units import DeviceUnit

_BATCH = 32  # Forms, at which a batch starts before anything waits for it.


@dataclass(eq=False)
class Form:
    function: Any  # A copy, as it stood when its count was asked for.
    count: Future[Count] = field(default_factory=Future)
    code: bytes = b""  # Of its whole batch.
    is_queued: bool = False

    @property
    def counted(self) -> list[Any]:
        """A device function is counted with the kernels that call it, as the back end may put it there."""
        return [self.function, *self.function.calling_kernels]


class Batches:
    def __init__(self, unit: DeviceUnit, file: LlvmFile | PtxFile, target: Target) -> None:
        self.unit, self.file, self.target = unit, file, target
        self._forms: dict[Function, dict[str, Form]] = {}  # By their texts.
        self._waiting: list[Form] = []
        self._thread = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown(cancel_futures=True)

    def count(self, function: Function) -> Callable[[], Count]:
        """The stock form is compiled only once there is another to compare it with."""
        forms = self._forms.setdefault(function, {})
        form = forms.setdefault(function.text(), Form(copy(function)))
        for each in forms.values() if len(forms) > 1 else ():
            self._queue(each)
        if len(self._waiting) >= _BATCH:
            self._start()
        return lambda: self._wait(form)

    def pair_of(self, function: Function) -> list[Form]:
        """The stock form of a function that has changed, and the one that it has now."""
        forms = self._forms[function]
        return [next(iter(forms.values())), forms[function.text()]]

    def failure_of(self, function: Function) -> str:
        counts = (form.count.result() for form in self._forms.get(function, {}).values() if form.count.done())
        return next((count.failure for count in counts if count.failure), "")

    def _queue(self, form: Form) -> None:
        if not form.is_queued:
            form.is_queued = True
            self._waiting.append(form)

    def _wait(self, form: Form) -> Count:
        self._queue(form)
        if form in self._waiting:
            self._start()
        return form.count.result()

    def _start(self) -> None:
        """Two forms cannot share a module if one kernel would hold both."""
        while self._waiting:
            batch, rest, taken = list[Form](), list[Form](), set[str]()
            for form in self._waiting:
                names = {each.name for each in form.counted}
                (batch if taken.isdisjoint(names) else rest).append(form)
                taken |= names
            self._waiting = rest
            self._thread.submit(self._build, batch, [copy(each) for each in self.file.kept if not each.is_kernel])

    def _build(self, batch: Sequence[Form], kept: Sequence[Any]) -> None:
        try:
            around = [each for form in batch for each in form.counted]
            code = self.unit.compiled(str(self.file.with_changes([*kept, *(form.function for form in batch)], around)))
            kernels = read_code(code, self.unit.chip, self.unit.nvdisasm)
            for form in batch:  # A function that nothing calls may be dropped, and then costs nothing either way.
                own, form.code = [kernels[each.name] for each in form.counted if each.name in kernels], code
                form.count.set_result(count_of_kernels(own, self.target) if own else Count())
        except (StepFailed, ToolError) as error:
            if len(batch) == 1:
                batch[0].count.set_result(Count(failure=cause(str(error))))
            else:  # Halve the batch until the culprit stands alone.
                self._build(batch[: len(batch) // 2], kept)
                self._build(batch[len(batch) // 2 :], kept)
        except Exception as error:
            for form in (form for form in batch if not form.count.done()):
                form.count.set_exception(error)
