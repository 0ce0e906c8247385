// HTTP, HTTPS and S3, with the requests of a call in parallel.
#include "driver/remote/action_result.h"
#include "driver/remote/curl_library.h"
#include "driver/remote/transport.h"

namespace kninja {
namespace {

// libcurl's options and answers are of type long.
using Long = long;

constexpr size_t kMostRequests = 64;

enum class Method : uint8_t { Get, Head, Put };

class Http : public Transport {
 public:
  Http(const CurlLibrary& curl, const RemoteSettings& settings, Patience& patience)
      : curl_(curl),
        settings_(settings),
        patience_(patience),
        multi_(curl.multi_init(), curl.multi_cleanup) {
    curl_.multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, Long{kMostRequests});
  }

  Expected<Values> get(Space space, const std::vector<Digest>& addresses) override {
    KNINJA_ASSIGN(Values values, perform(Method::Get, space, addresses, {}));
    for (std::optional<std::string>& value : values) {
      if (value && space == Space::Actions) value = from_action_result(*value).value_or("");
    }
    return values;
  }

  Expected<std::vector<bool>> has(Space space, const std::vector<Digest>& addresses) override {
    KNINJA_ASSIGN(const Values values, perform(Method::Head, space, addresses, {}));
    std::vector<bool> present;
    for (const std::optional<std::string>& value : values) present.push_back(value.has_value());
    return present;
  }

  Error put(Space space, const Uploads& values) override {
    std::vector<Digest> addresses;
    Strings bodies;
    for (const auto& [address, value] : values) {
      addresses.push_back(address);
      bodies.push_back(space == Space::Actions ? as_action_result(value) : value);
    }
    return perform(Method::Put, space, addresses, bodies).takeError();
  }

 private:
  struct Transfer {
    Transfer(Http& http, size_t index) : http(http), index(index), easy(http.curl_.easy_init()) {}
    Transfer(const Transfer&) = delete;
    Transfer& operator=(const Transfer&) = delete;
    ~Transfer() {
      http.curl_.multi_remove_handle(http.multi_.get(), easy);
      http.curl_.easy_cleanup(easy);
      http.curl_.slist_free_all(headers);
    }

    template <class T>
    bool set(CURLoption option, T value) {
      return http.curl_.easy_setopt(easy, option, value) == CURLE_OK;
    }
    void add_header(const std::string& line) {
      headers = http.curl_.slist_append(headers, line.c_str());
    }

    Http& http;
    size_t index;
    CURL* easy;
    curl_slist* headers = nullptr;
    std::string received;
    curl_off_t sent = 0;
    std::array<char, CURL_ERROR_SIZE> error{};
  };

  static size_t on_bytes(char* bytes, size_t, size_t size, void* data) {
    Transfer& transfer = *static_cast<Transfer*>(data);
    transfer.http.patience_.earn(size, 0);
    return transfer.received.append(bytes, size).size() > kLargestValue ? 0 : size;
  }

  static int on_progress(void* data, curl_off_t, curl_off_t, curl_off_t, curl_off_t sent) {
    Transfer& transfer = *static_cast<Transfer*>(data);
    if (sent > transfer.sent)
      transfer.http.patience_.earn(sent - std::exchange(transfer.sent, sent), 0);
    return 0;
  }

  Error add_credentials(Transfer& transfer, std::string_view body) const {
    const bool is_s3 = settings_.kind == RemoteSettings::Kind::S3;
    if (!settings_.token.empty())
      transfer.add_header((is_s3 ? "x-amz-security-token: " : "Authorization: Bearer ") +
                          settings_.token);
    if (settings_.user.empty()) return Error::success();
    transfer.set(CURLOPT_USERNAME, settings_.user.c_str());
    transfer.set(CURLOPT_PASSWORD, settings_.password.c_str());
    if (!is_s3) return Error::success();
    transfer.add_header("x-amz-content-sha256: " + digest_of(body).hex());
    return transfer.set(CURLOPT_AWS_SIGV4, cat("aws:amz:", settings_.region, ":s3").c_str())
               ? Error::success()
               : failure("S3 needs libcurl 7.75 or later");
  }

