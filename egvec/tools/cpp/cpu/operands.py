"""The operands of a function of LLVM IR, as C: its variables, its constants, and the globals that it names."""

import re
from collections.abc import Iterable

from egvec.frontend.dialects.parsed import numbers_in
from egvec.frontend.llvm.addresses import step_of
from egvec.frontend.llvm.constants import constant_lanes, plain_type
from egvec.frontend.llvm.instructions import as_op
from egvec.frontend.llvm.layout import bytes_of
from egvec.frontend.llvm.module import Function, Module, Statement, split_list, without_comments
from egvec.ir.arith import FLOAT_PREDICATES, INTEGER_PREDICATES
from egvec.ir.types import I1, Type
from egvec.tools.cpp.cpu.isa import Isa
from egvec.tools.cpp.cpu.scalars import extended
from egvec.tools.cpp.cpu.values import Instruction, Layout, Value, container
from egvec.tools.cpp.cpu.vectors import ROWS
from egvec.tools.cpp.names import identifier
from egvec.tools.cpp.pure import LeftOut

OVERLOADS = re.compile(r"(\.(v\d+)?(i|f|bf)\d+)+$")
# Code in another file cannot count on finding such a symbol.
_UNLINKED = re.compile(r"\b(internal|private|linkonce\w*|extern_weak|thread_local|appending|addrspace)\b")


def linked_name(symbol: str, linkage: str) -> str:
    """What follows a declaration, so that it may have a name and a type that do not clash with the user's."""
    if _UNLINKED.search(linkage) or not re.fullmatch(r"\w+", symbol, re.ASCII):
        raise LeftOut(f"it uses @{symbol}, which a header cannot reach")
    return f'__asm__(EGVEC_SYMBOL("{symbol}"))'


