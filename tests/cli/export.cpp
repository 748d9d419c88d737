#include "cli/process.hpp"

namespace graphdepth::testing {

TEST_CASE("export calibrates on enough frames in the model's unit, keeps the depth and replaces only its own file" *
          doctest::test_suite("slow")) {
  const Scratch scratch;
  const std::string data = write_frames(scratch, 20, 2000);
  const std::string model =
      run_command(Words{"train", "--steps", "2", "--loss", "log"} + small_training(data, scratch / "run"))
          .json()["model"];
  const auto exported = [&](const std::string& from, const char* to, const Words& more = {}) {
    return run_command(Words{"export", "--weights", from, "--data", data, "--out", scratch / to} + more).json();
  };
  check_mentions(exported(model, "first.safetensors", {"--val-share", "0.15"})["error"], {"gives 3", "too few"});
  check_mentions(exported(model, "first.safetensors", {"--depth-scale", "200"})["error"],
                 {"times farther", "--depth-scale"});
  CHECK_FALSE(exists(scratch / "first.safetensors"));

  const auto first = exported(model, "first.safetensors");
  CHECK(std::abs(double(first["uncertainty_factor"]) - 1) > 0.1);
  CHECK(double(first["bytes"]) < 0.26 * double(std::filesystem::file_size(model)));
  CHECK(double(exported(first["model"], "second.safetensors")["uncertainty_factor"]) ==
        doctest::Approx(1).epsilon(0.01));
  const auto rmse = [&](const std::string& weights) {
    return double(run_command({"eval", "--data", data, "--weights", weights}).json()["rmse"]);
  };
  CHECK(rmse(first["model"]) == doctest::Approx(rmse(model)).epsilon(0.02));

  CHECK(exported(model, "first.safetensors") == first);
  check_mentions(exported(model, "second.safetensors")["error"], {"another input", "--overwrite"});
  CHECK_FALSE(exported(model, "second.safetensors", {"--overwrite"}).contains("error"));
}

}  // namespace graphdepth::testing
