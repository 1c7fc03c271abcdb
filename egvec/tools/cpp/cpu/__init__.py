"""Headers for CPUs: whole functions of LLVM IR as C, with the maker's intrinsics and GCC's vector extensions."""
