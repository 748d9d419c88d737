#include "graphdepth/util/file.hpp"

#include <sys/resource.h>

#include <csignal>

#include "graphdepth/util/folder.hpp"
#include "io/scratch.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

TEST_CASE("a file is replaced only by a commit") {
  const Scratch scratch;
  const auto path = scratch.write("kept", "old");
  {
    AtomicFile file(path);
    file.write("new");
    CHECK(contents_of(path) == "old");
  }
  CHECK(files_under(scratch.root()) == std::vector{path});
  write_file(path, "new");
  CHECK(contents_of(path) == "new");
  CHECK(read_file(path) == "new");
  CHECK(map_file(path).contents == "new");
}

TEST_CASE("a write that runs out of room keeps the old file") {
  const Scratch scratch;
  const auto path = scratch.write("kept", "old");
  rlimit usual{};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
  const rlimit small{100, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  REQUIRE(setrlimit(RLIMIT_FSIZE, &small) == 0);
  const std::string buffered = error_of([&] { write_file(path, std::string(200, 'x')); });
  const std::string direct = error_of([&] { write_file(path, std::string(1 << 20, 'x')); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  check_mentions(buffered, {"cannot write", path.string()});
  check_mentions(direct, {"cannot write", path.string()});
  CHECK(contents_of(path) == "old");
  CHECK(files_under(scratch.root()) == std::vector{path});
}

TEST_CASE("what cannot be read is named") {
  const Scratch scratch;
  check_refused([&] { read_file(scratch / "absent"); }, {"absent", "No such file"});
  check_refused([&] { map_file(scratch.root()); }, {scratch.root().string(), "directory"});
  std::filesystem::resize_file(scratch.write("huge", ""), max_file_bytes + 1);
  check_refused([&] { read_file(scratch / "huge"); }, {"huge", "limit"});
}

TEST_CASE("a link back up the tree is not followed") {
  const Scratch scratch;
  const auto file = scratch.write("sub/a.png", "");
  std::filesystem::create_directory_symlink(scratch.root(), scratch / "sub/up");
  CHECK(files_under(scratch.root()) == std::vector{file});
}

TEST_CASE("a folder's litter is passed over") {
  const Scratch scratch;
  for (const char* litter : {".DS_Store", "._a.jpg", ".git/b.png", "__MACOSX/a.jpg"}) scratch.write(litter, "");
  const std::vector wanted{scratch.write("Küche 1.JPG", ""), scratch.write("sub/a.png", "")};
  CHECK(files_under(scratch.root()) == wanted);
  CHECK(has_image_extension(wanted[0]));
}
