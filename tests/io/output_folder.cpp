#include "graphdepth/util/output_folder.hpp"

#include "io/scratch.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

TEST_CASE("an output folder replaces only its own unchanged result of the same input") {
  const Scratch scratch;
  const auto input = scratch.write("a.jpg", "image");
  const auto write = [&](const char* name, const std::filesystem::path& source, bool overwrite = false) {
    OutputFolder(scratch / "out", {overwrite}).write_bytes(name, source, "second");
  };
  for (const char* name : {"own", "edited", "protected", "sub/odd\tname\n"})
    OutputFolder(scratch / "out").write_bytes(name, input, "first");
  scratch.write("out/foreign", "first");
  scratch.write("out/edited", "First");
  std::filesystem::permissions(scratch / "out/protected", std::filesystem::perms::owner_read);
  std::filesystem::create_symlink("nowhere", scratch / "out/link");

  check_refused([&] { write("own", scratch / "b.jpg"); }, {"another input", input.string()});
  check_refused([&] { write("foreign", input); }, {"not a recorded result", "OutputOptions::overwrite"});
  check_refused([&] { write("link", input); }, {"not a recorded result"});
  check_refused([&] { write("edited", input); }, {"has changed"});
  check_refused([&] { write("protected", input); }, {"write-protected"});
  check_refused([&] { write("foreign", scratch / "out/foreign", true); }, {"the input itself"});
  for (const char* name : {"own", "foreign", "protected"}) CHECK(contents_of(scratch / "out" / name) == "first");

  write("own", scratch / "out/../a.jpg");
  write("sub/odd\tname\n", input);
  write("foreign", input, true);
  for (const char* name : {"own", "foreign", "sub/odd\tname\n"}) CHECK(contents_of(scratch / "out" / name) == "second");
  OutputRecords records;
  CHECK(records.is_output(scratch / "out/own"));
  CHECK_FALSE(records.is_output(scratch / "out/edited"));
  CHECK_FALSE(records.is_output(input));
}

TEST_CASE("an output folder is locked, and stays usable after a failed write, a cut-off record or a move") {
  const Scratch scratch;
  {
    OutputFolder folder(scratch / "here/out");
    check_refused([&] { OutputFolder(scratch / "here/out").path(); }, {"another run"});
    folder.write_bytes("result", scratch / "here/a.jpg", "first");
    const auto fail_halfway = [](const std::filesystem::path& path) {
      write_file(path, "half");
      fail(ErrorCode::io, "cannot write ", path);
    };
    check_refused([&] { folder.write("result", scratch / "here/a.jpg", fail_halfway); }, {"out/result"});
  }
  CHECK(contents_of(scratch / "here/out/result") == "first");
  CHECK(std::distance(std::filesystem::directory_iterator(scratch / "here/out"), {}) == 2);
  std::ofstream(scratch / "here/out" / OutputRecords::file_name, std::ios::app) << "\nresult\t../b.jpg\t5-";
  std::filesystem::rename(scratch / "here", scratch / "there");
  OutputFolder(scratch / "there/out").write_bytes("result", scratch / "there/a.jpg", "second");
  CHECK(OutputRecords().is_output(scratch / "there/out/result"));
}
