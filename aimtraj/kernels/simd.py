"""A vector of float32 lanes for numba: 16 with AVX-512, and elsewhere 8, since 16 would not stay in the registers.

numba's own vectoriser keeps no accumulators in registers across a sparse loop and cannot compress a list.
Vectors take + - * / with each other and with numbers. Loads and stores take a flat, unchecked offset into a
C-ordered float32 array.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable
from numpy.typing import NDArray

from aimtraj.kernels.jit import inline

intrinsic: Any = extending.intrinsic  # its stubs count the typing context as an argument of each call

_CHOSEN = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = (codegen.get_host_cpu_features() if _CHOSEN is None else _CHOSEN).split(",")
LANES = 16 if "+avx512f" in _FEATURES else 8
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_BITS = ir.VectorType(ir.IntType(1), LANES)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(f"float32x{LANES}")


_VECTOR = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _VECTOR:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_FLOATS, ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(_INTS, None))


def _call(builder: Any, name: str, returns: Any, *values: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values, **flags)


def _lower(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code that widens every argument to a vector, then calls `emit(builder, *vectors)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_widen(context, builder, *pair) for pair in zip(values, signature.args, strict=True)))

    return generate


def _define_operator(name: str, instruction: str) -> None:
    lowered = _lower(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for function in (getattr(operator, name), getattr(operator, f"i{name}")):
        type_callable(function)(lambda _: lambda a, b: _VECTOR if _VECTOR in (a, b) else None)
        for kinds in ((_VECTOR, _VECTOR), (_VECTOR, types.Number), (types.Number, _VECTOR)):
            lower_builtin(function, *kinds)(lowered)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(_name, _instruction)


def _unary(emit: Callable[..., Any], returns: Any = _VECTOR) -> Any:
    return intrinsic(lambda _, a: (returns(a), _lower(emit)))


def _binary(emit: Callable[..., Any], returns: Any = _VECTOR) -> Any:
    return intrinsic(lambda _, a, b: (returns(a, b), _lower(emit)))


def _emit_less(builder: Any, a: Any, b: Any) -> Any:
    return builder.zext(builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES)), ir.IntType(64))


def _emit_total(builder: Any, a: Any) -> Any:
    return _call(
        builder, f"llvm.vector.reduce.fadd.v{LANES}f32", ir.FloatType(), ir.FloatType()(0), a, fastmath=["fast"]
    )


def _emit_power_of_two(builder: Any, a: Any) -> Any:
    exponent = builder.add(builder.fptosi(a, _INTS), ir.Constant(_INTS, [127] * LANES))
    return builder.bitcast(builder.shl(exponent, ir.Constant(_INTS, [23] * LANES)), _FLOATS)


splat = _unary(lambda _, a: a)
sqrt = _unary(lambda builder, a: _call(builder, f"llvm.sqrt.v{LANES}f32", _FLOATS, a))
total = _unary(_emit_total, types.float32)
less = _binary(_emit_less, types.int64)  # one bit for each lane
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_round = _unary(lambda builder, a: _call(builder, f"llvm.rint.v{LANES}f32", _FLOATS, a))
_power_of_two = _unary(_emit_power_of_two)


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _FLOATS.as_pointer())


def _is_packed(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The vector from `offset` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values), typ=_FLOATS, align=4)

    return (_VECTOR(array, types.intp), generate) if _is_packed(array) else None


@intrinsic
def peek(_: Any, array: Any, offset: Any) -> Any:
    """The one number at `offset`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.bitcast(_pointer(context, builder, signature, values), ir.FloatType().as_pointer())
        return builder.load(pointer, typ=ir.FloatType())

    return (types.float32(array, types.intp), generate) if _is_packed(array) else None


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector from `offset` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, signature, values), align=4)

    return (types.void(array, types.intp, _VECTOR), generate) if _is_packed(array) else None


@intrinsic
def compress(_: Any, vector: Any, mask: Any) -> Any:
    """The lanes whose bit is set, moved to the front."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if LANES == 8 and "+avx2" in _FEATURES:  # LLVM would move the lanes one by one, through memory
            orders = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(np.uint8)
            table = context.insert_const_bytes(builder.module, orders.tobytes(), "compress")
            at = builder.gep(table, [builder.shl(builder.and_(values[1], values[1].type(255)), values[1].type(3))])
            kind = ir.VectorType(ir.IntType(8), 8)
            order = builder.load(builder.bitcast(at, kind.as_pointer()), typ=kind, align=1)
            return _call(builder, "llvm.x86.avx2.permps", _FLOATS, values[0], builder.zext(order, _INTS))
        bits = builder.bitcast(builder.trunc(values[1], ir.IntType(LANES)), _BITS)
        rest = ir.Constant(_FLOATS, ir.Undefined)
        return _call(builder, f"llvm.experimental.vector.compress.v{LANES}f32", _FLOATS, values[0], bits, rest)

    return _VECTOR(_VECTOR, types.int64), generate


@intrinsic
def count_bits(_: Any, mask: Any) -> Any:
    """How many lanes a mask selects."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@inline
def exp(x: Any) -> Any:
    """e^x to a relative 3e-7 near 0, saturating at e^±80."""
    power = minimum(maximum(x, -80.0), 80.0) * 1.4426950408889634
    whole = _round(power)
    t = power - whole
    series = 1.0 + t * (0.69314697 + t * (0.24022120 + t * (0.05550713 + t * (0.00967554 + t * 0.00132765))))
    return series * _power_of_two(whole)


@inline
def silu(x: Any) -> Any:
    """x times its sigmoid."""
    return x / (1.0 + exp(0.0 - x))


@register_jitable
def aligned(size: int) -> NDArray[np.float32]:
    """An empty array that starts on a cache line, where vector loads are twice as fast."""
    memory = np.empty(size + 16, np.float32)
    skip = (-np.int64(memory.ctypes.data) % 64) // 4
    return memory[skip : skip + size]
