"""A kernel whose variants do set amounts of work, so that the winner does not hang on the clock."""

import ctypes
import json

# A variant sleeps for each step that SPEED is from the shape's best.
KERNEL = """
    #include <stdlib.h>
    #include <unistd.h>
    #include "factor.h"
    #ifndef FAULT
    #define FAULT 0
    #endif
    void scale(const float* x, float* out, int n) {
      int away = abs(SPEED - (n < 100 ? 1 : 3));
      if (away > 0) usleep(20000 * away);
      for (int i = 0; i < n; ++i) out[i] = FACTOR * x[i];
    #if FAULT == 1
    #error refused
    #elif FAULT == 2
      abort();
    #elif FAULT == 3
      for (;;) pause();
    #elif FAULT == 4
      out[n - 1] += 1;
    #elif FAULT == 5
      out[n] = 0;
    #elif FAULT == 6
      ((float*)x)[0] = 7;
    #elif FAULT == 7
      void defined_nowhere(void);
      defined_nowhere();
    #elif FAULT == 8
      static int calls;
      if (calls++) out[0] += 1;
    #endif
    }
"""
HARNESS = """
    #include <kninja_harness.h>
    static int n;
    static float *x, *out;
    void kninja_setup(void) {
      n = kninja_value("n");
      x = (float*)kninja_input(KNINJA_FLOAT32, n);
      out = (float*)kninja_output(KNINJA_FLOAT32, n);
    }
    void kninja_reference(void) { for (int i = 0; i < n; ++i) out[i] = 2 * x[i]; }
    void kninja_run(void* entry) { ((void (*)(const float*, float*, int))entry)(x, out, n); }
"""


def write_sources(project):
    project.write("scale.c", KERNEL)
    project.write("factor.h", "#define FACTOR 2\n")
    project.write("harness.c", HARNESS)


def tunable(project, speeds=(1, 2, 3), sizes=(8, 512), tune=None, **keys):
    if not (project.root / "scale.c").exists():
        write_sources(project)
    kernel = {
        "source": "scale.c",
        "entry": "scale",
        "variants": {"SPEED": list(speeds)},
        "tune": {"harness": "harness.c", "shapes": [{"n": n} for n in sizes], **(tune or {})},
        "dispatch": {"fallback": {"SPEED": 2}},
        **keys,
    }
    project.manifest([{key: value for key, value in kernel.items() if value is not None}])


def tune(project, *arguments, **options):
    return json.loads(project.kninja("tune", "--json", *arguments, **options).stdout)


def winners(report):
    return [shape["winner"] for shape in report["shapes"]]


def chosen(project, *sizes):
    """The variant that the built library picks for each size, once its values are checked."""
    library = project.load()
    library.scale_variant.restype = ctypes.c_char_p
    for n in sizes:
        out = (ctypes.c_float * n)()
        library.scale((ctypes.c_float * n)(*range(n)), out, n)
        assert list(out) == [2 * i for i in range(n)]
    return [library.scale_variant(n).decode() for n in sizes]
