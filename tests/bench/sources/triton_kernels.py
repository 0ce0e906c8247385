"""Triton kernels, from quick to compile to slow."""

import triton
import triton.language as tl


@triton.jit
def softmax(out: tl.tensor, rows: tl.tensor, columns: int, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * columns + tl.arange(0, BLOCK)
    inside = tl.arange(0, BLOCK) < columns
    row = tl.load(rows + at, mask=inside, other=-float("inf"))
    weights = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + at, weights / tl.sum(weights, axis=0), mask=inside)


@triton.jit
def layer_norm(
    out: tl.tensor,
    rows: tl.tensor,
    scale: tl.tensor,
    shift: tl.tensor,
    columns: int,
    BLOCK: tl.constexpr,
) -> None:
    at = tl.arange(0, BLOCK)
    inside = at < columns
    start = tl.program_id(0) * columns
    row = tl.load(rows + start + at, mask=inside, other=0.0)
    centred = tl.where(inside, row - tl.sum(row, axis=0) / columns, 0.0)
    normal = centred * tl.rsqrt(tl.sum(centred * centred, axis=0) / columns + 1e-5)
    result = normal * tl.load(scale + at, mask=inside) + tl.load(shift + at, mask=inside)
    tl.store(out + start + at, result, mask=inside)


@triton.jit
def matmul(c: tl.tensor, a: tl.tensor, b: tl.tensor, n: int, k: int, BLOCK: tl.constexpr) -> None:
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    steps = tl.arange(0, 32)
    sums = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, k, 32):
        left = tl.load(a + rows * k + start + steps[None, :])
        right = tl.load(b + (start + steps[:, None]) * n + columns)
        sums = tl.dot(left, right, sums)
    tl.store(c + rows * n + columns, sums)
