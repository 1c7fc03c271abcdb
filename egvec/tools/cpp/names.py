"""Names that C++ takes. Whatever a user's name holds, only letters, digits and `_` reach the header."""

import re
from itertools import count

_KEYWORDS = re.findall(
    r"\w+",
    """alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept const consteval
    constexpr constinit continue decltype default delete do double egvec else enum explicit export extern false float
    for friend goto if inline int linux long main mutable namespace new noexcept not not_eq nullptr operator or or_eq
    private protected public register requires return short signed sizeof static struct switch template this throw
    true try typedef typeid typename typeof union unix unsigned using virtual void volatile while xor xor_eq""",
)


def is_identifier(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)) and name not in _KEYWORDS


def identifier(name: str, taken: set[str]) -> str:
    """An unused C++ identifier that is as near to the name as can be. It is added to `taken`."""
    name = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") or "value"
    name = f"arg{name}" if name[0].isdigit() else name
    names = (name + (f"_{number}" if number else "") for number in count())
    taken.add(found := next(each for each in names if each not in taken and each not in _KEYWORDS))
    return found
