// HTTP, HTTPS and S3, with the requests of a call in parallel.
#include <random>

#include "driver/remote/action_result.h"
#include "driver/remote/curl_library.h"
#include "driver/remote/s3.h"
#include "driver/remote/transport.h"

namespace kninja {
namespace {

// libcurl's options and answers are of type long.
using Long = long;
using Clock = std::chrono::steady_clock;

constexpr size_t kMostRequests = 64;
constexpr unsigned kMostRetries = 3;
constexpr std::chrono::milliseconds kFirstPause(100);

enum class Method : uint8_t { Get, Head, Put };

class Http : public Transport {
 public:
  Http(const CurlLibrary& curl, const RemoteSettings& settings, Deadline& deadline)
      : curl_(curl),
        settings_(settings),
        deadline_(deadline),
        multi_(curl.multi_init(), curl.multi_cleanup) {
    curl_.multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, Long{kMostRequests});
  }

  Expected<Values> get(Space space, const std::vector<Digest>& addresses, Want want) override {
    if (want == Want::Presence) return perform(Method::Head, space, addresses, {});
    KNINJA_ASSIGN(Values values, perform(Method::Get, space, addresses, {}));
    for (std::optional<std::string>& value : values) {
      if (value && space == Space::Actions) value = from_action_result(*value).value_or("");
    }
    return values;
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
    void set(CURLoption option, T value) {
      http.curl_.easy_setopt(easy, option, value);
    }
    void add_header(const std::string& line) {
      headers = http.curl_.slist_append(headers, line.c_str());
    }

    Http& http;
    size_t index;
    CURL* easy;
    curl_slist* headers = nullptr;
    std::string received;
    std::string region;                   ///< The bucket's, if S3 says so.
    std::chrono::seconds retry_after{0};  ///< What the server asks for.
    curl_off_t sent = 0;
    std::array<char, CURL_ERROR_SIZE> error{};
  };

  static size_t on_bytes(char* bytes, size_t, size_t size, void* data) {
    Transfer& transfer = *static_cast<Transfer*>(data);
    transfer.http.deadline_.extend(size, 0);
    return transfer.received.append(bytes, size).size() > kLargestValue ? 0 : size;
  }

  static int on_progress(void* data, curl_off_t, curl_off_t, curl_off_t, curl_off_t sent) {
    Transfer& transfer = *static_cast<Transfer*>(data);
    if (sent > transfer.sent)
      transfer.http.deadline_.extend(sent - std::exchange(transfer.sent, sent), 0);
    return 0;
  }

  static size_t on_header(char* bytes, size_t, size_t size, void* data) {
    const auto [name, value] = llvm::StringRef(bytes, size).split(':');
    if (name.equals_insensitive("x-amz-bucket-region"))
      static_cast<Transfer*>(data)->region = value.trim().substr(0, 40).str();
    if (uint16_t seconds = 0;
        name.equals_insensitive("retry-after") && !value.trim().getAsInteger(10, seconds))
      static_cast<Transfer*>(data)->retry_after = std::chrono::seconds(seconds);
    return size;
  }

  bool is_s3() const { return settings_.kind == RemoteSettings::Kind::S3; }

  Error add_credentials(Transfer& transfer, Method method, const std::string& url,
                        std::string_view body) const {
    if (!is_s3() && !settings_.token.empty())
      transfer.add_header("Authorization: Bearer " + settings_.token);
    if (settings_.user.empty()) return Error::success();
    if (is_s3()) {
      const char* verb = method == Method::Put ? "PUT" : method == Method::Head ? "HEAD" : "GET";
      KNINJA_ASSIGN(const Strings headers,
                    s3_headers(settings_, verb, url, body, std::time(nullptr)));
      for (const std::string& header : headers) transfer.add_header(header);
    } else {
      transfer.set(CURLOPT_USERNAME, settings_.user.c_str());
      transfer.set(CURLOPT_PASSWORD, settings_.password.c_str());
    }
    return Error::success();
  }

