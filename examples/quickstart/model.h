// The network's shape, its scalar reference and its data, for the trainer and the checker.
#pragma once

#include <stdint.h>

enum {
  kSide = 8,
  kPixels = kSide * kSide,
  kHidden1 = 96,
  kHidden2 = 64,
  kDigits = 10,
  kScores = 32,  // kDigits, padded to the widest tile.
};

// The layout of weights.bin. A matrix has one row for each input.
typedef struct {
  float weights1[kPixels * kHidden1], bias1[kHidden1];
  float weights2[kHidden1 * kHidden2], bias2[kHidden2];
  float weights3[kHidden2 * kScores], bias3[kScores];
} Model;

// What each layer gives for one image.
typedef struct {
  float hidden1[kHidden1], hidden2[kHidden2], scores[kScores];
} Activations;

// The next number in [0, 1) from a seeded sequence.
float next_random(uint64_t* state);

// Draws a random digit at a random place, with uneven ink and noise. Returns the digit.
int draw_digit(uint64_t* state, float* pixels);

// Runs the network on one image in plain scalar code.
void reference_forward(const Model* model, const float* pixels, Activations* result);
