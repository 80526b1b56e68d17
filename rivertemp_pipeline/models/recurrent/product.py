"""The matrix product, which is most of the work of training.

BLAS repacks the weights on every call, and that is slow for a batch of 16 to 64 rows. This reads them in
place. Each element is summed in one fixed order, so a row's result does not depend on the other rows.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic
from numpy.typing import NDArray

from rivertemp_pipeline.models.recurrent.compiling import compiled

Floats = NDArray[np.float32]

# The tile of the result that the processor's vector registers can hold.
ROWS = 4
COLUMNS = 64 if "+avx512f" in codegen.get_host_cpu_features() else 16


def whole_tiles(rows: int) -> int:
    return math.ceil(rows / ROWS) * ROWS


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a 64-byte cache line, so that no vector straddles two."""
    spare = np.zeros(math.prod(shape) + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)


def _emit_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """LLVM code, for any processor, because Numba has no vector type to say this with:

    sums = out[top : top + ROWS, left : left + COLUMNS] if add else 0
    for k in range(len(b)):
        for row in range(ROWS):
            sums[row] += a[top + row, k] * b[k, left : left + COLUMNS]
    out[top : top + ROWS, left : left + COLUMNS] = sums
    """
    a, b, out = (
        (kind, context.make_array(kind)(context, builder, value))
        for kind, value in zip(signature.args[:3], arguments[:3], strict=True)
    )
    top, left, add = arguments[3:]
    vector = ir.VectorType(ir.FloatType(), COLUMNS)
    zeros, first_lane = vector(None), ir.VectorType(ir.IntType(32), COLUMNS)(None)
    multiply_add = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{COLUMNS}f32"
    )

    def element(matrix: Any, row: Any, column: Any) -> Any:
        return cgutils.get_item_pointer(context, builder, *matrix, [row, column])

    def strip(matrix: Any, row: Any) -> Any:
        return builder.bitcast(element(matrix, row, left), vector.as_pointer())

    rows = [builder.add(top, top.type(row)) for row in range(ROWS)]
    starts = [builder.select(add, builder.load(strip(out, row), align=4), zeros) for row in rows]
    sums = [cgutils.alloca_once_value(builder, start) for start in starts]
    with cgutils.for_range(builder, builder.extract_value(b[1].shape, 0)) as k:
        b_strip = builder.load(strip(b, k.index), align=4)
        for row, total in zip(rows, sums, strict=True):
            factor = builder.insert_element(zeros, builder.load(element(a, row, k.index)), top.type(0))
            factors = builder.shuffle_vector(factor, zeros, first_lane)
            builder.store(builder.call(multiply_add, [factors, b_strip, builder.load(total)]), total)
    for row, total in zip(rows, sums, strict=True):
        builder.store(builder.load(total), strip(out, row), align=4)


_tile = intrinsic(
    lambda _, a, b, out, top, left, add: (types.void(a, b, out, types.intp, types.intp, add), _emit_tile)
)


@compiled("void(f4[:, :], f4[:, ::1], f4[:, ::1], boolean)")
def multiply(a: Floats, b: Floats, out: Floats, add: bool) -> None:
    """out = a @ b, or out += a @ b."""
    rows, columns = out.shape
    if a.shape != (rows, len(b)) or b.shape[1] != columns or rows % ROWS or columns % COLUMNS:
        raise ValueError("the shapes must agree, and the result must be whole tiles")
    for left in range(0, columns, COLUMNS):
        for top in range(0, rows, ROWS):
            _tile(a, b, out, top, left, add)


@compiled("void(f4[:, ::1], f4[:, ::1])")
def transpose(a: Floats, out: Floats) -> None:
    """out = a.T, in bands of one cache line. The rows of `a` must be a multiple of 16."""
    for band in range(len(a) // 16):
        for column in range(a.shape[1]):
            for row in range(16):
                out[column, 16 * band + row] = a[16 * band + row, column]
