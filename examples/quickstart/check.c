// Classifies unseen images with each variant in libnet, and compares with the scalar reference.
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "model.h"
#include "net.h"

enum { kSamples = 2000 };

static const float kTolerance = 1e-3F;
static const double kLeastAccuracy = 0.95;

typedef struct {
  const char* name;
  void (*dense)(const float*, const float*, const float*, float*, int, int, int, int);
} Variant;

static const Variant kVariants[] = {
    {"dense_1x4", dense_1x4},   {"dense_2x4", dense_2x4},   {"dense_4x4", dense_4x4},
    {"dense_1x8", dense_1x8},   {"dense_2x8", dense_2x8},   {"dense_4x8", dense_4x8},
    {"dense_1x16", dense_1x16}, {"dense_2x16", dense_2x16},
};

static float images[kSamples * kPixels];
static int digits[kSamples];
static Activations expected[kSamples];

static double microseconds_each(clock_t start) {
  return 1e6 * (double)(clock() - start) / CLOCKS_PER_SEC / kSamples;
}

// Prints the variant's line of the table, and returns whether it is right.
static int check_variant(const Variant* variant, const Model* model) {
  static float hidden1[kSamples * kHidden1], hidden2[kSamples * kHidden2];
  static float scores[kSamples * kScores];
  static int best[kSamples];
  // A variant that skips part of its output must not inherit the one before's.
  for (int i = 0; i < kSamples * kHidden1; ++i) hidden1[i] = NAN;
  for (int i = 0; i < kSamples * kHidden2; ++i) hidden2[i] = NAN;
  for (int i = 0; i < kSamples * kScores; ++i) scores[i] = NAN;

  const clock_t start = clock();
  variant->dense(images, model->weights1, model->bias1, hidden1, kSamples, kPixels, kHidden1, 1);
  variant->dense(hidden1, model->weights2, model->bias2, hidden2, kSamples, kHidden1, kHidden2, 1);
  variant->dense(hidden2, model->weights3, model->bias3, scores, kSamples, kHidden2, kScores, 0);
  argmax(scores, best, kSamples, kDigits, kScores);
  const double time = microseconds_each(start);

  int correct = 0;
  float worst = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    correct += best[sample] == digits[sample];
    for (int i = 0; i < kScores; ++i) {
      const float error = fabsf(scores[sample * kScores + i] - expected[sample].scores[i]);
      if (error > worst || isnan(error)) worst = error;
    }
  }
  const double accuracy = (double)correct / kSamples;
  const int right = worst <= kTolerance && accuracy >= kLeastAccuracy;
  printf("%-12s %9.2f %8.1f%% %11.1e  %s\n", variant->name, time, 100 * accuracy, worst,
         right ? "ok" : "WRONG");
  return right;
}

int main(void) {
  const size_t size = (uintptr_t)weights_end - (uintptr_t)weights_start;
  if (size != sizeof(Model)) {
    fprintf(stderr, "libnet holds %zu bytes of weights, not %zu\n", size, sizeof(Model));
    return 1;
  }
  const Model* model = (const Model*)weights_start;

  uint64_t state = 2;  // Not the trainer's seed.
  for (int i = 0; i < kSamples; ++i) digits[i] = draw_digit(&state, images + i * kPixels);

  printf("%d noisy digits, %zu bytes of embedded weights\n", kSamples, size);
  printf("%-12s %9s %9s %11s\n", "kernel", "us/image", "accuracy", "worst error");
  const clock_t start = clock();
  for (int i = 0; i < kSamples; ++i) reference_forward(model, images + i * kPixels, &expected[i]);
  printf("%-12s %9.2f\n", "reference", microseconds_each(start));

  int wrong = 0;
  for (size_t i = 0; i < sizeof kVariants / sizeof kVariants[0]; ++i) {
    wrong += !check_variant(&kVariants[i], model);
  }
  return wrong != 0;
}
