#include "io/scratch.hpp"
#include "library/examples.hpp"

namespace graphdepth::testing {
namespace {

/// The file as an earlier release or PyTorch writes it, with no checksum, and its last `count` bytes zeroed.
std::string with_zero_tail(std::string file, std::size_t count) {
  if (const auto key = file.find(Safetensors::checksum_key); key != std::string::npos) file[key] = '_';
  return file.replace(file.size() - count, count, count, '\0');
}

Safetensors parsed(const std::string& file) { return Safetensors::parse(std::as_bytes(std::span(file)), "given"); }

}  // namespace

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

TEST_CASE("Weights in 8 bits come back within half of their output's scale") {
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

TEST_CASE("A tensor with a fallback may be missing from a file") {
  const Scratch folder;
  write_safetensors(folder / "w", {});
  const Tensor<float> count = Tensor<float>::zeros({});
  load_tensors({{.name = "count", .value = count, .fallback = count + 3}}, Safetensors::open(folder / "w"));
  CHECK(count.item() == 3);
}

TEST_CASE("Weights that end in zeros or hold NaN are refused, even without a checksum") {
  const Scratch folder;
  const Module model({.seed = 1});
  const Linear layer(model.scope(), 600, 8);
  const auto saved = [&](WeightStorage storage, const Metadata& metadata) {
    TensorWriter writer(storage);
    writer.add(model.state());
    writer.write(folder / "w", metadata);
    return contents_of(folder / "w");
  };
  const auto error = [&](const std::string& file) { return error_of([&] { load_weights(model, parsed(file)); }); };
  const std::string ours = saved(WeightStorage::exact, {{"graphdepth_format", "1"}});
  const std::string foreign = saved(WeightStorage::exact, {});
  CHECK(error(with_zero_tail(ours, 0)).empty());
  check_mentions(error(with_zero_tail(ours, 64)), {"damaged", "zeros", "weight"});
  check_mentions(error(with_zero_tail(foreign, 4096)), {"damaged", "zeros"});
  check_mentions(error(with_zero_tail(saved(WeightStorage::bytes, {}), 1)), {"damaged", "zeros"});
  CHECK_MESSAGE(error(with_zero_tail(foreign, 2 * 600 * 4)).empty(), "two outputs are pruned");
  CHECK_MESSAGE(error(saved(WeightStorage::exact, {{"graphdepth_format", "1"}})).empty(),
                "a checksum vouches for them");

  model.state()[1].full_precision().fill(std::numeric_limits<double>::quiet_NaN());
  check_mentions(error(saved(WeightStorage::exact, {})), {"bias", "NaN"});
}

TEST_CASE("A file of another kind is refused as what it is") {
  const Scratch folder;
  const Module model({.seed = 1});
  const Linear layer(model.scope(), 2, 2);
  TensorWriter checkpoint;
  checkpoint.add(model.state(), "model.");
  checkpoint.add(model.state(), "optimizer.");
  checkpoint.write(folder / "checkpoint", to_metadata({{}, small_lens}));
  check_refused([&] { Predictor::load(folder / "checkpoint"); }, {"training checkpoint", "model.safetensors"});
  const char* const objects = GRAPHDEPTH_SOURCE_DIR "/weights/objects-road.safetensors";
  check_refused([&] { Predictor::load(objects); }, {"not a depth model", "object distances"});
  check_refused([&] { load_encoder_weights(small_model(), objects); },
                {"object distances", "not a pretrained encoder"});

  const std::string header = R"({"weight":{"dtype":"F8_E4M3","shape":[2,2],"data_offsets":[0,4]}})";
  const std::string file = detail::encode_unsigned(header.size(), 8, std::endian::little) + header + "1234";
  check_refused([&] { load_weights(model, parsed(file)); }, {"weight", "F8_E4M3"});
}

}  // namespace graphdepth::testing
