#include "rules/constants/tables.h"

namespace kninja {
namespace {

constexpr std::string_view kTensorType = R"(#ifndef KNINJA_TENSOR_1
#define KNINJA_TENSOR_1
typedef struct kninja_tensor {
  const char* name;
  const char* dtype; /* As safetensors spells it: "F32", "BF16", "I64". Raw bytes are "U8". */
  const int64_t* shape;
  uint64_t rank;
  uint64_t size; /* In bytes. */
  void* data;    /* Write to it only if it is writable. */
  bool writable;
} kninja_tensor;
#endif
)";

constexpr std::string_view kBinaryType = R"(#ifndef KNINJA_DEVICE_BINARY_1
#define KNINJA_DEVICE_BINARY_1
typedef struct kninja_device_binary {
  const char* kernel;
  const char* arch;
  const void* data;
  uint64_t size;
  uint32_t block[3];
  uint32_t warps;
  uint32_t shared_memory;
} kninja_device_binary;
#endif
)";

// In the texts below, @ stands for the library's name.
constexpr std::string_view kTensorFunctions = R"(
size_t @_tensor_count(void) { return sizeof tensors / sizeof *tensors; }

const kninja_tensor* @_tensor_at(size_t index) {
  return index < @_tensor_count() ? &tensors[index] : NULL;
}

const kninja_tensor* @_tensor(const char* name) {
  for (size_t low = 0, high = @_tensor_count(); name != NULL && low < high;) {
    const size_t middle = low + (high - low) / 2;
    const int order = __builtin_strcmp(name, tensors[middle].name);
    if (order == 0) return &tensors[middle];
    if (order < 0) high = middle; else low = middle + 1;
  }
  return NULL;
}
)";

constexpr std::string_view kBinaryFunction = R"(
const kninja_device_binary* @_device_binary(const char* kernel, const char* arch) {
  for (size_t i = 0; kernel != NULL && arch != NULL && i < sizeof binaries / sizeof *binaries; ++i) {
    if (!__builtin_strcmp(kernel, binaries[i].kernel) && !__builtin_strcmp(arch, binaries[i].arch)) {
      return &binaries[i];
    }
  }
  return NULL;
}
)";

constexpr std::string_view kSystemIncludes = R"(#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
)";

// The segment is mapped read-only and private, so its writable part needs only this.
constexpr std::string_view kUnprotect = R"(
__attribute__((constructor(100))) static void unprotect(void) {
  const uintptr_t start = (uintptr_t)kninja_@_writable;
  const uintptr_t into_page = start % (uintptr_t)sysconf(_SC_PAGESIZE);
  if (mprotect((void*)(start - into_page), into_page + writable_size, PROT_READ | PROT_WRITE)) {
    perror("@: cannot make its constants writable");
  }
}
)";

constexpr std::string_view kSideFunctions = R"(
enum { side_count = sizeof side / sizeof *side };
struct side_head {
  char magic[8];
  uint64_t version, length, count;
  char signature[64];
  uint64_t offsets[side_count];
};
static bool side_mapped;
static char side_message[4400];

static const char* side_problem(const struct side_head* head, char* changeable, uint64_t length) {
  if (length < 96 || memcmp(head->magic, "KNINJAW\n", 8)) return "it is not a kninja weights file";
  if (head->version != 1) return "its format version is not 1";
  if (head->length != length) return "it is truncated, or has grown";
  if (head->count != side_count || length < sizeof *head || memcmp(head->signature, side_signature, 64)) {
    return "its tensors' names, types or shapes are not this library's";
  }
  const uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
  for (size_t i = 0; i < side_count; ++i) {
    const kninja_tensor* tensor = &tensors[side[i].index];
    const uint64_t offset = head->offsets[i];
    if (offset < sizeof *head || offset > length || tensor->size > length - offset || offset % side[i].align) {
      return "it is damaged";
    }
    if (tensor->writable && tensor->size > 0 &&
        mprotect(changeable + offset / page * page, offset % page + tensor->size, PROT_READ | PROT_WRITE)) {
      return strerror(errno);
    }
  }
  return NULL;
}

