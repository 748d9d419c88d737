#include "camera_file.hpp"

#include <yaml-cpp/yaml.h>

#include <graphdepth/util/file.hpp>
#include <optional>
#include <string>
#include <vector>

namespace graphdepth::cli {
namespace {

std::optional<YAML::Node> first_of(const YAML::Node& root, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (root[key]) return root[key];
  }
  return std::nullopt;
}

/// A matrix is a map with `data`, a list of numbers, or a list of rows.
std::vector<double> numbers_of(const YAML::Node& matrix) {
  const YAML::Node data = matrix.IsMap() ? matrix["data"] : matrix;
  if (data.size() == 0 || !data[0].IsSequence()) return data.as<std::vector<double>>();
  std::vector<double> numbers;
  for (const YAML::Node& row : data) numbers.append_range(row.as<std::vector<double>>());
  return numbers;
}

DistortionModel distortion_model_of(const YAML::Node& root, std::size_t coefficients) {
  using enum DistortionModel;
  if (const auto named = first_of(root, {"distortion_model"})) {
    const auto name = named->as<std::string>();
    if (name == "equidistant" || name == "fisheye") return equidistant;
    require(name == "plumb_bob" || name == "rational_polynomial" || coefficients == 0, "the distortion model `", name,
            "` is not plumb_bob, rational_polynomial or equidistant");
    return radial_tangential;
  }
  if (const auto flag = first_of(root, {"fisheye_model"}))
    return flag->as<int>() == 0 ? radial_tangential : equidistant;
  require(coefficients != 4,
          "four distortion coefficients may be a fisheye's or not; add the line "
          "`distortion_model: equidistant` or `distortion_model: plumb_bob`");
  return radial_tangential;
}

Calibration parse_calibration(const YAML::Node& root) {
  const auto matrix = root.IsMap() ? first_of(root, {"camera_matrix", "cameraMatrix", "K", "k"}) : std::nullopt;
  if (!matrix) fail("it has no `camera_matrix`");
  const std::vector<double> k = numbers_of(*matrix);
  require(k.size() == 9 && k[3] == 0 && k[6] == 0 && k[7] == 0 && k[8] == 1 && std::abs(k[1]) <= 0.002 * k[0],
          "the camera matrix is not [fx, 0, cx, 0, fy, cy, 0, 0, 1]");
  const auto width = first_of(root, {"image_width", "width"});
  const auto height = first_of(root, {"image_height", "height"});
  if (!width || !height) fail("it does not say what size of image it is for; add `image_width` and `image_height`");
  const auto distortion =
      first_of(root, {"distortion_coefficients", "dist_coeffs", "dist_coeff", "distCoeffs", "D", "d"});
  if (!distortion) fail("it has no `distortion_coefficients`; for a lens with none, give them as []");

  std::vector<double> coefficients = numbers_of(*distortion);
  if (std::ranges::count(coefficients, 0) == std::ssize(coefficients)) coefficients.clear();
  Calibration calibration{{height->as<int>(), width->as<int>()}, k[0], k[4], k[2], k[5]};
  calibration.model = distortion_model_of(root, coefficients.size());
  const std::size_t used = calibration.model == DistortionModel::equidistant ? 4 : calibration.distortion.size();
  for (std::size_t i = 0; i < coefficients.size(); ++i) {
    require(i < used || coefficients[i] == 0, "only the first ", used,
            " distortion coefficients can be used, but number ", i + 1, " is not zero");
    if (i < used) calibration.distortion[i] = coefficients[i];
  }
  calibration.check();
  return calibration;
}

}  // namespace

Calibration read_camera_file(const std::filesystem::path& path) {
  const std::string contents = read_file(path);
  try {
    return parse_calibration(YAML::Load(contents));
  } catch (const YAML::Exception& error) {
    fail(ErrorCode::invalid_file, path, ", line ", std::max(error.mark.line, 0) + 1,
         ": it is not the YAML of a camera (", error.msg, ")");
  } catch (const Error& error) {
    fail(ErrorCode::invalid_file, path, ": ", error.what());
  }
}

}  // namespace graphdepth::cli
