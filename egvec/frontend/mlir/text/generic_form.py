"""Generic form shows all that an op holds, and so more that an older MLIR does not know."""

import re

from egvec.frontend.mlir.text.spelling import Origin
from egvec.frontend.mlir.text.tokens import shielded

# Every version reads an op without these.
_DEFAULTS = (
    r"(?:overflowFlags|fastmath|tail_call_kind|punctuation|scope) = #[\w.]++<(?:none|newline|workgroup)>"
    r"|cluster_stride = 1 : i32|(?:abs|nan) = false"
)
_BUNDLES = r"op_bundle_sizes = array<i32>|operandSegmentSizes = array<i32: \d++, 0>"
_OP = re.compile(r'(?m)^([^"\n]*+"([\w.]++)"\([^()\n]*+\)(?:\[[^[\]\n]*+\])?) <\{(.*)\}>(?= \(\{$| \{| : \()')


def as_in(original: str, origin: Origin, printed: str) -> str:
    """An op keeps its properties only if the original shows each as one, since every version reads attributes."""
    code, unshield = shielded(printed)
    properties = {key for op in _OP.finditer(original) for key in _keys(op)}
    return unshield(_as_attributes(_without_defaults(original, code, origin), properties))


def _keys(op: re.Match[str]) -> set[tuple[str, str]]:
    return {(op[2], key) for key in re.findall(r"(?:^|, )([a-zA-Z_]\w*+)(?= =|,|$)", op[3])}


def _without_defaults(original: str, code: str, origin: Origin) -> str:
    """Drops each property that has its default value, unless the original shows it on the same kind of op."""
    shown = {(op[2], entry) for op in _OP.finditer(original) for entry in re.findall(_DEFAULTS, op[3])}

    def trimmed(op: re.Match[str]) -> str:
        head, name, properties = op.groups()
        defaults = _DEFAULTS
        if name == "llvm.call_intrinsic" and origin.newest < 20 and "op_bundle_sizes = array<i32>" in properties:
            defaults += f"|{_BUNDLES}"

        def if_shown(entry: re.Match[str]) -> str:
            return entry[0] if (name, entry[1]) in shown else ""

        kept = re.sub(rf", ({defaults})(?=,|$)", if_shown, f", {properties}").removeprefix(", ")
        return f"{head} <{{{kept}}}>" if kept else head

    return _OP.sub(trimmed, code)


def _as_attributes(code: str, but: set[tuple[str, str]]) -> str:
    """Moves each op's properties among its attributes, which follow its regions."""
    lines, waiting = code.split("\n"), {}
    for at, line in enumerate(lines):
        indent = len(line) - len(line.lstrip())
        if (op := _OP.match(line)) and not _keys(op) <= but:
            head, properties, rest = op[1], op[3], line[op.end() :]
            if rest == " ({":
                lines[at], waiting[indent] = head + rest, properties
                continue
        elif indent in waiting and line.startswith("})", indent):
            head, properties, rest = line[: indent + 2], waiting.pop(indent), line[indent + 2 :]
        else:
            continue
        lines[at] = f"{head} {{{properties}" + (", " + rest[2:] if rest.startswith(" {") else "}" + rest)
    return "\n".join(lines)
