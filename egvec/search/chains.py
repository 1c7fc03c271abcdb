"""The rules and tactics that a form depends on, found by searching again without them (delta debugging).

For `sum(a * s * b)` a dozen rules fire. Each trial switches some of them off, and asks whether the e-graph still
comes to hold `s * dot(a, b)`. What is left, in the order in which it first applies, is the chain.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import NamedTuple, TypeVar

from egvec.ir.ops import definition
from egvec.ir.terms import Term, rebuild, walk
from egvec.search.egraph.egraph import EGraph
from egvec.search.egraph.runner import Runner
from egvec.search.island import SELECTORS, Equality, Found, Query, equate, new_runner
from egvec.search.promising import Roots
from egvec.search.rewrite.syntax import Rule

T = TypeVar("T")
Link = Rule | Equality
_MOVES = ("gather", "concat")
_SPELLINGS = 8  # That are kept for a class.


def minimal(items: Sequence[T], attempt: Callable[[list[T]], list[T] | None]) -> list[T]:
    """Items that suffice, and that do not with any one left out. Late ones are dropped first, many at a time.

    `attempt` gives those of the items that it used, or None if they do not suffice.
    """
    kept, size = list(items), len(items)
    while kept:
        size, before = max(1, min(size, len(kept)) // 2), kept
        for end in range(len(before), 0, -size):
            dropped = before[max(0, end - size) : end]
            rest = [item for item in kept if item not in dropped]
            if len(rest) < len(kept) and (used := attempt(rest)) is not None:
                kept = used
        if size == 1 and kept == before:  # Under a quota, fewer rules can find more, so one pass is not enough.
            break
    return kept


class PartialSearch(NamedTuple):
    egraph: EGraph
    roots: list[int]
    used: list[Link]  # In the order in which each first applied.


@contextmanager
def runner_with(query: Query, links: Collection[Link]) -> Iterator[Runner]:
    """A runner in which only those rules are live."""
    with new_runner(query) as runner:
        runner.disabled = set(runner.rules).difference(links)
        yield runner


@contextmanager
def search_with(query: Query, found: Found, links: Collection[Link]) -> Iterator[PartialSearch]:
    """The search again, with only those of its rules and of its tactics' findings."""
    equalities = [equality for equality in found.equalities if equality in links]
    early = [equality for equality in equalities if equality.tactic not in SELECTORS]
    routed = [equality for equality in equalities if equality.tactic in SELECTORS]
    with runner_with(query, links) as runner:
        egraph = runner.egraph
        if any(equality.tactic == "roll up" for equality in early):
            roots = egraph.add(found.start, "")
        else:
            too_large = any(equality.tactic == "roll up" and equality.dormant_old for equality in found.equalities)
            roots = egraph.add(found.simplified, "", too_large)
        for equality in early:
            equate(egraph, equality)
        runner.run()
        used: list[Link] = [*early, *runner.fired, *routed]
        runner.fired.clear()
        # An answer equals the input only if the rules have led to its question.
        for equality in [own for own in routed if nodes_of(own.old, egraph, roots) is not None]:
            equate(egraph, equality)
            for root, eclass in zip(roots, egraph.add(equality.new, "", dormant=True)):
                egraph.union(root, eclass)
        runner.run()
        egraph.rebuild()
        yield PartialSearch(egraph, roots, list(dict.fromkeys([*used, *runner.fired])))


def chain_to(form: Roots, query: Query, found: Found, links: Sequence[Link]) -> list[Link] | None:
    """The links that lead from the input to the form. None if all of them together do not."""

    def attempt(own: Sequence[Link]) -> list[Link] | None:
        with search_with(query, found, set(own)) as trial:
            nodes = nodes_of(form, trial.egraph, trial.roots)
            return None if nodes is None else _in_order(trial, nodes)

    if attempt([]) is not None:
        return []
    used = attempt(links)
    return used and minimal(used, attempt)


def _in_order(trial: PartialSearch, nodes: Collection[int]) -> list[Link]:
    """By when each first applied. A rule that made one of the nodes, or its class, counts from then and no earlier."""
    origins = trial.egraph.origins  # A node's id tells when it was made, and a class has the id of its first.
    first = {origin: node for node, origin in reversed(list(enumerate(origins)))}
    wrote = {origins[node]: node for node in sorted([*nodes, *map(trial.egraph.find, nodes)], reverse=True)}
    times: dict[Link, int] = {}
    now = 0
    for link in trial.used:
        name = link.name if isinstance(link, Rule) else link.tactic
        now = max(now, first.get(name, now))
        times[link] = wrote.get(name, now) if isinstance(link, Rule) else now
    return sorted(times, key=times.__getitem__)


def nodes_of(form: Roots, egraph: EGraph, roots: Sequence[int]) -> list[int] | None:
    """The nodes of the form's ops, if extraction could give it. That composes moves, so they may be in any nodes."""
    ops = {term for term in walk(form) if term.kind not in _MOVES}
    heads = {term.data for term in ops}
    spellings: dict[int, dict[Term, int]] = defaultdict(dict)  # Of each class, over those ops. Each has its top node.
    users, pending = defaultdict(list), []
    for (template, children), node in egraph.members():
        if not children:
            spellings[egraph.find(node)][template] = node
            pending.append(egraph.find(node))
        elif template.kind in _MOVES or template.data in heads:
            for child in children:
                users[child].append(node)
    while pending:
        for node in users[pending.pop()]:
            (template, children), own = egraph.nodes[node], spellings[egraph.find(node)]
            for term in _terms(template, [list(spellings[child]) for child in children]):
                may_help = template.kind in _MOVES and len(own) < _SPELLINGS
                if term not in own and (may_help or term in ops or term in form):
                    own[term] = node
                    pending.append(egraph.find(node))
    if not all(term in spellings[egraph.find(root)] for root, term in zip(roots, form)):
        return None
    return [node for own in spellings.values() for term, node in own.items() if term in ops and term.args]


def _terms(template: Term, choices: Sequence[Sequence[Term]]) -> Iterator[Term]:
    commutes = template.kind == "lanewise" and definition(template.data).commutative
    for args in product(*choices):
        yield rebuild(template, args)
        if commutes:
            yield rebuild(template, args[::-1])
