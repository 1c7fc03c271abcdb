"""egvec inside Triton's compiler. Searches and proofs run in workers, so that no crash takes the user's program."""
