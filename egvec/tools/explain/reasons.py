"""The chain of rules and tactics that leads from an island to its new form."""

from collections.abc import Sequence

from egvec.driver.choose import refines, text_of
from egvec.ir.ops import drop_poison
from egvec.ir.program import Program
from egvec.ir.terms import Term, concat, lanewise, pieces, split_bits, transform, walk
from egvec.search.chains import Link, chain_to, search_with
from egvec.search.egraph.extract import extractions, terms_of
from egvec.search.egraph.graph import Node
from egvec.search.egraph.priced import priced
from egvec.search.isel.offer import fingerprint
from egvec.search.island import SELECTORS, Equality
from egvec.search.promising import Roots
from egvec.search.rewrite.syntax import Rule
from egvec.target.legalize import legalize
from egvec.target.nodes import node_cost
from egvec.tools.explain.cost_breakdown import listing
from egvec.tools.explain.records import ByRules, Reason
from egvec.tools.explain.replay import RepeatedSearch

SEARCHES = {
    "simplify": "Puts one op for a roundabout spelling of it, where samples agree and a proof confirms that.",
    "halves": "Does in 16 bits the float arithmetic that is done in f32 on 16-bit values, and rounded back.",
    "factor": "Puts a sum of products in the polynomial normal form, which gives its factorings and its bounds.",
    "divide": "Divides by a constant with the smallest reciprocal that serves the range of the dividend.",
    "roll up": "Joins like ops on like operands into one op on a vector, and makes a sum of a reduction or of adds.",
    "enumerate": "Tries every sequence of up to three ops on a small integer expression, and proves a match.",
    "stand-ins": "Drops or cheapens a step of a float expression, where its value stays the same on all inputs.",
    "thresholds": "Finds by binary search where a value lies among the constants that it is compared with.",
    "warps": "Recognizes a reduction across threads by what it computes, and rebuilds it with the target's exchanges.",
    "routing": "Traces each bit of the result to its source, and builds the result a word at a time.",
    "packing": "Follows each lane as a number with a range, and finds the cheapest vector registers that hold them.",
}
TACTICS = {
    "route.shift": "Shifts a word, so that all the bits that are off by the same amount move at once.",
    "route.mask": "Moves bits with their neighbours still in the word, and clears, sets or flips the others last.",
    "route.field": "Takes a run of bits to the bottom of a word, as a bit-field extract.",
    "route.permute": "Picks whole bytes from one or two words, as a byte permute.",
    "route.extend": "Repeats a bit upwards, for a sign extension or a mask from a condition.",
    "route.funnel": "Takes a word that straddles two others, as a funnel shift.",
    "route.multiply": "Makes several shifted copies at once with one product, where no two copies overlap.",
    "route.stages": "Spreads or packs fields in stages, with every second field riding beside its neighbour.",
    "route.merge": "Builds two parts of a word apart, and joins them by an or or a blend.",
    "floats": "Puts the bits straight into a float's fields, and corrects the value with an exact operation.",
    "lookups": "Looks up a function of up to four bits in a constant table, by byte permute.",
    "shifts": "Shifts a word once for all its lanes, where they share a variable amount.",
    "native": "Keeps the op itself, on lanes grouped in a register as their users need them.",
    "exchange": "Sends several narrow values between threads in one word.",
}
# The ops that a gather is written as where its map allows. The e-graph does not tell them apart.
_PATTERNS = {
    "vector.broadcast": "A gather that repeats one lane is written as a broadcast.",
    "vector.interleave": "A gather that takes the lanes of two vectors in turn is written as an interleave.",
    "vector.deinterleave": "A gather of every second lane is written as a deinterleave.",
}
_COMPOSED = "Chains of inserts, extracts, shuffles and casts of shape are composed into one move as they are read."
_REWRITTEN = "Shapes, repeated ops and unused ones vanish on reading, and the rest is written anew."
_SPLIT = "Writes sums out, and cuts ops to the widths that the target allows or compiles best."
_UNTRACED = "The rules lead to this form, but which of them it needs could not be worked out."


def links_to_result(replay: RepeatedSearch) -> list[Link] | None:
    found, (stage, roots) = replay.found, replay.result
    links: list[Link] = [*found.equalities, *found.fired]
    if stage not in SELECTORS:
        return chain_to(roots, replay.query, found, links)
    routed = next(own for own in found.equalities if own.tactic == stage and own.new == roots)
    if fingerprint(routed.old) == fingerprint(found.simplified):  # The rules changed nothing that routing sees.
        return [routed]
    before = chain_to(routed.old, replay.query, found, [link for link in links if not is_routing(link)])
    return None if before is None else [*before, routed]


def is_routing(link: Link) -> bool:
    return not isinstance(link, Rule) and link.tactic in SELECTORS