class Operands:
    def __init__(self, function: Function, module: Module, isa: Isa) -> None:
        self.module, self.isa = module, isa
        self.definitions = {each.name: each for each in function.body if each.name and each.opcode != "label"}
        self.types = {each.name: each.type for each in function.parameters}
        self.types |= {name: each.type for name, each in self.definitions.items()}
        self.variables = {name: f"v{number}" for number, name in enumerate(self.types)}
        self.outside: dict[str, None] = {}  # What is to be declared before the function.
        self.globals: dict[str, list[str]] = {}  # By a variable that points at one, the lines that set it.
        self._names: dict[str, str] = {}
        self._layouts: dict[str, Layout] = {}
        for name in (name for name, type in self.types.items() if type.endswith(" x i1>")):
            self.layout(name)  # In order, so that no recursion follows a long chain of masks.

    def plain(self, type: str) -> Type:
        if not (plain := plain_type(type)):
            raise LeftOut(f"it has a value of type {type}")
        return plain

    def layout_for(self, type: Type, width: int = 0) -> Layout:
        layout = Layout(type, width or container(type.element), self.isa.widest)
        self.isa.uses(layout.bits)
        return layout

    def layout(self, name: str) -> Layout:
        if name not in self._layouts:
            type = self.plain(self.types[name])
            self._layouts[name] = self.layout_for(type)  # For a name that depends on itself.
            is_mask = type.element == I1 and type.shape and name in self.definitions
            if is_mask and (op := as_op(self.definitions[name])):
                vectors = (self.layout(text).width for own, text in op.operands if own[0] == "<" and text[0] == "%")
                compared = container(self.plain(op.operands[0][0]).element) if "predicate" in op.attributes else 0
                self._layouts[name] = self.layout_for(type, compared or next(vectors, 0))
        return self._layouts[name]

    def parts(self, name: str) -> tuple[str, ...]:
        count, variable = 1 if self.types[name] == "ptr" else len(self.layout(name).spans), self.variables[name]
        return (variable,) if count == 1 else tuple(f"{variable}_{number}" for number in range(count))

    def c_type(self, name: str) -> str:
        return "char *" if self.types[name] == "ptr" else f"{self.layout(name).c_type} "

    def value(self, type: str, text: str) -> Value:
        """Zero stands for poison and for undef."""
        if text.startswith("%"):
            return Value(self.layout(text), self.parts(text), name=text)
        plain, text = self.plain(type), text.replace("undef", "poison")
        if (lanes := [0] * plain.lanes if text == "poison" else constant_lanes(text, plain)) is None:
            raise LeftOut(f"it has the constant {text[:40]}")
        return self.layout_for(plain).constant([lane or 0 for lane in lanes])

    def instruction(self, statement: Statement) -> Instruction | None:
        if not (op := as_op(statement)) or "asm_string" in op.attributes:
            return None
        opcode = op.attributes.get("intrin", statement.opcode).strip('"')
        # It may be fused or not, and LLVM fuses it on these CPUs.
        opcode = opcode if opcode in ROWS else OVERLOADS.sub("", opcode).replace("fmuladd", "fma")
        predicates = INTEGER_PREDICATES if opcode == "icmp" else FLOAT_PREDICATES
        predicate = predicates[int(op.attributes["predicate"])] if "predicate" in op.attributes else ""
        mask = numbers_in(op.attributes["mask"]) if "mask" in op.attributes else ()
        operands = [self.value(*operand) for operand in op.operands]
        return Instruction(opcode, operands, self.layout(statement.name), predicate, mask) if operands else None

    def pointer(self, text: str) -> str:
        if text.startswith("%"):
            return self.variables[text]
        if text in ("null", "poison", "undef"):
            return "(char *)0"
        if text.startswith("@"):
            return self._global(text[1:])
        if found := re.fullmatch(r"(getelementptr [^(]*)\((.*)\)", text):
            return self.address(found[1] + found[2])
        raise LeftOut(f"it has the constant {text[:40]}")

    def address(self, code: str) -> str:
        """Of a `getelementptr`. C's pointers must stay in their object, so one that need not is summed as a number."""
        pointee, base, *indices = split_list(code)
        step = base.startswith("ptr ") and step_of(Statement(", ".join([pointee, "ptr %p", *indices]), 0), self.module)
        if not step:
            raise LeftOut("it steps through memory whose layout is not known")
        pointer, offsets = (
            self.pointer(base.removeprefix("ptr ")),
            [f"{step.offset % (1 << 64)}ull"] * bool(step.offset),
        )
        for each in step.variables:
            index = self.value(self.types[each.name], each.name)
            offsets.append(f"(egvec_u64){extended(index.lane(0), index.type.element, 's')} * {each.scale}")
        offset = " + ".join(offsets) or "0"
        if "inbounds" in pointee.split():
            return f"({pointer} + (egvec_s64)({offset}))"
        return f"(char *)((egvec_u64){pointer} + {offset})"

    def _global(self, symbol: str) -> str:
        if symbol not in self._names:
            self._names[symbol] = name = identifier(f"at_{symbol}", set(self._names.values()))
            self.globals[name] = list(self._reaching(symbol, name))
        return self._names[symbol]

    def _reaching(self, symbol: str, name: str) -> Iterable[str]:
        """A constant whose address means nothing is copied."""
        found = re.fullmatch(
            r"(.*?)\b(global|constant) (.*)", without_comments(self.module.globals.get(symbol, "")).strip()
        )
        if not found:
            raise LeftOut(f"it takes the address of @{symbol}")
        linkage, kind, rest = found.groups()
        is_fixed = (
            kind == "constant" and "unnamed_addr" in linkage and not re.search(r"extern|(weak|linkonce)\b", linkage)
        )
        if is_fixed and (contents := bytes_of(split_list(rest)[0], self.module)):
            rows = (", ".join(map(str, contents[at : at + 24])) for at in range(0, len(contents), 24))
            yield f"static const unsigned char {name}_bytes[] __attribute__((aligned(64))) = {{"
            yield from (f"    {row}," for row in rows)
            yield f"}};\n  char *{name} = (char *){name}_bytes;"
            return
        self.outside[f"extern char egvec_at_{symbol}[] {linked_name(symbol, linkage)};"] = None
        yield f"char *{name} = egvec_at_{symbol};"
        # The compiler would take the two names for two objects.
        yield f'__asm__("" : "+r"({name}));'
