"""Adds a tally's four sums with one vector instruction. numba would use four, and take over twice as long."""

from typing import Any

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.compiling import compiled_as


def _vector_addition() -> Any:
    from llvmlite import ir
    from numba import types
    from numba.extending import intrinsic

    @intrinsic  # type: ignore[untyped-decorator]
    def add(_typing: Any, sums: Any, at: Any, tallies: Any, row: Any) -> Any:
        if not all(array.layout == "C" and array.dtype == types.float64 for array in (sums, tallies)):
            return None

        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
            def address(kind: Any, array: Any, position: Any) -> Any:
                first = context.make_array(kind)(context, builder, array).data
                return builder.gep(builder.bitcast(first, ir.VectorType(ir.DoubleType(), 4).as_pointer()), [position])

            total, term = address(sums, *arguments[:2]), address(tallies, *arguments[2:])
            builder.store(builder.fadd(builder.load(total, align=8), builder.load(term, align=8)), total, align=8)

        return types.void(sums, types.intp, tallies, types.intp), generate

    return add


@compiled_as(_vector_addition)
def add_tally(sums: Floats, at: int | np.int64, tallies: Floats, row: int) -> None:
    """Add a row of `tallies` to four of the `sums`. Both arrays must be contiguous float64."""
    sums.reshape(-1, 4)[at] += tallies[row]
