// A value in a file of the work folder. Each shared text that it holds is a file beside it, named
// by its digest, so a source is on the disk once however many jobs compile variants of it.
#pragma once

#include "driver/base/codec.h"
#include "driver/base/files.h"

namespace kninja {

Error write_encoded_work(const std::string& path, const Encoder& encoder);
/// `decode` says whether it could make sense of the file.
Error read_encoded_work(const std::string& path, const std::function<bool(Decoder&)>& decode);

template <class T>
Error write_work_file(const std::string& path, const T& value) {
  Encoder encoder;
  encoder.put(value);
  return write_encoded_work(path, encoder);
}

template <class T>
Expected<T> read_work_file(const std::string& path) {
  T value{};
  KNINJA_TRY(read_encoded_work(path, [&](Decoder& decoder) { return decoder.get(value); }));
  return value;
}

}  // namespace kninja
