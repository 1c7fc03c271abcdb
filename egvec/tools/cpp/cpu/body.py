"""The body of a function: a label for each block, and a line for each instruction whose result is needed.

A phi has a second variable, which each block before it sets. So phis that read one another get the old values.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from egvec.frontend.llvm.constants import PLAIN_TYPE
from egvec.frontend.llvm.instructions import FLAGS
from egvec.frontend.llvm.layout import layout_of
from egvec.frontend.llvm.module import NAME, Function, Module, Statement, locals_in, split_list
from egvec.frontend.llvm.reader import incoming
from egvec.frontend.llvm.vector_loops import blocks_of
from egvec.ir.types import F16, I64, Type
from egvec.tools.cpp.cpu import calls, memory, moves, scalars
from egvec.tools.cpp.cpu.isa import Isa
from egvec.tools.cpp.cpu.operands import Operands
from egvec.tools.cpp.cpu.values import Instruction, Value, frozen, hidden
from egvec.tools.cpp.cpu.vectors import ROWS, Lowering
from egvec.tools.cpp.pure import LeftOut

_VARIABLE = re.compile(r"\b(v\d+)(?:_\d+)?\b")
_TYPED = re.compile(rf"(ptr|{PLAIN_TYPE}) (.*)")
_LABEL = re.compile(rf"label (%{NAME})")
_FUSES_NOTHING = ("fmul", "fdiv", "fcmp", "fptosi", "fptoui")


def _split(typed: str) -> tuple[str, str]:
    if not (found := _TYPED.fullmatch(typed)):
        raise LeftOut(f"it has a value of type {typed.rpartition(' ')[0]}")
    return found[1], found[2]


class Body:
    def __init__(self, function: Function, module: Module, isa: Isa, result: str = "void") -> None:
        """`result` is the type that the function has in C."""
        self.result = result
        self.function, self.isa, self.operands = function, isa, Operands(function, module, isa)
        self.blocks = {
            label: [each for each in own if each.opcode not in ("", "label")]
            for label, own in blocks_of(function).items()
        }
        self.labels = {label: f"block{number}" for number, label in enumerate(self.blocks)}
        self.users = defaultdict[str, list[Statement]](list)
        for statement in function.body:
            for name in locals_in(statement.code):
                self.users[name].append(statement)
        # For each instruction that only computes: it, and the ones before it that its text stands for too.
        self.units: list[list[Statement]] = []
        self._lowering = Lowering(isa, self._made_by)

    def lines(self) -> list[str]:
        texts, used_in = self._needed()
        home = {each.name: label for label, own in self.blocks.items() for each in own}
        top, lines = [line for own in self.operands.globals.values() for line in own], list[str]()
        for label, statements in self.blocks.items():
            lines.append(f"{self.labels[label]}: {{" if self._is_jumped_to(label) else "{")
            for statement in (each for each in statements if each in texts):
                name, text = statement.name, texts[statement]
                if not name:
                    if statement is statements[-1]:
                        lines += (
                            f"  {line}" for phi in texts if phi.opcode == "phi" for line in self._given(phi, label)
                        )
                    lines += (f"  {line}" for line in text)
                    continue
                type, parts = self.operands.c_type(name), self.operands.parts(name)
                is_local = used_in[name] <= {home[name]}
                top += [f"{type}{part};" for part in parts if not is_local] + self._storage(statement)
                for part, expression in zip(parts, text, strict=True):
                    start = f"{type * is_local}{part} = " * bool(used_in[name])
                    lines.append(f"  {start}{self._behind_barrier(statement, expression)};")
            lines.append("}")
        return [f"  {line}" for line in top + lines]

    def _is_jumped_to(self, label: str) -> bool:
        return any(each.opcode != "phi" for each in self.users[label])

    def _needed(self) -> tuple[dict[Statement, Sequence[str]], dict[str, set[str]]]:
        """The lines of each statement with an effect, the expressions of each value that those need, and the blocks
        that read each value."""
        by_variable = {variable: name for name, variable in self.operands.variables.items()}
        home = {each: label for label, own in self.blocks.items() for each in own}
        texts, used_in = dict[Statement, Sequence[str]](), defaultdict[str, set[str]](set)
        waiting = [each for each in home if self._has_effect(each)][::-1]
        while waiting:
            if (statement := waiting.pop()) in texts:
                continue
            texts[statement] = self._text(statement)
            reads = {home[statement]: texts[statement]}
            if statement.opcode == "phi":
                reads = {label: self._given(statement, label) for _, label in incoming(statement)}
            for label, lines in reads.items():
                for name in map(by_variable.__getitem__, _VARIABLE.findall(" ".join(lines))):
                    used_in[name].add(label)
                    waiting += filter(None, [self.operands.definitions.get(name)])
        return texts, used_in

    def _has_effect(self, statement: Statement) -> bool:
        if statement.opcode == "call":
            return not (calls.HINT.match(statement.code) or (statement.name and self._is_plain_call(statement)))
        if re.match(r"(load|store) (atomic|volatile)", statement.code):
            raise LeftOut("it has a volatile or atomic access")
        return not statement.name or statement.opcode in ("invoke", "callbr", "atomicrmw", "cmpxchg", "va_arg")

    def _is_plain_call(self, statement: Statement) -> bool:
        """Whether it is of an intrinsic that only computes. A machine's other intrinsics may have effects."""
        found = self.operands.instruction(statement)
        return bool(found and (found.opcode in ROWS or not re.match(r"llvm\.(x86|aarch64|read|set|get)", found.opcode)))

    def _made_by(self, value: Value, opcodes: Sequence[str]) -> Instruction | None:
        statement = self.operands.definitions.get(value.name)
        if not statement or statement.opcode not in opcodes:
            return None
        self.units[-1].append(statement)
        return self.operands.instruction(statement)

    def _parts(self, typed: str, like: str = "") -> Sequence[str]:
        """Of a type and a value. A mask is made as wide as the value that is named `like`."""
        type, text = _split(typed)
        if type == "ptr":
            return [self.operands.pointer(text)]
        value = self.operands.value(type, text)
        return (moves.resized(self.isa, value, self.operands.layout(like).width) if like else value).parts

    def _given(self, phi: Statement, label: str) -> list[str]:
        value = next((value for value, own in incoming(phi) if own == label), None)
        parts = self._parts(f"{phi.type} {value}", phi.name) if value else ()
        return [f"next_{part} = {new};" for part, new in zip(self.operands.parts(phi.name), parts)]

    def _storage(self, statement: Statement) -> list[str]:
        name, parts = statement.name, self.operands.parts(statement.name)
        if statement.opcode == "phi":
            return [f"{self.operands.c_type(name)}next_{part};" for part in parts]
        if statement.opcode != "alloca":
            return []
        found = re.fullmatch(r"alloca (.*), align (\d+)", statement.code)
        layout = found and len(split_list(found[1])) == 1 and layout_of(found[1], self.operands.module)
        if not (found and layout and statement in next(iter(self.blocks.values()))):
            raise LeftOut("it has a local variable whose size is not known")
        return [f"char local_{parts[0]}[{max(1, layout.size)}] __attribute__((aligned({found[2]})));"]

    def _text(self, statement: Statement) -> Sequence[str]:
        """The expression of each part of its result, or else its lines."""
        operands, opcode, name = self.operands, statement.opcode, statement.name
        if instruction := operands.instruction(statement):
            self.units.append([statement])
            return self._lowering.lowered(instruction).parts
        rest = re.sub(rf"^\w+ {FLAGS}", "", statement.code)
        items = split_list(rest)
        match opcode:
            case "phi":
                return [f"next_{part}" for part in operands.parts(name)]
            case "alloca":
                return [f"local_{operands.variables[name]}"]
            case "getelementptr":
                return [operands.address(statement.code)]
            case "load":
                [pointer] = self._parts(items[1])
                if statement.type == "ptr":
                    return [f"(char *)*(egvec_u64_anywhere *){pointer}"]
                return memory.loaded(self.isa, pointer, operands.layout(name)).parts
            case "store":
                return list(memory.stores(self.isa, self._parts(items[1])[0], self._as_number(items[0])))
            case "call":
                return [calls.call(statement, operands) + ";" * (not name)]
            case "ptrtoint" | "ptrtoaddr":
                return [
                    scalars.wrapped(
                        self._as_number(rest.rpartition(" to ")[0]).lane(0), operands.layout(name).type.element
                    )
                ]
            case "inttoptr" if statement.type == "ptr":
                return [f"(char *)(egvec_u64){self._parts(rest.rpartition(' to ')[0])[0]}"]
            case "icmp" if " ptr " in statement.code and statement.type == "i1":
                predicate, _, first = items[0].partition(" ")
                both = [self._as_number(each).lane(0) for each in (first, f"ptr {items[1]}")]
                return [scalars.scalar("icmp", both, I64, operands.layout(name).type.element, predicate)]
            case "select" | "freeze" if statement.type == "ptr":
                return [scalars.scalar(opcode, [self._parts(each)[0] for each in items], I64, I64)]
        return list(self._jump(statement, rest))

    def _as_number(self, typed: str) -> Value:
        type, text = _split(typed)
        if type == "ptr":
            return self.operands.layout_for(Type(I64)).holding([self.operands.pointer(text)])
        return self.operands.value(type, text)

    def _jump(self, statement: Statement, rest: str) -> Iterator[str]:
        if statement.opcode not in ("br", "switch", "ret", "unreachable"):
            raise LeftOut(f"it has `{statement.code[:60]}`")
        jumps = [f"goto {self.labels[label]};" for label in _LABEL.findall(rest)]
        if statement.opcode == "unreachable":
            yield "__builtin_unreachable();"
        elif statement.opcode == "ret":
            yield from ["return;"] if rest == "void" else self._returned(rest)
        elif statement.opcode == "switch":
            yield f"switch ({self._parts(split_list(rest)[0])[0]}) {{"
            cases = re.findall(r"(i\d+ \S+), label", rest.partition("[")[2])
            yield from (f"  case {self._parts(case)[0]}: {jump}" for case, jump in zip(cases, jumps[1:], strict=True))
            yield from (f"  default: {jumps[0]}", "}")
        else:
            yield f"if ({self._parts(split_list(rest)[0])[0]}) {jumps[0]} else {jumps[1]}" if jumps[1:] else jumps[0]

    def _returned(self, typed: str) -> Iterator[str]:
        if not typed.startswith("<"):
            yield f"return ({self.result}){self._parts(typed)[0]};"
            return
        yield f"{self.result} result;"
        yield from memory.stores(self.isa, "(char *)&result", self._as_number(typed))
        yield "return result;"

    def _behind_barrier(self, statement: Statement, expression: str) -> str:
        """Where the compiler must not see how the value was made."""
        is_computed = any(name in self.operands.definitions for name in locals_in(statement.code))
        is_frozen = statement.opcode == "freeze" and is_computed and statement.type != "ptr"
        if not (is_frozen or self._may_fuse(statement)):
            return expression
        layout = self.operands.layout(statement.name)
        constraint = self.isa.constraint if layout.bits or layout.kind == "f" else "r"
        constraint = "m" if layout.type.element == F16 else constraint  # clang may have no register for halves.
        return (frozen if is_frozen else hidden)(layout.c_type, constraint, expression)

    def _may_fuse(self, statement: Statement) -> bool:
        """Whether it is a product to GCC, as `x + x` and `x / 2` are, that must be rounded and may come to a sum."""

        def contracts(each: Statement) -> bool:
            return bool({"contract", "fast"} & set(each.code.split()))

        names = locals_in(statement.code)
        is_doubling = statement.opcode == "fadd" and names[:1] == names[1:]
        if statement.opcode not in ("fmul", "fdiv") and not is_doubling:
            return False
        users = [each for each in self.users[statement.name] if each.opcode not in _FUSES_NOTHING]
        sums = [each for each in self.function.body if each.opcode in ("fadd", "fsub")]
        if contracts(statement):
            return bool(users) and not all(map(contracts, sums))
        return any(sums or each.opcode != "store" for each in users)
