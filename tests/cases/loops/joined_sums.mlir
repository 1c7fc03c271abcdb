// Two rows of two accumulators, of which each row is summed after the loop. The unit dimension gives any target a change.
func.func @joined_sums(%x: vector<4xi32>, %start: vector<4xi32>, %unit: vector<1x4xi32>, %n: index) -> (i32, i32, vector<1x4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%sums = %start, %other = %unit) -> (vector<4xi32>, vector<1x4xi32>) {
    %flat = vector.shape_cast %other : vector<1x4xi32> to vector<4xi32>
    %products = arith.muli %x, %flat : vector<4xi32>
    %added = arith.addi %sums, %products : vector<4xi32>
    %next = vector.shape_cast %products : vector<4xi32> to vector<1x4xi32>
    scf.yield %added, %next : vector<4xi32>, vector<1x4xi32>
  }
  %a = vector.extract %r#0[0] : i32 from vector<4xi32>
  %b = vector.extract %r#0[1] : i32 from vector<4xi32>
  %c = vector.extract %r#0[2] : i32 from vector<4xi32>
  %d = vector.extract %r#0[3] : i32 from vector<4xi32>
  %first = arith.addi %a, %c : i32
  %second = arith.addi %b, %d : i32
  return %first, %second, %r#1 : i32, i32, vector<1x4xi32>
}
