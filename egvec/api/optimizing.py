from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from egvec.api.inputs import TargetLike, load_target, read_all, target_for
from egvec.api.notebook import Shown
from egvec.driver import optimize as driver
from egvec.driver.inputs import options_of
from egvec.driver.job import Options, Services
from egvec.driver.measuring import compilers_for
from egvec.driver.optimize import Progress
from egvec.driver.records import FileReport, FunctionReport, to_json
from egvec.driver.report import describe
from egvec.driver.workers.pool import Pool
from egvec.driver.workers.resources import Resources
from egvec.frontend.files import read_file
from egvec.frontend.function import File
from egvec.sources import Source
from egvec.tables import printable
from egvec.target.model import Target


@dataclass(frozen=True)
class OptimizedFile:
    report: FileReport
    before: str
    mlir: str  # Or LLVM IR, where the input was.
    content: bytes  # What to save: the text, or bytecode or bitcode where the input was.


@dataclass(frozen=True)
class Header:
    text: str
    notes: list[str]  # For each function, what of its text was proved, or why it is not there.


@dataclass(frozen=True)
class _Optimizer:
    target: Target
    options: Options
    resources: Resources

    def run(self, files: Sequence[File], progress: Progress) -> tuple[list[OptimizedFile], list[str]]:
        """Also gives the workers' notes."""
        before = list(map(str, files))
        with Pool(self.resources) as pool:
            reports = driver.optimize_files(files, self.target, self.options, progress, Services(pool))
        results = [
            OptimizedFile(report, text, str(file), bytes(file)) for report, text, file in zip(reports, before, files)
        ]
        return results, pool.notes()


@dataclass(frozen=True, repr=False)
class Optimized(Shown):
    target: str
    files: list[OptimizedFile]
    notes: list[str]  # On the run, and not on any one file.
    _search: _Optimizer = field(compare=False)

    @property
    def mlir(self) -> str:
        """All the results, with `// -----` between them."""
        return "// -----\n".join(file.mlir.removesuffix("\n") + "\n" for file in self.files)

    @property
    def functions(self) -> list[FunctionReport]:
        return [function for file in self.files for function in file.report.functions]

    def to_cpp(self) -> Header:
        """For a GPU, the pure functions as CUDA or HIP. For a CPU, the changed functions. clang must check the text."""
        from egvec.tools.cpp.cpu import header as for_cpu
        from egvec.tools.cpp.header import header

        def texts(files: Iterable[OptimizedFile]) -> list[tuple[str, str]]:
            return [(file.report.path, file.mlir) for file in files]

        def search_again(target: Target) -> list[tuple[str, str]]:
            files = [read_file(name, text.encode()) for name, text in inputs]
            return texts(replace(self._search, target=target).run(files, iter)[0])

        inputs, options = [(file.report.path, file.before) for file in self.files], self._search.options
        if self._search.target.backend.simd:
            return Header(*for_cpu.header(inputs, texts(self.files), self._search.target))
        # With these options the user asks for other values than the input's, so the results say what is right.
        references = texts(self.files) if options.assume or options.fast_math else inputs
        return Header(*header(references, texts(self.files), search_again, self._search.target))

    def to_json(self) -> str:
        return to_json(self.target, [file.report for file in self.files])

    def __str__(self) -> str:
        lines = [line for file in self.files for line in describe(file.report, optimized=True)]
        return "\n".join([*lines, *map(printable, self.notes)])

    def _pairs(self) -> list[tuple[str, str]]:
        return [(file.before, file.mlir) for file in self.files if file.before != file.mlir]


def optimize(
    sources: Source | Iterable[Source],
    target: TargetLike | None = None,
    *,
    measure: bool | None = None,
    fast_math: str | Iterable[str] = (),
    assume: str | Iterable[str] = (),
    rules: Source | Iterable[Source] = (),
    dump: str | None = None,
    resources: Resources | None = None,
    progress: Progress = iter,
) -> Optimized:
    """Optimizes every function, as `egvec opt` does. `dump` is its `--pass`.

    The real compilers decide where they can. With `measure=True` they must, and with False the model does.
    LLVM IR that names its chip needs no `target`.
    """
    files = read_all(sources, dump, resources, target)
    model = load_target(target_for(files, target))
    return optimize_files(files, model, measure, fast_math, assume, rules, resources, progress)


def optimize_files(
    files: Sequence[File],
    target: Target,
    measure: bool | None,
    fast_math: str | Iterable[str],
    assume: str | Iterable[str],
    rules: Source | Iterable[Source],
    resources: Resources | None,
    progress: Progress,
) -> Optimized:
    compilers, notes = compilers_for(target, measure)
    search = _Optimizer(target, options_of(compilers, fast_math, rules, assume), resources or Resources())
    results, of_workers = search.run(files, progress)
    return Optimized(target.name, results, notes + of_workers, search)
