"""The search for one island.

One e-graph holds the input, what the rules derive from it, and machine instructions. Tactics do what no rule can say.
Each round asks some of them, adds their answers, saturates and extracts. The first round's tactics read the input, and
the second's route the bits of the most promising forms, or on a CPU pack the lanes into vector registers. The best few
of all these forms are the candidates.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

from egvec.analysis.facts import Facts
from egvec.analysis.ranges import Known
from egvec.ir.arith import BITWISE, FENCE_INTRINSIC
from egvec.ir.ops import OPS, definition, drop_poison, expanded, is_op
from egvec.ir.program import Program, Prover, Value
from egvec.ir.terms import Term, transform, walk
from egvec.ir.types import WORD
from egvec.ir.vector_loop import Roles
from egvec.search.egraph.egraph import EGraph, new_egraph
from egvec.search.egraph.runner import Runner
from egvec.search.isel.offer import Routing, fingerprint, route
from egvec.search.isel.small_floats import with_conversions
from egvec.search.isel.warps import reductions_rebuilt
from egvec.search.isel.windows import with_sums_opened
from egvec.search.promising import Extractor, Roots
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
from egvec.target.price import score_of

_ROUGH = 1.75  # By how much a quick routing may overprice a form.
_LONG = 160  # Nodes of an input, past which it gets the lesser effort.
_ADDS = 160  # Of the sums that routing may regroup.
_FEW_LANES = 8  # In the inputs and results together. With fewer, packing is not tried.
_SMALL = 64  # Terms of an input whose own spelling the rules work on too, beside its rolled-up one.


class _Effort(NamedTuple):
    extracted: int  # The most forms that routing is given from the e-graph.
    seeds: int  # And from the tactics of the first round.
    kept: int  # Candidates, beside the input.


_FULL, _LESSER = _Effort(extracted=3, seeds=3, kept=6), _Effort(extracted=1, seeds=0, kept=1)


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


SELECTORS = ("routing", "packing")  # The tactics of the second round, whose answers are in the target's instructions.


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


@lru_cache(maxsize=1 << 8)
def forms_by_rules(target: Target, rules: tuple[Rule, ...], program: Program, known: tuple[Known, ...]) -> list[Term]:
    """The cheapest that the rules alone make of a program with one result."""
    with new_runner(Query(program, target, 1, lambda *_: False, rules=rules, known=dict(enumerate(known)))) as runner:
        roots = runner.egraph.add(tuple(program.roots), "")
        runner.run(lambda: ())
        return [form[0] for form in Extractor(runner, roots, target, ()).cheapest() if not _has_idiom(form, target)]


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
    program = query.program
    written = tuple(transform(drop_poison(program.roots), partial(_without_foreign_instruction, query.target)))
    given = simplified(written, program.maybe_poison, query.prove)
    packed = _packed(given, query)  # It asks e-graphs of its own, and the engine holds only one at a time.
    with new_runner(query) as runner:
        return _IslandSearch(query, runner, written, given, packed).run()


def _without_foreign_instruction(target: Target, term: Term) -> Term:
    is_foreign = term.kind == "lanewise" and definition(term.data).expand and not target.has(term.data.name)
    return expanded([term])[0] if is_foreign else term


def _packed(given: Roots, query: Query) -> Roots | None:
    """In a CPU's vector registers. The packer regroups sums and chooses widths by itself, so it needs no other form."""
    program, target = query.program.with_roots(given), query.target
    lanes = sum(type.lanes for type in (*program.inputs, *(type for _, type in program.outputs)))
    # Lanes that share a register would share their poison.
    if not target.backend.simd or lanes < _FEW_LANES or program.maybe_poison:
        return None
    from egvec.search.slp.pack import pack

    steady = frozenset(number for number, frequency in enumerate(query.frequencies) if frequency < 1)
    whole = Target(target.model) if target.portable else target  # It needs the shuffles, which are written as moves.
    packing = pack(program, whole, Roles(steady), partial(forms_by_rules, whole, query.rules))
    roots = [value.term for value in packing.outputs] if packing else []
    return tuple(transform(roots, partial(_without_foreign_instruction, target))) or None


