#include "driver/library/image.h"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <pthread.h>

#include <set>

#include "driver/base/codec.h"
#include "driver/base/process.h"
#include "driver/library/needed.h"
#include "driver/library/outcome.h"
#include "driver/package/library_file.h"

namespace kninja::jit {
namespace {

/// Their idle threads would be left in unmapped code if they went with their last user.
void keep_thread_pools_loaded() {
  Strings paths;
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* found) {
        if (starts_with_any(file_name(library->dlpi_name),
                            {"libgomp", "libomp", "libiomp", "libtbb"}))
          static_cast<Strings*>(found)->emplace_back(library->dlpi_name);
        return 0;
      },
      &paths);
  for (const std::string& path : paths)
    ::dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

/// GNU's OpenMP keeps threads for each thread that has used it, and after a fork would wait for
/// them for ever. So the forking thread lets its own go first. They come back when they are next
/// needed.
void end_thread_pool_before_forks(void* library) {
  using Pause = int (*)(int);
  static std::atomic<Pause> pause = nullptr;
  constexpr const char* kPause = "omp_pause_resource_all";
  // LLVM's sees to forks itself.
  if (pause != nullptr || ::dlsym(library, kPause) == nullptr ||
      ::dlsym(library, "__kmpc_fork_call") != nullptr)
    return;
  keep_thread_pools_loaded();
  // The library's own calls go to the process's runtime, if that has one.
  void* found = ::dlsym(RTLD_DEFAULT, kPause);
  if (found == nullptr) found = ::dlsym(library, kPause);
  constexpr int kSoftly = 1;
  if (pause.exchange(reinterpret_cast<Pause>(found)) == nullptr)
    ::pthread_atfork([] { pause.load()(kSoftly); }, nullptr, nullptr);
}

/// What the loader has under this name or path, or null. It is good only for comparing.
const void* loaded_as(const std::string& name) {
  void* handle = ::dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle != nullptr) ::dlclose(handle);
  return handle;
}

/// The loader knows a library by its path, even once another file has taken that. So a path that
/// it knows is spelled in a way of its own for each inode.
std::string spelling_to_load(const std::string& path) {
  if (loaded_as(path) == nullptr) return path;
  std::string spelling(parent_path(path));
  for (uint64_t bits = stamp_of(path).value_or(Stamp()).inode; bits != 0; bits /= 2)
    spelling += bits % 2 == 0 ? "/" : "/.";
  return cat(spelling, "/", file_name(path));
}

/// As long as `name`, so that it fits in its place. It keeps the end, which a linker may have
/// shared with the name of a symbol.
std::string unused_name(const std::string& name) {
  constexpr std::string_view kDigits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  constexpr size_t kChanged = std::string_view("liba").size();
  static std::atomic<size_t> count = 0;
  std::string fresh = name;
  do {
    for (size_t i = 0, number = count++; i < kChanged; ++i, number /= kDigits.size())
      fresh[i] = kDigits[number % kDigits.size()];
  } while (loaded_as(fresh) != nullptr);
  return fresh;
}

/// The copies that are loaded, so that all users of one share its variables. Never destroyed.
class LoadedCopies {
 public:
  static LoadedCopies& get() {
    static LoadedCopies* const copies = [] {
      const auto unlock = [] { get().mutex_.unlock(); };
      ::pthread_atfork([] { get().mutex_.lock(); }, unlock, unlock);
      return new LoadedCopies;
    }();
    return *copies;
  }

  std::shared_ptr<const Image> find(const RecipeKey& key) {
    const std::lock_guard lock(mutex_);
    std::erase_if(images_, [](const auto& copy) { return copy.second.expired(); });
    return images_[key].lock();
  }

  void add(const RecipeKey& key, const std::shared_ptr<const Image>& image) {
    const std::lock_guard lock(mutex_);
    images_[key] = image;
  }

 private:
  std::mutex mutex_;
  std::map<RecipeKey, std::weak_ptr<const Image>> images_;
};

}  // namespace

class Image::Loader {
 public:
  using Shared = std::shared_ptr<const Image>;

  explicit Loader(const Strings& linked) {
    for (const std::string& file : linked) linked_.emplace(read_dynamic_names(file).own, file);
  }

  Expected<Shared> load(const std::string& path) {
    const auto [known, is_new] = images_.try_emplace(path);
    if (is_new) {
      KNINJA_ASSIGN(known->second, load_anew(path));
    }
    if (!known->second) return failure(cat("'", path, "' needs itself through other libraries"));
    return known->second;
  }

 private:
  struct Need {
    NeededName needed;
    std::string file;
  };

  /// Any other library is the loader's to find: one copy of the CUDA runtime must serve all.
  std::vector<Need> kninja_needs(const std::string& path) const {
    std::vector<Need> needs;
    const DynamicNames names = read_dynamic_names(path);
    for (const NeededName& needed : names.needed) {
      if (contains(needed.name, "/") || needed.name.size() < std::string_view("liba.so").size())
        continue;
      Strings places;
      if (linked_.contains(needed.name)) places.push_back(linked_.at(needed.name));
      for (const std::string& folder : names.run_path)
        places.push_back(join_path(folder, needed.name));
      const auto found = std::ranges::find_if(places, is_file);
      if (found != places.end() && value_of(read_library_file(*found)))
        needs.push_back({needed, absolute_path(*found)});
    }
    return needs;
  }

