"""Distances between dense rows, taken from their differences at the speed of a matrix product.

The usual shortcut, |x|² + |y|² − 2 x·y, loses its digits far from the origin, misses that copies are at distance
zero, and rounds differently in batches of different shapes. Ranks of strangeness would show all three. Here every pair
goes through the same operations in the same order, wherever it stands.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fewlabel.methods.compiling import compiled

LANES = 8  #: Queries in one vector.
_ROWS = 6  #: Reference rows in one tile: as many sums as the registers hold.


@intrinsic
def _tile(
    typing_context: Any, rows: Any, first: Any, panel: Any, squared: Any, out: Any, column: Any, root: Any
) -> Any:
    """Fill a tile of `out` with sums that stay in registers, which Numba's own vectorizer does not arrange.

    For r below _ROWS and j below LANES, with i = min(first + r, len(rows) − 1):
    ``out[i, column + j] = sum(abs(panel[:, j] - rows[i]) ** (2 if squared else 1))``, or its square root.
    """

    def generate(context: Any, code: Any, signature: Any, values: Any) -> None:
        rows, panel, out = (context.make_array(signature.args[i])(context, code, values[i]) for i in (0, 2, 4))
        first, squared, column = values[1::2]
        vector, index = ir.VectorType(ir.DoubleType(), LANES), first.type
        height, depth = cgutils.unpack_tuple(code, rows.shape)

        def cell(array: Any, i: Any, j: Any) -> Any:
            return code.gep(array.data, [code.add(code.mul(i, code.extract_value(array.shape, 1)), j)])

        def call(name: str, *operands: Any) -> Any:
            kind = ir.FunctionType(vector, [vector] * len(operands))
            return code.call(cgutils.get_or_insert_function(code.module, kind, f"llvm.{name}.v{LANES}f64"), operands)

        last = code.sub(height, index(1))
        wanted = [code.add(first, index(r)) for r in range(_ROWS)]
        sums = [
            (code.select(code.icmp_signed("<", i, last), i, last), cgutils.alloca_once_value(code, vector([0] * LANES)))
            for i in wanted
        ]
        with code.if_else(squared) as branches:
            for square, branch in zip((True, False), branches, strict=True):
                with branch, cgutils.for_range(code, depth) as loop:
                    queries = code.load(code.bitcast(cell(panel, loop.index, index(0)), vector.as_pointer()), align=8)
                    for i, total in sums:
                        one = code.insert_element(vector(ir.Undefined), code.load(cell(rows, i, loop.index)), index(0))
                        repeated = code.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)([0] * LANES))
                        gap, old = code.fsub(queries, repeated), code.load(total)
                        code.store(
                            call("fmuladd", gap, gap, old) if square else code.fadd(old, call("fabs", gap)), total
                        )
        with code.if_then(values[6]):
            for _, total in sums:
                code.store(call("sqrt", code.load(total)), total)
        for i, total in sums:
            code.store(code.load(total), code.bitcast(cell(out, i, column), vector.as_pointer()), align=8)

    return types.void(rows, types.intp, panel, types.boolean, out, types.intp, types.boolean), generate


@compiled(nogil=True)
def _fill(rows: np.ndarray, panels: np.ndarray, squared: bool, root: bool, out: np.ndarray) -> None:
    for first in range(0, len(rows), _ROWS):
        for p in range(len(panels)):
            _tile(rows, first, panels[p], squared, out, p * LANES, root)  # type: ignore[call-arg]


def dense_gaps(rows: np.ndarray, queries: np.ndarray, squared: bool, root: bool) -> np.ndarray:
    """Return the (len(rows), len(queries)) sums of squared or absolute differences, or their roots."""
    count, depth = queries.shape
    padded = np.zeros((count + -count % LANES, depth))
    padded[:count] = queries
    panels = np.ascontiguousarray(padded.reshape(-1, LANES, depth).transpose(0, 2, 1))
    out = np.empty((len(rows), len(padded)))
    _fill(np.ascontiguousarray(rows, dtype=np.float64), panels, squared, root, out)
    return np.ascontiguousarray(out[:, :count])
