"""egvec's proofs. `refinement` proves an island's new form, and `rules` proves a rule.

The rest is translation validation of whole functions, which starts in `files`. `lockstep` proves a pair of functions
and `refuting` finds a counterexample. Both run ops through `symbolic`.
"""
