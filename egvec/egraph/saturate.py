"""Runs the rules on terms in egglog, one step of the growing rules at a time, with the normalizing ones between."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import cycle
from typing import Any, NamedTuple

from egvec.egraph.compile import CONSTRUCTORS, OP_NUMBERS, phase, program
from egvec.egraph.engine import bindings
from egvec.ir.terms import Kind, Op, Term, walk
from egvec.rules.instance import instantiate
from egvec.rules.syntax import Rule, nodes

MAX_NODES = 1500  # Beyond those of the input.
MAX_ROUNDS = 16
_MAX_NORMAL_STEPS = 8


class Row(NamedTuple):
    kind: Kind
    data: Any  # For a leaf, the term itself.
    children: tuple[int, ...]
    eclass: int


@dataclass
class Saturated:
    rows: list[Row]
    sizes: dict[int, int]
    roots: list[int]
    stop: str
    fired: Counter[str] = field(default_factory=Counter)


@cache
def _engine(rules: tuple[Rule, ...]) -> Any:
    engine = bindings.EGraph()
    _execute(engine, program(rules).splitlines())
    return engine


def _execute(engine: Any, lines: Sequence[str]) -> Any:
    """Each line is parsed alone, as every part of a parsed command holds a copy of the whole text."""
    return engine.run_program(*(command for line in lines for command in engine.parse_program(line)))


def saturate(forms: Sequence[Sequence[Term]], rules: tuple[Rule, ...], max_nodes: int = MAX_NODES) -> Saturated:
    """Each form is the same results, computed in another way."""
    run = _Run(_engine(rules), rules)
    run.execute("(push)")
    try:
        return run.saturate(forms, max_nodes)
    finally:
        run.execute("(pop)")


class _Run:
    def __init__(self, engine: Any, rules: Sequence[Rule]) -> None:
        self.engine, self.rules = engine, rules
        self.data: list[Any] = []
        self.numbers: dict[tuple[type, Any], int] = {}
        self.commands: list[str] = []
        self.asked: list[set[tuple[Any, ...]]] = [set() for _ in rules]
        self.fired: Counter[str] = Counter()

    def execute(self, *commands: str) -> Any:
        lines, self.commands = [*self.commands, *commands], []
        return _execute(self.engine, lines)

    def number(self, datum: Any) -> int:
        if (type(datum), datum) not in self.numbers:
            self.numbers[type(datum), datum] = len(self.data)
            if isinstance(datum, Op):
                self.commands.append(f"(op-name {len(self.data)} {OP_NUMBERS[datum.name]})")
            self.data.append(datum)
        return self.numbers[type(datum), datum]

    def insert(self, roots: Sequence[Term]) -> list[int]:
        names: dict[Any, int] = {}

        def add(key: Any, kind: str, datum: Any, children: Sequence[int], bits: int) -> int:
            if key not in names:
                name = names[key] = len(names)
                node = f"({kind}{len(children)} {self.number(datum)} {' '.join(f'(term {c})' for c in children)})"
                self.commands.append(f"(set (term {name}) {node}) (set (size (term {name})) {bits})")
            return names[key]

        def joined(parts: Sequence[Term]) -> int:
            if len(parts) == 1:
                return names[parts[0]]
            halves = [joined(parts[: len(parts) // 2]), joined(parts[len(parts) // 2 :])]
            return add(tuple(parts), "concat", None, halves, sum(part.bits for part in parts))

        aliases = {}
        for term in walk(roots):
            if term.kind == "concat":
                aliases[term] = joined(term.args)
            else:
                children = [aliases[arg] if arg in aliases else names[arg] for arg in term.args]
                add(term, term.kind, term.data if term.args else term, children, term.bits)
        return [aliases[root] if root in aliases else names[root] for root in roots]

    def size(self) -> int:
        sizes = self.execute("(print-size)")[0].sizes
        return sum(count for name, count in sizes if name[:-1] in CONSTRUCTORS)

    def step(self, name: str, room: int) -> bool:
        """Asks, answers and builds once. Gives whether the graph changed."""
        self.execute(f"(run ask-{name} 1)")
        tables = self.engine.freeze().functions
        for index, rule in enumerate(self.rules):
            if phase(rule) != name or len(rows := tables[f"ask{index}"].rows) == len(self.asked[index]):
                continue
            count = len(list(nodes(rule.left)))
            for question in sorted(
                {tuple(map(self.engine.value_to_i64, row.inputs)) for row in rows} - self.asked[index]
            ):
                if room <= 0:
                    break
                self.asked[index].add(question)
                answer = instantiate(rule, [self.data[number] for number in question[:count]], list(question[count:]))
                if answer is not None:
                    numbers = [*question, *(number for datum, size in answer for number in (self.number(datum), size))]
                    self.commands.append(f"(answer{index} {' '.join(map(str, numbers))})")
                    self.fired[rule.name] += 1
                    room -= len(answer)
        return bool(self.execute(f"(run build-{name} 1)")[0].report.updated)

    def normalize(self, room: int) -> bool:
        steps = 0
        while steps < _MAX_NORMAL_STEPS and self.step("normal", room):
            steps += 1
        return steps > 0

    def saturate(self, forms: Sequence[Sequence[Term]], max_nodes: int) -> Saturated:
        inserted = self.insert([root for form in forms for root in form])
        names = inserted[: len(forms[0])]
        self.commands += [f"(union (term {a}) (term {b}))" for a, b in zip(cycle(names), inserted) if a != b]
        limit, stop = self.size() + max_nodes, f"round limit ({MAX_ROUNDS})"
        self.normalize(max_nodes)
        for _ in range(MAX_ROUNDS):
            if (room := limit - self.size()) <= 0:
                stop = f"node limit ({max_nodes})"
                break
            if not self.step("growing", room) | self.normalize(max_nodes):
                stop = "saturated"
                break
        return self.snapshot(names, stop)

    def snapshot(self, names: list[int], stop: str) -> Saturated:
        """Subsumed rows are kept, for without them a class can be left with no finite term."""
        tables, number = self.engine.freeze().functions, self.engine.value_to_i64
        classes: dict[Any, int] = {}

        def eclass(value: Any) -> int:
            return classes.setdefault(value, len(classes))

        rows = []
        for kind, arities in CONSTRUCTORS.items():
            for row in (row for arity in arities for row in tables[f"{kind}{arity}"].rows):
                datum, *children = row.inputs
                rows.append(Row(kind, self.data[number(datum)], tuple(map(eclass, children)), eclass(row.output)))  # type: ignore[arg-type]
        sizes = {eclass(row.inputs[0]): number(row.output) for row in tables["size"].rows}
        terms = {number(row.inputs[0]): eclass(row.output) for row in tables["term"].rows}
        return Saturated(rows, sizes, [terms[name] for name in names], stop, self.fired)
