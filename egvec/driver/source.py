"""One function as text, for those who optimize it again and again, or in another process."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache

from egvec.driver.job import Options, Services
from egvec.driver.optimize import Optimization, optimization_of, unprintable
from egvec.driver.records import FunctionReport
from egvec.driver.workers.pool import Pool
from egvec.errors import InputError
from egvec.frontend.function import File, Function, Language
from egvec.frontend.llvm.function import LlvmFile
from egvec.frontend.mlir.document import parse_document
from egvec.frontend.mlir.function import MlirFile, MlirFunction
from egvec.frontend.mlir.tree import Context, new_context, printed
from egvec.frontend.ptx.function import PtxFile
from egvec.frontend.setting import Setting
from egvec.target.model import Target


@dataclass(frozen=True)
class FunctionSource:
    path: str
    name: str
    language: Language
    text: str  # The function alone, or with all around it where it does not parse alone.
    number: int = 0  # Among the functions of the text.
    line: int = 1  # Of the text, in its file.
    lacks: frozenset[str] = frozenset()
    setting: Setting = field(default_factory=Setting)  # Its text alone may not show it.
    origin: str = ""  # The text that this is a form of.

    def parsed(self) -> tuple[File, Function]:
        """A fresh copy."""
        if self.language != "mlir":
            module = (LlvmFile if self.language == "llvm" else PtxFile)(self.path, self.text.encode())
            return module, module.functions[self.number]
        document = parse_document(self.path, self.text, context=_context_for(self.origin or self.text))
        for chunk in document.chunks:
            chunk.line, chunk.lacks = self.line + chunk.line - 1, self.lacks
        function = (file := MlirFile(document)).functions[self.number]
        function.settings = lambda: {function.op: self.setting}
        return file, function

    def optimized(self, target: Target, options: Options, pool: Pool) -> tuple[FunctionReport, str]:
        file, function = self.parsed()
        report = optimization_of(function, target, options, Services(pool)).prepare().rewrite().finish()
        return unprintable(file, target).get(function, report), str(file)

    def prepared(self, target: Target, options: Options, pool: Pool) -> Optimization:
        return Optimization(self.parsed()[1], target, options, Services(pool)).prepare()

    def written_as(self, text: str) -> FunctionSource:
        return replace(self, text=text, origin=self.origin or self.text)


@lru_cache(maxsize=1)
def _context_for(text: str) -> Context:
    """One for all the copies and forms of a function, as making one takes longer than parsing does."""
    return new_context()


def function_sources(file: File) -> Iterator[FunctionSource]:
    """One for each of its functions."""
    for number, function in enumerate(file.functions):
        if not isinstance(function, MlirFunction):
            yield FunctionSource(file.name, function.name, function.language, str(file), number)
            continue
        chunk, beside = function.chunk, list(function.settings())
        place = beside.index(function.op), chunk.line, chunk.lacks, function.setting
        whole = FunctionSource(file.name, function.name, function.language, chunk.text, *place)
        yield _alone(whole, function) if len(beside) > 1 else whole


def _alone(whole: FunctionSource, function: MlirFunction) -> FunctionSource:
    """The function's own lines, which keep the user's names, if they parse to the same function."""
    aliases = [line for line in whole.text.splitlines(keepends=True) if line.startswith(("#", "!"))]
    if function.line:
        alone = replace(whole, text="".join(aliases) + function.text(), number=0, line=function.line - len(aliases))
        with suppress(InputError, IndexError):
            _, copy = alone.parsed()
            if isinstance(copy, MlirFunction) and printed(copy.op) == printed(function.op):
                return alone
    return whole
