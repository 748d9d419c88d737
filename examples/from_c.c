// The depth at a photo's centre, through the C API.
//   cc from_c.c $(pkg-config --cflags --libs graphdepth)
//   ./a.out "$(pkg-config --variable=weightsdir graphdepth)/depth.safetensors" photo.jpg

#include <graphdepth/c_api.h>
#include <stdio.h>
#include <stdlib.h>

static void stop(const char* message) {
  fprintf(stderr, "%s\n", message);
  exit(EXIT_FAILURE);
}

static void check(graphdepth_status status) {
  if (status != GRAPHDEPTH_OK) stop(graphdepth_last_error());
}

int main(int argc, char** argv) {
  if (argc != 3) stop("usage: from_c WEIGHTS PHOTO");
  graphdepth_predictor* predictor = NULL;
  graphdepth_photo* photo = NULL;
  check(graphdepth_load(argv[1], GRAPHDEPTH_FLOAT32, NULL, &predictor));
  check(graphdepth_read_photo(argv[2], &photo));

  const graphdepth_image* image = &photo->image;
  const int64_t pixels = image->height * image->width;
  float* buffer = malloc(2 * pixels * sizeof(float));
  if (buffer == NULL) stop("there is not enough memory");
  graphdepth_map map = {.depth = buffer, .uncertainty = buffer + pixels, .size = pixels};
  check(graphdepth_predict(predictor, image, NULL, &map));

  const int64_t centre = image->height / 2 * image->width + image->width / 2;
  printf("%.2f m, give or take %.2f\n", map.depth[centre], map.uncertainty[centre]);
  free(buffer);
  graphdepth_free_photo(photo);
  graphdepth_free_predictor(predictor);
  return EXIT_SUCCESS;
}
