#include "graphdepth/data/split.hpp"

#include "data/frames.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

namespace {

/// The names of the images that a purpose takes from a folder.
std::string taken_for(const Scratch& scratch, SplitKind purpose) {
  const Dataset data = Dataset::open(scratch.root(), {.purpose = purpose});
  std::string names;
  for (Index i = 0; i < data.size(); ++i) names += std::filesystem::path(data.files(i).image).stem().string();
  return names;
}

}  // namespace

TEST_CASE("splits are kept apart at whichever level their folders are") {
  using Names = std::array<const char*, 3>;
  for (const std::string pattern : {"@/#", "#/@", "scene/#/@", "site/@/day/#", "@_#", "#_@"}) {
    for (const Names& splits : {Names{"train", "val", "test"}, Names{"Training", "valid", "TESTING"},
                                Names{"train2017", "validation", "Kite_test"}}) {
      const Scratch scratch;
      const auto add = [&](const char* split, const char* name) {
        for (const auto& [role, extension] : {std::pair{"images", ".jpg"}, {"depth", ".png"}}) {
          std::string folder = pattern;
          folder.replace(folder.find('@'), 1, split);
          scratch.write(text(folder.replace(folder.find('#'), 1, role), "/", name, extension), "");
        }
      };
      INFO(pattern, " with ", std::string(splits[0]));
      add(splits[0], "a");
      add(splits[0], "b");
      add(splits[1], "v");
      CHECK(taken_for(scratch, SplitKind::training) == "ab");
      CHECK(taken_for(scratch, SplitKind::testing) == "v");
      add(splits[2], "t");
      CHECK(taken_for(scratch, SplitKind::training) == "ab");
      CHECK(taken_for(scratch, SplitKind::validation) == "v");
      CHECK(taken_for(scratch, SplitKind::testing) == "t");
    }
  }
}

TEST_CASE("a scene's name is no split, and held-out folders alone are not trained on") {
  const auto add = [](const Scratch& scratch, const char* name) {
    for (const char* extension : {".jpg", ".npy"}) scratch.write(text(name, extension), "");
  };
  const Scratch scenes;
  for (const char* name : {"test_room/a", "train_station/b"}) add(scenes, name);
  CHECK(taken_for(scenes, SplitKind::training) == "ab");
  add(scenes, "val/v");
  CHECK(taken_for(scenes, SplitKind::training) == "ab");
  CHECK(Dataset::open(scenes.root()).listing().in_other_splits == 1);

  const Scratch held_out;
  for (const char* name : {"test/t", "val/v"}) add(held_out, name);
  check_refused([&] { taken_for(held_out, SplitKind::training); }, {"only validation and test"});
}

TEST_CASE("an image that is trained on is never validated on") {
  const Scratch scratch;
  const std::string lines = contents_of(write_frames(scratch, 2));
  const Split twice = split_off_validation(Dataset::open(scratch.write("twice.txt", lines + lines)), 0.25);
  CHECK((twice.training.size() == 3 && twice.validation.size() == 0));

  std::filesystem::create_directory_symlink(scratch.root(), scratch / "link");
  const Dataset training = Dataset::open(scratch / "list.txt");
  const Dataset linked = Dataset::open(scratch / "link/list.txt").subset({1});
  check_refused([&] { require_disjoint({training, linked}); }, {"1_rgb.png", "in both"});
  CHECK_NOTHROW(require_disjoint({training.subset({0}), linked}));
}