const char* @_load_weights(const char* path) {
  struct stat status;
  /* Writable tensors get a mapping of their own, as they may share pages with the rest. */
  void *map = MAP_FAILED, *changeable = MAP_FAILED;
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  const bool opened = file >= 0 && fstat(file, &status) == 0;
  if (opened && status.st_size > 0) map = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  if (map != MAP_FAILED) changeable = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  const char* problem = changeable != MAP_FAILED ? side_problem(map, changeable, status.st_size)
                        : opened && status.st_size == 0 ? "it is empty" : strerror(errno);
  if (file >= 0) close(file);
  if (problem != NULL) {
    snprintf(side_message, sizeof side_message, "%s: %s", path, problem);
    if (map != MAP_FAILED) munmap(map, status.st_size);
    if (changeable != MAP_FAILED) munmap(changeable, status.st_size);
    return side_message;
  }
  for (size_t i = 0; i < side_count; ++i) {
    kninja_tensor* tensor = &tensors[side[i].index];
    tensor->data = (char*)(tensor->writable ? changeable : map) + ((struct side_head*)map)->offsets[i];
  }
  side_mapped = true;
  return NULL;
}

const char* @_weights_error(void) { return side_mapped ? NULL : side_message; }

/* Before the kernels' own initialisers, which may want the tensors. */
__attribute__((constructor(101))) static void side_load(void) {
  char own[4096] = "", path[4400];
  Dl_info info;
  struct link_map* object = NULL;
  if (dladdr1(side_message, &info, (void**)&object, RTLD_DL_LINKMAP) && object->l_name[0]) {
    snprintf(own, sizeof own, "%s", object->l_name);
  } else if (readlink("/proc/self/exe", own, sizeof own - 1) < 0) {
    own[0] = 0;
  }
  const char* slash = strrchr(own, '/');
  snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash - own) + 1 : 0, own, side_name);
  @_load_weights(path);
}
)";

/// Shapes share one array: a compound literal for each would cost the compiler far more memory.
std::string tensor_row(const Tensor& tensor, const std::string& data, Strings& extents) {
  const std::string shape = "shapes + " + std::to_string(extents.size());
  for (const uint64_t extent : tensor.shape) extents.push_back(std::to_string(extent));
  return cat("  {", c_quote(tensor.name), ", \"", tensor.dtype, "\", ", shape, ", ",
             std::to_string(tensor.shape.size()), ", ", std::to_string(tensor.size), ", ", data,
             ", ", tensor.writable ? "true" : "false", "},\n");
}

std::string binary_row(const DeviceBinary& binary, const std::string& data) {
  const DeviceBinarySpec& spec = binary.spec;
  return cat("  {", c_quote(spec.kernel), ", ", c_quote(spec.arch), ", ", data, ", ",
             std::to_string(binary.bytes.size), ", {", std::to_string(spec.block.at(0)), ", ",
             std::to_string(spec.block.at(1)), ", ", std::to_string(spec.block.at(2)), "}, ",
             std::to_string(spec.warps), ", ", std::to_string(spec.shared_memory), "},\n");
}

}  // namespace

