; With no triple, so that they run on any host.

define void @double(ptr %x, ptr %y, i64 %n) {
entry:
  br label %test
test:
  %i = phi i64 [0, %entry], [%next, %loop]
  %more = icmp slt i64 %i, %n
  br i1 %more, label %loop, label %end
loop:
  %from = getelementptr float, ptr %x, i64 %i
  %to = getelementptr float, ptr %y, i64 %i
  %value = load float, ptr %from
  %twice = fadd float %value, %value
  store float %twice, ptr %to
  %next = add i64 %i, 1
  br label %test
end:
  ret void
}

define <4 x i32> @scale(<4 x i32> %x, i32 %by) {
  %one = insertelement <4 x i32> poison, i32 %by, i64 0
  %all = shufflevector <4 x i32> %one, <4 x i32> poison, <4 x i32> zeroinitializer
  %product = mul <4 x i32> %x, %all
  ret <4 x i32> %product
}
