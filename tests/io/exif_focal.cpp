#include "io/image_files.hpp"
#include "io/scratch.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

namespace {

ImageInfo info_of(Size size, const ExifTags& tags, const std::string& xmp = "") {
  std::string file = with_exif(flat_jpeg(size.height, size.width), tags);
  if (!xmp.empty()) file.insert(2, jpeg_segment(0xe1, "http://ns.adobe.com/xap/1.0/" + big(0, 1) + xmp));
  return read_image_info(Scratch().write("image.jpg", file));
}

void check_focal(Size size, const ExifTags& tags, double pixels) {
  INFO(size.width, "x", size.height);
  CHECK(info_of(size, tags).exif_focal.value_or(0) == doctest::Approx(pixels).epsilon(0.002));
}

void check_dropped(Size size, const ExifTags& tags, const char* reason, const std::string& xmp = "") {
  INFO(size.width, "x", size.height);
  const ImageInfo info = info_of(size, tags, xmp);
  CHECK_FALSE(info.exif_focal);
  check_mentions(info.focal_note, {"not used", reason});
}

}  // namespace

TEST_CASE("the focal length comes from the 35 mm equivalent or from the sensor") {
  CHECK(read_image(bundled_photo).exif_focal.value_or(0) == doctest::Approx(995));
  const Image phone = decode(with_exif(contents_of(bundled_photo), {.orientation = 6, .equivalent = 26}));
  CHECK(Size{phone.height, phone.width} == Size{741, 500});
  CHECK(phone.exif_focal.value_or(0) == doctest::Approx(26 * 893.913 / 43.2666));
  CHECK(phone.focal_note.empty());
  check_focal({4000, 6000}, {.recorded = {4000, 6000}, .focal = 24, .pixels_per_inch = 6834}, 6457);
  check_focal({3000, 4000}, {.focal = 5, .pixels_per_inch = 16393}, 3227);
  check_dropped({480, 640}, {.focal = 4.2}, "neither");
  check_dropped({480, 640}, {.equivalent = 4}, "no pinhole");
  CHECK(info_of({480, 640}, {}).focal_note.empty());
}

TEST_CASE("a resized image scales its focal length, or drops it if the camera's size is lost") {
  const ExifTags canon{.focal = 24, .pixels_per_inch = 6834};
  ExifTags kept = canon;
  kept.recorded = {4000, 6000};
  check_focal({400, 600}, kept, 645.7);
  check_focal({600, 400}, kept, 645.7);
  for (const Index width : {600, 1500, 1920, 3000, 3600, 4500}) {
    const Size size{width * 2 / 3, width};
    check_dropped(size, canon, "resized");
    ExifTags rewritten = canon;
    rewritten.recorded = size;
    check_dropped(size, rewritten, "resized");
    rewritten.original = {4000, 6000};
    check_focal(size, rewritten, 6457.0 * double(width) / 6000);
  }
  check_dropped({2700, 3600}, {.software = "GIMP 2.10", .focal = 5, .pixels_per_inch = 16393}, "resized");
  check_focal({240, 320}, {.recorded = {3024, 4032}, .equivalent = 26}, 240.4);
}

TEST_CASE("a crop or a wide mode keeps the focal length, unless its scale is unknown") {
  const ExifTags phone{.recorded = {240, 320}, .equivalent = 26};
  for (const Size size : {Size{240, 320}, Size{240, 240}, Size{100, 320}, Size{300, 240}})
    check_focal(size, phone, 240.4);
  check_dropped({200, 200}, phone, "cropped");
  check_dropped({240, 180}, phone, "cropped");
  check_dropped({240, 240}, {.recorded = {240, 240}, .equivalent = 26}, "cropped");
  check_dropped({240, 320}, {.equivalent = 26}, "cropped",
                R"(crs:CropLeft="0.2" crs:CropTop="0.2" crs:HasCrop="True")");
  CHECK(info_of({240, 320}, {.equivalent = 26}, R"(crs:CropLeft="0" crs:HasCrop="True")").exif_focal);
  for (const Size size : {Size{180, 320}, Size{320, 180}, Size{144, 320}})
    check_focal(size, {.recorded = size, .equivalent = 26}, 240.4);
  check_focal({180, 320}, {.focal = 24, .equivalent = 36}, 320);
}

TEST_CASE("digital zoom counts once") {
  check_focal({240, 320}, {.focal = 4.2, .equivalent = 26, .zoom = 2}, 480.7);
  check_focal({240, 320}, {.focal = 4.2, .equivalent = 52, .zoom = 2}, 480.7);
  check_focal({240, 320}, {.make = "Apple", .focal = 6.9, .equivalent = 52, .zoom = 2}, 480.7);
  check_dropped({240, 320}, {.focal = 6.9, .equivalent = 52, .zoom = 2}, "digital zoom");
  check_focal({3000, 4000}, {.focal = 5, .pixels_per_inch = 16393, .zoom = 2}, 6454);
  check_focal({3000, 4000}, {.make = "Canon", .focal = 5, .pixels_per_inch = 32786, .zoom = 2}, 6454);
}

TEST_CASE("a panorama has no focal length, and says what it is") {
  for (const ImageInfo& info :
       {info_of({240, 960}, {.equivalent = 26}), info_of({240, 480}, {.equivalent = 26, .custom_rendered = 6}),
        info_of({240, 480}, {.equivalent = 26}, R"(GPano:ProjectionType="equirectangular")"),
        info_of({240, 480}, {}, "<GPano:ProjectionType>cylindrical</GPano:ProjectionType>")}) {
    CHECK_FALSE(info.exif_focal);
    check_mentions(info.warnings.at(0), {"panorama"});
  }
  CHECK_MESSAGE(info_of({375, 1242}, {}).warnings.empty(), "KITTI's images are only wide");
}
