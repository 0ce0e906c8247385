#include "rules/spec/variants.h"

#include <gtest/gtest.h>

namespace kninja {
namespace {

VariantAxes gemm_axes() { return {{"DTYPE", {"float", "half"}}, {"TILE", {"64", "128"}}}; }

std::string kept(std::string_view where) {
  const VariantAxes axes = gemm_axes();
  const Expression tree = llvm::cantFail(parse_expression(where, axis_names(axes)));
  auto selected = select_combinations(axes, tree);
  if (!selected) return llvm::toString(selected.takeError());
  Strings labels;
  for (const size_t index : *selected) labels.push_back(variant_label(combination(axes, index)));
  return join(labels, " ");
}

std::string symbol(std::string_view text, const std::string& value) {
  const VariantAxes axes = {{"N", {value}}};
  auto pattern = SymbolPattern::parse(text, axes);
  if (!pattern) return llvm::toString(pattern.takeError());
  auto result = pattern->symbol(combination(axes, 0));
  return result ? *result : llvm::toString(result.takeError());
}

TEST(Variants, WhereFiltersInManifestOrder) {
  EXPECT_EQ(kept("TILE <= 64 or DTYPE == 'half'"),
            "DTYPE=float,TILE=64 DTYPE=half,TILE=64 DTYPE=half,TILE=128");
}

TEST(Variants, ErrorNamesTheCombination) {
  EXPECT_EQ(kept("1 // (TILE - 128)"), "division by zero, with DTYPE=float,TILE=128");
}

TEST(Variants, CountSaturates) {
  EXPECT_EQ(count_combinations({}), 1U);
  EXPECT_EQ(count_combinations(VariantAxes(64, {"A", {"0", "1"}})), kMaxCombinations + 1);
}

TEST(Variants, StandardSymbol) {
  const VariantAxes axes = gemm_axes();
  EXPECT_EQ(llvm::cantFail(SymbolPattern::standard("gemm", axes).symbol(combination(axes, 3))),
            "gemm_half_128");
  EXPECT_EQ(llvm::cantFail(SymbolPattern::standard("gemm", {}).symbol({})), "gemm");
}

TEST(Variants, ValuesBecomeIdentifiers) {
  EXPECT_EQ(symbol("f_{N}", "-1"), "f_m1");
  EXPECT_EQ(symbol("f_{N}x{N}", "0.5"), "f_0_5x0_5");
  EXPECT_EQ(symbol("{N}_f", "unsigned int"), "unsigned_int_f");
}

TEST(Variants, BadPatterns) {
  EXPECT_EQ(symbol("f_{M}", "1"), "unknown variant 'M'");
  EXPECT_EQ(symbol("f_{N", "1"), "this '{' is never closed");
  EXPECT_EQ(symbol("f-{N}", "1"), "this character cannot be in a symbol");
  EXPECT_EQ(symbol("{N}_f", "1"), "the symbol '1_f' is not a C identifier");
  EXPECT_EQ(symbol("f{N}", std::string(5000, 'x')), "the symbol is longer than 4096 bytes");
}

}  // namespace
}  // namespace kninja
