/* check [ISA]: checks the dot product and, given an ISA, that the library chose it. */
#include <stdio.h>
#include <string.h>

/* As in the generated vec.h. */
const char* vec_chosen_isa(void);
int lanes(void);
float dot(const float* a, const float* b, int count);

int main(int count, char** arguments) {
  float a[1003];
  float b[1003];
  int wanted = 0;
  /* Sums of small integers are exact in any order. */
  for (int i = 0; i < 1003; ++i) {
    a[i] = (float)(i % 7 - 2);
    b[i] = (float)(i % 5);
    wanted += (i % 7 - 2) * (i % 5);
  }
  const char* isa = vec_chosen_isa();
  const int wanted_lanes = strcmp(isa, "avx512") == 0 ? 16 : strcmp(isa, "avx2") == 0 ? 8 : 4;
  const float found = dot(a, b, 1003);
  const int right = found == (float)wanted && lanes() == wanted_lanes &&
                    (count < 2 || strcmp(isa, arguments[1]) == 0);
  printf("%s: %s, %d lanes, dot product %g\n", right ? "ok" : "WRONG", isa, lanes(), found);
  return !right;
}
