"""Vectors of float32 lanes for use inside kernels.

Numba's own vectoriser does not keep several sums in registers across a loop, which is what a
fast correlation needs. These few operations emit portable LLVM vector code instead, which is
lowered to AVX-512, AVX2, SSE or NEON. Nothing here checks bounds.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.extending import intrinsic, models, register_model

from upright.arrays import Floats

_chosen = config.CPU_FEATURES  # type: ignore[attr-defined]
_features = binding.get_host_cpu_features().flatten() if _chosen is None else _chosen
LANES = 16 if "+avx512f" in _features else 8
WIDE = 64 if LANES == 16 else 16
"""The lanes in an eighth of all registers: four sums of that width leave room for operands."""
_FAST = ("fast",)
_CACHE_LINE = 64


def aligned(values: Floats) -> Floats:
    """A float32 copy that starts on a cache line."""
    buffer = np.empty(values.size + _CACHE_LINE // 4, np.float32)
    start = -buffer.ctypes.data % _CACHE_LINE // 4
    copy = buffer[start : start + values.size].reshape(values.shape)
    copy[...] = values
    return copy


def _operation(typing_rule: Callable[..., Any]) -> Callable[..., Any]:
    """Callers leave out the rule's first argument, which Numba supplies. Counts are constants."""
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(typing_rule))


class _Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.vector = ir.VectorType(ir.FloatType(), count)
        super().__init__(f"lanes{count}")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.vector)  # type: ignore[no-untyped-call]


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(array.data, [args[1]])


@_operation
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    """`count` values of a contiguous float32 or uint8 array, from the flat `index` on."""
    lanes = _Lanes(count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(context.get_value_type(array.dtype), count.literal_value)
        address = builder.bitcast(_address(context, builder, signature, args), kind.as_pointer())
        values = builder.load(address, align=1)
        return builder.uitofp(values, lanes.vector) if array.dtype == types.uint8 else values

    return lanes(array, types.intp, count), emit


@_operation
def spread(_: Any, array: Any, index: Any, count: Any) -> Any:
    """The value at a flat `index` of a float32 array, in each of `count` lanes."""
    lanes = _Lanes(count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(_address(context, builder, signature, args))
        first = builder.insert_element(lanes.vector(None), value, ir.IntType(32)(0))
        everywhere = ir.VectorType(ir.IntType(32), count.literal_value)(None)
        return builder.shuffle_vector(first, first, everywhere)

    return lanes(array, types.intp, count), emit


@_operation
def store(_: Any, array: Any, index: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        builder.store(args[2], builder.bitcast(address, values.vector.as_pointer()), align=1)

    return types.void(array, types.intp, values), emit


@_operation
def zeros(_: Any, count: Any) -> Any:
    lanes = _Lanes(count.literal_value)
    return lanes(count), lambda *_: lanes.vector(None)


def _binary(operation: Callable[[Any, Any, Any], Any]) -> Any:
    @_operation
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda _, builder, __, args: operation(builder, *args)

    return apply


def _distance(builder: Any, a: Any, b: Any) -> Any:
    kind = ir.FunctionType(a.type, [a.type])
    absolute = builder.module.declare_intrinsic(f"llvm.fabs.v{a.type.count}f32", (), kind)
    return builder.call(absolute, [builder.fsub(a, b)])


add = _binary(lambda builder, a, b: builder.fadd(a, b, flags=_FAST))
multiply = _binary(lambda builder, a, b: builder.fmul(a, b, flags=_FAST))
distance = _binary(_distance)
"""|a - b| in each lane."""
