#pragma once

#include <filesystem>
#include <graphdepth/util/folder.hpp>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace graphdepth::cli {

inline constexpr const char* preview_suffix = ".preview.png";

/// One picture, and the path that its results' names start with.
struct Job {
  std::filesystem::path image;
  std::string prefix;
};

/// The pictures among files and folders, each once. Results keep a folder's tree.
inline std::vector<Job> find_pictures(const std::vector<std::filesystem::path>& inputs,
                                      const std::filesystem::path& out) {
  std::vector<Job> jobs;
  std::set<std::filesystem::path> seen;
  const auto add = [&](const std::filesystem::path& image, std::filesystem::path relative) {
    if (seen.insert(absolute(image).lexically_normal()).second)
      jobs.push_back({image, out / relative.replace_extension()});
  };
  for (const auto& input : inputs) {
    if (!is_directory(input)) {
      add(input, input.filename());
      continue;
    }
    const std::filesystem::path results = weakly_canonical(absolute(out)).lexically_relative(canonical(input));
    bool found = false;
    for (const auto& file : files_under(input)) {
      const std::filesystem::path relative = file.lexically_relative(input);
      const bool is_result =
          file.string().ends_with(preview_suffix) || relative.string().starts_with((results / "").string());
      if (!has_image_extension(file) || is_result) continue;
      add(file, relative);
      found = true;
    }
    require(found, input, " holds no pictures");
  }
  return jobs;
}

/// Changes prefixes until no result can replace another or an input, even where a file system ignores case.
inline void keep_apart(std::vector<Job>& jobs, const std::vector<std::string>& suffixes) {
  const auto identity = [](const std::filesystem::path& path) {
    return detail::lower_case(weakly_canonical(absolute(path)));
  };
  std::set<std::string> taken;
  std::map<std::string, Index> wanted_by;
  for (const Job& job : jobs) {
    taken.insert(identity(job.image));
    ++wanted_by[detail::lower_case(job.prefix)];
  }
  std::map<std::string, Index> attempts;
  for (Job& job : jobs) {
    const auto is_taken = [&](const std::string& suffix) { return taken.contains(identity(job.prefix + suffix)); };
    if (wanted_by[detail::lower_case(job.prefix)] > 1) job.prefix += job.image.extension().string();
    const std::string plain = job.prefix;
    while (std::any_of(suffixes.begin(), suffixes.end(), is_taken))
      job.prefix = text(plain, "-", ++attempts[plain] + 1);
    for (const std::string& suffix : suffixes) taken.insert(identity(job.prefix + suffix));
  }
}

}  // namespace graphdepth::cli
