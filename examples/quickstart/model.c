#include "model.h"

enum { kGlyphWidth = 5, kGlyphHeight = 7 };

// One number for each row of a glyph, with the leftmost pixel in bit 4.
static const uint8_t kGlyphs[kDigits][kGlyphHeight] = {
    {14, 17, 17, 17, 17, 17, 14}, {4, 12, 4, 4, 4, 4, 14},  {14, 17, 1, 2, 4, 8, 31},
    {30, 1, 1, 14, 1, 1, 30},     {2, 6, 10, 18, 31, 2, 2}, {31, 16, 30, 1, 1, 17, 14},
    {6, 8, 16, 30, 17, 17, 14},   {31, 1, 2, 4, 8, 8, 8},   {14, 17, 17, 14, 17, 17, 14},
    {14, 17, 17, 15, 1, 2, 12},
};

float next_random(uint64_t* state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (float)(*state >> 40) / (1 << 24);
}

static int random_below(uint64_t* state, int limit) { return (int)(next_random(state) * limit); }

int draw_digit(uint64_t* state, float* pixels) {
  const int digit = random_below(state, kDigits);
  const int left = random_below(state, kSide - kGlyphWidth + 1);
  const int top = random_below(state, kSide - kGlyphHeight + 1);
  for (int i = 0; i < kPixels; ++i) pixels[i] = 0.8F * next_random(state) - 0.4F;
  for (int y = 0; y < kGlyphHeight; ++y) {
    for (int x = 0; x < kGlyphWidth; ++x) {
      if (kGlyphs[digit][y] >> (kGlyphWidth - 1 - x) & 1) {
        pixels[(top + y) * kSide + left + x] += 0.5F + 0.5F * next_random(state);
      }
    }
  }
  return digit;
}

static void layer(const float* x, const float* weights, const float* bias, float* y, int inputs,
                  int outputs, int relu) {
  for (int output = 0; output < outputs; ++output) {
    float sum = bias[output];
    for (int input = 0; input < inputs; ++input) {
      sum += x[input] * weights[input * outputs + output];
    }
    y[output] = relu && sum < 0 ? 0 : sum;
  }
}

void reference_forward(const Model* model, const float* pixels, Activations* result) {
  layer(pixels, model->weights1, model->bias1, result->hidden1, kPixels, kHidden1, 1);
  layer(result->hidden1, model->weights2, model->bias2, result->hidden2, kHidden1, kHidden2, 1);
  layer(result->hidden2, model->weights3, model->bias3, result->scores, kHidden2, kScores, 0);
}
