// embed EPSILON TOKEN...
// Prints each token's normalised embedding. It opens no file: the weights are in libbert.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bert.h"

static _Noreturn void fail(const char* subject, const char* problem) {
  fprintf(stderr, "embed: %s %s\n", subject, problem);
  exit(1);
}

// `width` is the length that the last axis must have, or 0 for any.
static const kninja_tensor* need(const char* name, uint64_t rank, int width) {
  const kninja_tensor* tensor = bert_tensor(name);
  if (!tensor) fail(name, "is not in the checkpoint");
  if (strcmp(tensor->dtype, "F32") != 0) fail(name, "is not F32");
  if (tensor->rank != rank || tensor->size == 0 || (width && tensor->shape[rank - 1] != width)) {
    fail(name, "has an unexpected shape");
  }
  return tensor;
}

int main(int argc, char** argv) {
  if (argc < 3) fail("needs", "an epsilon and at least one token");
  const kninja_tensor* words = need("embeddings.word_embeddings.weight", 2, 0);
  const int width = (int)words->shape[1];
  const kninja_tensor* positions = need("embeddings.position_embeddings.weight", 2, width);
  const kninja_tensor* segments = need("embeddings.token_type_embeddings.weight", 2, width);
  const kninja_tensor* gain = need("embeddings.LayerNorm.weight", 1, width);
  const kninja_tensor* bias = need("embeddings.LayerNorm.bias", 1, width);

  uint64_t bytes = 0;
  for (size_t i = 0; i < bert_tensor_count(); ++i) bytes += bert_tensor_at(i)->size;
  fprintf(stderr, "libbert holds %zu tensors, %.1f MB\n", bert_tensor_count(), (double)bytes / 1e6);

  const int count = argc - 2;
  if (count > positions->shape[0]) fail("the model", "has too few positions for these tokens");
  int* tokens = calloc(count, sizeof *tokens);
  float* rows = calloc(count, width * sizeof *rows);
  if (!tokens || !rows) fail("memory", "has run out");
  for (int i = 0; i < count; ++i) {
    const char* text = argv[i + 2];
    char* end = NULL;
    const long token = strtol(text, &end, 10);
    if (end == text || *end || token < 0 || token >= words->shape[0]) fail(text, "is not a token");
    tokens[i] = (int)token;
  }

  look_up(tokens, count, width, words->data, positions->data, segments->data, rows);
  layer_norm(rows, count, width, gain->data, bias->data, strtof(argv[1], NULL));

  for (int i = 0; i < count * width; ++i) printf("%.9g%c", rows[i], (i + 1) % width ? ' ' : '\n');
  free(rows);
  free(tokens);
  return 0;
}
