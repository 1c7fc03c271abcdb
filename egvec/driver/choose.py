"""Picks the form of one island. The model proposes, the back end decides where it can, and the prover has a veto."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import takewhile
from typing import NamedTuple

from egvec.driver.measuring import Count, count_islands
from egvec.driver.policy import is_beyond_doubt, veto
from egvec.driver.problem import LEAST_GAIN, Choice, Problem, Solution
from egvec.frontend.dialects.drafts import Draft, draft
from egvec.frontend.dialects.forms import Form
from egvec.frontend.function import Language, snippets
from egvec.ir.kernel import LOWERED
from egvec.ir.moves import lanes_in, pattern
from egvec.ir.nans import exact_parts
from egvec.ir.ops import crosses_threads, definition, drop_poison, expanded, makes_poison
from egvec.ir.program import Program, Step, with_reordering
from egvec.ir.subnormals import has_subnormals
from egvec.ir.terms import Op, Term, walk
from egvec.ir.types import WORD
from egvec.search.island import Found, Query, search
from egvec.search.promising import Roots
from egvec.target.liveness import live_registers
from egvec.target.model import Cost, Target
from egvec.target.price import price, price_program, score_of
from egvec.verify import refinement
from egvec.verify.by_lanes import refines_by_lanes
from egvec.verify.refinement import Verdict, is_proved

_GENERAL_MOVES = ("vector.shuffle", "vector.from_elements", "spirv.VectorShuffle")
_MARGIN = 0.9  # Of the input's score, what a gain must come down to if it is to be believed without measuring.
_DOUBT = 1.5  # And up to what a form is still worth measuring.
_SLACK = 8  # What the model may be off by, however short a form is.
_MEASURED = 4  # The most candidates that are compiled for an island.
_NEAR = 1.2  # Up to this ratio of scores, the model cannot tell which form is faster.
_MAX_UNKNOWN = 3  # A proof that z3 gives up on is slow, so only so many are tried.

# A sweep meets the same forms again and again.
refines = lru_cache(maxsize=16)(refinement.refines)
_drafted = lru_cache(maxsize=64)(draft)


class Rank(NamedTuple):
    """Legal, then cheap, then plain. The least is the best."""

    illegal: int
    score: float
    unit_dims: int  # In arithmetic.
    general_moves: int  # Where a more specific op would do.
    ops: int
    lanes: int


class Candidate(NamedTuple):
    draft: Draft
    cost: Cost  # With work that a loop does not change counted at its frequency.
    rank: Rank

    def as_choice(self, problem: Problem, measured: Count | None = None) -> Choice:
        always = min(problem.frequencies, default=1) == 1
        cost = self.cost if always else price_program(self.draft.program, problem.target)
        share = self.cost.instructions / cost.instructions if cost.instructions else 1
        text = "" if self.draft.form else problem.text
        return Choice(text, cost, not self.rank.illegal, self.rank, share, measured, form=self.draft.form)


def query_of(program: Program, problem: Problem) -> Query:
    query = Query(program, problem.target, problem.threads, is_proved, problem.frequencies, problem.rules)
    return replace(query, is_measured=bool(problem.compilers))


def choose(problem: Problem) -> Solution:
    program = problem.program()
    found = search(query_of(program, problem))
    own = candidate(Draft(None, program), problem)
    solution = Solution(own.as_choice(problem), found.stop)

    def check(new: Candidate) -> Verdict:
        return verdict_on(new.draft.program, program, found, problem)

    settled = (
        settle(solution, own, contenders(own, forms, problem), check, problem) for forms in _tiers(found, problem)
    )
    best = next(filter(None, settled), None)
    if problem.hints:
        solution.saving_by_reordering = _saving_by_reordering(program, (best or own).cost, problem)
        solution.saving_without_poison = _saving_without_poison(program, (best or own).cost, problem)
    return solution


def _counts_all(problem: Problem) -> bool:
    """Whether every form is compiled. For a CPU, LLVM may make one instruction of an op, or several for each lane."""
    return bool(problem.compilers and problem.target.backend.simd)


def _tiers(found: Found, problem: Problem) -> list[list[Roots]]:
    """The forms that may win, and those that are written only if none of these does."""
    target = problem.target
    scores = {form: score_of(form, target, problem.frequencies) for form in found.forms}
    limit = math.inf if _counts_all(problem) else _DOUBT * min(scores.values()) + _SLACK
    near, far = [form for form in scores if scores[form] <= limit], [form for form in scores if scores[form] > limit]
    return [near, far] if far else [near]


def verdict_on(new: Program, old: Program, found: Found, problem: Problem) -> Verdict:
    """A roundabout spelling hides a program's sums from the prover, so the proof goes by way of the plain one.

    Not so where the claim rests on how the input itself is written: on its fences, its fast-math flags, or its
    copying a NaN.
    """
    if problem.target.backend.simd and suits_lanes(old, new) and refines_by_lanes(old, new).result == "proved":
        return Verdict("proved")
    ops = (term.data for term in walk(expanded(old.roots)) if term.kind == "lanewise" and term.data.result.is_float)
    nans = (part for each in zip(old.outputs, new.roots) for part in exact_parts(*each, not old.exact_nans))
    if found.is_simplified and not any(op.flags or op.name == "fence" for op in ops) and not any(nans):
        plain = replace(old.with_roots(found.simplified), steps=())
        steps = (refines(before, after, problem.threads) for before, after in ((old, plain), (plain, new)))
        if all(step.result == "proved" for step in steps):
            return Verdict("proved")
    return refines(old, new, problem.threads)


def suits_lanes(old: Program, new: Program) -> bool:
    """Whether the claim of the quick prover is the whole claim. It knows nothing of poison, traps or flushing."""
    ops = (term for term in walk(expanded(new.roots)) if term.kind == "lanewise")
    flushes = old.flushed and has_subnormals([*old.roots, *new.roots], old.flushed)
    return not (old.maybe_poison or flushes or new.traps or any(makes_poison(op.data, op.args) for op in ops))


def settle(
    solution: Solution,
    own: Candidate,
    ranked: Sequence[Candidate],
    check: Callable[[Candidate], Verdict],
    problem: Problem,
) -> Candidate | None:
    """Checks the candidates that would be an improvement, the best first, and takes the first that is proved."""
    allowed = len(solution.unproved) + _MAX_UNKNOWN
    for new, choice in _improvements(solution, own, ranked, problem):
        if not (text := text_of(new, problem)):
            continue
        verdict = check(read_back(new, text, problem))
        if verdict.result == "proved":
            solution.best = replace(choice, text=text, relied_on=verdict.detail)
            return new
        if verdict.result == "refuted":
            solution.refuted.append(verdict.detail)
        elif verdict.result == "unknown":
            solution.unproved.append(verdict.detail)
        if len(solution.unproved) == allowed:
            break
    return None


def text_of(new: Candidate, problem: Problem) -> str | None:
    """None if its language rejects it."""
    return _written(new.draft.form, problem.language)


@lru_cache(maxsize=16)
def _written(form: Form, language: Language) -> str | None:
    return snippets(language).text_of(*form.as_function())


def read_back(new: Candidate, text: str, problem: Problem) -> Candidate:
    """So that the proof is about the very ops that are emitted."""
    program = snippets(problem.language).read_back(text, problem.threads)
    return new._replace(draft=Draft(new.draft.form, replace(program, maybe_poison=new.draft.program.maybe_poison)))


def counts_of(candidates: Sequence[Candidate], problem: Problem) -> list[Count]:
    texts = [text_of(new, problem) if new.draft.form else problem.text for new in candidates]
    like = candidates[0].draft.program
    counts = iter(count_islands(problem.language, list(filter(None, texts)), like, problem.target))
    return [next(counts) if text else Count(failure="it is not valid") for text in texts]


def _improvements(
    solution: Solution, own: Candidate, ranked: Sequence[Candidate], problem: Problem
) -> Iterator[tuple[Candidate, Choice]]:
    """By their real counts, or by the model where no compiler is to decide.

    Candidates are compiled in batches of about one price. A dearer batch waits for as long as the model does not
    expect it to beat what has been measured.
    """
    waiting = _most_promising(ranked, len(ranked) if _counts_all(problem) else _MEASURED) if problem.compilers else []
    ready: list[tuple[Candidate, Choice]] = []
    target = problem.target
    if problem.is_whole and not waiting:
        _measure(solution, own, [], problem)
    while (waiting or ready) and not solution.unmeasured:
        if waiting and (not ready or waiting[0].rank.score < ready[0][1].score(target)):
            is_near = partial(_is_near, waiting[0])
            batch = list(waiting if _counts_all(problem) else takewhile(is_near, waiting))
            del waiting[: len(batch)]
            ready += [
                pair for pair in _measure(solution, own, batch, problem) if _improves(*pair, own, solution, target)
            ]
            ready.sort(key=lambda pair: _measured_rank(pair[1], target))
        else:
            yield ready.pop(0)
    if solution.input.measured is None:
        clear = [new for new in ranked if is_clear_gain(own, new, problem)]
        usable = (new for new in clear if not problem.compilers or _legalizes(new, own, problem))
        yield from ((new, new.as_choice(problem)) for new in usable)


def _is_near(best: Candidate, other: Candidate) -> bool:
    return other.rank.score <= _NEAR * best.rank.score + 1


def _legalizes(new: Candidate, refused: Candidate, problem: Problem) -> bool:
    """An input that the compilers refuse has no count to beat, so it only gives way to a form that mends that."""
    return new.rank.illegal < refused.rank.illegal or not counts_of([new], problem)[0].failure


def _measured_rank(choice: Choice, target: Target) -> tuple[float, ...]:
    return not choice.legal, choice.score(target), choice.measured.registers if choice.measured else 0, *choice.rank


def _improves(new: Candidate, choice: Choice, own: Candidate, solution: Solution, target: Target) -> bool:
    """A form that is no faster and no shorter may be a plainer one, but must not bring other ops."""
    rank = _measured_rank(choice, target)
    if rank >= _measured_rank(solution.best or solution.input, target):
        return False
    return rank[:2] < _measured_rank(solution.input, target)[:2] or _ops(new) <= _ops(own)


def _most_promising(ranked: Sequence[Candidate], most: int) -> list[Candidate]:
    """Forms with the same ops and the same price are likely to compile alike, so the plainest stands for all.

    But LLVM may make something else of an op on a whole vector than of the same on each word.
    """
    distinct: dict[object, Candidate] = {}
    for new in ranked:
        if len(distinct) < most:
            distinct.setdefault((new.rank.illegal, new.cost, _ops(new), _is_on_vectors(new)), new)
    return list(distinct.values())


def _is_on_vectors(form: Candidate) -> bool:
    return any(step.computes and step.results[0].type.bits > WORD for step in form.draft.program.steps)


def _measure(
    solution: Solution, own: Candidate, candidates: list[Candidate], problem: Problem
) -> list[tuple[Candidate, Choice]]:
    """Those that compile. The input goes in the same batch, the first time that its count is needed."""
    if solution.unmeasured:
        return []
    if solution.input.measured is None:
        first, *counts = counts_of([own, *candidates], problem)
        solution.unmeasured = first.failure
        solution.input = replace(solution.input, measured=None if first.failure else first)
    else:
        counts = counts_of(candidates, problem) if candidates else []
    if not (stock := solution.input.measured):
        return []

    def is_safe(new: Candidate, count: Count) -> bool:
        """Where a count is inexact, the gain must exceed the doubt. Being legal comes first."""
        if not solution.input.legal and not new.rank.illegal:
            return True
        # Part of such an island's work is hoisted, which its count does not show. Its function's count will.
        if min(problem.frequencies, default=1) == 1 and veto(count, stock, problem.target):
            return False
        if not (is_beyond_doubt(count.total.cycles, stock.total.cycles, problem.target) or _ops(new) <= _ops(own)):
            return False
        margin = stock.uncertainty + count.uncertainty
        return not margin or count.total.instructions + margin <= stock.total.instructions

    counted = ((new, count) for new, count in zip(candidates, counts) if not count.failure and is_safe(new, count))
    return [(new, new.as_choice(problem, count)) for new, count in counted]


def contenders(own: Candidate, forms: Iterable[Sequence[Term]], problem: Problem) -> list[Candidate]:
    """The forms that may be better than the input, in the model's order."""
    forbidden = frozenset((*problem.target.legal.forbidden, *problem.lacks))
    drafts = (_drafted(own.draft.program, tuple(form), problem.dialect, problem.threads, forbidden) for form in forms)
    distinct = {new.form: new for new in drafts if new and new.program.steps != own.draft.program.steps}
    found, limit = [candidate(new, problem) for new in distinct.values()], own.rank
    old = _ops(own)
    usable = [new for new in found if all(_may_be_made(op, problem.target) for op in _ops(new) - old)]
    # Where the model sees any gain, even the forms that it thinks little of are given to the compilers.
    if _counts_all(problem):
        limit = limit._replace(score=math.inf)
    elif problem.compilers and any(new.rank[:2] < own.rank[:2] for new in usable):
        limit = limit._replace(score=limit.score * _DOUBT)
    doubts = not (problem.compilers or problem.cautious)
    return sorted((new for new in usable if new.rank < limit), key=lambda new: _doubted(new) if doubts else new.rank)


