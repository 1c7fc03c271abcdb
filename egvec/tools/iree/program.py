"""An IREE program whose executables have been translated, and the variants that hold their kernels."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from iree.compiler import ir

from egvec.errors import ToolError
from egvec.frontend.mlir.tree import blocks, integers, name_of, named, new_context, operations


def text_of(op: ir.Operation, locations: bool = True) -> str:
    return str(op.get_asm(enable_debug_info=locations, use_local_scope=True, assume_verified=True))


def parse(text: str, context: ir.Context) -> ir.Module:
    try:
        return ir.Module.parse(text, context)
    except ir.MLIRError as error:
        cause = error.error_diagnostics[0].message if error.error_diagnostics else error
        raise ToolError(f"MLIR cannot read it back: {cause}") from None


def put_in_place(new: ir.Operation, old: ir.Operation) -> None:
    new.clone(ip=ir.InsertionPoint(old))
    old.erase()


class Variant:
    """One executable, for one target."""

    def __init__(self, op: ir.Operation) -> None:
        self.op, self.executable, self.name = op, name_of(op.parent), name_of(op)
        self.target = str(op.attributes["target"])
        self.links_objects = "objects" in op.attributes
        self.subgroup_sizes = {  # Of each export.
            name_of(export): integers(export, "subgroup_size")[0] if "subgroup_size" in export.attributes else None
            for export in named(op, ["hal.executable.export"])
        }

    @property
    def _module(self) -> ir.Operation:
        return named(self.op, ["builtin.module"])[0]

    def module(self, locations: bool = True) -> str:
        return text_of(self._module, locations)

    def set_module(self, text: str) -> None:
        put_in_place(parse(text, self.op.context).operation, self._module)

    def require(self, capabilities: Collection[str], like: str) -> None:
        """Gives a SPIR-V module the requirements that are in the text of another, and these capabilities too."""
        (module,) = named(self._module, ["spirv.module"])
        found = re.search(r"requires (#spirv\.vce<v[\d.]+, \[)([^\]]*)(\].*?>)", like)
        if not found:
            raise ToolError("the stock kernel states no requirements")
        wanted = ", ".join(dict.fromkeys([*found[2].split(", "), *capabilities]))
        module.attributes["vce_triple"] = ir.Attribute.parse(found[1] + wanted + found[3], self.op.context)

    def set_binary(self, name: str, data: bytes) -> None:
        """Makes the variant external, so that a compile from any phase takes the binary as it is."""
        content = f'dense<"0x{data.hex()}"> : vector<{len(data)}xi8>'
        objects = f'[#hal.executable.object<{{path = "{name}", data = {content}}}>]'
        self.op.attributes["objects"] = ir.Attribute.parse(objects, self.op.context)
        self._module.erase()

    def replace_with(self, other: Variant) -> None:
        """Takes the exports and the module of the same variant in another program of this context."""
        new = other.op.clone(ip=ir.InsertionPoint(self.op)).operation
        self.op.erase()
        self.op = new

    def alone(self, module: str | None = None) -> str:
        """The variant's text in a public executable @kernel, which nothing prunes. `module` replaces its own."""
        holder = parse("hal.executable public @kernel {}", self.op.context)
        (parent,) = operations(holder.body)
        copy = Variant(self.op.clone(ip=ir.InsertionPoint.at_block_begin(blocks(parent)[0])).operation)
        if module is not None:
            copy.set_module(module)
        return text_of(parent)


class IreeProgram:
    def __init__(self, path: Path, beside: IreeProgram | None = None) -> None:
        context = beside.module.context if beside else new_context()
        try:
            self.module: ir.Module = ir.Module.parseFile(str(path), context)
        except (ir.MLIRError, RuntimeError, ValueError):
            raise ToolError("iree-compile wrote no program that MLIR can read") from None
        root = self.module.operation
        self.name = name_of(root) if "sym_name" in root.attributes else "module"
        self.variants = [Variant(op) for op in named(root, ["hal.executable.variant"])]

    def __str__(self) -> str:
        return str(self.module)
