#include "driver/remote/settings.h"

#include <llvm/ADT/StringExtras.h>

#include "driver/base/variables.h"

namespace kninja {
namespace {

std::string unescaped(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = 0;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           llvm::tryGetHexFromNibbles(text[i + 1], text[i + 2], byte);
    result += is_escape ? static_cast<char>(byte) : text[i];
    i += is_escape ? 2 : 0;
  }
  return result;
}

/// No error quotes the URL, since a mistyped one may have its password anywhere.
Error bad_url(std::string_view problem) { return usage_error(cat("KNINJA_REMOTE ", problem)); }

Error read_redis(const std::string& address, RemoteSettings& settings) {
  const auto [server, database] = llvm::StringRef(address).split('/');
  const bool has_port = !std::string_view(server).ends_with(']') && server.contains(':');
  const auto [host, port] =
      has_port ? server.rsplit(':') : std::pair(server, llvm::StringRef("6379"));
  unsigned number = 0;
  if (host.empty() || port.getAsInteger(10, settings.port) || settings.port < 1 ||
      settings.port > 65535 || (!database.empty() && database.getAsInteger(10, number)))
    return bad_url("is not of the form redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE]");
  settings.place = host.trim("[]").str();
  settings.database = number == 0 ? "" : std::to_string(number);
  if (settings.password.empty()) std::swap(settings.user, settings.password);
  return Error::success();
}

std::string first_set(const Environment& environment, Words names,
                      std::string_view otherwise = "") {
  for (const std::string_view name : names) {
    if (const std::string value = variable(environment, name); !trim(value).empty())
      return std::string(trim(value));
  }
  return std::string(otherwise);
}

Error read_s3(const std::string& address, const Environment& environment,
              RemoteSettings& settings) {
  settings.region = first_set(environment, {"AWS_REGION", "AWS_DEFAULT_REGION"}, "us-east-1");
  settings.user = first_set(environment, {"AWS_ACCESS_KEY_ID"});
  settings.password = first_set(environment, {"AWS_SECRET_ACCESS_KEY"});
  settings.token = first_set(environment, {"AWS_SESSION_TOKEN"});
  if (settings.certificates.empty())
    settings.certificates = first_set(environment, {"AWS_CA_BUNDLE"});
  const std::string endpoint = first_set(environment, {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"},
                                         cat("https://s3.", settings.region, ".amazonaws.com"));
  if (!starts_with_any(endpoint, {"http://", "https://"}))
    return usage_error("AWS_ENDPOINT_URL must start with http:// or https://");
  settings.place = cat(llvm::StringRef(endpoint).rtrim('/'), "/", address);
  return Error::success();
}

Error read_url(const std::string& url, const Environment& environment, RemoteSettings& settings) {
  using Kind = RemoteSettings::Kind;
  const auto [prefix, rest] = llvm::StringRef(url).split("://");
  const std::string scheme = prefix.lower();
  if (scheme == "file") {
    if (!std::string_view(rest).starts_with('/'))
      return bad_url("needs an absolute path, as in file:///shared/kninja");
    settings.shown = url;
    settings.place = unescaped(rest);
    return Error::success();
  }
  if (!is_one_of(scheme, {"redis", "rediss", "http", "https", "s3"}))
    return bad_url("must start with redis://, rediss://, http://, https://, s3:// or file://");
  const size_t at = rest.rfind('@');
  if (at != llvm::StringRef::npos) {
    const auto [user, password] = rest.substr(0, at).split(':');
    settings.user = unescaped(user);
    settings.password = unescaped(password);
  }
  const std::string address = rest.substr(at + 1).rtrim('/').str();
  if (address.empty() || address.starts_with('/')) return bad_url("names no server or bucket");
  if (address.find_first_of("?# \t\r\n") != std::string::npos)
    return bad_url("cannot hold '?', '#' or white space");
  settings.shown = cat(scheme, "://", address);
  settings.uses_tls = scheme == "rediss";
  settings.kind = scheme.starts_with("redis") ? Kind::Redis
                  : scheme == "s3"            ? Kind::S3
                                              : Kind::Http;
  if (settings.kind == Kind::Redis) return read_redis(address, settings);
  if (settings.kind == Kind::S3) return read_s3(address, environment, settings);
  const llvm::StringRef server = llvm::StringRef(address).split('/').first.rsplit(']').first;
  if (unsigned port = 0; !std::string_view(server).starts_with('[') && server.contains(':') &&
                         server.split(':').second.getAsInteger(10, port))
    return bad_url("has a port that is not a number; a password is followed by '@' and the host");
  settings.place = settings.shown;
  return Error::success();
}

}  // namespace

Expected<std::optional<RemoteSettings>> remote_settings(const Environment& environment) {
  const std::string url = first_set(environment, {"KNINJA_REMOTE"});
  if (url.empty()) return std::nullopt;
  RemoteSettings settings;
  settings.token = first_set(environment, {"KNINJA_REMOTE_TOKEN"});
  settings.secret = first_set(environment, {"KNINJA_REMOTE_SECRET"});
  settings.certificates = first_set(environment, {"KNINJA_REMOTE_CA"});
  settings.writes = is_switched_on(environment, "KNINJA_REMOTE_WRITE");
  KNINJA_TRY(read_url(url, environment, settings));
  if (settings.token.find_first_of("\r\n") != std::string::npos)
    return usage_error("the remote's token has more than one line");
  if (const std::string text = first_set(environment, {"KNINJA_REMOTE_TIMEOUT"}); !text.empty()) {
    KNINJA_ASSIGN(const uint64_t milliseconds, parse_time_limit("KNINJA_REMOTE_TIMEOUT", text));
    settings.timeout = static_cast<double>(milliseconds) / 1000;
  }
  KNINJA_ASSIGN(settings.expiry, whole_number(environment, "KNINJA_REMOTE_EXPIRY", 1'000'000'000));
  return settings;
}

bool is_remote_variable(std::string_view name) {
  return starts_with_any(name, {"KNINJA_REMOTE", "AWS_"});
}

}  // namespace kninja
