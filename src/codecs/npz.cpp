// NumPy's archives, through libzip.

#include <zip.h>

#include <graphdepth/io/npy.hpp>

#include "decoders.hpp"
#include "shared_library.hpp"

namespace graphdepth::codecs {
namespace {

const SharedLibrary& libzip() {
  static const SharedLibrary library(GRAPHDEPTH_ZIP_SONAME);
  return library;
}
#define ZIP(name) GRAPHDEPTH_IMPORT(libzip, zip_##name)

std::shared_ptr<zip_t> open_archive(std::string_view file) {
  zip_source_t* const source = ZIP(source_buffer_create)(file.data(), file.size(), 0, nullptr);
  if (source == nullptr) throw std::bad_alloc();
  zip_t* const archive = ZIP(open_from_source)(source, ZIP_RDONLY, nullptr);
  if (archive != nullptr) return {archive, ZIP(discard)};
  ZIP(source_free)(source);
  detail::fail_as_damaged("its zip directory is cut off or wrong");
}

}  // namespace

StoredDepth decode_npz(std::string_view file) {
  const std::shared_ptr<zip_t> archive = open_archive(file);
  const zip_int64_t arrays = ZIP(get_num_entries)(archive.get(), 0);
  const zip_int64_t index = arrays == 1 ? 0 : ZIP(name_locate)(archive.get(), "depth.npy", ZIP_FL_NOCASE);
  require(index >= 0, "it holds ", arrays, " arrays and none is named `depth`; name one so, or save it alone");
  zip_stat_t entry{};
  detail::require_undamaged(ZIP(stat_index)(archive.get(), index, 0, &entry) == 0, "its zip directory");
  require(entry.size <= max_file_bytes, "its array has ", entry.size, " bytes, and the limit is ", max_file_bytes);
  detail::require_whole(entry.size <= 1032 * file.size());  // Deflate packs no tighter.
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(ZIP(fopen_index)(archive.get(), index, 0),
                                                                 ZIP(fclose));
  detail::require_undamaged(member != nullptr, "its array cannot be unpacked");
  // libzip compares the checksum only on a read past the end.
  std::string array(entry.size, '\0');
  char beyond = 0;
  detail::require_undamaged(ZIP(fread)(member.get(), array.data(), array.size()) == std::ssize(array) &&
                                ZIP(fread)(member.get(), &beyond, 1) == 0,
                            "its array's size or checksum is wrong");
  require(array.starts_with(detail::npy_signature), "it is a zip file with no NumPy array");
  return detail::decode_npy(array);
}

#undef ZIP

}  // namespace graphdepth::codecs
