"""The search for one island.

One e-graph holds the input, what the rules derive from it, and machine instructions. Tactics do what no rule can say.
Bit routing is asked about the most promising forms in the e-graph, and its answers go back in, for the rules to go on
from. The best few forms that the e-graph then holds are the candidates.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from egvec.analysis.facts import Facts
from egvec.analysis.ranges import Known
from egvec.ir.arith import BITWISE, FENCE_INTRINSIC, SHIFTS
from egvec.ir.ops import OPS, definition, drop_poison, expanded, is_op
from egvec.ir.program import Program, Prover, Value
from egvec.ir.terms import Term, transform, walk
from egvec.ir.types import WORD
from egvec.search.egraph.egraph import EGraph, new_egraph
from egvec.search.egraph.extract import Extraction, extractions
from egvec.search.egraph.priced import priced
from egvec.search.egraph.runner import ON_WORDS, Runner
from egvec.search.isel.offer import Routing, fingerprint, route
from egvec.search.isel.small_floats import with_conversions
from egvec.search.isel.warps import reductions_rebuilt
from egvec.search.isel.windows import with_sums_opened
from egvec.search.rewrite.load import shipped_rules
from egvec.search.rewrite.syntax import Rule
from egvec.search.rollup import roll_up
from egvec.search.simplify.enumerate import shorter_spellings
from egvec.search.simplify.offers import offers
from egvec.search.simplify.resubstitute import simplified
from egvec.search.simplify.shortcuts import shortcuts
from egvec.target.fences import ARITHMETIC
from egvec.target.legalize import legalize
from egvec.target.model import Target
from egvec.target.nodes import lane_cost, node_cost, packed_cost, routed_cost
from egvec.target.price import score_of

_KEPT = 6  # Candidates, beside the input.
_CLOSE = 1.4  # Up to this ratio of estimates, a rival form is routed too.
_ROUGH = 1.75  # By how much a quick routing may overprice a form.
_AVOID = 8  # What the price of a node is multiplied by, for extraction to find another.
_LONG = 160  # Nodes of an input, past which only its most promising form is routed and proposed.
_ADDS = 160  # Of the sums that routing may regroup.
_SMALL = 64  # Terms of an input whose own spelling the rules work on too, beside its rolled-up one.
Roots = tuple[Term, ...]


@dataclass(frozen=True)
class Query:
    """All that a search depends on."""

    program: Program
    target: Target
    threads: int
    prove: Prover  # For what enumeration guesses.
    frequencies: Sequence[float] = ()  # How often each input changes, where the island is in a loop.
    rules: tuple[Rule, ...] = ()  # The user's own.
    known: Mapping[int, Known] = field(default_factory=dict)  # What the user assumes of an input.
    is_measured: bool = False  # Whether the compilers will judge the candidates, so that a doubtful one can be risked.


class Equality(NamedTuple):
    """What a tactic found. Rules do not match the nodes that only a dormant side has."""

    tactic: str
    old: Roots
    new: Roots
    dormant_old: bool = False
    dormant_new: bool = False
    known: Known | None = None  # Of both sides.


class Provenance(NamedTuple):
    stage: str  # "input", "rules", or the tactic whose answer it is.
    roots: Roots  # As the e-graph holds it.


@dataclass
class Found:
    """All but the candidates is for `explain`."""

    egraph: EGraph
    simplified: Roots  # The input, without roundabout spellings.
    start: Roots  # That, rolled up.
    roots: list[int]
    forms: dict[Roots, Provenance] = field(default_factory=dict)  # Legalized, and not yet proved. The input is first.
    equalities: list[Equality] = field(default_factory=list)
    answers: list[Routing] = field(default_factory=list)
    fired: Counter[Rule] = field(default_factory=Counter)
    matched: Counter[Rule] = field(default_factory=Counter)  # By egglog.
    rejected: Counter[Rule] = field(default_factory=Counter)  # Of those, by Python.
    stop: str = ""
    is_simplified: bool = False  # Whether `simplified` differs from the input.


@contextmanager
def new_runner(query: Query) -> Iterator[Runner]:
    """With an empty e-graph."""
    rules = _equalities(query.rules)
    with new_egraph(rules, _input_facts(query)) as egraph:
        yield Runner(egraph, rules, partial(_may_use, query.target))


def load_rules() -> None:
    """Has egglog compile them, which the first search would else wait for."""
    with new_egraph(_equalities(()), ()):
        pass


def _equalities(users: tuple[Rule, ...]) -> tuple[Rule, ...]:
    """The rules that hold without fast-math flags."""
    return tuple(rule for rule in shipped_rules() + users if not rule.flags)


def _input_facts(query: Query) -> list[Facts]:
    return [
        Facts(
            known=(query.known[number],) if number in query.known else (),
            poison=type.element.width if number in query.program.maybe_poison else 0,
            frequency=query.frequencies[number] if query.frequencies else 1,
        )
        for number, type in enumerate(query.program.inputs)
    ]


def _may_use(target: Target, name: str) -> bool:
    """Whether a rule may bring the op in. New float arithmetic must round exactly, and needs a fence."""
    if OPS[name].intrinsic:
        return target.has(name)
    if name in ARITHMETIC:
        return target.legal.exact_floats and FENCE_INTRINSIC not in target.legal.forbidden
    return True


def equate(egraph: EGraph, equality: Equality) -> None:
    old = egraph.add(equality.old, "", equality.dormant_old)
    new = egraph.add(equality.new, equality.tactic, equality.dormant_new)
    for a, b in zip(old, new):
        egraph.union(a, b)
        if equality.known:
            egraph.learn(a, equality.known)


def search(query: Query) -> Found:
    with new_runner(query) as runner:
        return _IslandSearch(query, runner).run()


class _IslandSearch:
    def __init__(self, query: Query, runner: Runner) -> None:
        self.query, self.target, self.runner, self.egraph = query, query.target, runner, runner.egraph
        self.candidates: dict[Roots, str] = {}  # Each with its stage.
        self.for_routing: list[Roots] = []
        self.input_nodes = 0
        self.found = Found(
            self.egraph, (), (), [], fired=runner.fired, matched=runner.matched, rejected=runner.rejected
        )

    def run(self) -> Found:
        seeds = self._insert()
        self.found.stop = self.runner.run(None if self._is_long else self._useful_classes)
        on_words = self.target.register_bits == WORD
        if not (on_words and self._is_long):
            self._propose("rules", self._extract(node_cost))
        if on_words:
            forms = self._extract(routed_cost)[:1] if self._is_long else [*self._promising(), *seeds]
            opened = self._with_sums_opened([forms[0], seeds[0]])
            asked = [form for form in forms if form is not seeds[0] or with_sums_opened(form) not in opened]
            self._route([*asked, *self.for_routing, *opened])
            self._propose("rules", forms)
            # Rules seldom find more in the words that routing made, unless they are the user's or know of ranges.
            if self._goes_on:
                self.runner.run()
            if self._goes_on or len(self.found.roots) > 1:
                self._propose("rules", self._extract(node_cost))
        self.egraph.rebuild()
        self.found.forms = self._best_forms()
        return self.found

    @property
    def _is_long(self) -> bool:
        return self.input_nodes > _LONG

    @property
    def _goes_on(self) -> bool:
        return bool(self.query.rules or self.query.known)

    def _insert(self) -> list[Roots]:
        """The input, and what the tactics that read it as it stands make of it. Gives the forms of the whole."""
        program = self.query.program
        written = tuple(transform(drop_poison(program.roots), self._without_foreign_instruction))
        given = self.found.simplified = simplified(written, program.maybe_poison, self.query.prove)
        self.found.is_simplified = given != written
        rolled, terms = roll_up(given), walk(given)
        start = self.found.start = tuple(rolled[root] for root in given)
        taken = list(shortcuts(given, program.with_roots(start), _input_facts(self.query), self.target))
        start = taken[-1].new if taken else start
        self.found.roots = self.egraph.add(start, "")
        self.input_nodes = len(self.egraph.nodes)
        self._propose("input", [written])
        self._propose("simplify", [given])
        self._propose(taken[-1].tactic if taken else "roll up", [start])
        if changed := tuple(term for term in terms if rolled.get(term, term) is not term):
            new = tuple(rolled[term] for term in changed)
            self._equate(Equality("roll up", changed, new, len(terms) > _SMALL or bool(taken), bool(taken)))
        for shortcut in taken:
            self._equate(Equality(*shortcut, dormant_old=True, dormant_new=shortcut.new != start))
        for term, shorter in shorter_spellings(start, self.query.prove):
            self._equate(Equality("enumerate", (term,), (shorter,)))
        for tactic, old, equal, known in offers(start, _input_facts(self.query)):
            self._equate(Equality(tactic, (old,), (equal,), known=known))
        rebuilt = [tuple(form) for form in reductions_rebuilt(given, self.target, self.query.threads)]
        for form in rebuilt:
            self._equate(Equality("warps", given, form, dormant_old=True))
        self._propose("warps", rebuilt)
        # Only routing is given the conversions, as a back end may have no lowering for them.
        converted = with_conversions([Value(root, old.type) for root, old in zip(start, self.query.program.outputs)])
        self.for_routing = [converted] if converted != start else []
        # Routing groups the lanes of one op, so it too is best given them rolled up. Sums it regroups by itself.
        has_sums = any(is_op(term, "pairsum") for term in walk(start))
        return [given if has_sums and not taken else start, *rebuilt]

    def _without_foreign_instruction(self, term: Term) -> Term:
        is_foreign = term.kind == "lanewise" and definition(term.data).expand and not self.target.has(term.data.name)
        return expanded([term])[0] if is_foreign else term

    def _equate(self, equality: Equality) -> None:
        self.found.equalities.append(equality)
        equate(self.egraph, equality)

    def _propose(self, stage: str, forms: Sequence[Roots]) -> None:
        for form in forms:
            self.candidates.setdefault(form, stage)

    def _extractions(self, cost: Callable[[Term, Target], float], avoided: Collection[str] = ()) -> list[Extraction]:
        """The nodes that the `avoided` rules made are used only where there is no other way."""
        self.egraph.rebuild()
        graph = priced(self.egraph, lambda term: cost(term, self.target))
        for nodes in graph.classes if avoided else ():
            nodes[:] = [node._replace(cost=_AVOID * node.cost) if node.origin in avoided else node for node in nodes]
        roots = [self.egraph.find(root) for root in self.found.roots]
        return extractions(graph, roots, self.query.frequencies, low_effort=True)

    def _extract(self, cost: Callable[[Term, Target], float]) -> list[Roots]:
        return [tuple(found.terms) for found in self._extractions(cost)]

    def _promising(self) -> list[Roots]:
        """The best form by the estimate of routing, a close rival, and the best that keeps its lanes apart.

        The estimate is rough, and so is the model of what LLVM does with narrow lanes. So the rival is one that
        computes on words in another way, where there is one.
        """
        best, *others = self._extractions(routed_cost)
        on_words = {rule.name for rule in self.found.fired if rule.file == ON_WORDS}
        arithmetic = (node for node in best.chosen.values() if not is_op(node.template, *BITWISE, *SHIFTS))
        if used := on_words.intersection(node.origin for node in arithmetic):
            others = self._extractions(routed_cost, used)
        rivals = [other for other in others[:1] if other.cost <= _CLOSE * best.cost]
        return [tuple(found.terms) for found in (best, *rivals, self._extractions(lane_cost)[0])]

    def _with_sums_opened(self, forms: Sequence[Roots]) -> list[Roots]:
        opened = [with_sums_opened(form) for form in forms] if self.target.byte_dots else []
        return [form for form in opened if sum(term.lanes for term in walk(form) if is_op(term, "addi")) <= _ADDS]

    def _useful_classes(self) -> set[int]:
        """Those of the input, and of the forms that would be best if every op on narrow lanes could be packed."""
        best = [eclass for found in self._extractions(packed_cost) for eclass in found.chosen]
        # Comparisons are put into words in one normal spelling, which is no cheaper than the others until then.
        comparisons = [node for (template, _), node in self.egraph.members() if is_op(template, "cmpi")]
        return {*best, *map(self.egraph.find, [*range(self.input_nodes), *comparisons])}

    def _route(self, forms: Sequence[Roots]) -> None:
        """Each form gets a quick look, and the best the whole effort. So does the first, if it comes close."""
        distinct = {fingerprint(form): form for form in reversed(forms) if not _has_idiom(form, self.target)}
        questions = [form for form in dict.fromkeys(forms) if form in distinct.values()]
        if len(questions) > 1:
            scores = {form: min(map(self._score, self._ask(form, True)), default=math.inf) for form in questions}
            first, best = questions[0], min(questions, key=scores.__getitem__)
            questions = [first, best] if first != best and scores[first] <= _ROUGH * scores[best] else [best]
        for form in questions:
            self._ask(form, False)

    def _ask(self, form: Roots, low_effort: bool) -> list[Roots]:
        program = self.query.program
        outputs = program.with_roots(form).outputs
        answers = route(outputs, program.maybe_poison, self.target, self.query.frequencies, low_effort)
        for answer in answers:
            self.found.answers.append(answer)
            self._propose("routing", [answer.roots])
            self._equate(Equality("routing", form, answer.roots, dormant_old=True, dormant_new=not self._goes_on))
        return [answer.roots for answer in answers]

    def _score(self, roots: Roots) -> float:
        return score_of(legalize(roots, self.target), self.target, self.query.frequencies)

    def _best_forms(self) -> dict[Roots, Provenance]:
        forms: dict[Roots, Provenance] = {}
        for roots, stage in self.candidates.items():
            is_undone = stage == "rules" and self.target.backend.is_llvm and _is_undone(roots)
            if stage == "input" or not (is_undone or _has_idiom(roots, self.target)):
                forms.setdefault(tuple(legalize(roots, self.target)), Provenance(stage, roots))
        own, *others = forms
        others.sort(key=lambda form: score_of(form, self.target, self.query.frequencies))
        best = {form: forms[form] for form in [own, *others[: 1 if self._is_long else _KEPT]]}
        if others and self.query.is_measured and not self._is_long:
            best.setdefault(self._on_vectors(others[0]), forms[others[0]])
        return best

    def _on_vectors(self, form: Roots) -> Roots:
        """With what is alike for all words as one op, which is easier to read, unless that is dearer."""
        joined = roll_up(form, sums=False)
        rolled = tuple(joined[root] for root in form)
        return min(rolled, form, key=lambda roots: score_of(roots, self.target, self.query.frequencies))


def _has_idiom(roots: Roots, target: Target) -> bool:
    """Legalizing writes out sums. Any other idiom that no rule has lowered cannot be written."""
    ops = {term.data for term in walk(roots) if term.kind == "lanewise"}
    return any(not target.writes(op) and op.name != "pairsum" for op in ops)


def _is_undone(roots: Roots) -> bool:
    """Where logic on a vector of words reads half-words, LLVM takes it all apart. Routing writes it word by word."""
    logic = (
        term for term in walk(roots) if is_op(term, *BITWISE) and term.data.result.width == WORD and term.lanes > 1
    )
    return any(arg.kind == "lanewise" and arg.data.result.width == WORD // 2 for term in logic for arg in term.args)
