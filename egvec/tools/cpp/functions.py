"""The functions of a file, in MLIR or LLVM IR, each with what a header needs to know of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from egvec.errors import InputError
from egvec.frontend.llvm.module import NAME, Function, Module, symbols_in
from egvec.frontend.llvm.parsing import is_llvm, read_module
from egvec.frontend.llvm.setting import backend_of
from egvec.frontend.mlir import function as mlir
from egvec.frontend.mlir.document import named_values, parse_document
from egvec.frontend.mlir.tree import arguments_of
from egvec.frontend.ptx.module import is_ptx
from egvec.tools.cpp.mangling import demangled
from egvec.tools.cpp.names import identifier, is_identifier
from egvec.tools.cpp.pure import LeftOut, Pure, of_mlir
from egvec.tools.cpp.pure_llvm import of_llvm, result_attributes
from egvec.tools.cpp.signature import Signature, as_declared, on_words

Text = tuple[str, str]  # A file's name, and what it holds.


@dataclass(frozen=True)
class MlirExport:
    function: mlir.MlirFunction

    @property
    def name(self) -> str:
        return self.function.name

    def read(self, warp_size: int, is_reference: bool = False) -> Pure:
        return of_mlir(self.function, warp_size)

    def declare(self, pure: Pure, taken: set[str], symbols: Sequence[str]) -> tuple[str, Signature]:
        names = {value: name for name, _, value in named_values(self.function.chunk, self.function.op)}
        return identifier(self.name, taken), on_words(
            pure, [names.get(value, "") for value in arguments_of(self.function.op)]
        )


@dataclass(frozen=True)
class LlvmExport:
    module: Module
    function: Function

    @property
    def symbol(self) -> str:
        return self.function.name.strip('"')

    @property
    def name(self) -> str:
        return demangled(self.symbol)[0] or self.symbol

    def read(self, warp_size: int, is_reference: bool = False) -> Pure:
        if backend_of(self.module) not in ("", "amdgpu", "nvptx"):
            raise LeftOut(f"it is for {self.module.triple}, which passes values in other ways than a GPU")
        if self.may_be_specialized():
            raise LeftOut("it is internal, so LLVM may have fitted it to its callers; mark it `used`")
        if re.search(r"\.\.\.\s*\)", self.function.head):
            raise LeftOut("it is variadic")
        return of_llvm(self.module, self.function, warp_size, is_reference)

    def may_be_specialized(self) -> bool:
        """LLVM drops the parameters of such a function, loads through them, and puts constants in their place."""
        kept = [self.module.globals.get(name, "") for name in ("llvm.used", "llvm.compiler.used")]
        is_kept = self.function.name in symbols_in("\n".join(kept))
        is_called = self.function.name in self.module.users
        return bool({"internal", "private"} & set(result_attributes(self.function))) and is_called and not is_kept

    def declare(self, pure: Pure, taken: set[str], symbols: Sequence[str]) -> tuple[str, Signature]:
        """Its C++ name and signature. It keeps its name only if no call of another overload can resolve to it."""
        name, types = demangled(self.symbol)
        is_overloaded = len(namesakes(name, symbols)) > 1
        signature = as_declared(self.function, pure, types, "clang version" in self.module.outside, is_overloaded)
        is_told_apart = signature.is_exact and symbols.count(self.symbol) == 1
        # Within a namespace, its own function hides this one. That function is renamed, so its calls would come here.
        is_told_apart &= not any(each.startswith("_ZN") for each in namesakes(name, symbols))
        if is_identifier(name) and (is_told_apart or not is_overloaded):
            return name, signature
        return identifier(self.symbol, taken), signature


Functions = Sequence[MlirExport | LlvmExport]


def functions_in(texts: Sequence[Text]) -> Functions:
    functions = list[MlirExport | LlvmExport]()
    for name, text in texts:
        if is_ptx(name, text.encode()):
            raise InputError(f"{name}: a header is written only from MLIR and LLVM IR, and this is PTX")
        if is_llvm(name, text.encode()):
            module = read_module(name, text.encode())
            functions += (LlvmExport(module, function) for function in module.functions)
        else:
            functions += map(MlirExport, mlir.MlirFile(parse_document(name, text)).functions)
    return functions


def symbols_of(functions: Functions) -> list[str]:
    """The symbols of the functions in LLVM IR: first those that are defined, and then those only declared."""
    own = [each for each in functions if isinstance(each, LlvmExport)]
    defined, around = [each.symbol for each in own], {each.module.outside for each in own}
    declared = {name.strip('"') for text in around for name in re.findall(rf"(?m)^\s*declare [^@]*@({NAME})", text)}
    return defined + sorted(declared - set(defined))


def namesakes(name: str, symbols: Sequence[str]) -> list[str]:
    """The symbols that a call of that name may mean, in any namespace and with any template arguments."""
    return [each for each in symbols if each == name or (each.startswith("_Z") and f"{len(name)}{name}" in each)]
