"""LLVM IR for the compilers: a function that is counted whole, as `llc` alone compiles it, or an island."""

import re
from collections.abc import Sequence
from itertools import count

from egvec.errors import ToolError
from egvec.frontend.llvm import module as llvm
from egvec.frontend.llvm.constants import spelled_type
from egvec.frontend.llvm.spelling import module_for_llvm_22
from egvec.ir.types import MAX_LANES, WORD, Type
from egvec.toolchain.harness import WORDS
from egvec.toolchain.records import Subject
from egvec.toolchain.words import word_count

SUBJECT = "egvec.subject"  # Stands for the name, which the back end's module gives.
_LINKAGE = r"(?:private|internal|available_externally|linkonce\w*|weak\w*|external|dso_\w+|hidden|protected|default) "


def as_kernel(module: llvm.Module, function: llvm.Function) -> Subject | ToolError:
    """The module is that `around` the function. Those that it calls are there too, as they may be inlined."""
    if unread := [each.name for each in module.functions if each.problem]:
        return ToolError(f"LLVM cannot read @{unread[0]}")
    code = "".join([*map(str, module.functions), *module.types.values()])
    if any(int(lanes) > MAX_LANES for lanes in re.findall(r"<(\d+) x ", code)):
        return ToolError(f"it has a vector of over {MAX_LANES} lanes")
    parts = (
        _with_linkage(str(part), "" if part.name == function.name else "internal ")
        if isinstance(part, llvm.Function)
        else re.sub(r"(?m)^\s*target .*", "", part)
        for part in module.parts
    )
    text = str(llvm.Module(tuple(parts), module.declarations))
    text = llvm.without_debug_info(llvm.as_strings(text, module.unknown))  # With it, ptxas would not optimize.
    text = re.sub(rf"@{re.escape(function.name)}(?![-\w.$])", f"@{SUBJECT}", text)
    return Subject(module_for_llvm_22(text), function.name, (), (), is_module=True)


def _with_linkage(text: str, linkage: str) -> str:
    """And in no comdat, which goes by the function's name."""
    head, newline, body = text.partition("\n")
    head = re.sub(rf"define (?:{_LINKAGE})*", f"define {linkage}", head, count=1)
    return re.sub(r" comdat(\([^()]*\))?(?= )", "", head) + newline + body


def as_snippet(text: str, arguments: Sequence[Type], results: Sequence[Type]) -> Subject:
    """Gives an island of `frontend.llvm.snippets` its arguments and results as words, as `words.py` does for MLIR."""
    _, *lines = text.splitlines()
    end = lines.index("}")
    stored = [found[1] for line in lines if (found := re.fullmatch(r"  store volatile (.*), ptr %\w+", line))]
    body, words = list[str](), count()

    def add(code: str) -> str:
        body.append(f"  %t{len(body)} = {code}")
        return f"%t{len(body) - 1}"

    for number, type in enumerate(arguments):
        size, packed = word_count([type]), "poison"
        for lane in range(size):
            packed = add(f"insertelement <{size} x i32> {packed}, i32 %word{next(words)}, i32 {lane}")
        value = f"<{size} x i32> {packed}"
        if type.bits % WORD:
            padded = add(f"bitcast {value} to i{size * WORD}")
            value = f"i{type.bits} " + add(f"trunc i{size * WORD} {padded} to i{type.bits}")
        body.append(f"  %arg{number} = bitcast {value} to {spelled_type(type)}")
    body += lines[: end - 1 - len(stored)]
    outputs = []
    for value, type in zip(stored, results):
        size = word_count([type])
        if type.bits % WORD:
            bits = add(f"bitcast {value} to i{type.bits}")
            value = f"i{size * WORD} " + add(f"zext i{type.bits} {bits} to i{size * WORD}")
        packed = add(f"bitcast {value} to <{size} x i32>")
        outputs += [add(f"extractelement <{size} x i32> {packed}, i32 {lane}") for lane in range(size)]
    returned, value = ("i32", outputs[0]) if len(outputs) == 1 else (f"[{len(outputs)} x i32]", "poison")
    for number, word in enumerate(outputs if len(outputs) > 1 else ()):
        value = add(f"insertvalue {returned} {value}, i32 {word}, {number}")
    head = f"define {returned} @{WORDS}({', '.join(f'i32 %word{n}' for n in range(next(words)))}) {{"
    whole = "\n".join([head, *body, f"  ret {returned} {value}", "}", ""])
    return Subject(whole, "island", tuple(arguments), tuple(results), is_llvm_snippet=True)
