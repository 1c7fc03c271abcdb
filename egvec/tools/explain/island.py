"""The task that explains one island. It runs in a worker."""

from dataclasses import dataclass, field

from egvec.driver.problem import Problem, Solution
from egvec.frontend.function import snippets
from egvec.search.egraph.dot import Picture, picture
from egvec.tools.explain.optimality import optimality, priced_graph
from egvec.tools.explain.reasons import by_rules, is_routing, links_to_result, origins, reasons
from egvec.tools.explain.records import ByRules, Optimality, Reason, figures
from egvec.tools.explain.replay import RepeatedSearch

_ASSUMED = "The proof relies on this."
_NOT_TRACED = "The proof relies on this. Rules and tactics are not traced under it."
_PLAINER = ("fewer unit dimensions", "more specific ops", "fewer ops", "fewer lanes")  # The ties of a form's rank.


@dataclass
class Insight:
    outcome: str
    optimality: Optimality
    picture: Picture
    reasons: list[Reason] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)
    by_rules: ByRules | None = None


def insight(problem: Problem, solution: Solution) -> Insight:
    replay, best = RepeatedSearch(problem, solution), solution.best
    whole, roots = priced_graph(replay), replay.result.roots
    drawn = picture(whole.graph, whole.roots, whole.forms[roots])
    found = Insight(outcome(solution, replay), optimality(replay, whole), drawn)
    if not best:
        return found
    if replay.assumptions_aside:
        found.reasons = [Reason("assumption", best.relied_on, _NOT_TRACED)]
        drawn.caption = f"Without the assumptions: {drawn.caption}"
        return found
    links, result = links_to_result(replay), snippets(problem.language).read_back(best.text, problem.threads)
    found.reasons = [Reason("assumption", best.relied_on, _ASSUMED)] if best.relied_on else []
    found.reasons += reasons(replay, links, roots, result)
    found.origins = origins(replay, links or [], result)
    if links and all(map(is_routing, links)):
        found.by_rules = by_rules(replay)
    return found


def outcome(solution: Solution, replay: RepeatedSearch) -> str:
    """Why the island changed, or why it stayed."""
    if not solution.best:
        return f"unchanged, as {_why_unchanged(replay)}"
    old, new = solution.input, solution.best
    weighed = min(replay.problem.frequencies, default=1) < 1 and new.cost.instructions >= old.cost.instructions
    cheaper = "cheaper once the work that its loop does not change is hoisted" if weighed else "cheaper"
    gains = ["legal on this target", cheaper, *(f"as cheap, with {plainer}" for plainer in _PLAINER)]
    target = replay.problem.target
    if old.measured and new.measured and new.score(target) < old.score(target) and old.legal:
        before, after = old.measured.total, new.measured.total
        word, unit = ("shorter", "instructions") if after.instructions < before.instructions else ("faster", "cycles")
        gain = f"{word} when measured ({getattr(before, unit):g} -> {getattr(after, unit):g} {unit})"
    else:
        gain = next((gain for gain, before, after in zip(gains, old.rank, new.rank) if before != after), cheaper)
    reliance = f". The proof relies on {new.relied_on}" if new.relied_on else ""
    return f"changed to a proved form that is {gain}{reliance}"


def _why_unchanged(replay: RepeatedSearch) -> str:
    problem, solution, own = replay.problem, replay.solution, replay.own
    if solution.refuted:
        return f"a better form was refuted, which is a bug in egvec: {solution.refuted[0]}"
    if solution.unproved:
        return f"a better form could not be proved: z3 gave up on {solution.unproved[0]}"
    forms = filter(None, map(replay.written, replay.found.forms))
    cheaper = sorted((new for new in forms if new.rank.score < own.rank.score), key=lambda new: new.rank)
    if not cheaper:
        return "nothing cheaper was found" if solution.input.legal else "no legal form was found"
    best = f"the best form found ({figures(cheaper[0].as_choice(problem).cost)})"
    if cheaper[0].rank.illegal > own.rank.illegal:
        return f"{best} is not legal on this target"
    if solution.input.measured:
        return f"{best} did not measure better than the input ({figures(solution.input.measured.total)})"
    return f"{best} is within the margin: on narrow lanes, so small a gain may be none on the chip"