std::string constants_source(const std::string& library, const Constants& constants,
                             const std::string& side_file, bool has_segments) {
  const std::string name = as_identifier(library);
  const bool has_side = !constants.side_signature.empty();
  const Layout writable = lay_out(constants, Area::Writable);
  const bool unprotects = has_segments && is_segment(writable);
  std::string text = cat(has_side || unprotects ? kSystemIncludes : "",
                         "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n",
                         kTensorType, kBinaryType);
  std::map<const Tensor*, std::string> addresses;
  for (const Area area : {Area::ReadOnly, Area::Writable}) {
    const Layout layout = lay_out(constants, area);
    if (!layout.offsets.empty()) text += cat("extern char ", area_symbol(library, area), "[];\n");
    for (const auto& [tensor, offset] : layout.offsets)
      addresses[tensor] = cat(area_symbol(library, area), " + ", std::to_string(offset));
  }

  if (unprotects) {
    text += cat("static const uint64_t writable_size = ", std::to_string(writable.size), ";\n",
                replace_all(kUnprotect, "@", name));
  }

  std::string rows;
  std::string side_rows;
  Strings extents = {"0"};
  for (const Tensor& tensor : constants.tensors) {
    rows += tensor_row(tensor, tensor.side ? "NULL" : addresses[&tensor], extents);
    if (tensor.side)
      side_rows += cat("  {", std::to_string(&tensor - constants.tensors.data()), ", ",
                       std::to_string(tensor.align), "},\n");
  }
  if (constants.has_tensor_files)
    text += cat("static const int64_t shapes[] = {", join(extents, ","), "};\n", "static ",
                has_side ? "" : "const ", "kninja_tensor tensors[] = {\n", rows, "};\n",
                replace_all(kTensorFunctions, "@", name));
  if (has_side) {
    text += cat("static const struct { uint32_t index, align; } side[] = {\n", side_rows, "};\n",
                "static const char side_signature[] = \"", constants.side_signature, "\";\n",
                "static const char side_name[] = ", c_quote(side_file), ";\n",
                replace_all(kSideFunctions, "@", name));
  }
  rows.clear();
  for (const DeviceBinary& binary : constants.binaries)
    rows += binary_row(binary, addresses[&binary.bytes]);
  if (!rows.empty())
    text += cat("static const kninja_device_binary binaries[] = {\n", rows, "};\n",
                replace_all(kBinaryFunction, "@", name));
  return text;
}

std::string_view device_binary_type() { return kBinaryType; }

std::string constants_declarations(const std::string& library, const Constants& constants,
                                   Audience audience) {
  std::string text;
  for (const Tensor& tensor : constants.tensors) {
    if (!tensor.declared) continue;
    // Declared as arrays, the two would be separate objects to a compiler, and a linker would copy
    // each into a program by itself. Pointers that the loader fills in have neither fault.
    const char* type = tensor.writable ? "unsigned char" : "const unsigned char";
    for (const std::string& symbol : {tensor.symbol + "_start", tensor.symbol + "_end"}) {
      if (audience == Audience::Kernel) {
        // Kernels are position-independent, and a variable for each file would keep them from
        // batching.
        text += cat("extern ", type, " ", symbol, "[];\n");
        continue;
      }
      text += cat("extern ", type, " kninja_", symbol, "[] __asm__(\"", symbol, "\");\n", "static ",
                  type, "* volatile ", symbol, " __asm__(\"kninja_pointer_to_", symbol,
                  "\")\n    __attribute__((unused)) = kninja_", symbol, ";\n");
    }
  }
  if (constants.has_tensor_files) {
    text +=
        cat("\n", kTensorType,
            "const kninja_tensor* @_tensor(const char* name); /* NULL if there is none. */\n",
            "const kninja_tensor* @_tensor_at(size_t index);  /* In the order of their names. */\n",
            "size_t @_tensor_count(void);\n\n");
  }
  if (!constants.side_signature.empty()) {
    text +=
        "const char* @_weights_error(void);            /* NULL if the side file is mapped. */\n"
        "const char* @_load_weights(const char* path); /* NULL, or why it was refused. */\n\n";
  }
  if (!constants.binaries.empty()) {
    text += cat(
        kBinaryType,
        "const kninja_device_binary* @_device_binary(const char* kernel, const char* arch);\n\n");
  }
  return replace_all(text, "@", as_identifier(library));
}

}  // namespace kninja
