#include "rules/constants/embed.h"

#include <llvm/Support/MathExtras.h>

namespace kninja {
namespace {

constexpr uint64_t kLeastSegment = uint64_t{8} << 20;
/// Clears whatever a linker puts after the placeholder. It is address space, not memory.
constexpr uint64_t kSegmentGap = uint64_t{1} << 30;

std::string bounds(const Tensor& tensor, const std::string& base, uint64_t offset) {
  const auto define = [&](const std::string& name, uint64_t at, uint64_t size) {
    return cat(".globl ", name, "\n.set ", name, ",", base, "+", std::to_string(at), "\n.type ",
               name, ",%object\n.size ", name, ",", std::to_string(size), "\n");
  };
  // Protected, so that a linker refuses to copy either into a program, away from the other.
  return cat(define(tensor.symbol + "_start", offset, tensor.size),
             define(tensor.symbol + "_end", offset + tensor.size, 1), ".protected ", tensor.symbol,
             "_start,", tensor.symbol, "_end\n");
}

}  // namespace

std::string area_symbol(const std::string& library, Area area) {
  return cat("kninja_", as_identifier(library),
             area == Area::Writable ? "_writable" : "_read_only");
}

bool is_segment(const Layout& layout) { return layout.size >= kLeastSegment; }

uint64_t segment_distance(const Constants& constants, Area area) {
  const Layout read_only = lay_out(constants, Area::ReadOnly);
  // Wherever the placeholder lies, the two areas share no page.
  return kSegmentGap + (area == Area::Writable && is_segment(read_only)
                            ? llvm::alignTo(read_only.size, kLargestPage) + kLargestPage
                            : 0);
}

std::string constants_assembly(const std::string& library, const Constants& constants,
                               const std::function<std::string(const Tensor&)>& path_of,
                               bool has_segments) {
  std::string text;
  bool has_placeholder = false;
  for (const Area area : {Area::ReadOnly, Area::Writable}) {
    const Layout layout = lay_out(constants, area);
    if (layout.offsets.empty()) continue;
    const std::string base = area_symbol(library, area);
    const std::string align = cat(".balign ", std::to_string(layout.align), "\n");
    text += cat(".globl ", base, "\n.hidden ", base, "\n");
    if (has_segments && is_segment(layout)) {
      if (!std::exchange(has_placeholder, true)) {
        text += cat(".section ", kPlaceholderSection,
                    ",\"aw\",%nobits\n.balign 4096\n.Lplaceholder:\n.skip 1\n");
      }
      text += cat(".set ", base, ",.Lplaceholder+",
                  std::to_string(segment_distance(constants, area)), "\n");
    } else {
      text +=
          cat(".section ", area == Area::Writable ? ".data." : ".rodata.", base,
              area == Area::Writable ? ",\"aw\"" : ",\"a\"", ",%progbits\n", align, base, ":\n");
      for (const Tensor* tensor : layout.stored) {
        text += cat(".org ", base, "+", std::to_string(layout.offsets.at(tensor)), "\n");
        if (tensor->size == 0) continue;
        text += cat(".incbin ", replace_all(c_quote(path_of(*tensor)), "\\?", "?"), ",",
                    std::to_string(tensor->offset), ",", std::to_string(tensor->size), "\n");
      }
      text += ".byte 0\n";
    }
    for (const Tensor& tensor : constants.tensors) {
      if (tensor.area() == area && !tensor.symbol.empty())
        text += bounds(tensor, base, layout.offsets.at(&tensor));
    }
  }
  return text + ".section .note.GNU-stack,\"\",%progbits\n";
}

}  // namespace kninja
