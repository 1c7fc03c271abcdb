"""MLIR in and out, through its Python bindings."""
