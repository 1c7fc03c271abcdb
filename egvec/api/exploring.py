import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import compress
from pathlib import Path

from egvec.analysis.assumptions import parse_assumptions
from egvec.api.inputs import TargetLike, functions_named, load_target, read_all, target_names
from egvec.api.notebook import Shown, framed
from egvec.driver.assuming import check_assumptions
from egvec.driver.inputs import options_of
from egvec.driver.optimize import Progress
from egvec.driver.source import FunctionSource, function_sources
from egvec.driver.workers.pool import Pool
from egvec.driver.workers.resources import Resources
from egvec.driver.workers.sandbox import Lost
from egvec.errors import InputError
from egvec.flags import words_of
from egvec.frontend.function import File
from egvec.frontend.llvm.parsing import is_llvm
from egvec.frontend.ptx.module import is_ptx
from egvec.sources import Source
from egvec.tables import printable
from egvec.target.model import Target
from egvec.target.settings import NotOnTarget, numbers_named
from egvec.tools.explore.ranges import KeyRange
from egvec.tools.explore.records import FORMAT, PARTS, FunctionExploration
from egvec.tools.explore.report import describe
from egvec.tools.explore.spreadsheet import as_csv


@dataclass(frozen=True, repr=False)
class Exploration(Shown):
    targets: list[str]
    settings: dict[str, float]
    functions: list[FunctionExploration]
    notes: list[str]
    portable: bool = False
    fast_math: list[str] = field(default_factory=list)  # The flags that every proof may rely on.

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, indent=2) + "\n"

    def to_html(self) -> str:
        """One page that needs no other file and no network."""
        from egvec.tools.explore.html.page import render

        return render(**vars(self))

    def to_csv(self) -> str:
        return as_csv(self.functions)

    def _repr_html_(self) -> str:
        return framed(self.to_html())

    def form_files(self) -> dict[str, str]:
        """The text of every form, under a name that is safe for a file."""
        files: dict[str, str] = {}
        seen = Counter[str]()
        for function in self.functions:
            stem = re.sub(r"[^\w-]", "_", function.name, flags=re.ASCII)[:80]
            seen[stem.lower()] += 1
            if seen[stem.lower()] > 1:
                stem += f".{seen[stem.lower()]}"
            files |= {f"{stem}.{name}.{_suffix(form.mlir)}": form.mlir for name, form in function.forms.items()}
        return files

    def __str__(self) -> str:
        blocks = ["\n".join(map(printable, describe(function))) for function in self.functions]
        return "\n\n".join(filter(None, ["\n".join(map(printable, self.notes)), *blocks]))


def _suffix(text: str) -> str:
    return "ptx" if is_ptx("", text.encode()) else "ll" if is_llvm("", text.encode()) else "mlir"


def explore(
    sources: Source | Iterable[Source],
    targets: TargetLike | Iterable[TargetLike],
    *,
    functions: str | Iterable[str] = (),
    sweep: Mapping[str, tuple[float, float]] | None = None,
    settings: Mapping[str, float] | None = None,
    parts: Iterable[str] | None = None,
    assume: Iterable[str] = (),
    portable: bool = False,
    fast_math: str | Iterable[str] = (),
    rules: Source | Iterable[Source] = (),
    dump: str | None = None,
    resources: Resources | None = None,
    progress: Progress = iter,
) -> Exploration:
    """Compares each function's best forms across targets and costs, as `egvec explore` does."""
    from egvec.tools.explore.plan import ExplorationTask

    models = _models(targets, settings or {}, portable)
    ranges = _ranges(sweep or {}, models)
    assumptions = (assume,) if isinstance(assume, str) else tuple(assume)
    wanted = _parts(parts, bool(ranges), bool(assumptions))
    files = read_all(sources, dump, resources)
    options = options_of(compilers="", fast_math=fast_math, rules=rules)
    check_assumptions(files, parse_assumptions(assumptions))
    picked = [source for file in files for source in _sources_in(file)]
    picked = list(compress(picked, functions_named(functions, [source.name for source in picked])))
    notes = [note for file in files for note in (*file.skipped, *file.notes)]

    with Pool(resources or Resources()) as pool:
        in_a_worker = Resources(jobs=0, cache=pool.cache.root or False)
        plan = ExplorationTask(models, options, ranges, wanted, assumptions, in_a_worker)
        waits = [pool.submit(partial(plan, source)) for source in picked]
        found = []
        for source, wait in progress(list(zip(picked, waits))):
            try:
                found.append(wait())
            except Lost as reason:
                warning = f"WARNING: not explored: {reason}"
                found.append(FunctionExploration(source.path, source.name, notes=[warning]))
    if not found:
        notes.append("no functions")
    names = [model.name for model in models]
    return Exploration(names, dict(settings or {}), found, notes, portable, sorted(options.fast_math))


def _sources_in(file: File) -> list[FunctionSource]:
    return [source for source, function in zip(function_sources(file), file.functions) if not function.problem]


def _models(
    targets: TargetLike | Iterable[TargetLike], settings: Mapping[str, float], portable: bool
) -> tuple[Target, ...]:
    if isinstance(targets, Target | str | Path):
        targets = target_names(targets) if isinstance(targets, str) else [targets]
    models = [load_target(target, portable=portable) for target in dict.fromkeys(targets)]
    if not models:
        raise InputError("name at least one target")
    if twice := [name for name, count in Counter(model.name for model in models).items() if count > 1]:
        raise InputError(f"two of the targets are named '{twice[0]}'")
    for key, value in settings.items():
        having = _targets_accepting(partial(numbers_named, key), models)
        models = [load_target(model, settings={key: value}) if model in having else model for model in models]
    return tuple(models)


def _targets_accepting(check: Callable[[Target], object], models: Iterable[Target]) -> list[Target]:
    """Those that pass the check of a key. If none does, the first one's error is raised."""
    having, reasons = [], []
    for model in models:
        try:
            check(model)
            having.append(model)
        except NotOnTarget as reason:
            reasons.append(reason)
    if not having:
        raise reasons[0]
    return having


def _ranges(sweep: Mapping[str, tuple[float, float]], models: Iterable[Target]) -> tuple[KeyRange, ...]:
    if len(sweep) > 2:
        raise InputError("at most two keys can be swept at once")
    ranges = tuple(KeyRange(key, low, high) for key, (low, high) in sweep.items())
    for each in ranges:
        _targets_accepting(each.check, models)
    return ranges


def _parts(parts: Iterable[str] | None, sweeps: bool, assumes: bool) -> frozenset[str]:
    """A sweep leaves out the slow parts, unless they are asked for."""
    if parts is None:
        parts = ["front"] if sweeps else PARTS
    names = words_of("--parts", parts, (*PARTS, "all", "none"))
    if assumes:
        names.add("what-if")
    return frozenset(PARTS if "all" in names else names)
