#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graphdepth/objects/readers/fields.hpp"

namespace graphdepth::detail {

/// What a table's column holds.
enum class Column : std::uint8_t {
  image,      ///< A file's name, an id or a frame's number.
  recording,  ///< A video, a camera or a folder, within which frames are numbered.
  label,
  box,  ///< Ultralytics' four sides in one field.
  // From here to `score`, numbers.
  left,
  top,
  right,
  bottom,
  centre_x,
  centre_y,
  width,
  height,
  image_width,
  image_height,
  distance,
  focal,
  score,
  position,   ///< `x` or `y`, which tools use both for the corner and for the centre.
  object_id,  ///< Differs between the objects of one image.
  unused,     ///< Known to describe an object.
  unknown,
};

inline bool is_numeric(Column meaning) { return meaning >= Column::left && meaning <= Column::score; }
inline bool identifies_image(Column meaning) { return meaning == Column::image || meaning == Column::recording; }

inline Column column_meaning(const std::string& heading) {
  constexpr std::pair<Column, std::string_view> spellings[] = {
      {Column::image,
       "image imagename imagepath imagefile imagefilename imageid img imgname imgpath imgfile imgid file filename "
       "filepath fileid path photo photoid picture pictureid frame frameid frameno framenum framenumber frameidx "
       "frameindex"},
      {Column::recording,
       "recording video videoid videoname sequence sequenceid seq drive clip scene camera cam folder"},
      {Column::label, "class classname classid cls label labelname labelid name category categoryname categoryid"},
      {Column::box, "box"},
      {Column::left, "left xmin x1 bbleft boxx1 bboxx"},
      {Column::top, "top ymin y1 bbtop boxy1 bboxy"},
      {Column::right, "right xmax x2 boxx2"},
      {Column::bottom, "bottom ymax y2 boxy2"},
      {Column::centre_x, "xcenter xcentre centerx centrex cx xc"},
      {Column::centre_y, "ycenter ycentre centery centrey cy yc"},
      {Column::width, "width w bbwidth boxwidth bboxwidth"},
      {Column::height, "height h bbheight boxheight bboxheight"},
      {Column::image_width, "imagewidth imgwidth imgw"},
      {Column::image_height, "imageheight imgheight imgh"},
      {Column::distance, "distance distancem depth depthm z"},
      {Column::focal, "focal focallength fx"},
      {Column::score, "score confidence conf confidencescore probability prob"},
      {Column::position, "x y"},
      {Column::object_id, "id index row unnamed0 track trackid trackerid objectid annotationid"},
      {Column::unused,
       "area occluded truncated difficult pose color colour note notes comment segments keypoints metres uncertainty"}};
  std::string word = lower_case(heading);
  std::erase_if(word, [](char letter) { return std::string_view(" _-.:#()[]").contains(letter); });
  if (word.ends_with("px")) word.resize(word.size() - 2);
  if (word.empty()) return Column::object_id;  // pandas' index
  for (const auto& [meaning, names] : spellings) {
    if (std::ranges::contains(split_words(names, " "), word)) return meaning;
  }
  return Column::unknown;
}

/// The fields of a row that together say which image it belongs to.
struct ImageKey {
  std::string full_name;  ///< All of them, as a path.
  std::string file_name;  ///< The longest that is an image's file name, if any is.
  std::string recording;

  void add(Column meaning, const std::string& field) {
    if (field.empty()) return;
    const std::string name = portable_name(field);
    full_name += (full_name.empty() ? "" : "/") + name;
    if (meaning == Column::recording) recording += (recording.empty() ? "" : "/") + name;
    if (meaning == Column::image && name.size() > file_name.size() && has_image_extension(name)) file_name = name;
  }
};

/// Gathers one file's rows into a scene for each image.
class ScenesByImage {
 public:
  ScenesByImage(std::filesystem::path file, const char* row_noun) : file_(std::move(file)), row_noun_(row_noun) {}

  Scene& named(const ImageKey& key) {
    const auto [entry, is_new] = index_of_.emplace(key.full_name, scenes_.size());
    if (is_new) {
      const bool is_unnamed = key.full_name.empty();
      scenes_.push_back({.scene = {.camera = {},
                                   .name = is_unnamed ? file_.stem().string() : key.full_name,
                                   .recording = key.recording},
                         .file = file_,
                         .row_noun = row_noun_,
                         .named_after_file = is_unnamed});
      if (!key.file_name.empty()) with_file_name_.emplace(key.file_name, entry->second);
    }
    return scenes_[entry->second].scene;
  }

  /// A file's name is enough for a scene unless another has it too. The sides are named, so they may be in either
  /// unit; one box in pixels shows that all are.
  std::vector<ParsedScene> finish() {
    for (const auto& [name, index] : with_file_name_) {
      if (with_file_name_.count(name) == 1) scenes_[index].scene.name = name;
    }
    const bool in_fractions = std::ranges::all_of(scenes_, [](const ParsedScene& parsed) {
      return std::ranges::all_of(parsed.scene.objects, looks_like_fractions, &Detection::box);
    });
    for (ParsedScene& parsed : scenes_) parsed.in_fractions = in_fractions;
    return std::move(scenes_);
  }

 private:
  std::filesystem::path file_;
  const char* row_noun_;
  std::map<std::string, std::size_t> index_of_;
  std::multimap<std::string, std::size_t> with_file_name_;
  std::vector<ParsedScene> scenes_;
};

}  // namespace graphdepth::detail
