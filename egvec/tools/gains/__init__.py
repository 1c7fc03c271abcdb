"""What `cc` and `triton` have done for each kernel: its line, the log of a build or a run, and the summary of that."""
