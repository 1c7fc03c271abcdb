"""MLIR as text and as bytecode: logs, fragments and the spellings of each version, on the way in and on the way out."""
