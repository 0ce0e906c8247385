// Trains the network by stochastic gradient descent from a fixed seed, and writes a Model to
// stdout.
#include <math.h>
#include <stdio.h>

#include "model.h"

enum { kSteps = 20000 };

static void randomize(uint64_t* state, float* weights, int inputs, int outputs) {
  const float limit = sqrtf(6.0F / inputs);
  for (int i = 0; i < inputs * outputs; ++i) weights[i] = (2 * next_random(state) - 1) * limit;
}

// The cross-entropy loss's gradient by the scores: their softmax, less 1 at the right digit.
static void loss_gradient(const float* scores, int digit, float* gradient) {
  float highest = scores[0];
  for (int i = 1; i < kDigits; ++i) highest = fmaxf(highest, scores[i]);
  float total = 0;
  for (int i = 0; i < kDigits; ++i) total += expf(scores[i] - highest);
  for (int i = 0; i < kDigits; ++i) gradient[i] = expf(scores[i] - highest) / total;
  gradient[digit] -= 1;
}

// Moves one layer against `gradient`, and gives the gradient before the ReLU that made `x`.
static void descend(const float* x, float* weights, float* bias, const float* gradient,
                    float* x_gradient, int inputs, int outputs, float rate) {
  for (int input = 0; input < inputs; ++input) {
    float* row = weights + input * outputs;
    float sum = 0;
    for (int output = 0; output < outputs; ++output) {
      sum += row[output] * gradient[output];
      row[output] -= rate * x[input] * gradient[output];
    }
    x_gradient[input] = x[input] > 0 ? sum : 0;
  }
  for (int output = 0; output < outputs; ++output) bias[output] -= rate * gradient[output];
}

int main(void) {
  static Model model;
  uint64_t state = 1;
  randomize(&state, model.weights1, kPixels, kHidden1);
  randomize(&state, model.weights2, kHidden1, kHidden2);
  randomize(&state, model.weights3, kHidden2, kScores);

  for (int step = 0; step < kSteps; ++step) {
    float pixels[kPixels];
    const int digit = draw_digit(&state, pixels);
    Activations values;
    reference_forward(&model, pixels, &values);

    const float rate = 0.02F * (float)(kSteps - step) / kSteps;
    Activations gradients = {0};
    float pixel_gradients[kPixels];
    loss_gradient(values.scores, digit, gradients.scores);
    descend(values.hidden2, model.weights3, model.bias3, gradients.scores, gradients.hidden2,
            kHidden2, kScores, rate);
    descend(values.hidden1, model.weights2, model.bias2, gradients.hidden2, gradients.hidden1,
            kHidden1, kHidden2, rate);
    descend(pixels, model.weights1, model.bias1, gradients.hidden1, pixel_gradients, kPixels,
            kHidden1, rate);
  }

  if (fwrite(&model, sizeof model, 1, stdout) != 1 || fflush(stdout) != 0) {
    perror("cannot write the weights");
    return 1;
  }
  return 0;
}
