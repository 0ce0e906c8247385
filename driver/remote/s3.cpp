#include "driver/remote/s3.h"

#include <llvm/ADT/StringExtras.h>

#include "driver/remote/hmac.h"

namespace kninja {
namespace {

size_t start_of_host(std::string_view url) { return url.find("://") + 3; }
size_t start_of_path(std::string_view url) { return url.find('/', start_of_host(url)); }

}  // namespace

std::string s3_url(std::string_view url) {
  std::string encoded(url.substr(0, start_of_path(url)));
  for (const char c : url.substr(encoded.size())) {
    const bool stays = is_word_char(c) || contains("-.~/%", {&c, 1});
    encoded += stays ? std::string(1, c) : "%" + llvm::toHex(llvm::StringRef(&c, 1));
  }
  return encoded;
}

Expected<Strings> s3_headers(const RemoteSettings& settings, std::string_view method,
                             std::string_view url, std::string_view body, std::time_t time) {
  std::tm parts{};
  std::array<char, 32> buffer{};
  std::strftime(buffer.data(), buffer.size(), "%Y%m%dT%H%M%SZ", ::gmtime_r(&time, &parts));
  const std::string moment = buffer.data();
  const std::string content = digest_of(body).hex();
  const size_t host = start_of_host(url);
  // In the order of their names.
  Strings headers = {cat("host:", url.substr(host, start_of_path(url) - host)),
                     "x-amz-content-sha256:" + content, "x-amz-date:" + moment};
  if (!settings.token.empty()) headers.push_back("x-amz-security-token:" + settings.token);
  Strings names;
  for (const std::string& header : headers) names.push_back(header.substr(0, header.find(':')));

  const std::string request = cat(method, "\n", url.substr(start_of_path(url)), "\n\n",
                                  join(headers, "\n"), "\n\n", join(names, ";"), "\n", content);
  const Strings scope = {moment.substr(0, 8), settings.region, "s3", "aws4_request"};
  std::string key = "AWS4" + settings.password;
  for (const std::string& part : scope) {
    KNINJA_ASSIGN(const Digest next, keyed_digest(key, part));
    key.assign(next.bytes.begin(), next.bytes.end());
  }
  KNINJA_ASSIGN(const Digest signature,
                keyed_digest(key, cat("AWS4-HMAC-SHA256\n", moment, "\n", join(scope, "/"), "\n",
                                      digest_of(request).hex())));
  for (std::string& header : headers) header.insert(header.find(':') + 1, " ");
  headers.push_back(cat("Authorization: AWS4-HMAC-SHA256 Credential=", settings.user, "/",
                        join(scope, "/"), ", SignedHeaders=", join(names, ";"),
                        ", Signature=", signature.hex()));
  return headers;
}

std::string s3_error_field(std::string_view answer, std::string_view element) {
  constexpr size_t kLongest = 40;
  const std::string text =
      llvm::StringRef(answer).split(cat("<", element, ">")).second.split('<').first.str();
  return text.size() <= kLongest && is_identifier(replace_all(text, "-", "_")) ? text : "";
}

bool s3_may_hide_miss(std::string_view answer) {
  // Only within one account does the message say which right is lacking.
  return s3_error_field(answer, "Code") == "AccessDenied" &&
         !contains_any(answer, {"s3:GetObject", "kms:", "<HeadersNotSigned>"});
}

}  // namespace kninja
