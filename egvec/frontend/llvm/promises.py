"""What flags, attributes and metadata promise. A broken promise gives poison or undefined behaviour.

So a promise may be dropped, and may not be gained. Any word that is not known to be a promise or a mere hint stays in
the text, and must be the same in both functions.

    load i8, ptr %, align 2, !noundef !0     is     load i8, ptr %, align     with     align 1, align 2, !noundef
"""

import re
from typing import NamedTuple

from egvec.flags import FAST_MATH
from egvec.frontend.llvm.module import NAME, Module, Statement
from egvec.ir.types import Element

_OF_VALUES = """noundef nonnull range nofpclass dereferenceable dereferenceable_or_null noalias captures nocapture
    returned readnone readonly writeonly writable initializes dead_on_unwind dead_on_return"""
_OF_FUNCTIONS = """memory argmemonly mustprogress nocallback nocreateundeforpoison nodivergencesource nofree norecurse
    noreturn nosync nounwind speculatable willreturn"""
_FLAGS = f"tail inbounds nusw nuw nsw exact nneg disjoint samesign fast {' '.join(FAST_MATH)}"
_HINTS = "dso_local local_unnamed_addr alwaysinline inlinehint noinline cold hot minsize optsize optnone uwtable"
_HINT_METADATA = ("dbg", "DIAssignID", "srcloc", "prof", "unpredictable", "annotation", "nosanitize", "heapallocsite")


def _any_word(words: str) -> str:
    """With its arguments, if it has any."""
    return rf"(?<![\w.!-])(?:{'|'.join(words.split())})(?![\w.-])(?:\((?:[^()]|\([^()]*\))*\))?"


_WORD = re.compile(
    rf'(?P<promise>{_any_word(f"{_OF_VALUES} {_OF_FUNCTIONS} {_FLAGS}")}|"amdgpu-no-[\w-]+")'
    rf'|(?P<hint>{_any_word(_HINTS)})|[%@]{NAME}|"[^"]*"|[\w.]+|\S'
)
# These hold of any instruction that only computes.
ALWAYS_TRUE = re.compile(r"memory\(none\)|readnone|mustprogress|no(callback|free|recurse|sync|unwind)|willreturn")

Interval = tuple[int, int]  # From the first number up to but not with the second. It may wrap around.
# In the order of their bits in the mask of `nofpclass`.
_CLASSES = ("snan", "qnan", "ninf", "nnorm", "nsub", "nzero", "pzero", "psub", "pnorm", "pinf")


class Promise(NamedTuple):
    word: str
    place: int  # How many other words come before it, which tells whose it is.

    def __str__(self) -> str:
        return f"{self.word}@{self.place}"


def may_be_dropped(word: str) -> bool:
    """Whether it is a promise or a hint."""
    found = _WORD.fullmatch(word)
    return bool(found and (found["promise"] or found["hint"]))


def words_in(text: str) -> list[str]:
    """As `Promise.place` counts them: a string is one word, whatever it holds."""
    return [found[0] for found in _WORD.finditer(text)]


def without_promises(text: str) -> tuple[str, list[Promise]]:
    words, promises = list[str](), list[Promise]()
    for found in _WORD.finditer(text):
        if found["promise"]:
            promises.append(Promise(found[0], len(words)))
        elif not found["hint"]:
            words.append(found[0])
    return " ".join(words), promises


def of_instruction(text: str, statement: Statement, module: Module) -> tuple[str, list[Promise]]:
    """`text` is the statement's code, in which the operands may have been left out."""
    alignments = []
    if statement.opcode in ("load", "store") and (found := re.search(r", align (\d+)$", text)):
        text = text[: found.start(1)]
        alignments = [Promise(f"align {1 << power}", 0) for power in range(int(found[1]).bit_length())]
    text, promises = without_promises(module.resolved(text))
    return text, [*promises, *alignments, *in_metadata(statement, module)]


def in_metadata(statement: Statement, module: Module) -> list[Promise]:
    """Most of a loop's is hints, but it may promise that the loop ends, or that its trips are independent."""
    found = []
    for key, node in statement.attachments.items():
        if key == "llvm.loop":
            promising = (
                each for each in module.children(node) if re.search("mustprogress|parallel_acc", module.node(each))
            )
            found += [Promise(f"!llvm.loop {module.metadata(each)}", 0) for each in promising]
        elif key not in _HINT_METADATA:
            found.append(Promise(f"!{key} {module.metadata(node)}", 0))
    return found


class Limits(NamedTuple):
    """What is promised of a number."""

    ranges: list[list[Interval]]  # Its bits are in some interval of each list, or else it is poison.
    is_defined: bool  # If it is poison or `undef`, the behaviour is undefined.


_NUMBER = r"(?:-?\d+|true|false)"
LIMITS = re.compile(r"!?(noundef|range|nofpclass)\b")


def limits_in(promises: list[Promise], element: Element) -> Limits:
    ranges, words = [], [promise.word for promise in promises]
    for word in words:
        if re.fullmatch(rf"range\(i\d+ {_NUMBER}, {_NUMBER}\)|!range !\{{(i\d+ {_NUMBER}(, )?)+\}}", word):
            numbers = re.findall(rf"(?<= ){_NUMBER}", word)
            bounds = [int({"true": "1", "false": "0"}.get(each, each)) % (1 << element.width) for each in numbers]
            ranges.append(list(zip(bounds[::2], bounds[1::2])))
        elif re.match(r"nofpclass\(|!nofpclass ", word):
            ranges.append(_outside(word.partition("nofpclass")[2], element))
    return Limits(ranges, any(re.match(r"!?noundef\b", word) for word in words))


def _outside(classes: str, element: Element) -> list[Interval]:
    """The bits of the floats that are in none of the classes. Those are named, or given as a mask."""
    mask = sum(map(int, re.findall(r"(?<![\w!])\d+", classes)))
    names = re.findall(r"[a-z]+\b", classes)
    sign, normal = 1 << element.width - 1, 1 << element.format.mantissa
    infinity = sign - normal
    magnitudes = {"zero": (0, 1), "sub": (1, normal), "norm": (normal, infinity), "inf": (infinity, infinity + 1)}
    magnitudes |= {"snan": (infinity + 1, infinity + normal // 2), "qnan": (infinity + normal // 2, sign)}
    allowed = []
    for bit, name in enumerate(_CLASSES):
        if not (mask >> bit & 1 or {"all", name, name[1:]} & set(names)):
            low, high = magnitudes.get(name) or magnitudes[name[1:]]
            signs = {"p": [0], "n": [sign]}.get(name[0], [0, sign])
            allowed += [(each + low, (each + high) % (2 * sign)) for each in signs]
    return allowed
