#pragma once

#include <filesystem>
#include <string>

#include "graphdepth/models/load_model.hpp"
#include "graphdepth/tensor/reductions.hpp"

namespace graphdepth {

/// Feature distillation from a trained DINOv2, whose features carry far more than a few hundred depth maps do. As a
/// module it is one 1x1 convolution, which projects the student's decoder map at 1/16 of the size onto the teacher's
/// patch features. It is trained with the student, and is no part of the result.
class Distillation : public Module {
 public:
  /// `teacher` is a GraphDepth file with the encoder dinov2-small.
  Distillation(const std::filesystem::path& teacher, const AnyGraphDepth& student)
      : Module({student.device(), student.dtype()}),
        projection_(scope("distillation"), spec_of(student.config().encoder).decoder[scale], 2 * Dinov2::width),
        teacher_({.device = device(), .type = dtype(), .random_weights = false, .masters = false}),
        transformer_(teacher_.scope()) {
    const auto file = Safetensors::open(teacher);
    const std::string prefix = text(spec_of(Encoder::dinov2_small).pretrained, ".");
    require(file.tensors().contains(prefix + teacher_.state().front().name), teacher,
            " cannot teach: a teacher is a trained model with the encoder dinov2-small, such as "
            "weights/depth.safetensors");
    load_tensors(teacher_.state(), file, prefix);
    Random hash;
    for (const std::byte byte : file.tensors().at(prefix + "layernorm.weight").bytes) hash = hash.fork(Index(byte));
    fingerprint_ = text("DINOv2 (checksum ", hash.bits() >> 32, ")");
    // A random projection would send noise into a student that is trained already.
    for (const Parameter& weight : state()) weight.assign(full_like(weight.full_precision(), 0));
  }

  /// The patches after blocks 9 and 12, one for each pixel at 1/16 of the size. Each channel is standardised over the
  /// batch, or a few large ones would be all that is learnt.
  AnyTensor teacher_features(const AnyTensor& image) const {
    const NoGradient no_grad;
    const auto side = [&](Index axis) { return ceil_div(image.dim(axis), 32 >> scale) * Dinov2::patch; };
    const auto taps = transformer_(resize(cast(image, dtype()), side(1), side(2)));
    const AnyTensor patches = cast(concat({taps[2], taps[3]}, 3), acc_type(dtype()));
    const AnyTensor centred = patches - mean(patches, {0, 1, 2}, true);
    return centred / sqrt(mean(centred * centred, {0, 1, 2}, true) + 1e-4);
  }

  /// The weighted mean squared error of the projection. `maps` are the student's `features(image)`.
  AnyTensor loss(const AnyTensor& image, const std::array<AnyTensor, 4>& maps) const {
    const AnyTensor error = cast(projection_(maps[scale]), acc_type(dtype())) - teacher_features(image);
    return loss_weight * mean(error * error);
  }

  /// Tells one teacher from another.
  const std::string& fingerprint() const { return fingerprint_; }

 private:
  static constexpr std::size_t scale = 1;
  static constexpr double loss_weight = 5;

  Conv2d projection_;
  Module teacher_;
  Dinov2 transformer_;
  std::string fingerprint_;
};

}  // namespace graphdepth
