"""Turns what egvec reads from a kernel of PTX into LLVM IR, which `gpu_on_cpu` can run.

Each modelled op becomes its meaning, so a run checks the reader. Of the opaque ones, it knows those that `llc` writes.
"""

import re
from itertools import count

from egvec.frontend.dialects.write.writer import write_form
from egvec.frontend.llvm.constants import spelled_constant, spelled_type
from egvec.frontend.llvm.instructions import as_instruction
from egvec.frontend.ptx.function import PtxFile
from egvec.ir.dataflow import type_of
from egvec.ir.loops import passed_on
from egvec.ir.ops import drop_poison
from egvec.ir.program import Value
from egvec.ir.terms import lanewise, transform

_ARRAY = r"\.(?:global|const|local)\s+\.align (\d+) \.b8\s+([\w$]+)\[(\d+)\](?: = \{([\d, ]*)\})?"


class Unknown(Exception):
    """An instruction that has no meaning here."""


def to_llvm(ptx, constants=frozenset()):
    ptx = ptx.replace(".volatile.", ".")
    [function] = [each for each in PtxFile("k.ptx", ptx.encode(), constants).functions if each.is_kernel]
    if function.problem:
        raise Unknown(function.problem)
    lines = [
        f"@{name} = global [{size} x i8] {_bytes(data, int(size))}, align {alignment}"
        for alignment, name, size, data in re.findall(_ARRAY, ptx)
    ]
    return "\n".join([*lines, *_Lifter(function).lines(), ""])


def _bytes(listed, size):
    numbers = [*re.findall(r"\d+", listed), *["0"] * size][:size]
    return f"[{', '.join(f'i8 {number}' for number in numbers)}]"


class _Lifter:
    def __init__(self, function):
        self.kernel, self.numbers, self.names, self.declarations = function.read(32), count(), {}, {}
        self.parameters = {
            name: f"i{bits}" for bits, name in re.findall(r"\.param \.[bsu](\d+)[^,)]* (\w+)", function.source.head)
        }
        self.labels = {block: f"b{number}" for number, block in enumerate(self.kernel.body)}

    def spelled(self, name):
        if name.literal:
            return spelled_constant(*name.literal)
        return self.names.setdefault(name, f"%v{next(self.numbers)}")

    def typed(self, name):
        return f"{spelled_type(name.type) if name.type else 'ptr'} {self.spelled(name)}"

    def lines(self):
        listed = ", ".join(f"{'ptr' if type == 'i64' else type} %{name}" for name, type in self.parameters.items())
        yield f"define ptx_kernel void @run({listed}) {{"
        ends = [block.ops[-1] for block in self.kernel.body]
        for block, label in self.labels.items():
            yield f"{label}:"
            ways = [(end, names) for end in ends for to, names in zip(end.successors, passed_on(end)) if to is block]
            for number, name in enumerate(block.arguments):
                pairs = (f"[{self.spelled(names[number])}, %{self.labels[end.block]}]" for end, names in ways)
                yield f"  {self.spelled(name)} = phi {name.spelled_type} {', '.join(pairs)}"
            for op in block.ops:
                yield from (f"  {line}" for line in ([] if op.is_literal else self.lifted(op)))
        yield from ["}", *self.declarations]

    def lifted(self, op):
        if op.meaning:
            return self.computed(op)
        operands, result = list(map(self.typed, op.operands)), op.results and self.spelled(op.results[0])
        targets = [f"label %{self.labels[block]}" for block in op.successors]
        if targets:
            return [f"br {', '.join(operands[: len(targets) - 1] + targets)}"]
        if op.stride:
            return [
                f"{result}.p = inttoptr {operands[0]} to ptr",
                f"{result} = getelementptr i8, ptr {result}.p, i64 {op.stride.offset}",
            ]
        if op.access:
            code = (
                f"store {', '.join(operands)}"
                if op.access.is_store
                else f"{result} = load {spelled_type(op.results[0].type)}, {operands[0]}"
            )
            return [f"{code}, align {op.access.alignment}"]
        return ["ret void"] if op.name in ("ret", "exit") else [f"{result} = {self.opaque(op, operands)}"]

    def opaque(self, op, operands):
        text, type = op.attributes["text"], op.results[0].spelled_type if op.results else ""
        if op.name == "llvm.mlir.undef":
            return f"add {type} 0, 0"
        if op.name == "constant" or re.fullmatch(r"mov\.[bu]64 \$0, [A-Za-z_][\w$]*", text):
            return f"ptrtoint ptr @{text.split()[-1]} to i64"
        if (found := re.fullmatch(r"ld\.param\.[bsu](\d+) \$0, \[(\w+)\]", text)) and f"i{found[1]}" == self.parameters[
            found[2]
        ]:
            return (
                f"ptrtoint ptr %{found[2]} to i64"
                if found[1] == "64"
                else f"{'bitcast' if type == 'i32' else 'zext'} i32 %{found[2]} to {type}"
            )
        if text == "mov.u32 $0, %tid.x":
            return "call i32 @llvm.nvvm.read.ptx.sreg.tid.x()"
        if re.fullmatch(r"cvta\.\S+ \$0, \$1", text):
            return f"add {operands[0]}, 0"
        if found := re.fullmatch(r"mov\.pred \$0, (-?\d)", text):
            return f"add i1 0, {int(found[1]) & 1}"
        if found := re.fullmatch(r"(div|rem)\.([su])\d+ \$0, \$1, (\$2|-?\d+)", text):
            return f"{found[2]}{found[1]} {operands[0]}, {self.spelled(op.operands[1]) if operands[1:] else found[3]}"
        raise Unknown(text)

    def computed(self, op):
        terms = transform(drop_poison(list(op.meaning.values())), _plain)
        outputs = [Value(term, type_of(name)) for name, term in zip(op.results, terms)]
        ops, results = write_form(list(map(type_of, op.operands)), outputs, "llvm").applied(op.operands, 32)
        lines = []
        for each in (each for each in ops if not each.is_literal):
            code, declaration = as_instruction(each, self.spelled)
            self.declarations |= {declaration: None} if declaration else {}
            lines.append(f"{self.spelled(each.results[0])} = {code}")
        return lines + [
            f"{self.spelled(name)} = freeze {self.typed(value)}" for name, value in zip(op.results, results)
        ]


def _plain(term):
    """So that nothing fuses."""
    return lanewise(term.data._replace(flags=()), *term.args) if term.kind == "lanewise" else term
