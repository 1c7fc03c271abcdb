"""Functions of LLVM IR that load operands, do one random instruction on them, and store the result, many times over.

No result is poison or a NaN, so two compilers must give the same bytes.
"""

import random

INTEGERS = {
    "i1": 8,
    "i4": 8,
    "i8": 8,
    "i16": 16,
    "i24": 32,
    "i32": 32,
    "i50": 64,
    "i64": 64,
}  # With the bits in memory.
FLOATS = {"half": 16, "float": 32, "double": 64}
LANES = (0, 0, 2, 4, 5, 8, 12, 16, 32)  # Not 3: for AArch64, LLVM 22 drops a byte of a stored <3 x i8> mask.
STEP = 256  # The bytes from one result to the next.


def typed(element, lanes):
    return f"<{lanes} x {element}>" if lanes else element


class Writer:
    def __init__(self, rng):
        self.rng, self.lines = rng, []

    def emit(self, code):
        self.lines.append(f"%t{len(self.lines)} = {code}")
        return f"%t{len(self.lines) - 1}"

    def splat(self, element, lanes, number):
        return f"splat ({element} {number})" if lanes else number

    def operand(self, element, lanes):
        type, held = typed(element, lanes), typed(f"i{INTEGERS[element]}" if element in INTEGERS else element, lanes)
        pointer = self.emit(f"getelementptr i8, ptr %a, i64 {self.rng.randrange(256)}")
        if element == "i1":
            held = typed(self.rng.choice(["i8", "i16", "i32"]), lanes)
            return self.emit(f"icmp slt {held} {self.emit(f'load {held}, ptr {pointer}, align 1')}, zeroinitializer")
        loaded = self.emit(f"load {held}, ptr {pointer}, align 1")
        return loaded if held == type else self.emit(f"trunc {held} {loaded} to {type}")

    def store(self, value, element, lanes, offset):
        type = held = typed(element, lanes)
        if element in FLOATS:
            is_nan = self.emit(f"fcmp uno {type} {value}, zeroinitializer")
            value = self.emit(f"select {typed('i1', lanes)} {is_nan}, {type} zeroinitializer, {type} {value}")
        elif (held := typed(f"i{INTEGERS[element]}", lanes)) != type:
            value = self.emit(f"{self.rng.choice(['zext', 'sext'])} {type} {value} to {held}")
        self.lines.append(
            f"store {held} {value}, ptr {self.emit(f'getelementptr i8, ptr %out, i64 {offset}')}, align 1"
        )

    def call(self, name, element, lanes, *arguments):
        overload = f"v{lanes}" * bool(lanes) + (f"f{FLOATS[element]}" if element in FLOATS else element)
        result = element if "reduce" in name else typed(element, lanes)
        return self.emit(f"call {result} @llvm.{name}.{overload}({', '.join(arguments)})")

    def on_integers(self, lanes):
        element, choose = self.rng.choice(list(INTEGERS)), self.rng.choice
        type, width = typed(element, lanes), int(element[1:])
        a, b = self.operand(element, lanes), self.operand(element, lanes)
        kind = choose(
            ["plain", "plain", "icmp", "shift", "call", "call", "divide", "count", "reduce"][: 3 if width == 1 else 9]
        )
        if kind == "icmp":
            predicate = choose(["eq", "ne", "slt", "sge", "ugt", "ule"])
            return self.emit(f"icmp {predicate} {type} {a}, {b}"), "i1", lanes
        if kind == "shift":
            listed = f"<{', '.join(f'{element} {self.rng.randrange(width)}' for _ in range(lanes))}>" if lanes else 1
            varying = self.emit(f"and {type} {b}, {self.splat(element, lanes, (1 << width.bit_length() - 1) - 1)}")
            amount = choose([self.splat(element, lanes, self.rng.randrange(width)), listed, varying])
            result = self.emit(f"{choose(['shl', 'lshr', 'ashr'])} {type} {a}, {amount}")
        elif kind == "call":
            name = choose(["umin", "umax", "smin", "smax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"])
            result = self.call(name, element, lanes, f"{type} {a}", f"{type} {b}")
        elif kind == "divide":
            result = self.emit(
                f"{choose(['udiv', 'urem', 'sdiv', 'srem'])} {type} {a}, {self.splat(element, lanes, 4)}"
            )
        elif kind == "count":
            name = choose(["abs", "ctlz", "cttz", "ctpop"])
            result = self.call(name, element, lanes, f"{type} {a}", *["i1 false"] * (name != "ctpop"))
        elif kind == "reduce" and lanes:
            return self.call(f"vector.reduce.{choose(['add', 'xor', 'or'])}", element, lanes, f"{type} {a}"), element, 0
        else:
            result = self.emit(f"{choose(['add', 'sub', 'mul', 'and', 'or', 'xor'])} {type} {a}, {b}")
        return result, element, lanes

    def on_floats(self, lanes):
        element, choose = self.rng.choice(list(FLOATS)), self.rng.choice
        type, (a, b, c) = typed(element, lanes), (self.operand(element, lanes) for _ in range(3))
        name = choose(
            ["fcmp", "fdiv", "fneg", "fabs", "unfused", *["fmuladd", "copysign", "floor"] * (element != "half")]
        )
        if name == "fcmp":
            return (
                self.emit(f"fcmp {choose(['oeq', 'olt', 'one', 'ord', 'uge', 'une', 'ueq'])} {type} {a}, {b}"),
                "i1",
                lanes,
            )
        if name == "unfused":
            return self.emit(f"fsub {type} {self.emit(f'fmul {type} {a}, {b}')}, {c}"), element, lanes
        if name in ("fdiv", "fneg"):
            return self.emit(f"{name} {type} {a}" + f", {b}" * (name == "fdiv")), element, lanes
        count = {"fmuladd": 3, "copysign": 2}.get(name, 1)
        return self.call(name, element, lanes, *(f"{type} {x}" for x in (a, b, c)[:count])), element, lanes

    def cast(self, lanes):
        old, new = self.rng.sample([*INTEGERS, *FLOATS], 2)
        if old in FLOATS and new in FLOATS:
            opcode, x = "fpext" if FLOATS[old] < FLOATS[new] else "fptrunc", self.operand(old, lanes)
        elif new in FLOATS:
            opcode, x = self.rng.choice(["sitofp", "uitofp"]), self.operand(old, lanes)
        elif old in FLOATS:
            opcode, new = self.rng.choice(["fptosi", "fptoui"]), "i8" if new in ("i1", "i4") else new
            x = self.emit(f"uitofp {typed('i8', lanes)} {self.operand('i8', lanes)} to {typed(old, lanes)}")
            x = self.emit(f"fmul {typed(old, lanes)} {x}, {self.splat(old, lanes, 0.375)}")
        else:
            opcode = self.rng.choice(["zext", "sext"]) if int(old[1:]) < int(new[1:]) else "trunc"
            x = self.operand(old, lanes)
        return self.emit(f"{opcode} {typed(old, lanes)} {x} to {typed(new, lanes)}"), new, lanes

    def move(self, lanes):
        element, lanes, rng = self.rng.choice(["i1", "i8", "i8", "i16", "i32", "i64", "float"]), lanes or 16, self.rng
        type, a, b = typed(element, lanes), self.operand(element, lanes), self.operand(element, lanes)
        kind, bits = (
            rng.choice(["shuffle"] * 4 + ["select", "insert", "extract", "bitcast"]),
            lanes * int(element[1:] if element in INTEGERS else 32),
        )
        if kind == "select":
            own = rng.choice([0, lanes])
            return (
                self.emit(f"select {typed('i1', own)} {self.operand('i1', own)}, {type} {a}, {type} {b}"),
                element,
                lanes,
            )
        if kind == "insert":
            return self.emit(f"insertelement {type} {a}, {element} {self.operand(element, 0)}, i32 1"), element, lanes
        if kind == "extract":
            return self.emit(f"extractelement {type} {a}, i32 {rng.randrange(lanes)}"), element, 0
        if kind == "bitcast" and (
            others := [each for each in INTEGERS if not bits % int(each[1:]) and bits <= 32 * int(each[1:])]
        ):
            other = rng.choice(others)
            count = 0 if other == f"i{bits}" else bits // int(other[1:])
            return self.emit(f"bitcast {type} {a} to {typed(other, count)}"), other, count
        count, near = rng.choice([lanes, lanes, 4, 32]), rng.sample(range(2 * lanes), rng.choice([2, 4, 2 * lanes]))
        mask = ", ".join(f"i32 {rng.choice(near)}" for _ in range(count))
        other = rng.choice([a, b, b, "zeroinitializer"])
        return self.emit(f"shufflevector {type} {a}, {type} {other}, <{count} x i32> <{mask}>"), element, count


def function(name, seed, count):
    """It reads 512 bytes of `a`, and writes `count` steps of `out`."""
    writer = Writer(random.Random(seed))
    for number in range(count):
        make = writer.rng.choice([writer.on_integers, writer.on_floats, writer.cast, writer.move])
        writer.store(*make(writer.rng.choice(LANES)), number * STEP)
    body = "".join(f"  {line}\n" for line in writer.lines)
    return f"define void @{name}(ptr %a, ptr %b, ptr %out, i64 %n) {{\n{body}  ret void\n}}\n"
