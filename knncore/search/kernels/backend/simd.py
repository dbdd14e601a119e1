"""SIMD: a vector of sixteen floats, its lanes, which LLVM maps to the CPU's vector registers.

Numba vectorises simple loops by itself, but keeps their sums in memory and can't turn a comparison
into a bit mask. With vectors, a kernel reads like the scalar formula and stays in registers.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numpy.typing import NDArray

from knncore.search.kernels.backend.jit import INLINED

LANES = 16
_CACHE_LINE = 64

# Untyped, since numba's stubs count the typing context among a caller's arguments.
intrinsic: Any = extending.intrinsic


class Vector(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def aligned(shape: tuple[int, ...], dtype: type = np.float64) -> Any:
    """An empty array that starts on a cache line, so that no load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def in_blocks(points: NDArray[Any]) -> Any:
    """Rows as [block, column, lane], padded with zeros: the layout that `load` reads."""
    full, rest = divmod(len(points), LANES)
    blocks = aligned((full + (rest > 0), points.shape[1], LANES), points.dtype.type)
    by_row = blocks.transpose(0, 2, 1)
    by_row[:full] = points[: full * LANES].reshape(full, LANES, points.shape[1])
    by_row[full:, :rest], by_row[full:, rest:] = points[full * LANES :], 0
    return blocks


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    vector = context.get_value_type(Vector(signature.args[0].dtype))
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())


def _broadcast(context: Any, builder: Any, value: Any, given: types.Type, vector: Vector) -> Any:
    if given == vector:
        return value
    blank = context.get_value_type(vector)(ir.Undefined)
    value = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(blank, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), LANES)(None))


def _call(builder: Any, name: str, result: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    bits = 64 if values[0].type.element == ir.DoubleType() else 32
    shape = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.v{LANES}f{bits}")
    return builder.call(function, values, fastmath=flags)


def _lanewise(emit: Callable[..., Any], result: types.Type | None = None) -> Any:
    """An operation on a vector and a second value: another vector, or one number for every lane."""

    def operation(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return emit(
                builder, arguments[0], _broadcast(context, builder, arguments[1], right, left)
            )

        return (result or left)(left, right), generate

    return intrinsic(operation)


def _operator(symbol: Any, instruction: str) -> None:
    # "contract" lets a product and a sum fuse into one instruction, which rounds once.
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    extending.overload(symbol, strict=False, jit_options=INLINED)(
        lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, Vector) else None
    )


def _comparison(symbol: str) -> Any:
    def bits(builder: Any, a: Any, b: Any) -> Any:
        mask = builder.bitcast(builder.fcmp_ordered(symbol, a, b), ir.IntType(LANES))
        return builder.zext(mask, ir.IntType(64))

    return _lanewise(bits, types.int64)


_operator(operator.add, "fadd")
_operator(operator.sub, "fsub")
_operator(operator.mul, "fmul")
_operator(operator.truediv, "fdiv")
larger = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
"""Where either lane is NaN, both of these give the second value."""
at_most = _comparison("<=")
"""A mask with one bit set for each lane that is at most the second value."""
unequal = _comparison("!=")


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """The vector at flat position `start` of a C-ordered array, with no check of its bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return Vector(array.dtype)(array, types.intp), generate


@intrinsic
def load_halves(typing: Any, array: Any, start: Any) -> Any:
    """As `load`, from an array of the high sixteen bits of float32s (bfloat16)."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        halves, wholes = (ir.VectorType(ir.IntType(bits), LANES) for bits in (16, 32))
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), halves.as_pointer())
        bits = builder.zext(builder.load(address, align=1), wholes)
        bits = builder.shl(bits, ir.Constant(wholes, [16] * LANES))
        return builder.bitcast(bits, context.get_value_type(signature.return_type))

    return Vector(types.float32)(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return types.void(array, types.intp, Vector(array.dtype)), generate


@intrinsic
def transpose(typing: Any, array: Any, start: Any) -> Any:
    """Turn the square of sixteen vectors at flat position `start` on its side, in place."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first, half = _address(context, builder, signature, arguments), LANES // 2
        places = [builder.gep(first, [cgutils.int32_t(row)]) for row in range(LANES)]
        rows = [builder.load(place, align=1) for place in places]
        # Interleaving each row with the one half the square on moves one bit of a lane's number.
        zips = [
            ir.Constant(ir.VectorType(cgutils.int32_t, LANES), lanes)
            for lanes in (np.arange(2 * LANES).reshape(2, LANES).T.reshape(2, LANES).tolist())
        ]
        for _ in range(half.bit_length()):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(a, b, lanes) for a, b in pairs for lanes in zips]
        for place, row in zip(places, rows, strict=True):
            builder.store(row, place, align=1)

    return types.void(array, types.intp), generate


@intrinsic
def prefetch(typing: Any, array: Any, start: Any) -> Any:
    """Start to bring flat position `start` into the cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        for_reading, keep, as_data = map(cgutils.int32_t, (0, 3, 1))
        shape = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, keep, as_data])

    return types.void(array, types.intp), generate


@intrinsic
def broadcast(typing: Any, number: Any) -> Any:
    """One float in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _broadcast(context, builder, arguments[0], number, Vector(number))

    return Vector(number)(number), generate


@intrinsic
def as_float64(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fpext(arguments[0], context.get_value_type(signature.return_type))

    return Vector(types.float64)(vector), generate


@intrinsic
def as_float32(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fptrunc(arguments[0], context.get_value_type(signature.return_type))

    return Vector(types.float32)(vector), generate


def _each_lane(name: str) -> Any:
    def operation(typing: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return _call(builder, name, arguments[0].type, arguments[0])

        return vector(vector), generate

    return intrinsic(operation)


magnitude = _each_lane("fabs")
root = _each_lane("sqrt")


@intrinsic
def least(typing: Any, vector: Any) -> Any:
    """The smallest of the lanes, none of which may be NaN."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = arguments[0].type.element
        return _call(builder, "vector.reduce.fmin", element, arguments[0], flags=("nnan", "nsz"))

    return vector.dtype(vector), generate


@intrinsic
def first_lane(typing: Any, mask: Any) -> Any:
    """The lowest lane set in a mask. `mask & (mask - 1)` clears it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@intrinsic
def count_lanes(typing: Any, mask: Any) -> Any:
    """The number of lanes set in a mask."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate
