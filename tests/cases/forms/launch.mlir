module attributes {gpu.container_module} {
  memref.global "private" constant @table : memref<4xf32> = dense<[1.0, 2.0, 3.0, 4.0]> {alignment = 64 : i64}
  func.func @host(%n: index) {
    %c1 = arith.constant 1 : index
    %table = memref.get_global @table : memref<4xf32>
    %out = memref.alloc() {alignment = 64 : i64} : memref<64xf32>
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
      %x = memref.load %table[%tx] : memref<4xf32>
      %offset = arith.constant 1 : i32
      %width = arith.constant 32 : i32
      %y, %valid = gpu.shuffle xor %x, %offset, %width : f32
      gpu.barrier
      %z = arith.addf %x, %y fastmath<contract> : f32
      memref.store %z, %out[%bx] : memref<64xf32>
      gpu.terminator
    }
    return
  }
}
