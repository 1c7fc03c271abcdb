"""Prints a chunk in the way that it was written."""

from __future__ import annotations

import re

from iree.compiler import ir

from egvec.errors import ToolError
from egvec.mlir.text import generic_form
from egvec.mlir.text.fragment_names import unwrapped
from egvec.mlir.text.parsing import Reading, Unreadable, parse
from egvec.mlir.text.spelling import spelled_for
from egvec.mlir.text.tokens import ALIAS, shielded, start_of_code, without_comments
from egvec.mlir.tree import blocks, line_of, named, new_context, operations, replace

_IN_CHUNK = r'loc\("-":\d++:\d++\)'  # What the parser gives an op that has no location.
# Many of these gained a custom form late.
_GENERIC_INTRINSIC = re.compile(r'= "((?:rocdl|nvvm|llvm\.intr)\.[\w.]++)"\(')
_STAND_IN = "egvec.generic."
_METADATA = re.compile(r"(?m)^\{-#")
_HEADING = re.compile(r"(?:[ \t]*+(?://.*)?\n)*")


def printed(original: str, reading: Reading) -> str:
    code, _ = shielded(without_comments(original))
    is_generic = re.match(r'(?:%[^="\n]*+=\s*+)?"', code[start_of_code(code) or 0 :]) is not None
    has_aliases = ALIAS.search(code) is not None and not reading.fragment
    module = _with_generic_ops(reading.module.operation, set() if is_generic else set(_GENERIC_INTRINSIC.findall(code)))
    op = operations(blocks(module)[0])[0] if reading.fragment else module
    text = op.get_asm(
        enable_debug_info=re.search(r"(?<![\w.@%$])loc\(", code) is not None,
        print_generic_op_form=is_generic,
        use_local_scope=not has_aliases,  # Two dumps in one file must not both define an alias such as #map.
    )
    text = re.sub(r"__elided___\d+", "__elided__", _without_own_locations(_METADATA.split(text)[0]))
    if reading.fragment is None and line_of(op) == 0:
        text = _without_module(text)
    text = spelled_for(reading.origin, text.replace(f'"{_STAND_IN}', '"'))
    if is_generic:
        text = generic_form.as_in(code, reading.origin, text)
    if reading.fragment:
        lines, span = original.split("\n"), reading.fragment.span
        indent = lines[span[0]][: -len(lines[span[0]].lstrip())]
        types = [str(type) for type in ir.TypeAttr(op.attributes["function_type"]).value.results]
        body = unwrapped(reading.fragment, re.sub(r'loc\("(#\w+)"\)', r"loc(\1)", text), types)
        return _checked("\n".join([*lines[: span.start], *(indent + line for line in body), *lines[span.stop :]]))
    heading, metadata = _HEADING.match(original), _METADATA.search(original)
    ending = "\n\n" + original[metadata.start() :] if metadata else original[len(original.rstrip("\n")) :] or "\n"
    return (heading[0] if heading else "") + text.rstrip("\n") + ending


def _checked(fragment: str) -> str:
    """Its names were put back as text, where MLIR's verifier does not see them."""
    try:
        if start_of_code(fragment) is not None:
            parse(fragment, new_context())
    except Unreadable as error:
        line, cause = error.args
        raise ToolError(f"the new fragment is not valid MLIR, which is a bug in egvec: line {line}{cause}") from None
    return fragment


def _with_generic_ops(module: ir.Operation, names: set[str]) -> ir.Operation:
    """A copy with unregistered stand-ins for those ops, which are therefore printed in generic form."""
    if not names:
        return module
    copy = module.clone(ip=False).operation
    for op in named(copy, names):
        with op.location, ir.InsertionPoint(op):
            attributes = {key: op.attributes[key] for key in op.attributes}
            types = [result.type for result in op.results]
            replace(op, ir.Operation.create(_STAND_IN + op.name, types, list(op.operands), attributes))
    return copy


def _without_own_locations(text: str) -> str:
    if 'loc("-"' not in text:
        return text
    own = {name for name, value in ALIAS.findall(text) if re.fullmatch(_IN_CHUNK, value.strip())}
    text = re.sub(rf"(?m)^#\w++ = {_IN_CHUNK}\n| {_IN_CHUNK}", "", text)
    return re.sub(r" loc\((#\w++)\)", lambda use: use[0] * (use[1] not in own), text) if own else text


def _without_module(text: str) -> str:
    """Drops the module that the parser puts around bare functions."""
    start, end = re.search(r'(?m)^(?:module |"builtin\.module"\(\) \()\{\n', text), text.rfind("\n}")
    if not start or end < start.end():
        return text
    body = re.sub(r"(?m)^  ", "", text[start.end() : end + 1])
    return text[: start.start()] + body + text[end + 1 :].partition("\n")[2]