def _doubted(form: Candidate) -> Rank:
    """Where only one form is counted, and amid its loads, ops on words are the safer bet than ops on narrow vectors."""
    types = (type for step in form.draft.program.steps if step.computes for _, type in step.operands)
    is_narrow = any(type.lanes > 1 and 1 < type.element.width <= 8 for type in types)
    return form.rank._replace(score=form.rank.score * _NEAR) if is_narrow else form.rank


def _ops(form: Candidate) -> frozenset[Op]:
    return frozenset(term.data for term in walk(drop_poison(form.draft.program.roots)) if term.kind == "lanewise")


def _may_be_made(op: Op, target: Target) -> bool:
    """Unlike legality, this holds even where the input has no legal form."""
    return not target.misreads(op) and target.writes(op) and (target.has(op.name) or not definition(op).intrinsic)


def candidate(written: Draft, problem: Problem) -> Candidate:
    cost = price_program(written.program, problem.target, problem.frequencies)
    return Candidate(written, cost, _rank(written.program, cost, problem.target))


def _rank(program: Program, cost: Cost, target: Target) -> Rank:
    weight = target.model.objective.registers
    score = target.score(cost) + (weight and weight * live_registers(program, target))
    unit_dims = sum(
        step.computes and any(1 in (type.shape or ()) for _, type in step.results) for step in program.steps
    )
    general = sum(_is_needlessly_general(step, target) for step in program.steps)
    lanes = sum(type.lanes for step in program.steps if step.computes for _, type in step.results)
    return Rank(int(not target.allows_program(program)), score, unit_dims, general, len(program.steps), lanes)


