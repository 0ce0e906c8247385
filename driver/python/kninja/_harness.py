"""The native harness that stands for a Python function.

The function never runs in a trial's process. It leaves files there to read: its arrays, and a
library that makes the call. So a variant is checked and timed as with any other harness.
"""

import os
from collections.abc import Callable, Mapping
from typing import Any

from kninja._fingerprint import fingerprint

Harness = Callable[..., Any]

FOLDER_VARIABLE = "KNINJA_HARNESS_FOLDER"

# This text is in the key of stored timings, so any change to it voids them. It is C and C++.
#
# The function's folder has `sizes`, their names, and then a level of folders for each size. The
# last level has `call.so` and `buffers`, with a line for each buffer: its role (Input, Output,
# Both, or Scratch), its type, its count and its size. `N.start` and `N.wanted` are its bytes.
_CODE = """
#include <dlfcn.h>
#include <kninja_harness.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char folder[8192];
static size_t buffer_count;
static void** buffers;
static size_t* wanted_sizes;
static void (*call)(void*, void**, int64_t (*)(const char*));

static const char* in_folder(const char* name) {
  static char path[sizeof folder + 256];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return path;
}

static void fill(size_t index, const char* suffix, size_t size) {
  char name[64];
  snprintf(name, sizeof name, "%zu.%s", index, suffix);
  FILE* file = fopen(in_folder(name), "rb");
  void* bytes = kninja_link.gpu_copy ? malloc(size + 1) : buffers[index];
  if (!file || !bytes || fread(bytes, 1, size, file) != size) kninja_fail("cannot read an array");
  fclose(file);
  if (!kninja_link.gpu_copy) return;
  const char* error = kninja_link.gpu_copy(buffers[index], bytes, size);
  if (error) kninja_fail(error);
  free(bytes);
}

static void add_buffer(char role, int type, size_t count, size_t size) {
  const size_t index = buffer_count++;
  buffers = (void**)realloc(buffers, buffer_count * sizeof *buffers);
  wanted_sizes = (size_t*)realloc(wanted_sizes, buffer_count * sizeof *wanted_sizes);
  wanted_sizes[index] = role == 'O' || role == 'B' ? size : 0;
  if (role != 'S') {
    buffers[index] = role == 'I' ? kninja_input(type, count) : kninja_output(type, count);
  } else if (!kninja_link.gpu_allocate) {
    buffers[index] = (void*)(((uintptr_t)malloc(size + 4096) + 4095) & ~(uintptr_t)4095);
  } else if (kninja_link.gpu_allocate(&buffers[index], size)) {
    kninja_fail("cannot allocate a buffer");
  }
  if (role != 'O') fill(index, "start", size);
}

void kninja_setup(void) {
  char name[256], role;
  int type;
  size_t count, size;
  const char* root = getenv("@VARIABLE@");
  if (!root) kninja_fail("it is a Python function, which only kninja.tune() can run");
  snprintf(folder, sizeof folder, "%s/@FINGERPRINT@", root);
  FILE* file = fopen(in_folder("sizes"), "r");
  while (file && fscanf(file, "%255s", name) == 1) {
    const size_t end = strlen(folder);
    snprintf(folder + end, sizeof folder - end, "/%lld", (long long)kninja_value(name));
  }
  file = fopen(in_folder("buffers"), "r");
  if (!file) kninja_fail("its arrays are missing");
  while (fscanf(file, " %c %d %zu %zu", &role, &type, &count, &size) == 4)
    add_buffer(role, type, count, size);
  void* library = dlopen(in_folder("call.so"), RTLD_NOW);
  void* address = library ? dlsym(library, "call") : NULL;
  if (!address) kninja_fail(dlerror());
  memcpy(&call, &address, sizeof call);
}

void kninja_reference(void) {
  for (size_t index = 0; index < buffer_count; ++index) {
    if (wanted_sizes[index]) fill(index, "wanted", wanted_sizes[index]);
  }
}

void kninja_run(void* entry) { call(entry, buffers, kninja_link.value); }
"""
_SUFFIXES = {".c": "c", ".cu": "cuda", ".hip": "hip"}


def _language(kernel: Mapping[str, Any], library: Mapping[str, Any]) -> str:
    """The kernel's own, so that its memory is the kernel's, and the library's flags suit it."""
    suffix = os.path.splitext(kernel.get("source", ""))[1]
    language: str = kernel.get("language") or _SUFFIXES.get(suffix, "cpp")
    if language != "triton":
        return language if language in _SUFFIXES.values() else "cpp"
    archs = {
        key for keys in (kernel, library) for key in ("cuda_archs", "hip_archs") if keys.get(key)
    }
    return "hip" if archs == {"hip_archs"} else "cuda"


def code_for(digest: str) -> str:
    return _CODE.replace("@VARIABLE@", FOLDER_VARIABLE).replace("@FINGERPRINT@", digest)


def replace_function(kernel: dict[str, Any], library: Mapping[str, Any]) -> dict[str, Harness]:
    """If the kernel's harness is a function, puts code in its place. Returns it by fingerprint."""
    tune = kernel.get("tune")
    harness = tune.get("harness") if isinstance(tune, Mapping) else None
    keys = dict(harness) if isinstance(harness, Mapping) else {"code": harness}
    if not callable(function := keys.get("code")):
        return {}
    digest = fingerprint(function)
    keys = {"language": _language(kernel, library)} | keys | {"code": code_for(digest)}
    kernel["tune"] = {**kernel["tune"], "harness": keys}
    return {digest: function}
