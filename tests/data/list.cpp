#include "graphdepth/data/formats/list.hpp"

#include "graphdepth/data/formats/paired_folder.hpp"
#include "io/scratch.hpp"
#include "support/real_data.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

using Samples = std::vector<SampleFiles>;

TEST_CASE("every spelling of a list gives the samples of the clean one") {
  const Scratch scratch;
  const Samples clean = {{scratch.write("a/1.jpg", ""), scratch.write("a/1.png", ""), 518.86},
                         {scratch.write("b, c/2 é.JPG", ""), scratch.write("2.npy", "")}};
  const std::string root = scratch.root().string();
  for (const std::string& list : std::vector<std::string>{
           "a/1.jpg a/1.png 518.86\n\"b, c/2 é.JPG\" 2.npy\n",
           "  a/1.jpg   a/1.png  518.86 \r\n\r\n\"b, c/2 é.JPG\"  2.npy",
           "a/1.jpg\ta/1.png\t518.86\rb, c/2 é.JPG\t2.npy\t\r",
           "\xef\xbb\xbf\"a/1.jpg\", \"a/1.png\", 518.86\n\"b, c/2 é.JPG\",2.npy,\n,,\n",
           "My frames\n# a.jpg was blurred\nImage;Depth;Focal (px)\na\\1.jpg;a\\1.png;518.86\nb, c\\2 é.JPG;2.npy;\n",
           "id,fx,depth_path,rgb_path,normals\n0,518.86,a/1.png,a/1.jpg,m.png\n1,,2.npy,\"b, c/2 é.JPG\",m.png\n",
           "/a/1.jpg /a/1.png 518.86\nabsent.jpg None 518.86\n\"" + root + "/b, c/2 é.JPG\" /2.npy\n"}) {
    CAPTURE(list);
    CHECK(read_list(scratch.write("list", list)).samples == clean);
    CHECK(read_list(scratch.write("lists/list", list), scratch.root()).samples == clean);
  }
}

TEST_CASE("a list's mistakes are named with their line") {
  const Scratch scratch;
  scratch.write("1.jpg", "");
  scratch.write("1.png", "");
  const auto error_for = [&](const std::string& list) {
    return error_of([&] { read_list(scratch.write("the.list", list)); });
  };
  check_mentions(error_for("1.jpg 1.png\r\n\r\n1.jpg 2.png"), {"the.list, line 3", "2.png", "DataOptions::root"});
  check_mentions(error_for("1.jpg\n1.jpg 1.png"), {"line 1", "its depth file"});
  check_mentions(error_for("1.jpg 1.png\nstray words"), {"line 2", "stray words"});
  check_mentions(error_for("1.jpg;1.png;518,86"), {"line 1", "518,86", "decimal point"});
  check_mentions(error_for("1.jpg,1.png,518,86"), {"line 1", "header row"});
  check_mentions(error_for("1.jpg 1.png -5"), {"line 1", "-5"});
  check_mentions(error_for("1.jpg,1.png,1.png"), {"line 1", "header row"});
  check_mentions(error_for("image,depth\n"), {"the.list", "no samples"});
  check_mentions(error_for(std::string("\xff\xfe"
                                       "1\0.\0",
                                       6)),
                 {"the.list", "UTF-8"});
  check_mentions(error_for(std::string(100000, 'x')), {"line 1", "limit"});
}

TEST_CASE("a folder's files are paired by name") {
  for (const auto& [image, depth] : {std::pair{"rgb/1.jpg", "depth/1.png"},
                                     {"Images/a/1.PNG", "Depths/a/1.png"},
                                     {"1_rgb.jpg", "1_depth.png"},
                                     {"a/rgb_1.jpg", "a/sync_depth_1.png"},
                                     {"1_colors.png", "1_depth.png"},
                                     {"1.jpg", "1.png"},
                                     {"1.png", "1.npy"},
                                     {"depth_scans/rgb/1.png", "depth_scans/depth/1.pfm"}}) {
    const Scratch scratch;
    const Samples pair = {{scratch.write(image, ""), scratch.write(depth, "")}};
    const auto lone = scratch.write("2.jpg", "");
    scratch.write("._1.jpg", "");
    const SampleIndex found = read_paired_folder(scratch.root());
    CHECK(found.samples == pair);
    CHECK(found.unpaired == std::vector{lone});
  }
  const Scratch scratch;
  scratch.write("rgb/1.jpg", "");
  check_refused([&] { read_paired_folder(scratch.root()); }, {"no image with a depth file"});
  scratch.write("depth/1.png", "");
  scratch.write("depth/1.npy", "");
  check_refused([&] { read_paired_folder(scratch.root()); }, {"1.npy", "1.png", "same frame"});
}

TEST_CASE("the real NYU folder holds the samples of its list") {
  const auto nyu = real_data("nyu");
  if (!nyu) return;
  const Samples listed = read_list(*nyu / "train.txt").samples;
  CHECK(listed.size() == 795);
  CHECK(read_paired_folder(*nyu / "train").samples == listed);
}