def _is_needlessly_general(step: Step, target: Target) -> bool:
    if step.name not in _GENERAL_MOVES:
        return False
    term, type = step.results[0]
    lanes = lanes_in(term, type.element.width)
    kind = pattern(lanes, type.element.width) if lanes else None
    return kind is not None and f"vector.{kind}" not in target.legal.forbidden and not step.name.startswith("spirv")


def clear_gain(score: float) -> float:
    """The score that a form with other ops must reach, where the input's is known only roughly."""
    return _MARGIN * score - 1


def is_clear_gain(own: Candidate, new: Candidate, problem: Problem) -> bool:
    """Whether the predicted gain is large enough to keep without measuring: it must exceed the model's error.

    A form that makes its island legal needs no gain.
    """
    is_legalized = new.rank.illegal < own.rank.illegal
    return new.rank < own.rank and (is_legalized or _exceeds_doubt(own, new, problem))


def _exceeds_doubt(own: Candidate, new: Candidate, problem: Problem) -> bool:
    if problem.dialect in LOWERED and not problem.cautious:  # The whole function's count will catch a loss.
        return new.rank.score <= own.rank.score - LEAST_GAIN
    # What a back end makes of narrow lanes is known only roughly, so a small gain may be a loss. That holds even for
    # the same ops in a plainer form, unless they are all alike: a back end folds one kind of op into another.
    is_erratic = problem.target.model.machine.backend and _has_narrow_lanes(own.draft.program)
    if _ops(new) <= _ops(own) and (not is_erratic or len(_ops(own)) <= 1 or not problem.cautious):
        return True
    return new.rank.score <= clear_gain(own.rank.score) if is_erratic else new.rank.score < own.rank.score


def _has_narrow_lanes(program: Program) -> bool:
    return any(1 < type.element.width < WORD for step in program.steps for _, type in (*step.operands, *step.results))


def _saving_by_reordering(program: Program, best: Cost, problem: Problem) -> int:
    """How many instructions below `best` the model expects if floats may be summed across threads in any order."""
    loose = with_reordering(program)
    if loose.roots == program.roots or not any(map(crosses_threads, walk(loose.roots))):
        return 0
    return max(0, round(best.instructions - _fewest_instructions(loose, problem)))


def _saving_without_poison(program: Program, best: Cost, problem: Problem) -> int:
    """The same, if no input could be poison. It matters where lanes would share a word, and so their poison."""
    if not (program.maybe_poison and _has_narrow_lanes(program)):
        return 0
    fewest = _fewest_instructions(replace(program, maybe_poison=frozenset()), problem)
    return round(best.instructions - fewest) if fewest <= clear_gain(best.instructions) else 0


def _fewest_instructions(program: Program, problem: Problem) -> float:
    forms = search(query_of(program, problem)).forms
    return min(price(form, problem.target, problem.frequencies).instructions for form in forms)
