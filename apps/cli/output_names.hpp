#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "input_images.hpp"

namespace graphdepth::cli {

/// One image, and what its results' names start with, relative to the output folder.
struct Job {
  std::filesystem::path image;
  std::filesystem::path stem;  ///< The prefix before any change that keeps it apart from others.
  std::string prefix = stem;
};

/// Keeps a folder's tree, and changes names until no result can replace another or an input, even where a file system
/// ignores case.
inline std::vector<Job> name_results(const std::vector<InputImages::Found>& images, const std::filesystem::path& out,
                                     const std::vector<std::string>& suffixes) {
  const auto identity = [](const std::filesystem::path& path) {
    return detail::lower_case(detail::resolved_path(path));
  };
  std::vector<Job> jobs;
  std::set<std::string> taken;
  std::map<std::string, Index> wanted_by;
  for (auto [image, relative] : images) {
    jobs.push_back({image, relative.replace_extension()});
    taken.insert(identity(image));
    ++wanted_by[detail::lower_case(jobs.back().prefix)];
  }
  std::map<std::string, Index> attempts;
  for (Job& job : jobs) {
    const auto result = [&](const std::string& suffix) { return identity(out / (job.prefix + suffix)); };
    if (wanted_by[detail::lower_case(job.prefix)] > 1) job.prefix += job.image.extension().string();
    const std::string plain = job.prefix;
    while (std::ranges::any_of(suffixes, [&](const std::string& suffix) { return taken.contains(result(suffix)); }))
      job.prefix = text(plain, "-", ++attempts[plain] + 1);
    for (const std::string& suffix : suffixes) taken.insert(result(suffix));
  }
  return jobs;
}

}  // namespace graphdepth::cli
