#include "graphdepth/serialize/safetensors_writer.hpp"
#include "graphdepth/util/bytes.hpp"
#include "io/fixtures.hpp"
#include "io/scratch.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

namespace {

std::string file_of(const std::string& header, const std::string& data = "") {
  return little(header.size(), 8) + header + data;
}

std::string one_tensor(const std::string& type, const std::string& shape, const std::string& offsets) {
  return file_of(R"({"w":{"dtype":")" + type + R"(","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}}",
                 "12345678");
}

Safetensors parse(const std::string& file) { return Safetensors::parse(std::as_bytes(std::span(file)), "given.file"); }

}  // namespace

TEST_CASE("safetensors are read as the format lays them out") {
  const std::string file =
      file_of(R"({"b":{"shape":[],"data_offsets":[4,6],"dtype":"BF16"},"__metadata__":{"shape":"\u00e9"},)"
              R"("a":{"dtype":"U8","shape":[2,2],"data_offsets":[0,4]}} )",
              "abcdef");
  const Safetensors stored = parse(file);
  CHECK(stored.metadata() == Metadata{{"shape", "é"}});
  REQUIRE(stored.tensors().size() == 2);
  CHECK(stored.tensors().at("a").shape == Shape{2, 2});
  CHECK(as_chars(stored.tensors().at("a").bytes) == "abcd");
  CHECK(stored.tensors().at("b").type == DType::bfloat16);
  CHECK(as_chars(stored.tensors().at("b").bytes) == "ef");
}

TEST_CASE("safetensors are written aligned, with no gaps") {
  const Scratch scratch;
  const std::string data = "abcde";
  const auto bytes = std::as_bytes(std::span(data));
  write_safetensors(scratch / "w",
                    {{"a", {DType::uint8, {1}, bytes.first(1)}}, {"b", {DType::float32, {}, bytes.last(4)}}},
                    {{"k", "\""}});
  std::string header = R"({"__metadata__":{"graphdepth_checksum":"1841759983484713066","k":"\""},)"
                       R"("a":{"data_offsets":[4,5],"dtype":"U8","shape":[1]},)"
                       R"("b":{"data_offsets":[0,4],"dtype":"F32","shape":[]}})";
  header.resize((header.size() + 7) / 8 * 8, ' ');
  CHECK(contents_of(scratch / "w") == file_of(header, "bcdea"));
  check_refused([&] { write_safetensors(scratch / "w", {{"a", {DType::float32, {2}, bytes}}}); }, {"5 bytes", "[2]"});

  const Safetensors opened = Safetensors::open(scratch / "w");
  write_safetensors(scratch / "w", {});
  CHECK_MESSAGE(as_chars(opened.tensors().at("b").bytes) == "bcde", "an open file outlives its replacement");
}

TEST_CASE("each kind of wrong weight file is told apart") {
  const std::string good = one_tensor("F32", "[2]", "[0,8]");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "empty"},
      {std::string("PK\3\4\0\0\10\10\0\0\0\0", 12), "PyTorch .pth"},
      {"\x80\x02\x8a\x0al\xfc\x9c\x46\xf9 j", "PyTorch .pth"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"},
      {"<!DOCTYPE html><html>", "not a safetensors file"},
      {good.substr(0, 5), "cut off"},
      {good.substr(0, 20), "cut off inside its header"},
      {good.substr(0, good.size() - 1), "cut off"},
      {one_tensor("F32", "[2]", "[8,16]"), "past the end"},
      {one_tensor("F32", "[3]", "[0,8]"), "needs 12 bytes"},
      {one_tensor("F32", "[2]", "[-8,0]"), "damaged"},
      {one_tensor("F32", "[4294967296,4294967296]", "[0,0]"), "elements"},
      {one_tensor("F32", "[1,1,1,1,1,1,2]", "[0,8]"), "axes"},
      {one_tensor("F33", "[8]", "[0,8]"), "unknown type \"F33\""},
      {one_tensor("BOOL", "[2]", "[0,8]"), "needs 2 bytes"},
      {one_tensor("F32", "[1]", "[4,8]"), "gap at byte 0"},
      {one_tensor("F32", "[1]", "[0,4]"), "4 bytes follow"},
      {one_tensor("F32", "[[2]]", "[0,8]"), "damaged"},
      {one_tensor("F32", "[2]", R"([0,8]},"v":{"dtype":"F32","shape":[1],"data_offsets":[2,6])"), "v overlaps"},
      {little(std::uint64_t{1} << 62, 8) + "{}", "limit"},
      {file_of(R"({"w":)" + std::string(100000, '[')), "damaged"},
      {file_of(R"({"w":{}})"), "damaged"}};
  for (const auto& [file, cause] : cases)
    check_mentions(error_of([&bytes = file] { parse(bytes); }), {"given.file", cause});
}

TEST_CASE("safetensors may have other fields, empty tensors and types that no module uses") {
  const Safetensors stored = parse(file_of(
      R"({"a":{"note":{"shape":[1.5,null,{"dtype":true}]},"dtype":"F16","n":-1,"shape":[1],"data_offsets":[0,2]},)"
      R"("e":{"dtype":"F32","shape":[0],"data_offsets":[2,2]},"m":{"dtype":"I8","shape":[2],"data_offsets":[2,4]}})",
      "abcd"));
  CHECK(stored.tensors().size() == 2);
  CHECK(stored.tensors().at("a").shape == Shape{1});
  CHECK(stored.unsupported_tensors() == Metadata{{"m", "I8"}});
}

TEST_CASE("the checksum catches a change to any byte of a tensor") {
  const Scratch scratch;
  const std::string data = "0123456789abcdefghi";
  write_safetensors(scratch / "w", {{"a", {DType::uint8, {std::ssize(data)}, std::as_bytes(std::span(data))}}});
  const std::string file = contents_of(scratch / "w");
  CHECK(error_of([&] { parse(file); }).empty());
  for (std::size_t at = file.size() - data.size(); at < file.size(); ++at) {
    std::string changed = file;
    changed[at] ^= 1;
    check_refused([&] { parse(changed); }, {"given.file", "damaged", "checksum"});
  }
}

TEST_CASE_TEMPLATE("NaN and infinity are found wherever they are", T, float, double, Half, BFloat16) {
  const auto is_clean = [](const std::vector<T>& values) {
    return all_finite({dtype_of<T>, {std::ssize(values)}, std::as_bytes(std::span(values))});
  };
  const std::vector<T> clean{T(-65000.0F), T(0.0F), T(1e-7F), T(65000.0F), T(-1.0F)};
  CHECK(is_clean(clean));
  for (const float bad : {std::numeric_limits<float>::quiet_NaN(), -std::numeric_limits<float>::infinity()}) {
    for (std::size_t i = 0; i < clean.size(); ++i) {
      std::vector<T> values = clean;
      values[i] = T(bad);
      CHECK_FALSE(is_clean(values));
    }
  }
}

TEST_CASE("a damaged safetensors file is refused or stays inside its bytes") {
  Random random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const std::string file = damaged(one_tensor("F16", "[2,2]", "[0,8]"), random);
    error_of([&] {
      const Safetensors stored = parse(file);
      for (const auto& [name, tensor] : stored.tensors()) {
        CHECK(std::ssize(tensor.bytes) == tensor.shape.elements() * size_of(tensor.type));
        CHECK(as_chars(tensor.bytes).end() <= std::string_view(file).end());
      }
    });
  }
}
