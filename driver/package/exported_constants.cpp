#include "driver/package/exported_constants.h"

#include "driver/base/machine.h"
#include "driver/base/scratch.h"
#include "driver/constants/npz.h"
#include "rules/constants/tables.h"

namespace kninja {
namespace {

/// Code must reach its own data across the constants with 32-bit offsets.
constexpr uint64_t kMostAssembled = (uint64_t{2} << 30) - (uint64_t{64} << 20);

/// Gathers an area's bytes into one file, and points its tensors there.
Error write_area(Constants& constants, Area area, const std::string& root, const std::string& place,
                 const Staging& staging) {
  const Layout layout = lay_out(constants, area);
  KNINJA_ASSIGN(const std::string path, staging.place_for(place));
  KNINJA_ASSIGN(AtomicFile file, AtomicFile::create(path));
  for (const Tensor* tensor : layout.stored) {
    KNINJA_TRY(file.copy_in(join_path(root, tensor->file), tensor->offset, tensor->size,
                            layout.offsets.at(tensor)));
  }
  KNINJA_TRY(file.resize(layout.size));
  const auto repoint = [&](Tensor& tensor) {
    if (tensor.area() != area) return;
    tensor.file = place;
    tensor.offset = layout.offsets.at(&tensor);
  };
  for (Tensor& tensor : constants.tensors) repoint(tensor);
  for (DeviceBinary& binary : constants.binaries) repoint(binary.bytes);
  return file.commit();
}

}  // namespace

Error export_constants(const LinkJob& job, const Staging& staging, ExportedLibrary& library,
                       TreeTexts& texts) {
  if (job.constants.empty()) return Error::success();
  Constants constants = job.constants;
  const uint64_t size =
      lay_out(constants, Area::ReadOnly).size + lay_out(constants, Area::Writable).size;
  if (size > kMostAssembled) {
    return usage_error(cat("cannot export ", library.name, ": its ", size_text(size),
                           " of constants are more than an assembler and a linker can embed; "
                           "give the largest 'placement: side'"));
  }
  KNINJA_ASSIGN(const Scratch scratch, Scratch::create(job.context.temp_dir));
  KNINJA_TRY(unpack_compressed(constants, {Area::ReadOnly, Area::Writable}, job.context.root,
                               scratch.path()));
  const std::string folder = cat("constants/", library.name, "/");
  const Strings data = {folder + "read-only.bin", folder + "writable.bin"};
  KNINJA_TRY(write_area(constants, Area::ReadOnly, job.context.root, data[0], staging));
  KNINJA_TRY(write_area(constants, Area::Writable, job.context.root, data[1], staging));
  if (const std::string changed = first_changed(job.declared); !changed.empty())
    return failure(cat("'", changed, "' changed while it was exported"));

  const std::string side = side_file_names(library.name, library.kind).stable();
  if (!constants.side_signature.empty()) library.weights = side;
  const auto add_object = [&](const std::string& source, std::string text, Strings inputs) {
    texts[source] = std::move(text);
    add_generated_script(source, texts);
    inputs.push_back(source);
    library.objects.push_back({source, std::move(inputs), /*is_kernel=*/false});
  };
  add_object(folder + "bytes.s",
             constants_assembly(
                 library.name, constants, [](const Tensor& tensor) { return tensor.file; },
                 /*has_segments=*/false),
             data);
  add_object(folder + "tables.c",
             constants_source(library.name, constants, std::string(file_name(side))), {});
  return Error::success();
}

}  // namespace kninja
