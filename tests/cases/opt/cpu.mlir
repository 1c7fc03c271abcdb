// CASE: formats/iq4_nl_dot.mlir on znver4
// LACKS: vector.reduction
// AT MOST 18
// -----
// CASE: lowerings/s4_to_s8.mlir on x86-64-v3
// LACKS: avx512
// AT MOST 10
// -----
// CASE: formats/iq4_nl_dot.mlir on neoverse-v2
// LACKS: vector.reduction
// AT MOST 16
// -----
// CASE: lowerings/u4_to_i32.mlir on neoverse-n1 --portable
// LACKS: llvm\.
// CHANGED
// -----
// CASE: lowerings/warp_sum_i32_redux.mlir on znver4
// UNCHANGED
// SAYS: it is code for a GPU
// -----
// The features that a module states decide, and not the model's.
// CASE: on znver4
// LACKS: avx512\.
// CHANGED
module attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "embedded-elf-x86_64", {cpu = "haswell", cpu_features = "+avx2,+avx512f,-avx512f", target_triple = "x86_64-unknown-none-elf"}>} {
  func.func @f(%q: vector<64xi4>) -> vector<64xi8> {
    %0 = arith.extsi %q : vector<64xi4> to vector<64xi8>
    return %0 : vector<64xi8>
  }
}
// -----
// CASE: on znver4
// UNCHANGED
// SAYS: it is code for a CPU with neither AVX2 nor NEON
module attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "embedded-elf-x86_64", {cpu = "", cpu_features = ""}>} {
  func.func @f(%q: vector<64xi4>) -> vector<64xi8> {
    %0 = arith.extsi %q : vector<64xi4> to vector<64xi8>
    return %0 : vector<64xi8>
  }
}
// -----
// CASE: on znver4
// UNCHANGED
// SAYS: it is code for another kind of CPU
module attributes {llvm.target_triple = "aarch64-unknown-linux-gnu"} {
  func.func @f(%q: vector<64xi4>) -> vector<64xi8> {
    %0 = arith.extsi %q : vector<64xi4> to vector<64xi8>
    return %0 : vector<64xi8>
  }
}
