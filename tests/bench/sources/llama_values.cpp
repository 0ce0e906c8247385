// Checks llama.cpp's samplers and its handling of text, neither of which needs a model.

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "llama.h"
#include "unicode.h"

namespace {

void expect(bool right, const char* what) {
  if (right) return;
  std::fprintf(stderr, "wrong values from %s\n", what);
  std::exit(1);
}

void apply(llama_sampler* sampler, llama_token_data_array& tokens) {
  llama_sampler_apply(sampler, &tokens);
  llama_sampler_free(sampler);
}

void check_samplers() {
  // Each whole number below 1000 is the logit of one token: 37 and 973 are inverses modulo 1000.
  std::vector<llama_token_data> all;
  for (int id = 0; id < 1000; ++id) all.push_back({id, static_cast<float>(id * 37 % 1000), 0});
  llama_token_data_array tokens{all.data(), all.size(), -1, false};

  apply(llama_sampler_init_greedy(), tokens);
  expect(tokens.selected == 999 * 973 % 1000, "the greedy sampler");

  apply(llama_sampler_init_top_k(200), tokens);
  expect(tokens.size == 200, "top-k");
  for (int i = 0; i < 200; ++i) expect(tokens.data[i].id == (999 - i) * 973 % 1000, "top-k");

  // At this temperature each token is half as likely as the one before it.
  apply(llama_sampler_init_temp(1 / std::log(2.0F)), tokens);
  apply(llama_sampler_init_top_p(0.9F, 1), tokens);
  expect(tokens.size == 4, "top-p");
  for (int i = 0; i < 4; ++i)
    expect(std::abs(tokens.data[i].p - std::ldexp(0.5F, -i)) < 1e-3F, "the softmax");
}

void check_text() {
  expect(unicode_cpts_from_utf8("a\u00e9\u20ac") == std::vector<uint32_t>{0x61, 0xe9, 0x20ac},
         "the UTF-8 decoder");
  expect(unicode_tolower(0x3a9) == 0x3c9, "the case tables");
  const std::vector<std::string> words{"caf\u00e9", " ", "42", "!"};
  expect(unicode_regex_split("caf\u00e9 42!", {"\\p{L}+|\\p{N}+"}, false) == words, "the splitter");
}

}  // namespace

int main() {
  check_samplers();
  check_text();
  std::puts("four samplers, and the decoding and splitting of text, were run");
}