class _IslandSearch:
    def __init__(self, query: Query, runner: Runner, written: Roots, given: Roots, packed: Roots | None) -> None:
        self.written, self.packed = written, packed
        self.query, self.target, self.runner, self.egraph = query, query.target, runner, runner.egraph
        self.candidates: dict[Roots, str] = {}  # Each with its stage.
        self.seeds: list[Roots] = []  # The forms of the whole that the first round's tactics have given.
        self.for_routing: list[Roots] = []
        self.input_nodes = 0
        self.found = Found(
            self.egraph, given, (), [], fired=runner.fired, matched=runner.matched, rejected=runner.rejected
        )

    def run(self) -> Found:
        for ask_tactics in (self._insert, self._add_packing if self.target.backend.simd else self._route):
            ask_tactics()
            stop = self.runner.run(partial(self._extractor.useful_classes, self.input_nodes))
            self.found.stop = self.found.stop or stop
            self._propose("rules", self._extractor.cheapest())
        self.found.forms = self._best_forms()
        return self.found

    @property
    def _effort(self) -> _Effort:
        return _LESSER if self.input_nodes > _LONG else _FULL

    @property
    def _extractor(self) -> Extractor:
        return Extractor(self.runner, self.found.roots, self.target, self.query.frequencies)

    def _insert(self) -> None:
        """The input, and what the tactics that read it as it stands make of it."""
        program, written, given = self.query.program, self.written, self.found.simplified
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
        self.seeds = [given if has_sums and not taken else start, *rebuilt]

    def _equate(self, equality: Equality) -> None:
        self.found.equalities.append(equality)
        equate(self.egraph, equality)

    def _propose(self, stage: str, forms: Sequence[Roots]) -> None:
        for form in forms:
            self.candidates.setdefault(form, stage)

    def _add_packing(self) -> None:
        if form := self.packed:
            self._propose("packing", [form])
            self._equate(Equality("packing", self.found.simplified, form, dormant_old=True, dormant_new=True))

    def _route(self) -> None:
        if self.target.register_bits != WORD:
            return
        given = self.seeds[0]
        forms = [*islice(self._extractor.promising(), self._effort.extracted), *self.seeds[: self._effort.seeds]]
        opened = self._with_sums_opened([forms[0], given])
        asked = [form for form in forms if form is not given or with_sums_opened(form) not in opened]
        self._route_best([*asked, *self.for_routing, *opened])
        self._propose("rules", forms)

    def _with_sums_opened(self, forms: Sequence[Roots]) -> list[Roots]:
        opened = [with_sums_opened(form) for form in forms] if self.target.byte_dots else []
        return [form for form in opened if sum(term.lanes for term in walk(form) if is_op(term, "addi")) <= _ADDS]

    def _route_best(self, forms: Sequence[Roots]) -> None:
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
        # Rules seldom find more in the words that routing made, unless they are the user's or know of ranges.
        is_final = not (self.query.rules or self.query.known)
        for answer in answers:
            self.found.answers.append(answer)
            self._propose("routing", [answer.roots])
            self._equate(Equality("routing", form, answer.roots, dormant_old=True, dormant_new=is_final))
        return [answer.roots for answer in answers]

    def _score(self, roots: Roots) -> float:
        return score_of(legalize(roots, self.target), self.target, self.query.frequencies)

    def _best_forms(self) -> dict[Roots, Provenance]:
        forms: dict[Roots, Provenance] = {}
        for roots, stage in self.candidates.items():
            backend = self.target.backend
            is_undone = stage == "rules" and backend.is_llvm and not backend.simd and _is_undone(roots)
            if stage == "input" or not (is_undone or _has_idiom(roots, self.target)):
                forms.setdefault(tuple(legalize(roots, self.target)), Provenance(stage, roots))
        own, *others = forms
        others.sort(key=lambda form: score_of(form, self.target, self.query.frequencies))
        best = {form: forms[form] for form in [own, *others[: self._effort.kept]]}
        if self.target.backend.simd:  # The model misjudges what LLVM does with the others, so it cannot rule this out.
            best |= {form: origin for form, origin in forms.items() if origin.stage == "packing"}
        elif others and self.query.is_measured and self._effort is _FULL:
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
