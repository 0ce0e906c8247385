#include "driver/job/aux_folder.h"

#include <gtest/gtest.h>

#include "rules/compile/aux_files.h"
#include "tests/unit/driver/fake_project.h"

namespace kninja {
namespace {

TEST(AuxFolder, VersionOneOfTheBlobOpensWhole) {
  const std::string blob =
      llvm::cantFail(read_file(KNINJA_FIXTURES "/object-with-aux-files-1.bin"));
  const AuxFiles files = {{"k.gcno", "notes"}, {"k.su", {'k', '\0', '8'}}};
  EXPECT_EQ(object_in(blob), "\177ELF");

  const FakeProject project;
  LinkJob job;
  job.context.build_dir = project.root;
  job.setup.name = "ops";
  job.members = {{.aux_name = "k"}};
  const Record record{.output = digest_of(blob)};
  project.write(object_file(record.output), blob);
  llvm::cantFail(put_aux_files_in_place(job, {&record}));
  EXPECT_EQ(read_aux_folder(cat(project.root, "/", kAuxFolder, "/ops/k")), files);

  // Other bytes need another version in the label.
  EXPECT_EQ(pack_output("\177ELF", files), blob);
}

}  // namespace
}  // namespace kninja
