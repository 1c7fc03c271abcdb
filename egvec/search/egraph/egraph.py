"""The e-graph: classes of equal terms in egglog, with what is known of each.

Every node that is added gets an id. A class goes by the least id in it, which `find` gives. As in egg, additions and
unions are queued, and `rebuild` restores the invariants.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TextIO

from egvec.analysis.facts import Facts, facts_of
from egvec.analysis.ranges import Known
from egvec.ir.ops import OPS
from egvec.ir.terms import Map, Op, Term, variable, walk
from egvec.ir.types import MAX_WIDTH
from egvec.search.egraph import schema
from egvec.search.egraph.engine import bindings
from egvec.search.egraph.queries import egglog_rules, match_columns, query_of, shape_of
from egvec.search.rewrite.syntax import Rule


class ENode(NamedTuple):
    template: Term  # One op, gather or concat, in which input n stands for child n; or a leaf.
    children: tuple[int, ...]


class Match(NamedTuple):
    rule: int
    data: tuple[int, ...]
    classes: tuple[int, ...]  # See `Shape`.


def _execute(engine: Any, *lines: str) -> None:
    """Each line is parsed alone, as every part of a parsed command holds a copy of the whole text."""
    engine.run_program(*(command for line in lines for command in engine.parse_program(line)))


def _apply(engine: Any, file: TextIO, rows: Iterable[schema.Row]) -> None:
    """The file stays open, as a file system may write out one that is emptied and then closed."""
    file.seek(0)
    file.write("\n".join(["\t".join(map(str, row)) + "\t0" * (2 + schema.COLUMNS - len(row)) for row in rows]))
    file.truncate()
    _execute(engine, f"(input edit {json.dumps(file.name, ensure_ascii=False)})", "(run apply 1)")


@contextmanager
def _edit_file() -> Iterator[TextIO]:
    with TemporaryDirectory() as folder, Path(folder, "edits").open("w", encoding="utf-8") as file:
        yield file


@lru_cache(maxsize=4)
def _engine(rules: tuple[Rule, ...]) -> Any:
    engine = bindings.EGraph()
    _execute(engine, *schema.declarations(), *egglog_rules(rules))
    with _edit_file() as file:
        _apply(engine, file, schema.type_rows())
    return engine


@contextmanager
def new_egraph(rules: tuple[Rule, ...], inputs: Sequence[Facts]) -> Iterator[EGraph]:
    """Compiling the rules takes longer than most searches do, so one engine serves e-graph after e-graph.

    Afterwards, the e-graph can still be read.
    """
    engine = _engine(rules)
    _execute(engine, "(push)")
    try:
        with _edit_file() as file:
            yield EGraph(engine, file, rules, inputs)
    finally:
        _execute(engine, "(pop)")


@lru_cache(maxsize=1 << 12)
def template_of(kind: Any, data: Any, sizes: tuple[int, ...], bits: int) -> Term:
    return Term(kind, data, tuple(map(variable, range(len(sizes)), sizes)), bits)


def _commutes(template: Term) -> bool:
    return template.kind == "lanewise" and OPS[template.data.name].commutative


class EGraph:
    def __init__(self, engine: Any, edit_file: TextIO, rules: Sequence[Rule], inputs: Sequence[Facts]) -> None:
        self.nodes: list[ENode] = []  # By id.
        self.origins: list[str] = []  # The rule or the tactic that added each.
        self.data: list[Any] = [None]  # By the numbers that egglog knows them by. A concat has the first.
        self.improved: set[int] = set()  # The classes of which more has become known.
        self._engine, self._edit_file, self._inputs = engine, edit_file, inputs
        self._shapes = list(map(shape_of, rules))
        self._idle = {number: (rule.subsumes, query_of(rule).needs) for number, rule in enumerate(rules)}
        self._live: dict[bool, list[str]] = {False: [], True: []}  # The rulesets to run, by whether they subsume.
        self._rulesets: set[str] = set()
        self._kinds: set[schema.Row] = set()  # Of the edits so far.
        self._data_columns = match_columns(rules)[0]
        self._leaders: list[int] = []
        self._facts: list[Facts] = []
        self._users: dict[int, list[int]] = defaultdict(list)
        self._ids: dict[ENode, int] = {}
        self._numbers: dict[tuple[type, Any], int] = {(type(None), None): 0}
        self._dormant: set[int] = set()  # Nodes that rules do not see.
        self._edits: list[schema.Row] = []
        self._widths: dict[int, set[int]] = defaultdict(set)  # Of the lanes in which each class is made or read.
        self._untold: set[int] = set()  # The classes of which more is known than egglog has been told.
        self._told: set[schema.Row] = set()
        self._classes: dict[Any, int] = {}  # By egglog's value.

    def find(self, node: int) -> int:
        return self._leaders[node]

    def bits(self, eclass: int) -> int:
        return self.nodes[eclass].template.bits

    def facts(self, eclass: int) -> Facts:
        return self._facts[self._leaders[eclass]]

    def is_dormant(self, node: int) -> bool:
        return node in self._dormant

    def members(self) -> Iterable[tuple[ENode, int]]:
        """Each distinct node, with its id."""
        return self._ids.items()

    def add(self, roots: Sequence[Term], origin: str, dormant: bool = False) -> list[int]:
        """Dormant nodes can be extracted, but rules do not match them."""
        classes: dict[Term, int] = {}
        for term in walk(roots):
            children = [classes[arg] for arg in term.args]
            if term.kind == "concat":
                classes[term] = self._add_concat(children, origin, dormant)
            else:
                classes[term] = self._add_node(term, children, origin, dormant)
        return [classes[root] for root in roots]

    def add_instance(self, right: Term, inputs: Sequence[int], origin: str) -> list[int]:
        """The right side of a rule, in which the inputs stand for those classes. Gives the class of each part."""
        classes: dict[Term, int] = {}
        for term in walk([right]):
            if term.kind == "input":
                classes[term] = self._leaders[inputs[term.data]]
            else:
                classes[term] = self._add_node(term, [classes[arg] for arg in term.args], origin, False)
        return list(classes.values())

    def _add_concat(self, parts: Sequence[int], origin: str, dormant: bool) -> int:
        """As a balanced tree, for rules know only the concat of two."""
        if len(parts) == 1:
            return parts[0]
        middle = len(parts) // 2
        halves = [self._add_concat(half, origin, dormant) for half in (parts[:middle], parts[middle:])]
        sizes = tuple(map(self.bits, halves))
        return self._add_node(template_of("concat", None, sizes, sum(sizes)), halves, origin, dormant)

    def _add_node(self, term: Term, children: Sequence[int], origin: str, dormant: bool) -> int:
        sizes = tuple([arg.bits for arg in term.args])
        node = self._canonical(ENode(template_of(term.kind, term.data, sizes, term.bits), tuple(children)))
        if (found := self._ids.get(node)) is None:
            found = self._ids[node] = len(self.nodes)
            self.nodes.append(node)
            self.origins.append(origin)
            self._leaders.append(found)
            self._facts.append(self._derived(node))
            self._dormant.add(found)
            for child in node.children:
                self._users[child].append(found)
            self._edits.append(("union", "-", found, found))
        if not dormant and found in self._dormant:
            self._dormant.remove(found)
            self._edit_node("add", found, node)
        return self._leaders[found]

    def _canonical(self, node: ENode) -> ENode:
        """Where the operands commute, a constant comes last, and else the older class first."""
        children = [self._leaders[child] for child in node.children]
        if _commutes(node.template):
            children.sort(key=lambda child: (self._facts[child].constant is not None, child))
        return ENode(node.template, tuple(children))

    def _derived(self, node: ENode) -> Facts:
        if node.template.kind == "input":
            return self._inputs[node.template.data]
        return facts_of(node.template, [self.facts(child) for child in node.children])

    def union(self, a: int, b: int) -> None:
        if self._leaders[a] != self._leaders[b]:
            self._edits.append(("union", "-", a, b))

    def learn(self, eclass: int, known: Known) -> None:
        """What a tactic has found to hold of the class."""
        eclass = self._leaders[eclass]
        self._propagate(self._learn(eclass, self._facts[eclass]._replace(known=(known,))))

    def subsume(self, eclass: int, node: ENode) -> None:
        """Hides the node from the rules. It can still be extracted, for its class may have no other finite term."""
        self._edit_node("subsume", eclass, node)

    def _edit_node(self, action: str, eclass: int, node: ENode) -> None:
        term, children = node
        self._untold.update([eclass, *children])
        if term.kind in ("input", "poison", "composite") or len(children) > schema.MAX_ARITY:
            return  # No pattern looks into these.
        number = self._number_of(term if term.kind == "const" else term.data)
        if term.kind == "lanewise":
            for own, element in zip((eclass, *children), (term.data.result, *term.data.operands)):
                self._widths[self.find(own)].add(min(element.width, MAX_WIDTH))
            if term.data.name == "pairsum":  # Its operand is lanes of its result's type.
                self._widths[self.find(children[0])].add(term.data.result.width)
        # egglog holds both orders of operands that commute, so that a rule need be written for only one.
        for order in [children, children[::-1]] if _commutes(term) else [children]:
            self._edits.append(schema.node_row(action, eclass, term, number, order))

    def _number_of(self, datum: Term | Op | Map | None) -> int:
        number = self._numbers.setdefault((type(datum), datum), len(self.data))
        if number == len(self.data):
            self.data.append(datum)
            if isinstance(datum, Op):
                self._edits += [("is", name, number) for name in schema.op_predicates(datum)]
            elif isinstance(datum, Map):
                self._edits.append(("moves", "-", number, *schema.map_row(datum)))
        return number

    def rebuild(self) -> bool:
        """Hands the queued edits to egglog, and reads back which classes have merged. Gives whether there were any."""
        if not self._edits:
            return False
        self._flush()
        number = self._engine.value_to_i64
        values = {number(row.inputs[0]): row.output for row in self._engine.freeze().functions["class"].rows}
        self._classes = {}
        leaders = [self._classes.setdefault(values[node], node) for node in range(len(self.nodes))]
        merged = [old for old in dict.fromkeys(self._leaders) if leaders[old] != old]
        self._leaders = leaders
        changed = [user for old in merged for user in self._merge(old, leaders[old])]
        self._propagate(changed)
        self._tell_facts()
        return True

    def _flush(self) -> None:
        _apply(self._engine, self._edit_file, self._edits)
        if new := {edit[:2] for edit in self._edits} - self._kinds:
            self._kinds |= new
            self._wake_rules()
        self._edits.clear()

    def _wake_rules(self) -> None:
        """egglog plans each query anew on every run, so a rule is left out until there are nodes of all its ops."""
        for number, (subsumes, needs) in list(self._idle.items()):
            if needs <= self._kinds:
                self._live[subsumes].append(f"r{number}")
                del self._idle[number]

    def _tell_facts(self) -> None:
        for eclass in sorted(set(map(self.find, self._untold))):
            facts = self._facts[eclass]
            self._tell("class", "-", eclass, *schema.class_row(facts, self.bits(eclass)))
            for width in self._widths[eclass]:
                self._tell("known", "-", eclass, width, *schema.known_row(facts, width))
                if facts.constant and (number := self._numbers.get((Term, facts.constant))) is not None:
                    self._tell("lanes", "-", number, width, *schema.constant_row(facts.constant, width))
        self._untold.clear()
        if self._edits:
            self._flush()

    def _tell(self, *row: object) -> None:
        if row not in self._told:
            self._told.add(row)
            self._edits.append(row)

    def allow(self, spellings: Iterable[str]) -> None:
        """Rules may bring these ops in."""
        self._edits += [("is", spelling, -1) for spelling in spellings]

    def _merge(self, old: int, leader: int) -> list[int]:
        """Gives the nodes whose facts may now improve."""
        moved = self._users.pop(old, [])
        for user in moved:
            self._ids.pop(self.nodes[user], None)
            self.nodes[user] = self._canonical(self.nodes[user])
            self._ids[self.nodes[user]] = min(user, self._ids.get(self.nodes[user], user))
        stale = self._learn(leader, self._facts[old])
        self._users[leader] += moved
        self._widths[leader] |= self._widths.pop(old, set())
        self._untold.add(leader)
        if self._facts[leader] != self._facts[old]:
            self.improved.add(leader)
            stale += moved
        return stale

    def _learn(self, eclass: int, facts: Facts) -> list[int]:
        if (merged := self._facts[eclass].merge(facts)) == self._facts[eclass]:
            return []
        self._facts[eclass] = merged
        self._untold.add(eclass)
        self.improved.add(eclass)
        return list(self._users[eclass])

    def _propagate(self, pending: list[int]) -> None:
        """A range may shrink a little on each way round a cycle, so this stops after so many steps."""
        for _ in range(4 * len(self.nodes)):
            if pending:
                user = pending.pop()
                pending += self._learn(self._leaders[user], self._derived(self.nodes[user]))

    def matches(self, subsuming: bool) -> list[Match]:
        """Those of the normalizing rules, or of the growing ones, that have arisen since they last ran."""
        if not (live := self._live[subsuming]):
            return []
        if (name := f"live-{subsuming}-{len(live)}") not in self._rulesets:
            self._rulesets.add(name)
            _execute(self._engine, f"(unstable-combined-ruleset {name} {' '.join(live)})")
        _execute(self._engine, f"(run {name} 1)")
        number, eclass, first_class = self._engine.value_to_i64, self._classes.__getitem__, 1 + self._data_columns
        found = []
        for row in self._engine.freeze().functions["match"].rows:
            columns = row.inputs
            shape = self._shapes[rule := number(columns[0])]
            data, classes = columns[1 : 1 + shape.nodes], columns[first_class : first_class + shape.classes]
            found.append(Match(rule, tuple(map(number, data)), tuple(map(eclass, classes))))
        return sorted(found)
