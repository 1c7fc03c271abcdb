"""An e-graph superoptimizer for MLIR vector lowerings.

The command line and `egvec.api` are the public interface. Every other module in this package is private.
"""
