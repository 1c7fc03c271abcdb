"""What must hold of two functions of MLIR before their bodies are compared: types, attributes and surroundings."""

import re
from functools import lru_cache

from egvec.frontend.llvm.module import symbols_in
from egvec.frontend.llvm.promises import may_be_dropped
from egvec.frontend.mlir.document import Chunk
from egvec.frontend.mlir.tree import (
    Operation,
    attribute,
    attribute_texts,
    attributes_of,
    blocks,
    children,
    printed,
    symbol_of,
)
from egvec.graphs import reachable

_LAYOUTS = ("llvm.data_layout", "llvm.target_triple", "llvm.target", "dlti.dl_spec")
_DATA = re.compile(r"global|SpecConstant", re.I)  # In the name of an op that defines a symbol.
_SEEN_BY_LLVM = re.compile(r"(llvm|nvvm|rocdl|gpu)\.|passthrough|known_")
_MLIR_PROMISES = re.compile(r"align|memory_effects|known_\w+")  # Those that LLVM IR spells in another way.
# The attributes that rule out no inputs, by what has them.
_HARMLESS = {
    "arg_attrs": re.compile(r"llvm\.(noundef|nonnull|align|signext|zeroext|inreg)\b"),
    "res_attrs": re.compile(r"llvm\.(signext|zeroext|inreg)\b"),
    "": re.compile(
        r"(function_type|CConv|linkage|visibility_|unnamed_addr|dso_local|target_cpu|target_features"
        r"|no_inline|no_unwind|convergent|\w+\.kernel|llvm\.emit_c_interface) "
    ),
}


def changed_surroundings(before: Operation, after: Operation) -> str:
    """Why even the same text may mean something else, if it may."""
    old, new = _symbols(before), _symbols(after)
    if changed := [name for name in old if new.get(name, old[name]) != old[name]]:
        return f"{changed[0]}, which it uses, has changed"
    # A pass log may show a function once within its modules, and once alone.
    was, now = ([[attribute(op, key) for key in _LAYOUTS] for op in _modules(each)] for each in (before, after))
    return "its data layout or its triple has changed" if len(was) == len(now) and was != now else ""


def _modules(op: Operation) -> list[Operation]:
    """All the ops around it, the nearest first."""
    return [op.parent.operation, *_modules(op.parent.operation)] if op.parent else []


def stated_index_width(function: Operation) -> int | None:
    """The width of `index` in the nearest data layout that gives one."""
    stated = (re.search(r"\bindex(?: =|,) (32|64)\b", attribute(op, "dlti.dl_spec")) for op in _modules(function))
    return next((int(found[1]) for found in stated if found), None)


def changed_resource(before: Chunk, after: Chunk) -> str:
    """The data of a `dense_resource` stands at the end of the file."""
    old, new = (_resources(chunk.text) for chunk in (before, after))
    return next((f"the resource {name} has changed" for name in old if new.get(name, old[name]) != old[name]), "")


@lru_cache(maxsize=2)
def _resources(text: str) -> dict[str, str]:
    return dict(re.findall(r'([\w.$-]+|"[^"]*"): "0x(\w*)"', text.partition("{-#")[2]))


def changed_interface(before: Operation, after: Operation) -> str:
    """Why a caller may tell them apart, whatever their bodies do."""
    old, new = attribute_texts(before), attribute_texts(after)
    if old["function_type"] != new["function_type"]:
        return f"its type changed from {old['function_type']} to {new['function_type']}"
    return _changed_attribute(_llvm_attributes(before), _llvm_attributes(after))


def _changed_attribute(old: set[tuple[str, str]], new: set[tuple[str, str]]) -> str:
    if new - old:
        return f"it has gained the attribute {min(new - old)[1]}"
    for _, text in sorted(old - new):
        name = text.partition(" ")[0].rpartition(".")[2]
        if not (may_be_dropped(name) or may_be_dropped(name.replace("_", "")) or _MLIR_PROMISES.fullmatch(name)):
            return f"it has lost the attribute {text}"
    return ""


def can_be_run(function: Operation) -> bool:
    """Whether it has no attribute in MLIR that may rule out the inputs of a counterexample."""
    return all(_HARMLESS[place.partition(" ")[0]].match(text) for place, text in _llvm_attributes(function))


def _symbols(function: Operation) -> dict[str, str]:
    """The text of each global and declaration that it names, and that those name."""
    tables = [_symbol_table(module) for module in _modules(function)]

    def text_of(name: str) -> str:
        return next((table[name] for table in tables if name in table), "")

    names = reachable(sorted(symbols_in(printed(function))), lambda name: sorted(symbols_in(text_of(name))))
    return {f"@{name}": text_of(name) for name in sorted(names) if text_of(name)}


@lru_cache(maxsize=8)
def _symbol_table(module: Operation) -> dict[str, str]:
    """A function with a body gets a verdict of its own."""
    table = {}
    for op in children(module):
        if "function_type" in op.attributes and blocks(op):
            table[symbol_of(op)[1:]] = "a function"
        elif "sym_name" in op.attributes and ("function_type" in op.attributes or _DATA.search(op.name)):
            table[symbol_of(op)[1:]] = printed(op)
    return table


def _llvm_attributes(function: Operation) -> set[tuple[str, str]]:
    """The attributes of a function in MLIR that LLVM will see, each with the argument or result that has it."""
    found = set()
    for key in ("arg_attrs", "res_attrs"):
        for number, own in enumerate(attributes_of(function).get(key, ())):
            found |= {
                (f"{key} {number}", f"{each.name} = {each.attr}") for each in own if each.name.startswith("llvm.")
            }
    for key, text in attribute_texts(function).items():
        is_seen = function.name == "llvm.func" or _SEEN_BY_LLVM.match(key)
        if is_seen and key not in ("sym_name", "sym_visibility", "arg_attrs", "res_attrs"):
            found.add(("", f"{key} = {text}"))
    return found
