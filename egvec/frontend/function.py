"""What the driver asks of a language: its files, and their functions as kernels."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Literal, NamedTuple, Protocol, cast

from egvec.frontend.setting import Setting
from egvec.ir.kernel import Kernel, Name, Operation, Outcome
from egvec.ir.program import Program
from egvec.target.model import Target

Language = Literal["mlir", "llvm", "ptx"]


class Named(NamedTuple):
    name: str  # Without its %. One of several results is `name#1`.
    line: int  # In the file.
    value: Name


class Function(ABC):
    """Changes to it are trials, until `keep` makes them part of its file."""

    language: Language
    name: str
    line: int | None
    lacks: frozenset[str] = frozenset()  # The ops that the user's compiler does not have.
    unreadable: str = ""  # Why it cannot be read.
    excluded: str = ""  # Why it is not to be changed.
    needs_gain: bool = False  # Whether a form that is only plainer is of no use, as no one will read it.
    is_kernel: bool = False  # Whether the host launches it. Only LLVM IR and PTX say so.
    twin: Function | None = None  # An earlier one of its file, with the same text and surroundings.

    @property
    def problem(self) -> str:
        """Why it must stay as it is, if it must."""
        return self.excluded or self.unreadable

    @property
    @abstractmethod
    def setting(self) -> Setting: ...

    @abstractmethod
    def read(self, threads: int) -> Kernel:
        """As it now stands. `threads` is the size of a warp, unless the function states its own."""

    @abstractmethod
    def named(self, kernel: Kernel) -> list[Named]:
        """The values of the kernel to which the user has given names."""

    @abstractmethod
    def write(self, kernel: Kernel) -> None:
        """Makes it what its kernel has become."""

    @abstractmethod
    def verifier_error(self) -> str:
        """A last guard: nothing is kept that the language's own verifier rejects."""

    @abstractmethod
    def restore(self) -> None:
        """Takes back every change."""

    @abstractmethod
    def keep(self) -> None: ...

    @abstractmethod
    def text(self) -> str:
        """As it now stands, with the user's names."""

    def place_of(self, op: Operation | None = None) -> str:
        """The file and line from which the function, or an op that was read from it, was compiled, if it says."""
        return ""

    def distribute(self, target: Target, fast_math: frozenset[str]) -> Outcome:
        """Gives each thread its part of the warp regions, which only MLIR has."""
        return Outcome()

    def follow_twin(self) -> int:
        """Takes the twin's result for its own. Gives how many lines further down it stands."""
        raise NotImplementedError


class File(ABC):
    name: str
    functions: Sequence[Function]
    skipped: Sequence[str] = ()  # Why parts that are passed through could not be read.
    notes: Sequence[str] = ()  # What else the user should know of how it was read.
    chip: str = ""  # The one that it names.

    def check_target(self, target: Target) -> None:  # noqa: B027
        """Raises an InputError if the file is for another kind of machine."""

    def rounds(self) -> Iterator[Sequence[Function]]:
        """All its functions. Those of one round are judged with the changes that earlier rounds have kept."""
        yield self.functions

    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def __bytes__(self) -> bytes:
        """What to save: the text, or bytecode or bitcode where the input was."""


class Snippets(Protocol):
    """The module `snippets` of a language."""

    def text_of(self, ops: Sequence[Operation], inputs: Sequence[Name], outputs: Sequence[Name]) -> str | None: ...

    def read_back(self, text: str, threads: int) -> Program: ...


def snippets(language: Language) -> Snippets:
    return cast(Snippets, import_module(f"egvec.frontend.{language}.snippets"))