  /// Whether the loader, left to itself, would give it or one beneath it a library other than the
  /// file that it links.
  bool would_be_misbound(const std::string& path, std::set<std::string>& seen) const {
    return seen.insert(path).second &&
           std::ranges::any_of(kninja_needs(path), [&](const Need& need) {
             const void* taken = loaded_as(need.needed.name);
             return (taken != nullptr && taken != loaded_as(spelling_to_load(need.file))) ||
                    would_be_misbound(need.file, seen);
           });
  }

  static Expected<Shared> open(std::shared_ptr<Image> image, const std::string& file) {
    image->file_ = file;
    image->handle_ = ::dlopen(spelling_to_load(file).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (image->handle_ == nullptr) return failure(::dlerror());
    end_thread_pool_before_forks(image->handle_);
    return Shared(std::move(image));
  }

  Expected<Shared> load_anew(const std::string& path) {
    std::shared_ptr<Image> image(new Image);
    const auto taken = loaded_as(spelling_to_load(path)) == nullptr
                           ? taken_from_earlier_build(path, read_dynamic_names(path).own)
                           : std::vector<uint64_t>();
    if (std::set<std::string> seen; taken.empty() && !would_be_misbound(path, seen))
      return open(image, path);

    const std::vector<Need> needs = kninja_needs(path);
    const Stamp stamp = stamp_of(path).value_or(Stamp());
    std::string identity = encode(path, stamp.inode, stamp.size, stamp.modified);
    for (const Need& need : needs) {
      KNINJA_ASSIGN(image->needed_.emplace_back(), load(need.file));
      identity += encode(reinterpret_cast<uintptr_t>(image->needed_.back()->handle_));
    }
    const RecipeKey key{digest_of(identity)};
    if (Shared known = LoadedCopies::get().find(key)) return known;
    KNINJA_ASSIGN(image->folder_, loadable_folder(current_environment()));
    const std::string copy = join_path(image->folder_->path(), file_name(path));
    KNINJA_TRY(write_copy(path, needs, taken, *image, copy));
    KNINJA_ASSIGN(Shared loaded, open(image, copy));
    LoadedCopies::get().add(key, loaded);
    return loaded;
  }

  static Error write_copy(const std::string& path, const std::vector<Need>& needs,
                          const std::vector<uint64_t>& taken, const Image& image,
                          const std::string& copy) {
    const std::string folder(parent_path(copy));
    const std::string home(parent_path(path));
    // For what it finds beside itself: other libraries, and its weights.
    for (const std::string& name : list_directory(home))
      KNINJA_TRY(set_link(join_path(folder, name), join_path(home, name)).takeError());
    KNINJA_ASSIGN(AtomicFile file, AtomicFile::create(copy));
    KNINJA_TRY(file.copy_in(path, 0, stamp_of(path).value_or(Stamp()).size, 0));
    for (const uint64_t place : taken)
      KNINJA_TRY(file.write_at(place, std::string(1, STV_PROTECTED)));
    Strings names;
    for (size_t i = 0; i < needs.size(); ++i) {
      const std::string& name = names.emplace_back(unused_name(needs[i].needed.name));
      KNINJA_TRY(file.write_at(needs[i].needed.offset, name));
      KNINJA_TRY(set_link(join_path(folder, name), image.needed_[i]->file_).takeError());
    }
    KNINJA_TRY(file.commit(0700));
    // The copy's run path need not lead to the links. A loaded library keeps each name that it was
    // once found by, so it is enough that another asks for them first.
    const std::string asker = join_path(folder, random_name());
    KNINJA_TRY(write_file(asker, empty_library(read_dynamic_names(path).machine, names), 0700));
    return open(std::shared_ptr<Image>(new Image), asker).takeError();
  }

  std::map<std::string, std::string> linked_;  ///< Files, by soname.
  std::map<std::string, Shared> images_;
};

Expected<std::shared_ptr<const Image>> Image::load(const std::string& path, const Strings& linked) {
  return Loader(linked).load(path);
}

Image::~Image() {
  keep_thread_pools_loaded();
  if (handle_ != nullptr) ::dlclose(handle_);
}

void* Image::find(const std::string& symbol) const {
  // dlsym() goes on to the libraries that this one needs, and would find libm's "round".
  void* address = ::dlsym(handle_, symbol.c_str());
  Dl_info info{};
  void* owner = nullptr;
  link_map* own = nullptr;
  ::dlinfo(handle_, RTLD_DI_LINKMAP, &own);
  if (address != nullptr) ::dladdr1(address, &info, &owner, RTLD_DL_LINKMAP);
  return owner == own ? address : nullptr;
}

}  // namespace kninja::jit
