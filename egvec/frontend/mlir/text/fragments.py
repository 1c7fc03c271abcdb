"""Ops that were pasted without their function. They get one to be optimized in.

    %b = arith.addi %a, %a : i32      ->      func.func @fragment(%a: i32) -> i32 { ...; return %b : i32 }

The parser first says that %a is undeclared, and then which type it must have. %b is returned because it has no use.
"""

import re
from collections.abc import Mapping

from iree.compiler import ir

from egvec.frontend.mlir.building import Builder
from egvec.frontend.mlir.text.as_written import MISMATCH, UNKNOWN, Carrier
from egvec.frontend.mlir.text.source_names import SourceNames, without_locations
from egvec.frontend.mlir.text.tokens import ALIAS, VALUE, depth_after, only_ops, outside_strings, start_of_code
from egvec.frontend.mlir.tree import arguments_of, children, is_used, operations

_WHOLE = re.compile(r'(?m)^[ \t]*+(?:"?(?:\w++\.)?(?:func|module)\b|\w++\.[\w.]++ (?:\w++ )?@[\w$.-]++.{0,400}\{$)')
_TERMINATOR = re.compile(r"(?:\w+\.)?(?:return|yield|condition|terminator|br|cond_br)|spirv\.(?:Return|Branch)\w*")
_REFERS_OUTSIDE = re.compile(r"'([\w.]+)' op .{0,400}?(?:does not reference|undefined|expect(?:s|ed) parent)")
_LABEL = re.compile(r"\s*+\^.*:\s*")


def is_fragment(code: str) -> bool:
    start = start_of_code(code)
    if start is None or _WHOLE.search(code):
        return False
    first = code[start:].partition("\n")[0].rstrip()
    if _WHOLE.match(first):  # It shares its line with an alias.
        return False
    return "%" in first or ("%" in code and not first.endswith(("{", "({")))


class Fragment:
    """Learns its free values and their types from the parser's complaints. Lines count from 0."""

    def __init__(self, carrier: Carrier, free: Mapping[str, str]) -> None:
        self.carrier = carrier
        self.types = dict(free)  # Of the free values.
        self.settled = set(free)  # Those whose type is more than a guess.
        self.terminator = ""  # Its text in hex, which the parser passes through as an attribute.
        self.names: list[str] = []  # The user's, for the results: first the terminator's operands.
        self.span = self._isolate()  # The lines of code, between those of aliases.
        if (last := carrier.op_around(self.span[-1])) and _TERMINATOR.fullmatch(last.name):
            carrier.carry(last)
            self.terminator, self.names = last.text.encode().hex(), [*last.operands]
        self.passed = len(self.names)  # How many operands the terminator has.

    def _isolate(self) -> range:
        """Blanks the labels above the ops and the braces below them, which belong to what was around them."""
        given = self.carrier.given
        ops = only_ops("\n".join(given))
        code = [at for at, line in enumerate(ops.split("\n")) if line.strip() and not _LABEL.fullmatch(line)]
        unclosed = depth_after(ops)
        while unclosed < 0 and code and given[code[-1]].lstrip().startswith("}"):
            given[code.pop()] = ""
            unclosed += 1
        span = range(code[0], code[-1] + 1) if code else range(1)
        given[: span.start] = ["" if _LABEL.fullmatch(line) else line for line in given[: span.start]]
        # A location whose alias was left behind becomes a name.
        defined = {alias[1] for line in given if (alias := ALIAS.match(line))}
        for at in span:
            given[at] = outside_strings(
                r"loc\(#\w+\)", lambda use: use if use[4:-1] in defined else f'loc("{use[4:-1]}")', given[at]
            )
        return span

    @property
    def opening(self) -> str:
        arguments = ", ".join(f"{_plain(name)}: {type}" for name, type in self.types.items())
        return f"func.func @fragment({arguments}) {{ "

    def text(self) -> str:
        lines = self.carrier.lines()
        if any("#" in name for name in self.types):
            lines = [outside_strings(VALUE, self._argument, line) for line in lines]
        lines[self.span[0]] = self.opening + lines[self.span[0]]
        lines[self.span[-1]] += " func.return }"
        return "\n".join(lines)

    def _argument(self, name: str) -> str:
        return _plain(name) if name in self.types else name

    def name_for(self, parsed: str) -> str:
        """The user's name for the value that the parser knows by this one."""
        return next((name for name in self.types if _plain(name) == parsed), parsed)

    def _result_names(self, module: ir.Module) -> list[list[str]]:
        """The user's names for the results of each op of the function."""
        text = self.text()
        bare = without_locations(text)
        located = module if bare == text else ir.Module.parse(bare, module.context)
        names, ops = SourceNames(bare), children(operations(located.body)[0])
        return [[names.of(result)[0] for result in op.results] for op in ops]

    def learn(self, complaints: list[tuple[str, str]]) -> bool:
        """Learns a free value or its type from the parser's errors. Each comes with the text from its place on."""
        undeclared = [re.match(VALUE, text) for message, text in complaints if "undeclared SSA value" in message]
        if free := {found[0]: UNKNOWN for found in undeclared if found and found[0] not in self.types}:
            self.types |= free
            return True
        if outside := _REFERS_OUTSIDE.match(complaints[0][0]):
            return self.carrier.carry_all(outside[1]) or self.carrier.carry_all(outside[1].removeprefix("func."))
        mismatch = MISMATCH.fullmatch(complaints[0][0])
        name = next((each for each in self.types if mismatch and _plain(each) == mismatch[1]), "")
        if not mismatch or not name or name in self.settled or mismatch[2] == UNKNOWN:
            return False
        # Neighbours tend to have one type, so the guess saves most rounds.
        later = list(self.types)[list(self.types).index(name) :]
        self.types |= {each: mismatch[2] for each in later if each not in self.settled}
        self.settled.add(name)
        return True

    def close(self, module: ir.Module) -> None:
        """Makes the function return what is live at the end: what the terminator takes, and all that has no use."""
        function = operations(module.body)[0]
        *body, end = children(function)
        last = body.pop() if self.terminator and body else end
        live = list(last.operands)
        for op, names in zip(body, self._result_names(module)):
            if not (names and all(names)):
                continue
            # Hardly anyone reads the flag of a shuffle.
            results = list(zip(op.results, names))[: 1 if op.name == "gpu.shuffle" else None]
            unused = [(value, name) for value, name in results if not is_used(value)]
            is_group = "#" in names[0]  # `%name#1` cannot be defined without the rest.
            for value, name in results if unused and is_group else unused:
                live.append(value)
                self.names.append(name if len(results) > 1 else name.partition("#")[0])
        Builder(end, last.location).create("func.return", live)
        inputs, outputs = [value.type for value in arguments_of(function)], [value.type for value in live]
        with module.context:
            function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(inputs, outputs))
        for op in {last, end}:
            op.erase()


def _plain(name: str) -> str:
    """No argument can be called `%name#1`."""
    return "%member." + name[1:].replace("#", ".") if "#" in name else name
