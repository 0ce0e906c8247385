// Redis, with all the commands of a call in one pipeline.
#include <hiredis/hiredis.h>
#include <poll.h>
#include <sys/socket.h>

#include <cstring>

#include "driver/remote/tls_stream.h"
#include "driver/remote/transport.h"
#include "rules/spec/span_error.h"

namespace kninja {
namespace {

class Redis : public Transport {
 public:
  Redis(const RemoteSettings& settings, Deadline& deadline)
      : settings_(settings),
        deadline_(deadline),
        context_(nullptr, redisFree),
        reader_(redisReaderCreate(), redisReaderFree) {}

  Error connect() {
    KNINJA_TRY(open_stream());
    if (!settings_.user.empty()) {
      send({"AUTH", settings_.user, settings_.password});
    } else if (!settings_.password.empty()) {
      send({"AUTH", settings_.password});
    }
    if (!settings_.database.empty()) send({"SELECT", settings_.database});
    // Nothing may be written until the database is known to be the right one.
    return receive().takeError();
  }

  Expected<Values> get(Space space, const std::vector<Digest>& addresses, Want want) override {
    for (const Digest& address : addresses) {
      if (want == Want::Bytes) {
        send({"GET", key(space, address)});
      } else if (settings_.expiry == 0) {
        send({"EXISTS", key(space, address)});
      } else {
        send({"EXPIRE", key(space, address), std::to_string(settings_.expiry)});
      }
    }
    return receive();
  }

  Error put(Space space, const Uploads& values) override {
    for (const auto& [address, value] : values) {
      if (settings_.expiry == 0) {
        send({"SET", key(space, address), value});
      } else {
        send({"SET", key(space, address), value, "EX", std::to_string(settings_.expiry)});
      }
    }
    return receive().takeError();
  }

 private:
  Error open_stream() {
    if (settings_.uses_tls) {
      KNINJA_ASSIGN(tls_, TlsStream::connect(settings_));
      return Error::success();
    }
    // A blocking connect is the one that tries each of a name's addresses.
    const auto microseconds = static_cast<int64_t>(settings_.timeout * 1e6);
    context_.reset(redisConnectWithTimeout(settings_.place.c_str(), settings_.port,
                                           {microseconds / 1'000'000, microseconds % 1'000'000}));
    if (!context_ || context_->err != 0)
      return failure(context_ ? context_->errstr : "out of memory");
    return Error::success();
  }

  static std::string key(Space space, const Digest& address) {
    return cat("kninja:", space_name(space), ":", address.hex());
  }

  void send(Words words) {
    std::vector<const char*> starts;
    std::vector<size_t> sizes;
    for (const std::string_view word : words) {
      starts.push_back(word.data());
      sizes.push_back(word.size());
    }
    char* command = nullptr;
    const auto size = redisFormatCommandArgv(&command, static_cast<int>(words.size()),
                                             starts.data(), sizes.data());
    if (size > 0) unsent_.append(command, size);
    redisFreeCommand(command);
    ++awaited_;
  }

  /// hiredis's own reads and writes could block for ever, or raise SIGPIPE in a host program.
  Expected<size_t> read_some(std::span<char> buffer) const {
    if (tls_) return tls_->receive(buffer);
    const ssize_t got = ::recv(context_->fd, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (got == 0) return failure("it closed the connection");
    if (got < 0 && errno != EAGAIN && errno != EINTR) return failure(std::strerror(errno));
    return std::max<ssize_t>(got, 0);
  }

  Expected<size_t> write_some(std::string_view bytes) const {
    if (bytes.empty()) return 0;
    if (tls_) return tls_->send(bytes);
    return std::max<ssize_t>(
        ::send(context_->fd, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL), 0);
  }

  Error exchange_bytes(std::string_view& unsent) {
    KNINJA_TRY(deadline_.check());
    std::array<char, size_t{64} * 1024> buffer;
    KNINJA_ASSIGN(const size_t got, read_some(buffer));
    if (got > 0) redisReaderFeed(reader_.get(), buffer.data(), got);
    KNINJA_ASSIGN(const size_t sent, write_some(unsent));
    unsent.remove_prefix(sent);
    unparsed_ += got;
    deadline_.extend(got + sent, 0);
    if (got + sent == 0) {
      pollfd event{tls_ ? tls_->socket() : context_->fd,
                   static_cast<int16_t>(POLLIN | (unsent.empty() ? 0 : POLLOUT)), 0};
      ::poll(&event, 1, 50);
    }
    return unparsed_ > 2 * kLargestValue ? failure("an answer is too large") : Error::success();
  }

  /// A value for each command that was sent. A yes is an empty one, and a no is nothing.
  Expected<Values> receive() {
    Values values;
    const std::string commands = std::exchange(unsent_, "");
    for (std::string_view unsent = commands; awaited_ > 0;) {
      // No command here has an array for its answer, and hiredis would allocate any that is
      // claimed.
      const redisReader& reader = *reader_;
      const bool is_array =
          reader.ridx < 0 && reader.pos < reader.len && reader.buf[reader.pos] == '*';
      void* parsed = nullptr;
      if (is_array ||
          (reader.pos < reader.len && redisReaderGetReply(reader_.get(), &parsed) != REDIS_OK))
        return failure("it does not answer as Redis does");
      if (parsed == nullptr) {
        KNINJA_TRY(exchange_bytes(unsent));
        continue;
      }
      const std::unique_ptr<redisReply, void (*)(void*)> reply(static_cast<redisReply*>(parsed),
                                                               freeReplyObject);
      if (reply->type == REDIS_REPLY_ERROR) {
        // An unknown command's error repeats its arguments.
        const std::string_view text(reply->str, reply->len);
        return failure("it answered " + in_quotes(text.substr(0, text.find(", with args"))));
      }
      std::optional<std::string>& value = values.emplace_back();
      if (reply->type == REDIS_REPLY_STRING) value.emplace(reply->str, reply->len);
      if (reply->integer == 1) value.emplace();
      --awaited_;
      unparsed_ = 0;
      deadline_.extend(0, 1);
    }
    return values;
  }

  const RemoteSettings& settings_;
  Deadline& deadline_;
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
  std::optional<TlsStream> tls_;  ///< In place of `context_`.
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
  std::string unsent_;
  size_t awaited_ = 0;
  size_t unparsed_ = 0;
};

}  // namespace

Expected<std::unique_ptr<Transport>> connect_redis(const RemoteSettings& settings,
                                                   Deadline& deadline) {
  auto redis = std::make_unique<Redis>(settings, deadline);
  KNINJA_TRY(redis->connect());
  return redis;
}

}  // namespace kninja
