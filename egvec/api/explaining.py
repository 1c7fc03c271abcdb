import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from itertools import compress

from egvec.api.inputs import TargetLike, functions_named, load_target, read_all, target_for
from egvec.api.notebook import Shown
from egvec.driver.assuming import check_assumptions
from egvec.driver.inputs import options_of
from egvec.driver.job import Options, Services
from egvec.driver.measuring import compilers_for
from egvec.driver.optimize import Progress, optimize_files
from egvec.driver.records import FileReport
from egvec.driver.report import describe
from egvec.driver.source import function_sources
from egvec.driver.workers.pool import Pool
from egvec.driver.workers.resources import Resources
from egvec.sources import Source, listed, path_of
from egvec.tables import printable
from egvec.target.model import Target
from egvec.tools.explain.records import FORMAT, FunctionExplanation
from egvec.tools.explain.report import explained


@dataclass(frozen=True, repr=False)
class Explanation(Shown):
    target: str
    functions: list[FunctionExplanation]
    notes: list[str]  # On the input and the run, and not on any one function.
    dot: str  # The e-graphs, for Graphviz.
    filecheck: str  # A lit test of the functions that change. Empty if none does, or if it was not asked for.

    @property
    def summary(self) -> str:
        """What `opt` reports."""
        reports = (FileReport(function.path, [function.report]) for function in self.functions)
        return "\n".join(line for report in reports for line in describe(report, optimized=True))

    def to_json(self) -> str:
        functions = [asdict(function) for function in self.functions]
        whole = {"format": FORMAT, "target": self.target, "functions": functions, "notes": self.notes}
        # A whole number comes back from the cache as a float, and must print the same.
        return json.dumps(json.loads(json.dumps(whole), parse_float=_number), indent=2) + "\n"

    def __str__(self) -> str:
        parts = ["\n".join(explained(function)) for function in self.functions]
        return "\n\n".join([*map(printable, self.notes), *parts])

    def _pairs(self) -> list[tuple[str, str]]:
        return [(function.before, function.after) for function in self.functions if function.changed]


def _number(text: str) -> float:
    return int(value) if (value := float(text)).is_integer() else value


def explain(
    source: Source,
    target: TargetLike | None = None,
    *,
    function: str | None = None,
    filecheck: bool = False,
    measure: bool | None = None,
    settings: Mapping[str, float] | None = None,
    portable: bool = False,
    fast_math: str | Iterable[str] = (),
    assume: str | Iterable[str] = (),
    rules: Source | Iterable[Source] = (),
    dump: str | None = None,
    resources: Resources | None = None,
    progress: Progress = iter,
) -> Explanation:
    """Explains what `optimize` makes of every function, or of those of that name, as `egvec explain` does."""
    from egvec.search.egraph.dot import drawing
    from egvec.tools.explain.function import Inquiry
    from egvec.tools.explain.lit import lit_test

    files = read_all(source, dump, resources, target)
    model, rules = load_target(target_for(files, target), settings=settings, portable=portable), listed(rules)
    compilers, notes = compilers_for(model, measure)
    options = options_of(compilers, fast_math, rules, assume)
    check_assumptions(files, options.assume)
    if filecheck and (by_line := next((own for own in options.assume if own.line), None)):
        raise by_line.error("a lit test has other lines than its source, so give this value a name of its own")
    places = [(file.name, each) for file in files for each in file.functions]
    wanted = functions_named(() if function is None else function, [each.name for _, each in places])
    sources = [own for file in files for own in function_sources(file)] if filecheck else []
    with Pool(resources or Resources()) as pool:
        inquiries = [Inquiry(*place, model, options, pool).prepare() for place in compress(places, wanted)]
        functions = [inquiry.finish() for inquiry in progress(inquiries)]
        changed = [each for each, own in zip(compress(sources, wanted), functions) if own.changed]
        flags = _flags(target or model.name, model, settings or {}, options, rules)
        if measure is not None:
            flags.append("--measure" if measure else "--no-measure")
        optimize = partial(optimize_files, target=model, options=options, services=Services(pool))
        test = lit_test(changed, flags, optimize) if changed else ""

    notes += [note for file in files for note in (*file.skipped, *file.notes)]
    notes += [f"{file.name}: no functions" for file in files if not places]
    dot = drawing([titled for inquiry in inquiries for titled in inquiry.pictures])
    return Explanation(model.name, functions, notes + pool.notes(), dot, test)


def _flags(
    target: TargetLike, model: Target, settings: Mapping[str, float], options: Options, rules: Iterable[Source]
) -> list[str]:
    """Those of `egvec opt`. Paths are absolute, as lit runs in a folder of its own."""
    name = model.name if isinstance(target, Target) else os.fspath(target)
    flags = [f"--target={os.path.abspath(name) if os.path.isfile(name) else name}"]
    if model.portable:
        flags.append("--portable")
    flags += [f"--set={key}={value!r}" for key, value in settings.items()]
    if options.fast_math:
        flags.append(f"--fast-math={','.join(sorted(options.fast_math))}")
    flags += [f"--assume={assumption.text}" for assumption in options.assume]
    flags += [f"--rules={path.absolute()}" for path in map(path_of, rules) if path]
    return flags
