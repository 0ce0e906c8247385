#include "driver/remote/remote.h"

#include "driver/base/compression.h"
#include "driver/remote/hmac.h"

namespace kninja {
namespace {

constexpr std::string_view kRemoteLabel = "remote 1";
/// Even if it does not compress, a piece with its envelope is within kLargestValue.
constexpr uint64_t kPieceSize = 1'000'000;
/// How much is in flight, and so in memory, at once.
constexpr uint64_t kWindow = 32 * kPieceSize;
constexpr uint64_t kLargestDocument = 256 * kPieceSize;

/// A small document is in `packed`, and a large one in pieces.
struct Envelope {
  Pieces pieces;
  std::string packed;
  Digest signature;  ///< Of the address and the above. All zero without a secret.

  KNINJA_FIELDS(pieces, packed, signature)
};

Digest address_of(std::string_view kind, const Digest& name) {
  return make_key(kRemoteLabel, kind, name).digest;
}

Expected<Digest> signature_of(const std::string& secret, const Digest& address,
                              const Envelope& envelope) {
  return secret.empty() ? Digest()
                        : keyed_digest(secret, encode(address, envelope.pieces, envelope.packed));
}

bool is_consistent(const Pieces& pieces) {
  return pieces.size / kPieceSize + (pieces.size % kPieceSize == 0 ? 0 : 1) ==
         pieces.addresses.size();
}

}  // namespace

/// Gathers pieces, and sends them a window at a time.
class Remote::PieceWriter {
 public:
  explicit PieceWriter(Remote& remote) : remote_(remote) {}
  PieceWriter(const PieceWriter&) = delete;
  PieceWriter& operator=(const PieceWriter&) = delete;
  ~PieceWriter() { flush(); }

  void add(std::string_view bytes, Pieces& pieces) {
    std::string packed = compress(bytes);
    pieces.size += bytes.size();
    pieces.addresses.push_back(digest_of(packed));
    if (!seen_.insert(pieces.addresses.back()).second) return;
    size_ += packed.size();
    waiting_.emplace_back(pieces.addresses.back(), std::move(packed));
    if (size_ > kWindow) flush();
  }

 private:
  void flush() {
    remote_.put_values(Space::Content, std::exchange(waiting_, {}));
    size_ = 0;
  }

  Remote& remote_;
  std::set<Digest> seen_;
  Uploads waiting_;
  uint64_t size_ = 0;
};

/// Fetches the pieces of many blobs a window at a time, and hands them out in order.
class Remote::PieceReader {
 public:
  explicit PieceReader(Remote& remote) : remote_(remote) {}

  /// Every blob is expected before the first is read.
  void expect(const Pieces& pieces) {
    for (uint64_t left = pieces.size; const Digest& address : pieces.addresses) {
      wanted_.emplace_back(address, std::min(left, kPieceSize));
      left -= wanted_.back().second;
    }
  }

  /// Returns whether the next blob came whole, and `consume` took it all.
  bool read(const Pieces& pieces, const std::function<bool(std::string_view)>& consume) {
    const size_t end = next_ + pieces.addresses.size();
    for (; next_ < end; ++next_) {
      if (next_ >= first_ + window_.size()) fetch();
      const std::optional<std::string> packed = std::move(window_[next_ - first_]);
      if (!packed) break;
      const auto& [address, size] = wanted_[next_];
      const std::optional<std::string> bytes =
          digest_of(*packed) == address ? expand(*packed, size) : std::nullopt;
      if (!bytes) remote_.note(RemoteFault::Kind::Damaged);
      if (!bytes || !consume(*bytes)) break;
    }
    return std::exchange(next_, end) == end;
  }

 private:
  void fetch() {
    first_ = next_;
    std::vector<Digest> addresses;
    uint64_t size = 0;
    for (size_t i = first_; i < wanted_.size() && size < kWindow; ++i) {
      addresses.push_back(wanted_[i].first);
      size += wanted_[i].second;
    }
    window_ = remote_.get_values(Space::Content, addresses);
  }

