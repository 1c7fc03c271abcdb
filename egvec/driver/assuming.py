"""Finds the values that assumptions name, and the islands that they reach."""

from collections.abc import Sequence

from egvec.analysis.assumptions import DECLARATION, INPUT, Assumption, Order, Range
from egvec.analysis.islands import Island, Survey
from egvec.analysis.reach import reached
from egvec.driver.problem import Bound
from egvec.frontend.function import File, Function, Named
from egvec.ir.kernel import Kernel, Name, Outcome
from egvec.ir.types import INDEX, MAX_LANES, Type, parse_with_index
from egvec.passes.reorder import restore_order
from egvec.tables import first_of
from egvec.target.schema import suggestion

_LISTED = 8  # Values of one name, in a message.


def check_assumptions(files: Sequence[File], assumptions: Sequence[Assumption]) -> None:
    """Each must name a value of some function, and suit every value that it names."""
    if not (named := [assumption for assumption in assumptions if assumption.claim]):
        return
    places = [(file.name, each, each.read(1)) for file in files for each in file.functions if not each.problem]
    used = {each for path, function, kernel in places for each, _ in resolved(function, kernel, named, path)}
    for assumption in (assumption for assumption in named if assumption not in used):
        own = [(function, kernel) for _, function, kernel in places if assumption.function in (None, function.name)]
        if assumption.function and not own:
            hint = suggestion(f"@{assumption.function}", [f"@{function.name}" for _, function, _ in places])
            raise assumption.error(f"there is no function @{assumption.function}{hint}")
        names = list(dict.fromkeys(f"%{value.name}" for function, kernel in own for value in function.named(kernel)))
        if f"%{assumption.name}" in names:
            raise assumption.error(f"no value named %{assumption.name} is defined at line {assumption.line}")
        hint = suggestion(f"%{assumption.name}", names)
        if names and not hint:
            hint = f"; there are {first_of(names)}"
        raise assumption.error(f"no value is named %{assumption.name}{hint}")


def resolved(
    function: Function, kernel: Kernel, assumptions: Sequence[Assumption], path: str = ""
) -> list[tuple[Assumption, Named]]:
    """Those of the assumptions that name a value of this function."""
    assumptions = [each for each in assumptions if each.claim and each.function in (None, kernel.name)]
    values = function.named(kernel) if assumptions else []
    found: list[tuple[Assumption, Named]] = []
    for assumption in assumptions:
        if value := _value_named(assumption, values, kernel):
            others = [other for other, same in found if same.value == value.value]
            if why := _objection(assumption, value, others, kernel):
                where = f"{path}:{value.line}" if path else f"line {value.line}"
                raise assumption.error(f"%{value.name} of @{kernel.name}, at {where}, {why}")
            found.append((assumption, value))
    return found


def _value_named(assumption: Assumption, values: Sequence[Named], kernel: Kernel) -> Named | None:
    found = [value for value in values if value.name == assumption.name and assumption.line in (None, value.line)]
    if len(found) > 1:
        choices = " or ".join(f"{value.name}@{value.line}" for value in found[:_LISTED])
        raise assumption.error(f"@{kernel.name} has {len(found)} values of that name; add the line, as in {choices}")
    if found or assumption.line:
        return next(iter(found), None)
    argument = {f"arg{n}": value for n, value in enumerate(kernel.arguments)}.get(assumption.name)
    return next((value for value in values if argument is not None and value.value == argument), None)


