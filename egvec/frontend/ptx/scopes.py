"""Which register a name stands for. Braces open a scope, whose declarations hide those around it."""

import re
from typing import NamedTuple

from egvec.frontend.dialects.ptx.syntax import NAME
from egvec.frontend.ptx.module import Statement

_DECLARATION = re.compile(r"\.reg ?((?:\.\w+ ?)+)(.*)")
_DECLARED = re.compile(rf"({NAME}) ?(?:< ?(\d+) ?>)?")


class Register(NamedTuple):
    name: str
    type: str  # As in ".b32".
    declared_at: int  # The position of that statement, or -1 for a new one.

    @property
    def bits(self) -> int:
        """0 for a vector."""
        found = re.fullmatch(r"\.(?:pred|(?:[bsuf]|bf)(\d+)(x2)?)", self.type)
        return int(found[1] or 1) * (2 if found[2] else 1) if found else 0

    @property
    def is_typed(self) -> bool:
        """Whether only some instructions of its size take it."""
        return not re.fullmatch(r"\.(b\d+|pred)", self.type)


class Scopes:
    """Give it each statement in turn."""

    def __init__(self) -> None:
        self.open: list[int] = [-1]  # The position of each brace.
        # By a name, or by the stem of numbered ones with how many there are.
        self._declared: list[dict[tuple[str, bool], tuple[Register, int]]] = [{}]

    def enter(self, statement: Statement, position: int) -> None:
        if statement.kind == "{":
            self.open.append(position)
            self._declared.append({})
        elif statement.kind == "}" and len(self.open) > 1:
            self.open.pop()
            self._declared.pop()
        elif found := statement.kind == "directive" and _DECLARATION.fullmatch(statement.code):
            for name, count in _DECLARED.findall(found[2]):
                register = Register(name, found[1].replace(" ", ""), position)
                self._declared[-1][name, bool(count)] = register, int(count or 0)

    def find(self, name: str) -> Register | None:
        digits = len(name) - len(name.rstrip("0123456789"))
        for declared in reversed(self._declared):
            if (name, False) in declared:
                return declared[name, False][0]
            for cut in range(len(name) - digits, len(name)):  # A stem may itself end in a digit.
                register, count = declared.get((name[:cut], True), (None, 0))
                if register and int(name[cut:]) < count:
                    return register._replace(name=name)
        return None
