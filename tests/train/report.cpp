#include "graphdepth/train/report/comparison.hpp"
#include "graphdepth/train/report/page.hpp"
#include "io/scratch.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

TEST_CASE("base64 gives the examples of RFC 4648") {
  CHECK(report::base64("f") == "Zg==");
  CHECK(report::base64("fo") == "Zm8=");
  CHECK(report::base64("foobar") == "Zm9vYmFy");
  CHECK(report::base64("\xff\xfe\xfd") == "//79");
}

TEST_CASE("a chart has round ticks, and takes one point or a flat line") {
  const std::string svg = report::chart("Loss", "", {{0, 0.9}, {100, 0.1}}, 100);
  check_mentions(svg, {"Loss: 0.1", ">0.0<", ">0.4<", ">1.0<", ">50<", "points='58.0,27.0 380.0,163.0 '"});
  for (const double value : {0.0, 1.0, -3e-7}) {
    CHECK(report::chart("", "", {{1, value}}, 1).find("nan") == std::string::npos);
  }
}

TEST_CASE("names stay text in the report, which needs no other file") {
  const Scratch scratch;
  const std::string name = "<script>'a' & \"b\"</script>";
  const FloatImage depth{1, 2, {2, 0}};
  const Sample sample{{1, 2, std::vector<std::uint8_t>(6)}, depth};
  History history(scratch / "metrics.jsonl", 0);
  history.add({{"step", 1}, {"loss", 2.5}, {"validation", {{"rmse", 0.75}}}});
  const report::Page page{name, name,  {{name, name}},
                          name, false, report::comparison(name, sample, {depth, depth}, Protocol::full(10))};
  const std::string html = page.html({.step = 1, .steps = 2, .steps_per_epoch = 1}, history, false);
  check_mentions(html, {"&#60;script&#62;&#39;a&#39; &#38; &#34;b", "Stopped", "Training loss: 2.5",
                        "Validation RMSE: 0.75", "alt='Uncertainty' src='data:image/jpeg;base64,/9j/"});
  for (const char* absent : {"<script", "href", "http"}) CHECK(html.find(absent) == std::string::npos);
}