  Error start(Transfer& transfer, Method method, std::string url, std::string_view body) {
    if (is_s3()) url = s3_url(url);
    transfer.set(CURLOPT_URL, url.c_str());
    transfer.set(CURLOPT_NOSIGNAL, Long{1});
    // A handshake for each of many connections would cost more than the transfers.
    transfer.set(CURLOPT_PIPEWAIT, Long{url.starts_with("https")});
    transfer.set(CURLOPT_USERAGENT, "kninja");
    transfer.set(CURLOPT_ERRORBUFFER, transfer.error.data());
    transfer.set(CURLOPT_WRITEFUNCTION, &on_bytes);
    transfer.set(CURLOPT_WRITEDATA, &transfer);
    transfer.set(CURLOPT_HEADERFUNCTION, &on_header);
    transfer.set(CURLOPT_HEADERDATA, &transfer);
    transfer.set(CURLOPT_XFERINFOFUNCTION, &on_progress);
    transfer.set(CURLOPT_XFERINFODATA, &transfer);
    transfer.set(CURLOPT_NOPROGRESS, Long{0});
    if (!settings_.certificates.empty())
      transfer.set(CURLOPT_CAINFO, settings_.certificates.c_str());
    if (method == Method::Head) transfer.set(CURLOPT_NOBODY, Long{1});
    if (method == Method::Put) {
      transfer.set(CURLOPT_POSTFIELDSIZE, static_cast<Long>(body.size()));
      transfer.set(CURLOPT_POSTFIELDS, body.data());
      transfer.set(CURLOPT_CUSTOMREQUEST, "PUT");
      transfer.add_header("Content-Type: application/octet-stream");
    }
    KNINJA_TRY(add_credentials(transfer, method, url, body));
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
    const bool hidden =
        is_s3() && status == 403 && (method == Method::Head || s3_may_hide_miss(transfer.received));
    if (method != Method::Put &&
        (hidden || (status == 404 && !contains(transfer.received, "NoSuchBucket"))))
      return std::nullopt;
    const std::string cause = s3_error_field(transfer.received, "Code");
    return failure(cat("it answered a ", method == Method::Put ? "write" : "read",
                       " with HTTP status ", std::to_string(status),
                       cause.empty() ? "" : cat(" (", cause, ")"), advice(transfer, status)));
  }

  std::string advice(const Transfer& transfer, Long status) const {
    const std::string region =
        transfer.region.empty() ? s3_error_field(transfer.received, "Region") : transfer.region;
    if (is_s3() && !region.empty() && region != settings_.region)
      return cat("; the bucket is not in ", settings_.region, ", so set AWS_REGION=", region);
    if (is_s3() && status / 100 == 3) return "; check that AWS_REGION is the bucket's region";
    if (status == 401 || status == 403) return "; check the credentials";
    return status == 507 ? ", so it is full" : "";
  }

  /// How long to wait before a request is sent again. Nothing if its answer is final.
  std::optional<Clock::duration> pause_before_retry(const Transfer& transfer,
                                                    unsigned retries) const {
    Long status = 0;
    curl_.easy_getinfo(transfer.easy, CURLINFO_RESPONSE_CODE, &status);
    // 501 and 507 say that it cannot do this, or is full, which a moment does not change.
    const bool may_pass = status == 429 || (status / 100 == 5 && status != 501 && status != 507);
    if (!may_pass || retries == kMostRetries) return std::nullopt;
    // By chance, so that the machines of a fleet do not all come back at once.
    const auto usual = kFirstPause * (1 << retries);
    const Clock::duration pause = std::max<Clock::duration>(
        usual + usual * (std::random_device()() % 100) / 100, transfer.retry_after);
    return deadline_.allows(pause) ? std::optional(pause) : std::nullopt;
  }

  Expected<Values> perform(Method method, Space space, const std::vector<Digest>& addresses,
                           const Strings& bodies) {
    Values values(addresses.size());
    std::vector<unsigned> retries(addresses.size());
    std::vector<size_t> unsent = all_indices(addresses.size());
    std::ranges::reverse(unsent);
    std::map<CURL*, std::unique_ptr<Transfer>> running;
    // A server that is overloaded gets no other request either until then.
    for (Clock::time_point resumes; !unsent.empty() || !running.empty();) {
      for (; !unsent.empty() && running.size() < kMostRequests && Clock::now() >= resumes;
           unsent.pop_back()) {
        const size_t next = unsent.back();
        auto transfer = std::make_unique<Transfer>(*this, next);
        KNINJA_TRY(start(*transfer, method,
                         cat(settings_.place, "/", space_name(space), "/", addresses[next].hex()),
                         bodies.empty() ? std::string_view() : bodies[next]));
        CURL* easy = transfer->easy;
        running[easy] = std::move(transfer);
      }
      int count = 0;
      curl_.multi_perform(multi_.get(), &count);
      KNINJA_TRY(deadline_.check());
      const size_t before = running.size();
      while (const CURLMsg* message = curl_.multi_info_read(multi_.get(), &count)) {
        const auto ended = running.extract(message->easy_handle);
        Transfer& transfer = *ended.mapped();
        if (const auto pause = pause_before_retry(transfer, retries[transfer.index]++)) {
          resumes = std::max(resumes, Clock::now() + *pause);
          unsent.push_back(transfer.index);
          continue;
        }
        KNINJA_ASSIGN(values[transfer.index], finish(transfer, method, message->data.result));
        deadline_.extend(0, 1);
      }
      if (running.size() == before) curl_.multi_poll(multi_.get(), nullptr, 0, 50, nullptr);
    }
    return values;
  }

  const CurlLibrary& curl_;
  const RemoteSettings& settings_;
  Deadline& deadline_;
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_;
};

}  // namespace

Expected<std::unique_ptr<Transport>> connect_http(const RemoteSettings& settings,
                                                  Deadline& deadline) {
  const CurlLibrary* curl = load_curl();
  if (curl == nullptr) return failure(kCurlIsMissing);
  return std::make_unique<Http>(*curl, settings, deadline);
}

}  // namespace kninja
