"""Picks the form of an island under fast-math flags and ranges. One that needs them must beat all that do not."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from egvec.driver.choose import Candidate, candidate, choose, contenders, query_of, refines, settle
from egvec.driver.clamps import refines_within, spelled, with_inputs
from egvec.driver.fast_math import FastMathRewrite, rewrites_under, rewritten
from egvec.driver.problem import Problem, Solution
from egvec.frontend.dialects.drafts import Draft
from egvec.ir.encoding import decode
from egvec.ir.ops import may_be_poison
from egvec.ir.program import Program, Value, with_reordering
from egvec.ir.terms import Term, substitute, variable
from egvec.search.island import Query, search
from egvec.verify.refinement import Verdict

Roots = Sequence[Term]
# One island is asked about under one assumption after another.
_plain = lru_cache(maxsize=64)(choose)


def choose_assuming(problem: Problem) -> Solution:
    plain = _plain(replace(problem, flags=(), bounds=(), cut=()))
    solution = replace(plain, unproved=list(plain.unproved), refuted=list(plain.refuted))
    loose = _Loosened(problem, _best(plain))
    trials: list[_Loosened | _Bounded] = [loose] if loose.taken else []
    if problem.bounds:
        trials.append(_Bounded(loose))
    for trial in trials:
        better = [new for new in trial.ranked if new.rank[:2] < _best(solution)]
        settle(solution, loose.own, better, trial.verdict, problem)
    return solution


def _best(solution: Solution) -> tuple[float, ...]:
    """Legality and score, without what only settles ties."""
    return (solution.best or solution.input).rank[:2]


def _relying(verdict: Verdict, assumptions: Iterable[str]) -> Verdict:
    return Verdict("proved", ", ".join(filter(None, [verdict.detail, *assumptions])))


class _Loosened:
    """The island after each fast-math rewrite that makes it cheaper. That program is one that the flags allow."""

    def __init__(self, problem: Problem, best: tuple[float, ...]) -> None:
        self.problem, self.program = problem, problem.program()
        self.own = candidate(Draft(None, self.program), problem)
        self.taken: list[FastMathRewrite] = []
        self.ranked: list[Candidate] = []
        for rewrite in rewrites_under(problem.flags, problem.rules):
            if program := rewritten(self.program, rewrite):
                # Gains that are each too small to be sure of may be clear together.
                ranked = contenders(self.own, search(query_of(program, problem)).forms, problem)
                if ranked and ranked[0].rank[:2] < best:
                    self.program, self.ranked, best = program, ranked, ranked[0].rank[:2]
                    self.taken.append(rewrite)
        self.flags = sorted({flag for rewrite in self.taken for flag in rewrite.flags})

    def verdict(self, new: Candidate) -> Verdict:
        verdict = refines(self.program, new.draft.program, self.problem.threads)
        return _relying(verdict, self.flags) if verdict.result == "proved" else verdict


class _Bounded:
    """The island within its ranges. It is cut at each of its own values that has one, so that all are inputs."""

    def __init__(self, loose: _Loosened) -> None:
        self.loose, self.problem, self.whole = loose, loose.problem, loose.own.draft.program
        self.bounds = {bound.value: bound for bound in self.problem.bounds}
        self.ranges = {number: bound.range for number, bound in self.bounds.items()}
        self.program = self._cut() if self.problem.cut else loose.program
        self._sources: dict[object, Roots] = {}  # What each draft was, before it was joined up again.

    def _query(self) -> Query:
        """The rules learn of the ranges from the analysis, and routing from masks, which the rules drop again."""
        inputs, frequencies = self.program.inputs, self.problem.frequencies
        known = {number: claim.known(inputs[number].element.width) for number, claim in self.ranges.items()}
        if frequencies:
            frequencies += (1,) * (len(inputs) - len(frequencies))
        masked = with_inputs(self.program, self.ranges, spelled)
        return replace(query_of(masked, self.problem), frequencies=frequencies, known=known)

    def _cut(self) -> Program:
        program, tainted = decode(self.problem.cut), set(self.whole.maybe_poison)
        for number, root in enumerate(program.roots[len(self.whole.outputs) :], len(self.whole.inputs)):
            if root in may_be_poison([root], tainted):
                tainted.add(number)
        program = replace(self.whole, inputs=program.inputs, outputs=program.outputs, steps=program.steps)
        program = replace(program, maybe_poison=frozenset(tainted))
        if self.problem.reassoc:
            program = with_reordering(program)
        for rewrite in self.loose.taken:
            program = rewritten(program, rewrite) or program
        return program

    def _joined(self, roots: Roots) -> list[Term] | None:
        args, count = [variable(n, type.bits) for n, type in enumerate(self.whole.inputs)], len(self.whole.outputs)
        try:
            for root in roots[count:]:
                args.append(substitute(root, args))
        except IndexError:  # A value that was cut is made from itself, or from a later one.
            return None
        return [substitute(root, args) for root in roots[:count]]

    @property
    def ranked(self) -> list[Candidate]:
        found = []
        for form in search(self._query()).forms:
            joined = self._joined(form)
            for new in contenders(self.loose.own, [joined], self.problem) if joined else ():
                if self._sources.setdefault(new.draft.form, form) is form:
                    found.append(new)
        return sorted(found, key=lambda new: new.rank)

    def verdict(self, new: Candidate) -> Verdict:
        """The ops as they are written refine the form everywhere, and the form refines the island within the ranges."""
        form, threads = self._sources[new.draft.form], self.problem.threads
        written = refines(_giving(self.whole, self._joined(form) or ()), new.draft.program, threads)
        if written.result != "proved":
            return written
        after = _giving(self.program, form)
        if (verdict := refines_within(self.ranges, self.program, after, threads)).result != "proved":
            return verdict
        needed = self.ranges
        for words in dict.fromkeys(bound.words for bound in self.bounds.values()):
            fewer = {number: claim for number, claim in needed.items() if self.bounds[number].words != words}
            if refines_within(fewer, self.program, after, threads).result == "proved":
                needed = fewer
        assumptions = dict.fromkeys(self.bounds[number].words for number in needed)
        return _relying(verdict if verdict.detail else written, [*self.loose.flags, *assumptions])


def _giving(program: Program, roots: Roots) -> Program:
    outputs = tuple(Value(root, output.type) for root, output in zip(roots, program.outputs))
    return replace(program, outputs=outputs, steps=())
