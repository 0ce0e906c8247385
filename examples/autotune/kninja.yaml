# 48 variants of a matrix product, tuned for three shapes.
libraries:
  matmul:
    kernels:
      - source: matmul.cpp
        entry: matmul
        variants: &grid {ROWS: [2, 4, 6, 8], VECTORS: [1, 2, 3, 4], DEPTH: [64, 128, 256]}
        when: n >= 8 * VECTORS
        tune:
          harness: harness.c
          shapes: [{m: 192, n: 192, k: 192}, {m: 6, n: 1024, k: 256}, {m: 512, n: 32, k: 320}]
          flops: 2 * m * n * k
        dispatch:
          fallback: {ROWS: 2, VECTORS: 1, DEPTH: 64}
    isa: native
  # Only for check_dispatch.py, which times the entry point against every variant.
  every:
    kernels:
      - {source: matmul.cpp, entry: matmul, variants: *grid}
    isa: native