  Error start(Transfer& transfer, Method method, const std::string& url, std::string_view body) {
    transfer.set(CURLOPT_URL, url.c_str());
    transfer.set(CURLOPT_NOSIGNAL, Long{1});
    // A handshake for each of many connections would cost more than the transfers.
    transfer.set(CURLOPT_PIPEWAIT, Long{url.starts_with("https")});
    transfer.set(CURLOPT_USERAGENT, "kninja");
    transfer.set(CURLOPT_ERRORBUFFER, transfer.error.data());
    transfer.set(CURLOPT_WRITEFUNCTION, &on_bytes);
    transfer.set(CURLOPT_WRITEDATA, &transfer);
    transfer.set(CURLOPT_XFERINFOFUNCTION, &on_progress);
    transfer.set(CURLOPT_XFERINFODATA, &transfer);
    transfer.set(CURLOPT_NOPROGRESS, Long{0});
    if (!settings_.certificates.empty())
      transfer.set(CURLOPT_CAINFO, settings_.certificates.c_str());
    if (method == Method::Head) transfer.set(CURLOPT_NOBODY, Long{1});
    if (method == Method::Put) {
      // libcurl signs a body only if it is given this way.
      transfer.set(CURLOPT_POSTFIELDSIZE, static_cast<Long>(body.size()));
      transfer.set(CURLOPT_POSTFIELDS, body.data());
      transfer.set(CURLOPT_CUSTOMREQUEST, "PUT");
      transfer.add_header("Content-Type: application/octet-stream");
    }
    KNINJA_TRY(add_credentials(transfer, body));
    transfer.set(CURLOPT_HTTPHEADER, transfer.headers);
    return curl_.multi_add_handle(multi_.get(), transfer.easy) == CURLM_OK
               ? Error::success()
               : failure("libcurl cannot start a request");
  }

  Expected<std::optional<std::string>> finish(Transfer& transfer, Method method,
                                              CURLcode code) const {
    if (transfer.received.size() > kLargestValue) return failure("an answer is too large");
    if (code != CURLE_OK)
      return failure(transfer.error[0] != 0 ? transfer.error.data() : curl_.easy_strerror(code));
    Long status = 0;
    curl_.easy_getinfo(transfer.easy, CURLINFO_RESPONSE_CODE, &status);
    if (status / 100 == 2) return std::move(transfer.received);
    // S3 hides whether a key exists from one who may not list the bucket.
    const bool hidden = settings_.kind == RemoteSettings::Kind::S3 && status == 403 &&
                        (method == Method::Head || contains(transfer.received, "s3:ListBucket"));
    if (method != Method::Put &&
        (hidden || (status == 404 && !contains(transfer.received, "NoSuchBucket"))))
      return std::nullopt;
    // The rest of S3's answer may quote the request, with its credentials.
    const std::string cause = llvm::StringRef(transfer.received)
                                  .split("<Code>")
                                  .second.split('<')
                                  .first.substr(0, 40)
                                  .str();
    return failure(cat("it answered a ", method == Method::Put ? "write" : "read",
                       " with HTTP status ", std::to_string(status),
                       is_identifier(cause) ? cat(" (", cause, ")") : "",
                       status == 401 || status == 403 ? "; check the credentials"
                       : status == 507                ? ", so it is full"
                                                      : ""));
  }

  Expected<Values> perform(Method method, Space space, const std::vector<Digest>& addresses,
                           const Strings& bodies) {
    Values values(addresses.size());
    std::map<CURL*, std::unique_ptr<Transfer>> running;
    for (size_t next = 0; next < addresses.size() || !running.empty();) {
      for (; next < addresses.size() && running.size() < kMostRequests; ++next) {
        auto transfer = std::make_unique<Transfer>(*this, next);
        KNINJA_TRY(start(*transfer, method,
                         cat(settings_.place, "/", space_name(space), "/", addresses[next].hex()),
                         bodies.empty() ? std::string_view() : bodies[next]));
        CURL* easy = transfer->easy;
        running[easy] = std::move(transfer);
      }
      int count = 0;
      curl_.multi_perform(multi_.get(), &count);
      KNINJA_TRY(patience_.check());
      const size_t before = running.size();
      while (const CURLMsg* message = curl_.multi_info_read(multi_.get(), &count)) {
        const auto ended = running.extract(message->easy_handle);
        KNINJA_ASSIGN(values[ended.mapped()->index],
                      finish(*ended.mapped(), method, message->data.result));
        patience_.earn(0, 1);
      }
      if (running.size() == before) curl_.multi_poll(multi_.get(), nullptr, 0, 50, nullptr);
    }
    return values;
  }

  const CurlLibrary& curl_;
  const RemoteSettings& settings_;
  Patience& patience_;
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_;
};

}  // namespace

Expected<std::unique_ptr<Transport>> connect_http(const RemoteSettings& settings,
                                                  Patience& patience) {
  const CurlLibrary* curl = load_curl();
  if (curl == nullptr)
    return failure("libcurl 7.66 or later is not installed (on Debian: libcurl4)");
  return std::make_unique<Http>(*curl, settings, patience);
}

}  // namespace kninja