def reasons(replay: RepeatedSearch, links: Sequence[Link] | None, roots: Roots, result: Program) -> list[Reason]:
    """In the order of the pipeline. `roots` is the form as the e-graph holds it, and `result` as it is written."""
    chain = [Reason("reading", "moves", _COMPOSED)] if _has_chains_of_moves(replay.program) else []
    if replay.found.is_simplified and replay.result.stage != "input":
        chain.append(Reason("search", "simplify", SEARCHES["simplify"]))
    if links is None:
        chain.append(Reason("search", "rules", _UNTRACED))
    for link in links or ():
        if isinstance(link, Rule):
            chain.append(_of_rule(link))
        else:
            chain += [reason for reason in _of_tactic(link, replay) if reason not in chain]
    if any(map(is_routing, links or ())):  # Its answer is in the target's instructions already.
        return chain
    if _ops(roots) != _ops(result.roots):
        chain.append(Reason("legalizing", "split", _SPLIT))
    new_ops = {step.name for step in result.steps} - {step.name for step in replay.program.steps}
    chain += [Reason("writing", name, what) for name, what in _PATTERNS.items() if name in new_ops]
    return chain or [Reason("reading", "normal form", _REWRITTEN)]


def _has_chains_of_moves(program: Program) -> bool:
    moves = [step for step in program.steps if not step.computes]
    moved = {value for step in moves for value in step.results}
    return any(value in moved for step in moves for value in step.operands)


def _of_rule(rule: Rule) -> Reason:
    return Reason("rule", rule.name, rule.comment, rule.place, str(rule.written))


def _of_tactic(equality: Equality, replay: RepeatedSearch) -> list[Reason]:
    names = dict.fromkeys(node.origin for node in _instructions(equality, replay).values() if node.origin)
    inner = [Reason("synthesis", name, TACTICS.get(name, "Builds a word.")) for name in names]
    return [Reason("search", equality.tactic, SEARCHES[equality.tactic]), *inner]


def _instructions(link: Link, replay: RepeatedSearch) -> dict[int, Node]:
    """Those of bit routing's answer, if the link is one."""
    if isinstance(link, Rule) or link.tactic != "routing":
        return {}
    return next(answer.chosen for answer in replay.found.answers if answer.roots == link.new)


def _ops(roots: Sequence[Term]) -> set[Term]:
    return {term for term in walk(drop_poison(roots)) if term.kind in ("lanewise", "composite")}


def by_rules(replay: RepeatedSearch) -> ByRules | None:
    """None where the rules alone reach no proved form that is better than the input."""
    problem, found = replay.problem, replay.found
    links: list[Link] = [*(own for own in found.equalities if own.tactic == "roll up"), *found.fired]
    with search_with(replay.query, found, links) as trial:
        graph = priced(trial.egraph, lambda term: node_cost(term, problem.target))
        classes = list(map(trial.egraph.find, trial.roots))
    forms = [tuple(extraction.terms) for extraction in extractions(graph, classes, problem.frequencies)]
    written = {form: new for form in forms if (new := replay.written(legalize(form, problem.target)))}
    better = [form for form, new in written.items() if new.rank < replay.own.rank]
    if not better:
        return None
    best = min(better, key=lambda form: written[form].rank)
    text, program = text_of(written[best], problem), written[best].draft.program
    if not text or refines(replay.program, program, problem.threads).result != "proved":
        return None
    chain = reasons(replay, chain_to(best, replay.query, found, links), best, program)
    return ByRules(listing(problem.language, text, problem.target, problem.threads), chain)


def origins(replay: RepeatedSearch, links: Sequence[Link], result: Program) -> list[str]:
    """For each step of the result, the tactic of bit routing that wrote it, if one did.

    Routing writes words, which may since have been cut up or rolled into vectors. So both are compared lane by lane.
    """
    tactics: dict[Term, str] = {}
    for link in links:
        chosen = _instructions(link, replay)
        terms = terms_of(chosen)
        for eclass, term in zip(terms, _unrolled(legalize(list(terms.values()), replay.problem.target))):
            for own in walk([term], stop=tactics.__contains__):
                tactics.setdefault(own, chosen[eclass].origin)
    if not tactics:
        return []
    made = _unrolled([step.results[0].term for step in result.steps])
    first_lanes = [pieces(term)[0][0] for term in made]
    return [tactics.get(lane, "") if step.computes else "" for step, lane in zip(result.steps, first_lanes)]


def _unrolled(roots: Sequence[Term]) -> list[Term]:
    def unroll(term: Term) -> Term:
        if term.kind != "lanewise":
            return term
        operands = [split_bits(arg, element.width) for arg, element in zip(term.args, term.data.operands)]
        return concat(*(lanewise(term.data, *lane) for lane in zip(*operands)))

    return transform(drop_poison(roots), unroll)
