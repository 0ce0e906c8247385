libraries:
  ops:
    kernels:
      - {source: kernels/smooth.c, entry: smooth, variants: {T: [float, double]}}
    # The wheel may go to any CPU, so it holds a build for each, and picks one as it loads.
    isa: [baseline, avx2, neon]
