"""All that is asked about one function. It is one task, so that what its searches have in common is done once."""

from collections.abc import Iterator
from dataclasses import dataclass
from string import ascii_uppercase

from egvec.driver.job import Options
from egvec.driver.source import FunctionSource
from egvec.driver.workers.pool import Pool
from egvec.driver.workers.resources import Resources
from egvec.target.model import Target
from egvec.target.settings import NotOnTarget
from egvec.tools.explain.optimality import optimality
from egvec.tools.explain.replay import RepeatedSearch
from egvec.tools.explore.bits import bits_of
from egvec.tools.explore.front import front, seek
from egvec.tools.explore.ranges import KeyRange
from egvec.tools.explore.records import INPUT, FunctionExploration, IslandOptimality, KeySweep, Point, Span
from egvec.tools.explore.study import Study
from egvec.tools.explore.sweep import sweep
from egvec.tools.explore.what_if import what_ifs


@dataclass(frozen=True)
class ExplorationTask:
    targets: tuple[Target, ...]
    options: Options
    ranges: tuple[KeyRange, ...]
    parts: frozenset[str]
    assume: tuple[str, ...]
    resources: Resources  # For the task's own use: this process, and the cache.

    def __call__(self, source: FunctionSource) -> FunctionExploration:
        study = Study(source, self.options, Pool(self.resources))
        original = study.costs[INPUT]
        found = FunctionExploration(source.path, source.name, original.function.line, study.forms)
        self._compare(study, found)
        for target in self.targets:
            try:
                found.sweeps += self._sweeps(study, target)
            except NotOnTarget as reason:
                found.notes.append(f"no sweep, as {reason}")
            if "front" in self.parts:
                seek(study, target)
            if "optimality" in self.parts:
                found.optimality += self._optimality(study, target)
            if "what-if" in self.parts:
                found.what_ifs += what_ifs(source, target, self.options, study.pool, self.assume)
        found.bits = bits_of(original, self.targets[0])
        found.fronts = {target.name: front(study, target) for target in self.targets if "front" in self.parts}
        _label(found)
        found.notes += [f"WARNING: {error}. This is a bug in egvec." for error in study.errors]
        return found

    def _compare(self, study: Study, found: FunctionExploration) -> None:
        def is_portable(form: str) -> bool:
            return all(study.price(form, target).legal for target in self.targets)

        def worst_ratio(form: str) -> float:
            return max(
                (study.price(form, target).score + 1) / (study.price(found.winners[target.name], target).score + 1)
                for target in self.targets
            )

        found.winners = {target.name: study.winner(target) for target in self.targets}
        forms = list(dict.fromkeys([INPUT, *found.winners.values()]))
        if len(self.targets) > 1:
            # A winner with intrinsics is of no use elsewhere, so the best form without them is looked for too.
            bound = [t for t in self.targets if not (t.portable or is_portable(found.winners[t.name]))]
            plain = [study.winner(target.without_intrinsics()) for target in bound]
            found.portable = min(filter(is_portable, forms + plain), key=worst_ratio, default=None)
            forms += [found.portable] if found.portable else []
        found.matrix = {form: {target.name: study.price(form, target) for target in self.targets} for form in forms}

    def _optimality(self, study: Study, target: Target) -> Iterator[IslandOptimality]:
        job = study.source.prepared(target, self.options, study.pool).job
        for problem, wait, island in zip(job.problems, job.solutions, job.report.islands):
            if island.before.instructions:  # What costs nothing cannot be bettered.
                yield IslandOptimality(target.name, island.line, optimality(RepeatedSearch(problem, wait())))

    def _sweeps(self, study: Study, target: Target) -> list[KeySweep]:
        if len(self.ranges) < 2:
            return [sweep(study, target, over) for over in self.ranges]
        across, down = self.ranges
        return [sweep(study, target, across, {down.key: value}) for value in down.rows(target)]


def _label(found: FunctionExploration) -> None:
    """Names the forms A, B, C and so on, as a reader meets them. Those that were only passed on the way are dropped."""
    mentions: list[Span | Point] = [span for sweep in found.sweeps for span in sweep.spans]
    mentions += [point for points in found.fronts.values() for point in points]
    shown = [name for name in dict.fromkeys([*found.matrix, *(each.form for each in mentions)]) if name != INPUT]
    names = {INPUT: INPUT} | {name: _letters(number) for number, name in enumerate(shown)}
    for mention in mentions:
        mention.form = names[mention.form]
    found.forms = {new: found.forms[old] for old, new in names.items()}
    found.winners = {target: names[form] for target, form in found.winners.items()}
    found.matrix = {names[form]: prices for form, prices in found.matrix.items()}
    found.portable = found.portable and names[found.portable]


def _letters(number: int) -> str:
    """A to Z, then AA, as a spreadsheet counts."""
    rounds, letter = divmod(number, len(ascii_uppercase))
    return (_letters(rounds - 1) if rounds else "") + ascii_uppercase[letter]
