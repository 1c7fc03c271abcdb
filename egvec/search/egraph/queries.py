"""Compiles a rule's left side and its guards to an egglog query.

    (rewrite (shrsi t x s) ... :when ((is-lane t) (non-negative t x)))

asks for an `op2` spelled "shrsi", for `(is "is-lane" t)`, and that `(unsigned-bits x t)` is less than t's width.
Python builds the right side of each match. It also decides what no query can say: a helper that computes with lane
maps or constants, and a guard on a value that is in no class yet. For those the query has only a necessary condition.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from egvec.ir.types import I1, WORD, Element
from egvec.search.egraph.schema import TYPE_STEP, predicates, type_code
from egvec.search.rewrite.helpers import FACTS, FAMILIES, NAMED
from egvec.search.rewrite.syntax import HALVES, Call, Expression, Rule, calls, datum, nodes, operands, value_variables


class Shape(NamedTuple):
    """A row of `match` is the rule's number, the datum of each node on its left, and then the classes: those of the
    variables, of the root's operands and of the root. All rules share the relation, so a row has spare columns."""

    nodes: int
    variables: int
    operands: int

    @property
    def classes(self) -> int:
        return self.variables + self.operands + 1


@lru_cache(maxsize=1 << 10)
def shape_of(rule: Rule) -> Shape:
    return Shape(len(list(nodes(rule.left))), len(value_variables(rule.left)), len(operands(rule.left)))


def match_columns(rules: Sequence[Rule]) -> tuple[int, int]:
    """How many data and classes a row has room for."""
    shapes = list(map(shape_of, rules))
    return max((shape.nodes for shape in shapes), default=1), max((shape.classes for shape in shapes), default=1)


def egglog_rules(rules: Sequence[Rule]) -> Iterator[str]:
    data, classes = match_columns(rules)
    row = " ".join(f"column{number}" for number in range(1 + data + classes))
    yield f"(relation match (i64{' i64' * data}{' V' * classes}))"
    yield f"(rule ((match {row})) ((delete (match {row}))) :ruleset apply)"
    for number, rule in enumerate(rules):
        query = query_of(rule)
        columns = [*query.data, *["0"] * (data - len(query.data)), *query.classes]
        columns += [query.classes[-1]] * (classes - len(query.classes))
        yield f"(ruleset r{number})"
        facts = " ".join(dict.fromkeys(query.facts))
        yield f"(rule ({facts}) ((match {number} {' '.join(columns)})) :ruleset r{number})"


def new_spellings(rule: Rule) -> set[str]:
    """The ops that its right side names, and its left does not. The query asks that the target can use them."""
    left, right = ({_spelling(node) for node in nodes(side)} for side in (rule.left, rule.right))
    return right - left - {""}


def _spelling(node: Call) -> str:
    op = datum(node) if node.head == "lanewise" else None
    return op.head if isinstance(op, Call) and op.head in NAMED else ""


class _Unsayable(Exception):
    """No query says this."""


class _OpVariables(NamedTuple):
    datum: str
    operand: str  # The type of its last operand.
    result: str
    arity: int


class _MapVariables(NamedTuple):
    """The columns of `moves`."""

    width: str
    bits: str
    lowest: str
    reach: str
    order: str
    run: str
    parity: str


