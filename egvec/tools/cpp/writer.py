"""From a program to a C++ function: a statement for each op on each word, with data movement as shifts and masks."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import count

from egvec.ir.arith import BITWISE
from egvec.ir.terms import Op, Term, part, pieces, walk
from egvec.ir.types import WORD, integer, ones
from egvec.tools.cpp.helpers import INLINE, InlineHelper, Language
from egvec.tools.cpp.integers import integer_op, literal, masked, unsigned
from egvec.tools.cpp.lowering import lowered
from egvec.tools.cpp.names import identifier
from egvec.tools.cpp.pure import Footprint, LeftOut, Pure
from egvec.tools.cpp.signature import UNSIGNED, Signature, words_in


class FunctionWriter:
    def __init__(self, pure: Pure, signature: Signature, name: str, language: Language) -> None:
        self.pure, self.signature, self.name, self.language = pure, signature, name, language
        self.helpers: dict[InlineHelper, None] = {}
        self.taken = {name}
        self.parameters = [identifier(each.name, self.taken) for each in signature.parameters]
        self.results = [identifier(each.name, self.taken) for each in signature.results]
        self.temporaries = (name for number in count() if (name := f"t{number}") not in self.taken)
        self.statements: dict[tuple[str, str], str] = {}  # The name of each type and expression.
        self.cells: dict[Term, tuple[int, list[str]]] = {}  # How many bits of the term each variable holds, and those.

    def text(self) -> str:
        """The definition. It loads everything before it stores anything, as its pointers may overlap."""
        roots, first_load = lowered(self.pure.program.roots), len(self.parameters)
        for term in walk(roots):
            if term.kind == "input" and term.data < first_load:
                self._parameter(term)
            elif term.kind == "input":
                self._load(term, self.pure.loads[term.data - first_load])
            elif term.kind == "lanewise":
                self._compute(term)
        ends = [
            line
            for root, place in zip(roots[len(self.results) :], self.pure.stores)
            for line in self._store(root, place)
        ]
        for name, slot, root in reversed(list(zip(self.results, self.signature.results, roots))):
            if slot.kind == "words":
                words = (self._bits(root, start, min(WORD, root.bits - start)) for start in range(0, root.bits, WORD))
                ends += (f"{name}[{at}] = {word};" for at, word in enumerate(words))
            else:
                ends.append(f"return {slot.from_bits(self._bits(root, 0, root.bits), root.bits)};")
        body = "".join(f"  {line}\n" for line in self._needed(ends))
        own = f"{INLINE} {self._head([slot.declarator for slot in self.signature.parameters])} {{\n{body}}}\n"
        if any(slot.declared for slot in self.signature.parameters):
            own = f"template <int = 0>\n{own}{self._with_own_pointers()}"  # A template loses a tie, as for nullptr.
        return self._comment() + own

    def _with_own_pointers(self) -> str:
        """Without this overload, a template of the user's could be a better match than `void *`."""
        slots = self.signature.parameters
        passed = [f"({slot.type}){name}" if slot.declared else name for slot, name in zip(slots, self.parameters)]
        call = f"{self.name}<0>({', '.join(self.signature.in_order(passed, self.results))})"
        return f"{INLINE} {self._head([slot.declared or slot.declarator for slot in slots])} {{ return {call}; }}\n"

    def refusal(self) -> str:
        """Deleted overloads, which are the better match for arguments that the function must not take."""
        slots, results = list(enumerate(self.signature.parameters)), [slot.type for slot in self.signature.results]

        def taking(types: list[str]) -> str:
            return deleted(self.name, ", ".join(self.signature.in_order(types, results)))

        text = "".join(
            taking([slot.type.replace("&", "&&") if number == listed else slot.own_type for number, slot in slots])
            for listed, own in slots
            if own.refuses_lists
        )
        conditions = {f"A{number}": slot.condition.format(f"A{number}") for number, slot in slots if slot.condition}
        if not conditions:
            return text
        types = [f"A{number}" if slot.condition else slot.type for number, slot in slots]
        classes, allowed = "".join(f"class {name}, " for name in conditions), " && ".join(conditions.values())
        return f"{text}template <{classes}egvec::when<!({allowed})> = 0>\n{taking(types)}"

    def _needed(self, ends: list[str]) -> list[str]:
        lines, used = ends[::-1], set(re.findall(r"\w+", " ".join(ends)))
        for (type, expression), name in reversed(self.statements.items()):
            if name in used:
                lines.append(f"const {type} {name} = {expression};")
                used.update(re.findall(r"\w+", expression))
        kept = (name for name in self.statements.values() if name in used)
        numbers = dict(zip(kept, (name for number in count() if (name := f"t{number}") not in self.taken)))
        self.helpers = {helper: None for helper in self.helpers if helper.name in used}
        return [re.sub(r"\bt\d+\b", lambda name: numbers.get(name[0], name[0]), line) for line in reversed(lines)]

    def _comment(self) -> str:
        types = [*self.pure.parameters, *(type for _, type in self.pure.results)]
        values = zip([*self.parameters, *self.results], [*self.signature.parameters, *self.signature.results], types)
        return "".join(f"// {name}: {type}\n" for name, slot, type in values if slot.hides_type)

    def _head(self, declarators: Sequence[str]) -> str:
        signature = self.signature
        parameters = [declarator.format(name) for declarator, name in zip(declarators, self.parameters)]
        results = [slot.declarator.format(name) for slot, name in zip(signature.results, self.results)]
        returned = signature.returned.type if signature.returned else "void"
        return f"{returned} {self.name}({', '.join(signature.in_order(parameters, results))})"

    def _let(self, expression: str, width: int) -> str:
        if re.fullmatch(r"\w+", expression) and width <= WORD:
            return expression
        if (key := (unsigned(width), expression)) not in self.statements:
            self.statements[key] = next(self.temporaries)
        return self.statements[key]

    def _parameter(self, term: Term) -> None:
        name, slot = self.parameters[term.data], self.signature.parameters[term.data]
        if slot.kind == "words":
            step, cells = WORD, [f"{name}[{at}]" for at in range(words_in(self.pure.parameters[term.data]))]
        else:
            step, cells = max(WORD, term.bits), [slot.to_bits(name, term.bits)]
        if (spare := term.bits % WORD) and slot.kind != "float":
            cells[-1] = masked(cells[-1], spare).replace(f"({cells[-1]})", cells[-1])
        self.cells[term] = step, [self._let(cell, step) for cell in cells]

    def _load(self, term: Term, place: Footprint) -> None:
        cells = [f"egvec::load<{types}>({where})" for types, where in self._pieces(place)]
        self.cells[term] = term.bits // len(cells), [self._let(cell, WORD) for cell in cells]

    def _store(self, term: Term, place: Footprint) -> Iterator[str]:
        step = 8 * _step(place)
        for number, (types, where) in enumerate(self._pieces(place)):
            yield f"egvec::store<{types}>({where}, {self._bits(term, step * number, step)});"

    def _pieces(self, place: Footprint) -> Iterator[tuple[str, str]]:
        """The template's arguments and the address of each. With their alignments, the back end joins them again."""
        is_reference = self.signature.parameters[place.pointer].kind == "reference"
        pointer, step = "&" * is_reference + self.parameters[place.pointer], _step(place)
        for at in range(0, place.size, step):
            yield f"{UNSIGNED[8 * step]}, {math.gcd(place.alignment, at, 16)}", f"{pointer}, {place.offset + at}"

    def _compute(self, term: Term) -> None:
        op: Op = term.data
        width = op.result.width
        if op.name in BITWISE:  # Whole words at a time.
            step = WORD
        else:
            step = WORD if width == 16 and term.lanes > 1 and self.language.helper(op, 2) else width
        cells = []
        for start in range(0, term.bits, step):
            size = min(step, term.bits - start)
            if op.name in BITWISE:
                own = op._replace(operands=(integer(size),) * 2, result=integer(size))
                operands = [self._bits(arg, start, size) for arg in term.args]
            else:
                own, lane, lanes = op, start // width, size // width
                operands = [self._bits(arg, lane * e.width, lanes * e.width) for arg, e in zip(term.args, op.operands)]
            cells.append(self._let(self._expression(own, size // own.result.width, operands), size))
        self.cells[term] = step, cells

    def _expression(self, op: Op, lanes: int, operands: Sequence[str]) -> str:
        if helper := self.language.helper(op, lanes):
            self.helpers[helper] = None
            return f"egvec::{helper.name}({', '.join(operands)})"
        if op.name == "fence":  # The language's helpers are opaque as they are.
            return operands[0]
        if spelled := integer_op(op, operands):
            return spelled
        name = op.params[0] if op.name == "other" else op.name
        raise LeftOut(f"egvec cannot write {name} on {op.result} for {self.language.NAME}")

    def _bits(self, term: Term, start: int, length: int) -> str:
        """A variable or a constant with those bits of the term, and zeros above them."""
        fields, constant, at = [], 0, 0
        for source, first, size in pieces(part(term, start, length)):
            if source.kind == "const":
                constant |= (source.data >> first & ones(size)) << at
            end = first + size
            while source.kind != "const" and first < end:
                step, cells = self.cells[source]
                cell, offset = divmod(first, step)
                taken, held = min(step - offset, end - first), min(step, source.bits - cell * step)
                fields.append(_field(cells[cell], held, offset, taken, at + size - (end - first), length))
                first += taken
            at += size
        fields += [literal(constant, length)] if constant or not fields else []
        if len(fields) > 1:
            return self._let(" | ".join(f"({each})" if " " in each else each for each in fields), length)
        return fields[0] if fields[0][0].isdigit() else self._let(fields[0], length)


def _field(cell: str, held: int, offset: int, size: int, place: int, width: int) -> str:
    """`size` of the `held` bits of a variable, from `offset`, moved to `place` in a number of that width."""
    text = f"({unsigned(width)}){cell}" if width > WORD >= held else cell
    if offset != place:
        text = f"{text} >> {offset - place}" if offset > place else f"{text} << {place - offset}"
    has_others = (offset and place) or (offset + size < held and place + size < (WORD if width <= WORD else 2 * WORD))
    if has_others:
        text = f"{f'({text})' if ' ' in text else text} & {literal(ones(size) << place, max(width, 8))}"
    return f"(unsigned)({text})" if held > WORD >= width else text


def _step(place: Footprint) -> int:
    """The bytes of each piece of an access, none of which is misaligned or wider than a word."""
    return math.gcd(place.size, place.alignment, WORD // 8)


def deleted(name: str, parameters: str) -> str:
    return f"__device__ void {name}({parameters}) = delete;  // The argument may mean something else: cast it.\n"
