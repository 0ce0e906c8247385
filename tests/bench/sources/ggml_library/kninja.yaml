# ggml's base and CPU libraries for x86-64, as its own build makes them by default.
variables:
  GGML:
libraries:
  ggml-base:
    kernels:
      - ${GGML}/src/*.c
      - ${GGML}/src/*.cpp
      - "!${GGML}/src/ggml-backend-dl.cpp"
      - "!${GGML}/src/ggml-backend-reg.cpp"
    version: 1.0.0
    soversion: 1
    header: false
    include_dirs: ${GGML}/src
    defines: [GGML_BUILD]
    public:
      headers: ${GGML}/include/*.h
      include_dirs: ${GGML}/include
      defines: [GGML_SHARED]
  ggml-cpu:
    kernels:
      - ${GGML}/src/ggml-cpu/*
      - ${GGML}/src/ggml-cpu/amx/*
      - ${GGML}/src/ggml-cpu/arch/x86/*
      - ${GGML}/src/ggml-cpu/llamafile/*
      - ${GGML}/src/ggml-cpu/tiled/*
      - "!${GGML}/src/ggml-cpu/arch/x86/cpu-feats.cpp"
    version: 1.0.0
    soversion: 1
    header: false
    include_dirs: ["${GGML}", "${GGML}/src", "${GGML}/src/ggml-cpu"]
    defines: [GGML_BACKEND_BUILD, GGML_USE_CPU_REPACK, GGML_USE_LLAMAFILE]
    flags: -march=native
    link: ggml-base
    public:
      defines: [GGML_BACKEND_SHARED]
