// The C API of libgraphdepth, which predicts on the CPU. docs/c-and-python.md is its manual.
//
// A function that can fail returns a status, and `graphdepth_last_error` then has the message. A struct of zeros has
// the defaults. Any number of threads may share a predictor.
#ifndef GRAPHDEPTH_C_API_H
#define GRAPHDEPTH_C_API_H

// NOLINTBEGIN(modernize-*, performance-enum-size): this is C
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  GRAPHDEPTH_OK,
  GRAPHDEPTH_INVALID_ARGUMENT,
  GRAPHDEPTH_IO,            ///< A file cannot be opened or read.
  GRAPHDEPTH_INVALID_FILE,  ///< A file is damaged, ambiguous or of another kind.
  GRAPHDEPTH_OUT_OF_MEMORY,
  GRAPHDEPTH_INTERNAL_ERROR,
} graphdepth_status;

/// `GRAPHDEPTH_AUTO` is the fastest precision that keeps the accuracy.
enum { GRAPHDEPTH_FLOAT32, GRAPHDEPTH_BFLOAT16, GRAPHDEPTH_INT8, GRAPHDEPTH_W8A16, GRAPHDEPTH_AUTO };
enum {
  GRAPHDEPTH_RGB,
  GRAPHDEPTH_BGR,
  GRAPHDEPTH_RGBA,
  GRAPHDEPTH_BGRA,
  GRAPHDEPTH_GREY,
  GRAPHDEPTH_NV12,
  GRAPHDEPTH_I420,
  GRAPHDEPTH_YUYV,
};
enum { GRAPHDEPTH_BT601, GRAPHDEPTH_BT709, GRAPHDEPTH_BT601_FULL, GRAPHDEPTH_BT709_FULL };
enum { GRAPHDEPTH_LARGE, GRAPHDEPTH_MEDIUM, GRAPHDEPTH_SMALL };
enum { GRAPHDEPTH_FOCAL_NONE, GRAPHDEPTH_FOCAL_CALLER, GRAPHDEPTH_FOCAL_EXIF, GRAPHDEPTH_FOCAL_ASSUMED };

/// Upright 8-bit pixels that the caller owns.
typedef struct {
  const uint8_t* pixels;  ///< The top row.
  int64_t height, width;
  int32_t format;            ///< GRAPHDEPTH_RGB and so on.
  int32_t encoding;          ///< Of YUV: GRAPHDEPTH_BT601 and so on.
  int64_t row_stride;        ///< In bytes, and negative if the rows run upwards. 0 means no gaps.
  const uint8_t* chroma[2];  ///< NV12's second plane, or I420's U and V. Null means that it follows the one before.
  int64_t chroma_stride;
  double exif_focal;  ///< In pixels, or 0.
} graphdepth_image;

/// An image file's pixels, which the library owns.
typedef struct {
  graphdepth_image image;
  const char* focal_note;  ///< Why EXIF's focal length was dropped, or what it took to work it out. It may be empty.
  const char* warnings;    ///< A line for each.
} graphdepth_photo;

/// At most one of the three focal lengths is set. With none, the image's EXIF or the training camera's view is used.
typedef struct {
  double focal;       ///< In pixels.
  double focal_35mm;  ///< The equivalent in millimetres.
  double fov;         ///< Degrees across the width.
  int32_t size;       ///< GRAPHDEPTH_LARGE. A camera-aware model takes the others too.
} graphdepth_options;

/// A camera as OpenCV calibrates it.
typedef struct {
  int64_t height, width;
  double fx, fy, cx, cy;
  double distortion[8];  ///< k1, k2, p1, p2, k3, k4, k5, k6; or k1 to k4 of a fisheye.
  double roll_degrees;   ///< How far an image must turn clockwise to be upright.
  int32_t is_fisheye;
} graphdepth_camera;

/// A prediction, in the caller's buffers.
typedef struct {
  float* depth;          ///< Metres along the camera's axis, row by row.
  float* uncertainty;    ///< The expected absolute error in metres. `graphdepth_predict` takes null for either.
  int64_t size;          ///< The floats in each, which must be the image's height times its width.
  double focal;          ///< Set to the focal length used, in pixels, or 0.
  int32_t focal_source;  ///< Set to GRAPHDEPTH_FOCAL_EXIF or the like.
} graphdepth_map;

/// A measured depth. Pixels' centres are at whole numbers.
typedef struct {
  double x, y, depth;
  double deviation;  ///< In metres; 0 means 1% of the depth.
} graphdepth_point;

typedef struct {
  const graphdepth_point* points;
  int64_t count;
  int32_t trust_unit;  ///< Takes points that are over 40 times nearer or farther than the prediction.
} graphdepth_points;

typedef struct {
  int64_t used, outvoted, invalid;  ///< Counts of points.
  double scale;                     ///< The median of measured over predicted depth.
  int32_t is_cut;                   ///< A stream carried nothing over to this frame.
} graphdepth_report;

typedef struct graphdepth_predictor graphdepth_predictor;
typedef struct graphdepth_stream graphdepth_stream;

const char* graphdepth_version(void);
/// The message of this thread's last failure. It lasts until the next.
const char* graphdepth_last_error(void);
/// For the process. 0 restores the default, one for each core.
graphdepth_status graphdepth_set_threads(int32_t count);

graphdepth_status graphdepth_read_photo(const char* path, graphdepth_photo** photo);
void graphdepth_free_photo(graphdepth_photo* photo);

/// `camera` may be null. With one, each image is undistorted, and the results line up with the caller's pixels.
graphdepth_status graphdepth_load(const char* weights, int32_t precision, const graphdepth_camera* camera,
                                  graphdepth_predictor** predictor);
void graphdepth_free_predictor(graphdepth_predictor* predictor);
/// The one that it computes in, which is never `GRAPHDEPTH_AUTO`.
graphdepth_status graphdepth_get_precision(const graphdepth_predictor* predictor, int32_t* precision);
/// `options` may be null.
graphdepth_status graphdepth_predict(const graphdepth_predictor* predictor, const graphdepth_image* image,
                                     const graphdepth_options* options, graphdepth_map* map);

/// Corrects `map`, the prediction for `image`, with measured depths. `report` may be null.
graphdepth_status graphdepth_correct(graphdepth_map* map, const graphdepth_image* image,
                                     const graphdepth_points* points, graphdepth_report* report);

/// A stream steadies one camera's successive maps, and carries the correction of points on to later ones.
graphdepth_status graphdepth_create_stream(graphdepth_stream** stream);
void graphdepth_free_stream(graphdepth_stream* stream);
/// As `graphdepth_correct`, but `points` may be null too.
graphdepth_status graphdepth_update_stream(graphdepth_stream* stream, graphdepth_map* map,
                                           const graphdepth_image* image, const graphdepth_points* points,
                                           graphdepth_report* report);
/// The next frame starts a new clip.
graphdepth_status graphdepth_reset_stream(graphdepth_stream* stream);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, performance-enum-size)

#endif
