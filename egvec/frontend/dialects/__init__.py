"""The ops that a kernel is made of, as plain data: what each means as terms, and how terms are written as ops.

They have MLIR's names. An instruction of LLVM IR is the op of the `llvm` dialect that stands for it.
"""
