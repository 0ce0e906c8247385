/* Picks among a library's builds for several ISAs. The tables follow this text. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#if defined(__x86_64__)
#include <cpuid.h>
#include <unistd.h>
#else
#include <sys/auxv.h>
#include <sys/prctl.h>
#endif

struct Feature {
  unsigned leaf, subleaf, word, bit, state;
};

/* The builds of one list stand together, the least demanding first. */
struct Build {
  const char* isa;
  int list;
  int rank; /* Into the names of this machine's ISAs. */
  const struct Feature* features;
  int feature_count;
  void* const* code; /* One for each slot of the list. */
  void** slots;
  int slot_count;
  int chosen;
};

#if defined(__x86_64__)
static int has_feature(const struct Feature* feature) {
  unsigned answer[4] = {0, 0, 0, 0};
  unsigned saved = 0;
  __get_cpuid(1, &answer[0], &answer[1], &answer[2], &answer[3]);
  if (answer[2] & bit_OSXSAVE) __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  return (saved & feature->state) == feature->state &&
         __get_cpuid_count(feature->leaf, feature->subleaf, &answer[0], &answer[1], &answer[2],
                           &answer[3]) &&
         (answer[feature->word] >> feature->bit & 1);
}

/* Linux lets a process use the tile registers only once it has asked. */
static int is_permitted(const char* isa) {
  const long arch_prctl = 158, request_permission = 0x1023, tile_data = 18;
  return strcmp(isa, "amx") != 0 || syscall(arch_prctl, request_permission, tile_data) == 0;
}
#else
static int has_feature(const struct Feature* feature) {
  return getauxval(feature->leaf) >> feature->bit & 1;
}

static int is_permitted(const char* isa) {
  return strcmp(isa, "sve256") != 0 || (prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK) == 32;
}
#endif

static int can_run(const struct Build* build) {
  for (int i = 0; i < build->feature_count; ++i) {
    if (!has_feature(&build->features[i])) return 0;
  }
  return is_permitted(build->isa);
}

/* KNINJA_ISA can only lower the choice, so no value of it leads to an illegal instruction. */
static int highest_rank(const char* const* names, int count) {
  const char* wanted = getenv("KNINJA_ISA");
  if (wanted == NULL || *wanted == '\0') return count;
  for (int rank = 0; rank < count; ++rank) {
    if (strcmp(wanted, names[rank]) == 0) return rank;
  }
  fprintf(stderr, "kninja: KNINJA_ISA is '%s', which is no ISA of this machine; ignoring it\n",
          wanted);
  return count;
}

/* Returns the best ISA that it chose, or NULL. */
static const char* choose(struct Build* builds, int count, int highest) {
  const struct Build* best = NULL;
  for (int first = 0, end = 0; first < count; first = end) {
    struct Build* chosen = NULL;
    for (; end < count && builds[end].list == builds[first].list; ++end) {
      if ((chosen == NULL || builds[end].rank <= highest) && can_run(&builds[end]))
        chosen = &builds[end];
    }
    if (chosen == NULL) continue;
    chosen->chosen = 1;
    for (int i = 0; i < chosen->slot_count; ++i) chosen->slots[i] = chosen->code[i];
    if (best == NULL || chosen->rank > best->rank) best = chosen;
  }
  return best == NULL ? NULL : best->isa;
}

static void refuse(const char* library, const char* isas) {
  fprintf(stderr, "kninja: a kernel of %s was called, but this CPU runs none of its builds: %s\n",
          library, isas);
  abort();
}

/* A linker leaves `calls` null if it has dropped them as a copy of others. */
__attribute__((unused)) static void run_calls(const struct Build* build, void (*const* calls)(void),
                                              int count, int backwards) {
  for (int i = 0; build->chosen && calls != NULL && i < count; ++i)
    calls[backwards ? count - 1 - i : i]();
}
