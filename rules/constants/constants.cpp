#include "rules/constants/constants.h"

#include <llvm/Support/MathExtras.h>

#include "rules/spec/span_error.h"

namespace kninja {

std::vector<const Tensor*> Constants::all() const {
  std::vector<const Tensor*> pointers;
  pointers.reserve(tensors.size() + binaries.size());
  for (const Tensor& tensor : tensors) pointers.push_back(&tensor);
  for (const DeviceBinary& binary : binaries) pointers.push_back(&binary.bytes);
  return pointers;
}

Layout lay_out(const Constants& constants, Area area, uint64_t start) {
  std::vector<const Tensor*> tensors = constants.all();
  std::erase_if(tensors, [&](const Tensor* tensor) { return tensor->area() != area; });
  std::map<std::string_view, uint32_t> strictest;
  for (const Tensor* tensor : tensors)
    strictest[tensor->content] = std::max(strictest[tensor->content], tensor->align);

  Layout layout{.size = start};
  std::map<std::string_view, uint64_t> placed;
  for (const Tensor* tensor : tensors) {
    const uint32_t align = strictest[tensor->content];
    uint64_t offset = llvm::alignTo(layout.size, align);
    const bool is_new = tensor->writable || placed.emplace(tensor->content, offset).second;
    if (is_new) {
      layout.stored.push_back(tensor);
      layout.size = offset + tensor->size;
    } else {
      offset = placed[tensor->content];
    }
    layout.offsets[tensor] = offset;
    layout.align = std::max(layout.align, align);
  }
  return layout;
}

std::string as_identifier(std::string_view text) {
  std::string name = text.empty() || is_digit(text[0]) ? "_" : "";
  for (const char c : text) name += is_word_char(c) ? c : '_';
  return name;
}

Error name_tensors(const std::string& library, std::vector<Tensor>& tensors) {
  std::ranges::stable_sort(tensors, {}, &Tensor::name);
  const auto twin = std::ranges::adjacent_find(tensors, {}, &Tensor::name);
  if (twin != tensors.end()) {
    return usage_error(cat("the library ", library, " gets the tensor ", in_quotes(twin->name),
                           " from both ", twin->file, " and ", std::next(twin)->file,
                           "\ngive one of them a 'name', which becomes a prefix"));
  }
  std::map<std::string, size_t> uses;
  for (Tensor& tensor : tensors) {
    if (!tensor.declared && !tensor.side)
      tensor.symbol = as_identifier(cat(library, "_", tensor.name));
    ++uses[tensor.symbol];
  }
  for (Tensor& tensor : tensors) {
    if (!tensor.declared && uses[tensor.symbol] > 1) tensor.symbol.clear();
  }
  return Error::success();
}

}  // namespace kninja
