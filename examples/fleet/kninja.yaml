libraries:
  powers:
    kernels:
      - {source: power.cpp, entry: power, variants: {EXPONENT: [2, 3, 4, 5, 6, 7, 8]}}
  check:
    kind: executable
    kernels: [check.c]
    link: [powers]