def _objection(assumption: Assumption, named: Named, others: Sequence[Assumption], kernel: Kernel) -> str:
    claim, type, has = assumption.claim, _number_type(named.value), f"is of type {named.value.spelled_type}"
    for other in others:
        # A range of whole words would not survive an order of their parts.
        moves_parts = any(isinstance(each, Order) and each.width for each in (claim, other.claim))
        if moves_parts or isinstance(other.claim, Range) == isinstance(claim, Range):
            return f"already has the assumption {other.text}"
    if isinstance(claim, Range):
        if type is None or type.element.is_float:
            return f"{has}, and a range is for integers or a vector of them"
        half = 1 << type.element.width - 1
        return "" if claim.fits(type.element.width) else f"{has}, which holds 0:{2 * half - 1} or {-half}:{half - 1}"
    assert claim
    if type is None or type.element == INDEX or type.lanes > MAX_LANES:
        return f"{has}, whose lanes cannot be reordered"
    if any(user.name.startswith("spirv.") for user in named.value.users):
        return "is used by an op of the `spirv` dialect, for which no order is written"
    width = claim.width or type.element.width
    if type.bits % (len(claim.positions) * width):
        hint = "" if claim.width else "; for parts of its lanes, give their width, as in order:i4:0,4,..."
        return f"{has}, which is not a multiple of {len(claim.positions)} lanes of {width} bits{hint}"
    if claim.width and named.value in reached(kernel, kernel.declared):
        return "has a range from util.assume.int, which would not hold with its parts in another order"
    return ""


def _number_type(name: Name) -> Type | None:
    return parse_with_index(name.spelled_type) or name.type


class Assumed:
    """What is assumed of one function. It must be made before the function changes."""

    def __init__(self, function: Function, kernel: Kernel, assumptions: Sequence[Assumption]) -> None:
        self.named = resolved(function, kernel, assumptions)
        self.takes_declared = any(assumption.claim is None for assumption in assumptions)
        self.has_orders = any(isinstance(assumption.claim, Order) for assumption, _ in self.named)
        self._arguments = list(kernel.arguments)

    def reorder(self, kernel: Kernel) -> Outcome:
        notes = []
        for assumption, value in self.named:
            if isinstance(assumption.claim, Order):
                restore_order(kernel, value.value, assumption.claim)
                notes.append(f"WARNING: the result is right only if %{value.name} is {assumption.claim.words}")
        return Outcome(bool(notes), notes)

    def outlive(self, kernel: Kernel, rebuilt: bool) -> Outcome:
        """Only the arguments are sure to be the same values once a loop or a warp region has been rebuilt."""
        now = dict(zip(self._arguments, kernel.arguments))
        ranged = [(each, named) for each, named in self.named if isinstance(each.claim, Range)]
        lost = [each for each, named in ranged if rebuilt and named.value not in now]
        self.named = [(each, x._replace(value=now.get(x.value, x.value))) for each, x in ranged if each not in lost]
        return Outcome(False, [f"--assume {each.text} was not used, as a region was rebuilt" for each in lost])

    def bounds(self, found: Survey) -> list[tuple[tuple[Bound, ...], list[Name]]]:
        """For each island, with those of its own values that have one."""
        kernel = found.kernel
        ranges = dict(kernel.declared) if self.takes_declared else {}
        words = {value: f"a result of {DECLARATION} {claim}" for value, claim in ranges.items()}
        for value, claim in kernel.known.items():
            ranges[value], words[value] = claim, f"a value that the IR says is {claim}"
        for assumption, (name, _, value) in self.named:
            assert isinstance(assumption.claim, Range)
            ranges[value], words[value] = assumption.claim, f"%{name} {assumption.claim}"
        sources = reached(kernel, ranges)

        def of(island: Island) -> tuple[tuple[Bound, ...], list[Name]]:
            made, inside = (name for op in island.ops for name in op.results), set(island.ops)
            cuts = [name for name in made if sources.get(name) is name and not inside.isdisjoint(name.users)]
            numbered = ((n, sources[name]) for n, name in enumerate([*island.inputs, *cuts]) if name in sources)
            return tuple(Bound(number, ranges[source], words[source]) for number, source in numbered), cuts

        return [of(island) if ranges else ((), []) for island in found.islands]

    def hints(self, found: Survey) -> list[str]:
        sources = {} if self.takes_declared else reached(found.kernel, found.kernel.declared)
        if any(value in sources for island in found.islands for value in island.inputs):
            return [f"the ranges of {DECLARATION} were not used; --assume {INPUT} would use them"]
        return []
