#include "driver/package/staging.h"

#include <unistd.h>

#include <cstdio>

namespace kninja {

Staging::Staging(std::string destination)
    : destination_(std::move(destination)),
      hidden_(join_path(destination_, cat(AtomicFile::kTemporaryPrefix, random_name()))) {}

Staging::~Staging() {
  remove_tree(hidden_);
  for (const std::string& folder : created_) ::rmdir(folder.c_str());
}

Expected<std::unique_ptr<Staging>> Staging::create(const std::string& destination) {
  std::unique_ptr<Staging> staging(new Staging(absolute_path(destination)));
  for (std::string folder = staging->destination_; !stamp_of(folder, Links::Keep);
       folder = std::string(parent_path(folder))) {
    staging->created_.push_back(folder);
  }
  KNINJA_TRY(make_directories(staging->destination_));
  KNINJA_TRY(make_directories(staging->hidden_, 0700));
  return staging;
}

Expected<std::string> Staging::place_for(const std::string& path) const {
  std::string place = cat(hidden_, "/new/", path);
  KNINJA_TRY(make_directories(std::string(parent_path(place))));
  return place;
}

Error Staging::plan_moves(const std::string& folder, Folders folders, Strings& moves) const {
  for (const std::string& name : list_directory(cat(hidden_, "/new/", folder))) {
    const std::string path = join_path(folder, name);
    const std::string target = join_path(destination_, path);
    const std::optional<Stamp> present = stamp_of(target, Links::Keep);
    const bool is_folder = !is_file(cat(hidden_, "/new/", path));
    if (!present || folders == Folders::Replace || (!is_folder && !present->is_directory())) {
      moves.push_back(path);
    } else if (is_folder && present->is_directory()) {
      KNINJA_TRY(plan_moves(path, folders, moves));
    } else {
      return failure(cat("'", target, "' is in the way: ",
                         present->is_link() ? "it is a link, and kninja writes through none"
                         : is_folder        ? "a folder belongs there"
                                            : "a file belongs there"));
    }
  }
  return Error::success();
}

Error Staging::commit(Folders folders) {
  Strings moves;
  KNINJA_TRY(plan_moves("", folders, moves));
  std::vector<std::pair<std::string, std::string>> done;
  const auto move = [&](const std::string& from, const std::string& to) {
    if (std::rename(from.c_str(), to.c_str()) != 0) return false;
    done.emplace_back(from, to);
    return true;
  };
  for (const std::string& path : moves) {
    const std::string target = join_path(destination_, path);
    const std::string aside = cat(hidden_, "/old", std::to_string(done.size()));
    if ((move(target, aside) || errno == ENOENT) && move(cat(hidden_, "/new/", path), target))
      continue;
    Error error = system_failure("write", target);
    for (; !done.empty(); done.pop_back())
      std::rename(done.back().second.c_str(), done.back().first.c_str());
    return error;
  }
  created_.clear();
  return Error::success();
}

}  // namespace kninja