  Remote& remote_;
  std::vector<std::pair<Digest, uint64_t>> wanted_;
  Values window_;
  size_t first_ = 0;
  size_t next_ = 0;
};

Remote::Remote(RemoteSettings settings, const std::atomic<bool>* stop)
    : settings_(std::move(settings)), deadline_(settings_.timeout, stop) {}

Expected<std::unique_ptr<Remote>> Remote::open(const Environment& environment,
                                               const std::atomic<bool>* stop) {
  KNINJA_ASSIGN(std::optional<RemoteSettings> settings, remote_settings(environment));
  return std::unique_ptr<Remote>(settings ? new Remote(std::move(*settings), stop) : nullptr);
}

void Remote::note(RemoteFault::Kind kind, std::string cause) {
  if (!std::exchange(has_faulted_, true))
    faults_.push_back({kind, settings_.shown, std::move(cause)});
}

std::string Remote::check() {
  get_values(Space::Actions, {digest_of(kRemoteLabel)});
  if (!faults_.empty()) return std::string(trim(faults_[0].text()));
  return cat(printable(settings_.shown), " answers; ",
             settings_.writes ? "builds write to it" : "builds only read it",
             settings_.secret.empty() ? "" : "; values are signed");
}

void Remote::for_saving(double seconds, const std::function<void()>& look_ups) {
  const double before = std::exchange(deadline_.worth, seconds);
  look_ups();
  deadline_.worth = before;
}

void Remote::call(const std::function<Error(Transport&)>& action) {
  if (down_) return;
  deadline_.resume();
  Error error = [&]() -> Error {
    if (!transport_) {
      using Kind = RemoteSettings::Kind;
      const auto connect = settings_.kind == Kind::Redis       ? connect_redis
                           : settings_.kind == Kind::Directory ? connect_directory
                                                               : connect_http;
      KNINJA_ASSIGN(transport_, connect(settings_, deadline_));
    }
    return action(*transport_);
  }();
  if (error) give_up(std::move(error));
}

void Remote::give_up(Error error) {
  down_ = true;
  transport_.reset();
  note(RemoteFault::Kind::Down, llvm::toString(std::move(error)));
}

Values Remote::get_values(Space space, const std::vector<Digest>& addresses, Want want) {
  Values values(addresses.size());
  if (addresses.empty()) return values;
  call([&](Transport& transport) -> Error {
    KNINJA_ASSIGN(values, transport.get(space, addresses, want));
    return Error::success();
  });
  return values;
}

void Remote::put_values(Space space, const Uploads& values) {
  if (!values.empty() && writes())
    call([&](Transport& transport) { return transport.put(space, values); });
}

Values Remote::get_documents(std::string_view kind, const std::vector<Digest>& names) {
  std::vector<Digest> addresses;
  addresses.reserve(names.size());
  for (const Digest& name : names) addresses.push_back(address_of(kind, name));
  Values values = get_values(Space::Actions, addresses);
  PieceReader reader(*this);
  std::map<size_t, Pieces> large;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!values[i]) continue;
    const auto envelope = decode_sealed<Envelope>(cat(kRemoteLabel, " ", addresses[i].hex()),
                                                  *std::exchange(values[i], std::nullopt));
    if (!envelope || envelope->pieces.size > kLargestDocument ||
        (envelope->packed.empty() && !is_consistent(envelope->pieces))) {
      note(RemoteFault::Kind::Damaged);
    } else if (auto signature = signature_of(settings_.secret, addresses[i], *envelope);
               !signature) {
      give_up(signature.takeError());
    } else if (!settings_.secret.empty() && !same_secretly(envelope->signature, *signature)) {
      note(RemoteFault::Kind::Unsigned);
    } else if (envelope->packed.empty()) {
      reader.expect(large[i] = envelope->pieces);
    } else {
      values[i] = expand(envelope->packed, envelope->pieces.size);
    }
  }
  for (const auto& [index, pieces] : large) {
    std::string bytes;
    if (reader.read(pieces, [&](std::string_view piece) { return !bytes.append(piece).empty(); }))
      values[index] = std::move(bytes);
  }
  return values;
}