class Query:
    def __init__(self, rule: Rule) -> None:
        self.facts: list[str] = []
        self.data: list[str] = []
        self.needs = {("is", spelling) for spelling in new_spellings(rule)}  # Kinds of edit without which it is idle.
        self.decided: set[Call] = set()  # The guards on facts that Python need not check again.
        self._numbers = count()
        self._classes: dict[Expression, str] = {}  # Of each variable, and each part of the left side.
        self._widths: set[tuple[str, str]] = set()  # The classes with the types at which their lanes are known.
        self._types: dict[str, str] = {}
        self._ops: dict[Expression, _OpVariables] = {}
        self._maps: dict[Expression, _MapVariables] = {}
        self._constants: dict[Expression, tuple[str, str]] = {}  # The datum and the class of each.
        self._later: list[Callable[[], None]] = []  # These need all the type variables.

        root, children = self._match(rule.left)
        self.classes = [*(self._classes[name] for name in value_variables(rule.left)), *children, root]
        self.facts += [f'(is "{spelling}" -1)' for spelling in sorted(new_spellings(rule))]
        if not rule.subsumes:
            self.facts.append(f"(= (is-constant {root}) 0)")
        for add in self._later:
            with suppress(_Unsayable):
                add()
        for head, args in rule.guards:
            with suppress(_Unsayable):
                if head == "same":
                    self._same_type(self._type(args[0]), self._type(args[1]))
                elif head in FAMILIES and args[0] in self._ops and "cmpi" not in "".join(FAMILIES[head]):
                    self._same_type(self._ops[args[0]].operand, self._ops[args[0]].result)
        for guard in (guard for guard in rule.guards if guard.head in FACTS):
            with suppress(_Unsayable):
                self.facts += self._on_facts(guard)
                self.decided.add(guard)
        for call in calls(rule):
            with suppress(_Unsayable):
                self.facts += list(self._needed_by(call))

    # The left side.

    def _fresh(self, stem: str) -> str:
        """Variables go by number, for not every name that a rule may use is one that egglog takes."""
        return f"{stem}{next(self._numbers)}"

    def _match(self, pattern: Expression) -> tuple[str, list[str]]:
        """Gives the variables of its class and of its operands."""
        if not isinstance(pattern, Call):
            return self._classes.setdefault(pattern, self._fresh("v")), []
        args, own = [self._match(operand)[0] for operand in operands(pattern)], self._fresh("v")
        self._classes.setdefault(pattern, own)
        if pattern.head == "lanewise":
            self.data.append(self._match_op(pattern, own, args))
        elif pattern.head == "concat":
            self.facts.append(f"(= {own} (concat {' '.join(args)}))")
            self.needs.add(("add-concat", "-"))
            self.data.append("0")
        elif pattern.head in ("const", "splat"):
            key = datum(pattern) if pattern.head == "const" else own
            self.data.append(self._constants.setdefault(key, (self._fresh("d"), own))[0])
            self.facts.append(f"(= {own} (const {self.data[-1]}))")
        else:
            self.data.append(self._match_gather(pattern, own, args[0]))
        return own, args

    def _match_op(self, pattern: Call, own: str, args: list[str]) -> str:
        op, spelling = datum(pattern), _spelling(pattern)
        found = self._ops.setdefault(op, _OpVariables(self._fresh("d"), self._fresh("t"), self._fresh("t"), len(args)))
        word = f'"{spelling}"' if spelling else self._fresh("w")
        self.facts.append(f"(= {own} (op{len(args)} {word} {' '.join(found[:3])} {' '.join(args)}))")
        types = [found.operand] * len(args)
        if isinstance(op, Call) and spelling:
            self.needs.add((f"add-op{len(args)}", spelling))
            *letters, result = list(NAMED[spelling].letters)
            columns = {letters[-1]: found.operand, result: found.result}
            for letter, given in zip(NAMED[spelling].given, op.args):
                if letter in columns:
                    self._bind_type(given, columns[letter])
            if letters[-1] == result:
                self.facts.append(f"(= {found.operand} {found.result})")
                self._widths |= {(arg, found.result) for arg, letter in zip(args, letters) if letter == result}
            self._widths |= {(args[0], found.result)} if letters == ["d"] else set()
            types = [columns.get(letter, "") for letter in letters]
        elif len(args) > 2:  # Its first operand may be a condition.
            types[:-1] = [""] * (len(args) - 1)
        self._widths |= {(own, found.result), *zip(args, types)}
        for operand, arg, type in zip(operands(pattern), args, types):
            if type and isinstance(operand, Call) and operand.head == "splat":
                self._later.append(lambda x=operand, arg=arg, type=type: self._match_splat(x, arg, type))  # type: ignore[misc]
        return found.datum

    def _match_splat(self, pattern: Call, eclass: str, type: str) -> None:
        self.facts += self._is_filled(self._constants[eclass][0], _width(type), self._number(datum(pattern), True))

    def _is_filled(self, constant: str, width: str, number: str) -> list[str]:
        low = self._fresh("n")
        return [f"(lanes {constant} {width} {low} 1 {self._fresh('n')})", f"(= {low} (& {number} {_ones(width)}))"]

    def _match_gather(self, pattern: Call, own: str, source: str) -> str:
        key = datum(pattern) if pattern.head == "gather" else own
        moves, number = self._maps.setdefault(key, _MapVariables(*map(self._fresh, "mmmmmmm"))), f"d{own}"
        self.facts += [f"(= {own} (gather {number} {source}))", f"(moves {number} {' '.join(moves)})"]
        self.needs.add(("add-gather", "-"))
        if pattern.head in HALVES:
            self.facts += [
                f"(= {moves.parity} {HALVES.index(pattern.head)})",
                f"(= (size {source}) (* 2 {moves.bits}))",
            ]
            self._later.append(lambda: self.facts.append(f"(= {moves.run} {_width(self._type(datum(pattern)))})"))
        return number

    def _bind_type(self, given: Expression, column: str) -> None:
        if isinstance(given, str) and given not in self._types:
            self._types[given] = column
        else:
            self._later.append(lambda: self._same_type(self._type(given), column))

    def _same_type(self, a: str, b: str) -> None:
        self.facts.append(f"(= {a} {b})")
        self._widths |= {(eclass, a if type == b else b) for eclass, type in self._widths if type in (a, b)}

    # Types and numbers.

    def _type(self, type: Expression) -> str:
        match type:
            case Element():
                return str(type_code(type))
            case str() if type in self._types:
                return self._types[type]
            case Call("lane-of" | "operand-of", [op]) if op in self._ops:
                return self._ops[op].result if type.head == "lane-of" else self._ops[op].operand
            case Call("int", [bits]):
                return self._number(bits)
        raise _Unsayable

    def _number(self, number: Expression, is_low_word: bool = False) -> str:
        """With `is_low_word`, only its low word has to be right."""
        match number:
            case int() if abs(number) <= 1 << WORD:
                return str(number)
            case Call("width", [type]):
                return _width(self._type(type))
            case Call("+" | "-", [a, b]):
                return f"({number.head} {self._number(a, is_low_word)} {self._number(b, is_low_word)})"
            case Call("*" | "/", [a, b]):
                return f"({number.head} {self._number(a)} {self._number(b)})"
            case Call("power", [exponent]) if is_low_word:
                return f"(<< 1 (min {self._number(exponent)} {WORD}))"
        raise _Unsayable

    # Guards on what is known.

    def _lanes(self, analysis: str, value: Expression, type: Expression) -> str:
        """One analysis of a value that is in a class, and at a type at which the left side makes or reads it."""
        eclass, code = self._class(value), self._type(type)
        if (eclass, code) not in self._widths:
            raise _Unsayable
        return f"({analysis} {eclass} {_width(code)})"

    def _class(self, value: Expression) -> str:
        if value not in self._classes or (isinstance(value, Call) and value.head == "splat"):
            raise _Unsayable
        return self._classes[value]

    def _on_facts(self, guard: Call) -> list[str]:
        match guard:
            case Call("fits-unsigned" | "fits-signed", [bits, type, x]):
                return [f"(<= {self._lanes(guard.head[5:] + '-bits', x, type)} {self._number(bits)})"]
            case Call("repeats", [length, type, x]):
                return [f"(= (% {self._lanes('repeats', x, type)} {self._number(length)}) 0)"]
            case Call("varies", [type, x]):
                return [f"(= {self._lanes('repeats', x, type)} 1)"]
            case Call("may-be-negative", [type, x]):
                return [f"(< {self._lanes('signed-low', x, type)} 0)"]
            case Call("no-poison", [x]):
                return [f"(= (poison {self._class(x)}) 0)"]
            case Call("is-slower", [x, y]):
                return [f"(< (frequency {self._class(x)}) (frequency {self._class(y)}))"]
            case Call("always", [condition]):
                return [self._always(condition)]
        raise _Unsayable

    def _always(self, condition: Expression) -> str:
        match condition:
            case _ if condition in self._classes:
                return f"(= (unsigned-low {self._classes[condition]} 1) 1)"
            case Call("lanewise", [Call("xori", [type]), inner, Call("splat", [-1])]) if type == I1:
                return f"(= (unsigned-high {self._class(inner)} 1) 0)"
            case Call(
                "lanewise", [Call("cmpi-eq"), Call("lanewise", [Call("andi", [type]), x, y]), Call("splat", [0])]
            ):
                return f"(= (& {self._lanes('may-be-set', x, type)} {self._lanes('may-be-set', y, type)}) 0)"
            case Call("lanewise", [Call(head, [type]), x, y]) if head[:6] in ("cmpi-u", "cmpi-s"):
                small, large = (x, y) if head[6] == "l" else (y, x)
                sign, order = "unsigned" if head[5] == "u" else "signed", "<" if head[7] == "t" else "<="
                return f"({order} {self._bound(sign, 'high', small, type)} {self._bound(sign, 'low', large, type)})"
        raise _Unsayable

    def _bound(self, sign: str, end: str, value: Expression, type: Expression) -> str:
        match value:
            case Call("splat", [0]):
                return "0"
            case Call("splat", [int() | Call("width") as number]) if sign == "unsigned" and not _is_large(number):
                return f"(& {self._number(number)} {_ones(_width(self._type(type)))})"
        return self._lanes(f"{sign}-{end}", value, type)

    # What the helpers need, wherever in the rule they are called.

    def _needed_by(self, call: Call) -> Iterator[str]:
        head, args = call
        if head in predicates("op") and args[0] in self._ops:
            self.needs.add(("is", head))
            yield f'(is "{head}" {self._ops[args[0]].datum})'
        elif head in predicates("type"):
            yield f'(is "{head}" {self._type(args[0])})'
        elif head == "<":
            yield f"(< {self._number(args[0])} {self._number(args[1])})"
        elif head == "same":
            yield self._same(*args)
        elif head in NAMED and head.startswith(("ext", "trunc")) and len(args) == 2:
            yield f"({'<' if head[0] == 'e' else '>'} {_width(self._type(args[0]))} {_width(self._type(args[1]))})"
        elif head == "lanewise":
            yield from self._whole_lanes(call)
        else:
            yield from self._of_maps(call)
            yield from self._of_constants(call)

    def _same(self, a: Expression, b: Expression) -> str:
        match a, b:
            case Call("result-map", [_, _, x]), Call("result-map", [_, _, y]) if x in self._maps and y in self._maps:
                return f"(= {self._maps[x].order} {self._maps[y].order})"
        return f"(= {self._type(a)} {self._type(b)})"

    def _whole_lanes(self, node: Call) -> Iterator[str]:
        """A value that is read as words must be whole words."""
        op = datum(node)
        if (
            isinstance(op, Call)
            and op.args
            and op.args[-1] == Element("i32", WORD)
            and len(op.args) == 1 + (op.head == "named")
        ):
            last = operands(node)[-1]
            if isinstance(last, str) and node not in self._classes:
                yield f"(= (% (size {self._class(last)}) {WORD}) 0)"

    def _of_maps(self, call: Call) -> Iterator[str]:
        maps = [self._maps[arg] for arg in call.args if arg in self._maps]
        sizes = [f"(size {self._classes[arg]})" for arg in call.args if isinstance(arg, str) and arg in self._classes]
        match call.head, maps, sizes:
            case "is-whole", [moves], [size]:
                yield f"(= {moves.run} {size})"
            case "within", [moves], [size]:
                yield f"(<= {moves.reach} {size})"
            case "past", [moves], [size]:
                yield f"(>= {moves.lowest} {size})"
            case "covers", [moves], [size]:
                yield f"(>= {moves.bits} {size})"
            case "is-small-source", [moves], [size]:
                yield f"(<= {size} (max (* 2 {moves.bits}) {WORD}))"
            case "to-words", _, [size] if op := self._ops.get(call.args[0]):
                yield from (f"(!= (% {size} {WORD}) 0)", f"(> {size} (* 2 {_width(op.result)}))")
                yield from (f"(= {op.operand} {op.result})", f"(> {_width(op.result)} 1)")
            case "operand-map", [moves], _ if op := self._ops.get(call.args[0]):
                yield f"(= (% {moves.width} {_width(op.result)}) 0)"
            case "result-map", [moves], _ if (op := self._ops.get(call.args[0])) and call.args[1] == op.arity - 1:
                yield f"(= (% {moves.width} {_width(op.operand)}) 0)"

    def _of_constants(self, call: Call) -> Iterator[str]:
        if not call.args or call.args[-1] not in self._constants or call.head == "const":
            return
        (constant, eclass), first = self._constants[call.args[-1]], call.args[0]
        type = self._ops[first].result if first in self._ops else self._type(first)
        if (eclass, type) not in self._widths:
            return
        low, values = self._fresh("n"), self._fresh("n")
        if call.head == "is-filled":
            yield from self._is_filled(constant, _width(type), self._number(call.args[1], True))
        elif call.head == "logarithm":
            yield f"(lanes {constant} {_width(type)} {low} {values} 1)"
        elif call.head == "like-first":
            yield from (f"(lanes {constant} {_width(type)} {low} {values} {self._fresh('n')})", f"(< 1 {values})")
            yield f"(<= {values} 4)"


query_of = lru_cache(maxsize=1 << 10)(Query)


def _is_large(number: Expression) -> bool:
    return isinstance(number, int) and not 0 <= number < 1 << WORD


def _width(type: str) -> str:
    return str(int(type) % TYPE_STEP) if type.isdigit() else f"(% {type} {TYPE_STEP})"


def _ones(width: str) -> str:
    """Of the low word of a lane."""
    return f"(- (<< 1 (min {width} {WORD})) 1)"
