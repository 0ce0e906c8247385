// The buffer protocol, for a module that keeps to Python 3.10's stable ABI. It joined that ABI in
// 3.11, unchanged: 3.10 exports the same functions, and only its headers hide them.
#pragma once

#include <nanobind/nanobind.h>

#if defined(Py_LIMITED_API) && Py_LIMITED_API < 0x030B0000

extern "C" {

struct Py_buffer {
  void* buf;
  PyObject* obj;
  Py_ssize_t len;
  Py_ssize_t itemsize;
  int readonly;
  int ndim;
  char* format;
  Py_ssize_t* shape;
  Py_ssize_t* strides;
  Py_ssize_t* suboffsets;
  void* internal;
};

PyAPI_FUNC(int) PyObject_CheckBuffer(PyObject* object);
PyAPI_FUNC(int) PyObject_GetBuffer(PyObject* object, Py_buffer* buffer, int flags);
PyAPI_FUNC(int) PyBuffer_IsContiguous(const Py_buffer* buffer, char order);
PyAPI_FUNC(void) PyBuffer_Release(Py_buffer* buffer);
}

#define PyBUF_FULL_RO 0x11C

#endif
