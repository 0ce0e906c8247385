"""The softmax of each row of a matrix, with one program for each row."""

import triton
import triton.language as tl


@triton.jit
def softmax(out: tl.tensor, rows: tl.tensor, columns: int, BLOCK: tl.constexpr) -> None:
    start = tl.program_id(0) * columns
    offsets = tl.arange(0, BLOCK)
    inside = offsets < columns
    row = tl.load(rows + start + offsets, mask=inside, other=-float("inf"))
    weights = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + start + offsets, weights / tl.sum(weights, axis=0), mask=inside)
