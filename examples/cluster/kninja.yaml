# One kernel for two GPU generations. The steps of each go to a worker.
libraries:
  series:
    kernels: [series.cu]
    cuda_archs: ["8.0", "9.0"]
