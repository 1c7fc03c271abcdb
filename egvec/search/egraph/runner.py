"""Equality saturation: one step of the growing rules at a time, with the normalizing ones run to the end between.

Its limits are on work and not on time, so that results repeat. Each growing rule has a quota, as in egg's backoff
scheduler, so that the rules that move lanes, which never run out of matches, leave room for the algebra. For the same
reason the rules that put lanes into words wait until the others are done, and then work only on what looks useful.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from egvec.analysis import facts
from egvec.ir.terms import Op, Term, walk
from egvec.ir.types import WORD
from egvec.search.egraph.egraph import EGraph, ENode, Match, template_of
from egvec.search.egraph.queries import new_spellings, query_of, shape_of
from egvec.search.rewrite.helpers import NAMED
from egvec.search.rewrite.instance import Condition, instantiate
from egvec.search.rewrite.syntax import Rule

MAX_STEPS = 32
ON_WORDS = "rules/bits.egg"
_MAX_NORMAL_STEPS = 8
_BASE_QUOTA = 16  # Times that a growing rule may add nodes, and then once more for each node that it starts with.
_BASE_NODES, _GROWTH = 600, 12
_WIDENING = 4  # Times the largest value of the input. Without a limit, rules that move lanes can double one for ever.


class _Rewrite(NamedTuple):
    """A rule at a match."""

    right: Term
    conditions: tuple[Condition, ...]  # Those that the query leaves to Python.
    new_ops: set[Op]
    widest: int  # The bits of its largest node.


@lru_cache(maxsize=1 << 15)
def _rewrite(rule: Rule, data: tuple[Any, ...], sizes: tuple[int, ...]) -> _Rewrite | None:
    if (instance := instantiate(rule, data, sizes)) is None:
        return None
    terms = walk([instance.right])
    ops = {term.data for term in terms if term.kind == "lanewise"}
    undecided = tuple(each for each in instance.conditions if each.guard not in query_of(rule).decided)
    return _Rewrite(instance.right, undecided, ops.difference(data), max(term.bits for term in terms))


@lru_cache(maxsize=4)
def _spellings(rules: tuple[Rule, ...]) -> list[str]:
    return sorted(set().union(*map(new_spellings, rules)))


class Runner:
    """`may_use` names the ops that a rule may bring in: a rule is live only where the target has its instructions."""

    def __init__(self, egraph: EGraph, rules: Sequence[Rule], may_use: Callable[[str], bool]) -> None:
        self.egraph, self.rules, self.may_use = egraph, rules, may_use
        self.fired: Counter[Rule] = Counter()  # In the order in which they first did.
        self.matched, self.rejected = Counter[Rule](), Counter[Rule]()  # By egglog; and of those, by Python.
        egraph.allow(each for each in _spellings(tuple(rules)) if may_use(NAMED[each].row))
        self.disabled: set[Rule] = set()
        self._rewrites: dict[object, _Rewrite | None] = {}
        self._seen: set[Match] = set()
        self._waiting: list[Match] = []  # Their guards may yet come to hold.
        self._has_waited: set[Match] = set()
        self._deferred: list[Match] | None = None  # Of the rules on words, while those wait.
        self._retried: list[Match] = []
        self._ignored: dict[int, list[Match]] = {}  # Classes that look useless, and the matches that wait on them.
        self._quotas: list[int] = []
        self._node_limit = self._bit_limit = self._known_nodes = 0

    def run(self, useful: Callable[[], Collection[int]] | None = None) -> str:
        """Gives why it stopped. `useful` gives the classes that are worth putting into words; without it, all are."""
        egraph = self.egraph
        egraph.rebuild()
        added = range(self._known_nodes, len(egraph.nodes))
        if not (new := sum(not egraph.is_dormant(node) for node in added)):
            return "saturated"
        self._bit_limit = self._bit_limit or _WIDENING * max(WORD, *map(egraph.bits, added))
        self._deferred, self._ignored = [], {}
        first = self._saturate(new)
        deferred, self._deferred = self._deferred, None
        if deferred:
            if useful:
                self._ignored = {eclass: [] for eclass in set(range(len(egraph.nodes))).difference(useful())}
            self._retried = deferred
        second = self._saturate(new) if deferred else first
        self._known_nodes = len(egraph.nodes)
        return second if first == "saturated" else first

    def _saturate(self, input_nodes: int) -> str:
        room = _BASE_NODES + _GROWTH * input_nodes
        self._node_limit = len(self.egraph.nodes) + room
        self._quotas = [_BASE_QUOTA + input_nodes] * len(self.rules)
        self._normalize()
        for _ in range(MAX_STEPS):
            if not self._step("growing") | self._normalize():
                return "saturated" if all(self._quotas) else "quota of a rule"
            if len(self.egraph.nodes) >= self._node_limit:
                return f"node limit ({room})"
        return f"round limit ({MAX_STEPS})"

    def _normalize(self) -> bool:
        steps = 0
        while steps < _MAX_NORMAL_STEPS and self._step("normal"):
            steps += 1
        return steps > 0

    def _step(self, phase: str) -> bool:
        """Gives whether the e-graph changed."""
        matches = [match for match in self.egraph.matches(phase == "normal") if match not in self._seen]
        self._seen.update(matches)
        self.matched.update(self.rules[match.rule] for match in matches)
        for match in matches + self._woken(phase):
            if phase == "normal" or len(self.egraph.nodes) < self._node_limit:
                self._apply(match)
        return self.egraph.rebuild() or (phase == "growing" and bool(self._retried))

    def _woken(self, phase: str) -> list[Match]:
        """The deferred matches whose turn has come, and the waiting ones of which more has become known."""
        if phase != "growing":
            return []
        woken, self._retried = self._retried, []
        if improved := self.egraph.improved:
            woken += [match for match in self._waiting if not improved.isdisjoint(match.classes)]
            self._waiting = [match for match in self._waiting if improved.isdisjoint(match.classes)]
            improved.clear()
        return woken

    def _apply(self, match: Match) -> None:
        egraph, rule = self.egraph, self.rules[match.rule]
        if not self._quotas[match.rule] or rule in self.disabled:
            return
        if not (rewrite := self._rewrite_at(match)):
            self.rejected[rule] += 1
            return
        inputs, root = match.classes[: shape_of(rule).variables], egraph.find(match.classes[-1])
        if not rule.subsumes and egraph.facts(root).constant:
            return
        if (postponed := self._queue_for(rule, root)) is not None:
            postponed.append(match)
            return
        known = [egraph.facts(eclass) for eclass in inputs]
        if not all(condition.holds(known) for condition in rewrite.conditions):
            self.rejected[rule] += match not in self._has_waited
            self._has_waited.add(match)
            self._waiting.append(match)
            return
        # Work on whole words would spread the poison of one lane to its neighbours.
        if any(own.poison for own in known) and facts.evaluate(rewrite.right, known).poison > egraph.facts(root).poison:
            self.rejected[rule] += 1
            return
        size = len(egraph.nodes)
        *inner, result = egraph.add_instance(rewrite.right, inputs, rule.name)
        for eclass in inner:
            self._retried += self._ignored.pop(eclass, [])
        if result != root:
            egraph.union(root, result)
            self.fired[rule] += 1
        if rule.subsumes:
            self._subsume(match)
        elif len(egraph.nodes) > size:
            self._quotas[match.rule] -= 1

    def _rewrite_at(self, match: Match) -> _Rewrite | None:
        """None unless the guards on ops, types and constants hold, and the target can use the result."""
        egraph, rule = self.egraph, self.rules[match.rule]
        sizes = tuple(map(egraph.bits, match.classes[: shape_of(rule).variables]))
        if (key := (match.rule, match.data, sizes)) not in self._rewrites:
            found = _rewrite(rule, tuple(egraph.data[number] for number in match.data), sizes)
            fits = found and found.right.bits == egraph.bits(match.classes[-1]) and found.widest <= self._bit_limit
            self._rewrites[key] = (
                found if found and fits and all(self.may_use(op.name) for op in found.new_ops) else None
            )
        return self._rewrites[key]

    def _queue_for(self, rule: Rule, root: int) -> list[Match] | None:
        """Where the match is to wait, if its turn has not come."""
        if self._deferred is not None and rule.file == ON_WORDS:
            return self._deferred
        return None if rule.subsumes else self._ignored.get(root)

    def _subsume(self, match: Match) -> None:
        egraph, rule = self.egraph, self.rules[match.rule]
        *children, root = match.classes[shape_of(rule).variables :]
        if children:
            kind = rule.left.head if rule.left.head in ("lanewise", "concat") else "gather"
            template = template_of(
                kind, egraph.data[match.data[-1]], tuple(map(egraph.bits, children)), egraph.bits(root)
            )
            egraph.subsume(root, ENode(template, tuple(children)))