void Remote::put(std::string_view kind, const Uploads& documents) {
  if (!writes()) return;
  Uploads values;
  {
    PieceWriter writer(*this);
    for (const auto& [name, bytes] : documents) {
      if (bytes.size() > kLargestDocument) continue;
      Envelope envelope{{bytes.size()}, compress(bytes)};
      if (envelope.packed.size() > kPieceSize) {
        envelope = {};
        for (size_t at = 0; at < bytes.size(); at += kPieceSize)
          writer.add(std::string_view(bytes).substr(at, kPieceSize), envelope.pieces);
      }
      const Digest address = address_of(kind, name);
      Expected<Digest> signature = signature_of(settings_.secret, address, envelope);
      if (!signature) return give_up(signature.takeError());
      envelope.signature = *signature;
      values.emplace_back(address, seal(cat(kRemoteLabel, " ", address.hex()), encode(envelope)));
    }
  }
  put_values(Space::Actions, values);
}

std::set<Digest> Remote::download(const RemoteBlobs& blobs, const Store& store) {
  std::set<Digest> stored;
  PieceReader reader(*this);
  for (const auto& [digest, pieces] : blobs) {
    if (is_consistent(pieces)) reader.expect(pieces);
  }
  for (const auto& [digest, pieces] : blobs) {
    if (!is_consistent(pieces) || down_) continue;
    std::optional<AtomicFile> file = value_of(store.begin_blob(digest, pieces.size));
    Hasher hasher;
    const bool whole = reader.read(pieces, [&](std::string_view bytes) {
      hasher.add(bytes);
      return file && !llvm::errorToBool(file->write(bytes));
    });
    if (!whole || !file) continue;
    if (hasher.finish() != digest) {
      note(RemoteFault::Kind::Damaged);
    } else if (!llvm::errorToBool(file->commit(store.location().file_mode()))) {
      stored.insert(digest);
    }
  }
  return stored;
}

RemoteBlobs Remote::upload(const std::set<Digest>& blobs, const Store& store) {
  RemoteBlobs uploaded;
  PieceWriter writer(*this);
  for (const Digest& digest : blobs) {
    const std::optional<std::string> path = writes() ? store.find_blob(digest) : std::nullopt;
    if (!path) continue;
    Pieces pieces;
    std::string waiting;
    Error error = read_pieces(*path, [&](std::string_view bytes) -> Error {
      if (waiting.append(bytes).size() >= kPieceSize) {
        writer.add(std::string_view(waiting).substr(0, kPieceSize), pieces);
        waiting.erase(0, kPieceSize);
      }
      return down_ ? failure("the remote is down") : Error::success();
    });
    if (llvm::errorToBool(std::move(error))) continue;
    if (!waiting.empty()) writer.add(waiting, pieces);
    uploaded[digest] = std::move(pieces);
  }
  return uploaded;
}

void Remote::keep_present(RemoteBlobs& blobs) {
  std::vector<Digest> addresses;
  for (const auto& [digest, pieces] : blobs) append(addresses, pieces.addresses);
  std::set<Digest> gone(addresses.begin(), addresses.end());
  const Values present = get_values(Space::Content, addresses, Want::Presence);
  for (size_t i = 0; i < addresses.size(); ++i) {
    if (present[i]) gone.erase(addresses[i]);
  }
  std::erase_if(blobs, [&](const auto& blob) {
    return std::ranges::any_of(blob.second.addresses,
                               [&](const Digest& address) { return gone.contains(address); });
  });
}

}  // namespace kninja
