"""LLVM IR in and out. The text is kept, and only the instructions that change are written anew."""
