#include "io/scratch.hpp"
#include "library/examples.hpp"

namespace graphdepth::testing {

TEST_CASE("A saved model describes itself, and predicts the same from a file or from memory") {
  const Scratch folder;
  save_model(small_model(), small_lens, folder / "model.safetensors");
  const Image image = waves(50, 60);
  const DepthMap expected = Predictor(small_model(), small_lens).predict(image);
  const Predictor loaded = Predictor::load(folder / "model.safetensors");
  CHECK(loaded.lens().input == small_lens.input);
  CHECK(loaded.predict(image).depth.values == expected.depth.values);
  CHECK(loaded.predict(image).focal == expected.focal);

  const std::string bytes = " " + contents_of(folder / "model.safetensors");
  const Predictor embedded(Safetensors::parse(std::as_bytes(std::span(bytes).subspan(1)), "embedded"));
  CHECK(embedded.predict(image).depth.values == expected.depth.values);
}

TEST_CASE("Weights in 8 bits come back within half a step of their output's largest") {
  const Scratch folder;
  const auto layer = [](std::uint64_t seed) {
    Module module({.seed = seed});
    const Conv2d conv(module.scope(), 16, 32, {.size = 3});
    module.state()[0].assign(conv.weight * Tensor<float>::generate({32, 1, 1, 1}, [](Index i) { return i * i; }));
    return module;
  };
  const Module saved = layer(1);
  const Module loaded = layer(2);
  TensorWriter writer(WeightStorage::bytes);
  writer.add(saved.state());
  writer.write(folder / "w.safetensors");
  CHECK(file_size(folder / "w.safetensors") < 32 * 9 * 16 + 600);
  load_weights(loaded, folder / "w.safetensors");
  const AnyTensor exact = saved.state()[0].full_precision();
  const AnyTensor allowed = max(abs(exact), {1, 2, 3}, true) / 253.9;
  CHECK(Tensor<float>(max(abs(loaded.state()[0].full_precision() - exact) - allowed)).item() <= 0);

  auto tensors = Safetensors::open(folder / "w.safetensors");
  auto damaged = tensors.tensors();
  damaged.at("weight.step").shape = {1, 32, 1, 1};
  write_safetensors(folder / "damaged.safetensors", damaged);
  check_refused([&] { load_weights(loaded, folder / "damaged.safetensors"); }, {"weight.step", "damaged"});
}

TEST_CASE("Weights load whole or not at all") {
  const Scratch folder;
  const auto layers = [](std::uint64_t seed, std::string_view prefix, std::initializer_list<Index> widths,
                         DType type = DType::float32) {
    Module module({.type = type, .seed = seed});
    for (Index number = 0; const Index width : widths) {
      Conv2d((prefix.empty() ? module.scope() : module.scope(prefix)) / number++, 2, width, {.size = 3});
    }
    return module;
  };
  const auto first_of = [](const Module& module) {
    return cast<float>(module.state()[0].full_precision()).to_vector();
  };
  const Module model = layers(0, "", {4, 5});
  const auto load = [&](const Module& source, const Metadata& metadata = {}) {
    save_weights(source, folder / "w.safetensors", metadata);
    load_weights(model, folder / "w.safetensors");
  };
  const std::vector<float> before = first_of(model);
  check_refused([&] { load(layers(1, "", {4, 6})); }, {"w.safetensors", "1.weight", "[6, 2, 3, 3]", "[5, 2, 3, 3]"});
  check_refused([&] { load(layers(1, "", {4})); }, {"no tensor 1.weight"});
  check_refused([&] { load(layers(1, "", {4, 5, 6})); }, {"no place"});
  check_refused([&] { load(layers(1, "", {4, 5}), {{"graphdepth_format", "999"}}); }, {"999", "newer"});
  CHECK(first_of(model) == before);

  const Module wrapped = layers(2, "module", {4, 5}, DType::float64);
  load(wrapped);
  CHECK(first_of(model) == first_of(wrapped));
  check_refused([&] { Predictor::load(folder / "w.safetensors"); }, {"w.safetensors"});
}

}  // namespace graphdepth::testing
