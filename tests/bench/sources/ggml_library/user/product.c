// Multiplies two matrices with ggml, and compares the result with a plain loop's.
#include <ggml-cpu.h>
#include <stdio.h>

enum { kDepth = 96, kRows = 20, kColumns = 12 };

static struct ggml_tensor* filled(struct ggml_context* context, int rows, int period) {
  struct ggml_tensor* tensor = ggml_new_tensor_2d(context, GGML_TYPE_F32, kDepth, rows);
  // Small whole numbers, so that the order of a sum does not matter.
  for (int i = 0; i < kDepth * rows; ++i) ggml_get_data_f32(tensor)[i] = (float)(i % period - 3);
  return tensor;
}

int main(void) {
  struct ggml_context* context = ggml_init((struct ggml_init_params){.mem_size = 16 << 20});
  struct ggml_tensor* a = filled(context, kRows, 7);
  struct ggml_tensor* b = filled(context, kColumns, 11);
  struct ggml_tensor* product = ggml_mul_mat(context, a, b);
  struct ggml_cgraph* graph = ggml_new_graph(context);
  ggml_build_forward_expand(graph, product);
  if (ggml_graph_compute_with_ctx(context, graph, 2) != GGML_STATUS_SUCCESS) return 1;
  for (int i = 0; i < kRows * kColumns; ++i) {
    const float* row = ggml_get_data_f32(a) + i % kRows * kDepth;
    const float* column = ggml_get_data_f32(b) + i / kRows * kDepth;
    float sum = 0;
    for (int k = 0; k < kDepth; ++k) sum += row[k] * column[k];
    if (sum != ggml_get_data_f32(product)[i]) return 1;
  }
  return puts("right") < 0;
}
