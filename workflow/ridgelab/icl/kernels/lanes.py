"""Vectors for numba kernels: values that hold many lanes and compute on all of them at once.

LLVM splits a vector into as many registers as the processor needs, so one kernel serves AVX2,
AVX-512 and NEON, and any D, with no reliance on what the loop vectoriser happens to find.
`+`, `-`, `*` and `/` work between vectors, and between a vector and a number.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.count))


def _row_pointer(context: Any, builder: Any, signature: Any, values: Any, vector: Vector) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    rows = builder.bitcast(data, context.get_value_type(vector).as_pointer())
    return builder.gep(rows, [values[1]])


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, row: Any, size: Any) -> Any:
    """Row `row` of a C-contiguous array whose rows are `size` bytes long, a constant."""
    vector = Vector(array.dtype, 8 * size.literal_value // array.dtype.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, values, vector), align=4)

    return vector(array, types.intp, size), emit


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _row_pointer(context, builder, signature, values, vector), align=4)

    return types.void(array, types.intp, vector), emit


def _shuffle(builder: Any, value: Any, lanes: Any, more: Any = None) -> Any:
    """Pick `lanes` from those of `value`, followed by those of `more`."""
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(value, more or value, mask)


@intrinsic
def transpose_block(_: Any, source: Any, row: Any, column: Any, target: Any, lane: Any) -> Any:
    """Set `target[column + j, lane + i] = source[row + i, column + j]` for one block.

    j takes 4 values, and i as many as fill 32 bytes: 8 in float32, and 4 in float64.
    """
    height = 256 // source.dtype.bitwidth

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def pointer_to(array: int, row: Any, offset: int, column: Any, length: int) -> Any:
            kind, index = signature.args[array], [builder.add(row, row.type(offset)), column]
            proxy = context.make_array(kind)(context, builder, values[array])
            start = cgutils.get_item_pointer(context, builder, kind, proxy, index)
            return builder.bitcast(
                start, context.get_value_type(Vector(kind.dtype, length)).as_pointer()
            )

        _, row, column, _, lane = values
        parts = [builder.load(pointer_to(0, row, i, column, 4), align=4) for i in range(height)]
        if height == 8:  # rows i and i + 4 share a register, as two 4 × 4 blocks side by side
            parts = [_shuffle(builder, parts[i], range(8), parts[i + 4]) for i in range(4)]
        for _ in range(2):  # two rounds of interleaving transpose a 4 × 4 block
            halves = [[0, height, 1, height + 1], [2, height + 2, 3, height + 3]]
            masks = [
                [at + block for block in range(0, height, 4) for at in half] for half in halves
            ]
            parts = [
                _shuffle(builder, parts[i], mask, parts[i + 2]) for i in (0, 1) for mask in masks
            ]
        for j, part in enumerate(parts):
            builder.store(part, pointer_to(3, column, j, lane, height), align=4)

    return types.void(source, types.intp, types.intp, target, types.intp), emit


def _lanewise(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, Vector) else right

        def broadcast(context: Any, builder: Any, value: Any, kind: Any) -> Any:
            if isinstance(kind, Vector):
                return value
            number = context.cast(builder, value, kind, vector.dtype)
            first = builder.insert_element(
                context.get_value_type(vector)(None), number, cgutils.int32_t(0)
            )
            return _shuffle(builder, first, [0] * vector.count)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            return combine(builder, *(broadcast(context, builder, *pair) for pair in pairs))

        return vector(left, right), emit

    return apply


def _halved(builder: Any, value: Any, combine: Callable[..., Any], count: int) -> Any:
    """Combine the two halves of `value`, again and again, until `count` lanes are left."""
    while (half := value.type.count // 2) >= count:
        low, high = range(half), range(half, 2 * half)
        value = combine(builder, *(_shuffle(builder, value, part) for part in (low, high)))
    return value


def _across_lanes(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def reduce(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = _halved(builder, values[0], combine, 1)
            return builder.extract_element(value, cgutils.int32_t(0))

        return vector.dtype(vector), emit

    return reduce


def _instruction(name: str) -> Callable[..., Any]:
    # `contract` lets a product and a sum fuse, and allows nothing else.
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=["contract"])


def _pick(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _define(symbol: str, instruction: str) -> None:
    apply = _lanewise(_instruction(instruction))

    def choose(left: Any, right: Any) -> Any:
        if isinstance(left, Vector) or isinstance(right, Vector):
            return lambda left, right: apply(left, right)
        return None

    for name in (symbol, f"i{symbol}"):
        overload(getattr(operator, name), strict=False)(choose)


for _symbol, _name in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(_symbol, _name)

total = _across_lanes(_instruction("fadd"))
smallest = _across_lanes(_pick("<"))


@intrinsic
def sum_of_quarters(_: Any, vector: Any) -> Any:
    """A vector a quarter as long with the same `total`. It takes a fraction of `total`'s time."""
    shorter = Vector(vector.dtype, vector.count // 4)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _halved(builder, values[0], _instruction("fadd"), shorter.count)

    return shorter(vector), emit


@intrinsic
def exp2(_: Any, vector: Any) -> Any:
    """2^t for t ≤ 0, to 3e-6 in float32 and 1e-14 in float64.

    t is clamped from below, so that the result is never subnormal, which would be slow.
    """
    bits = vector.dtype.bitwidth
    mantissa, degree, floor = (23, 5, -100.0) if bits == 32 else (52, 11, -900.0)
    add, subtract, multiply = map(_instruction, ("fadd", "fsub", "fmul"))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        real, integer = values[0].type, ir.VectorType(ir.IntType(bits), vector.count)
        t = _pick(">")(builder, values[0], real(floor))
        # Adding 1.5 · 2^mantissa rounds t to a whole number n, and leaves n in the low bits.
        rounder = real(1.5 * 2**mantissa)
        rounded = add(builder, t, rounder)
        rest = subtract(builder, t, subtract(builder, rounded, rounder))
        taylor = [real(math.log(2) ** k / math.factorial(k)) for k in range(degree + 1)]
        power = taylor.pop()
        while taylor:
            power = add(builder, multiply(builder, power, rest), taylor.pop())
        exponent = builder.shl(builder.bitcast(rounded, integer), integer(mantissa))
        return builder.bitcast(builder.add(builder.bitcast(power, integer), exponent), real)

    return vector(vector), emit
