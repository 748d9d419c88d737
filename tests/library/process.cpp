// The library inside a host process that forks, or sets a locale.

#include <sys/wait.h>
#include <unistd.h>

#include <clocale>
#include <cstdlib>
#include <thread>

#include "graphdepth/tensor.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {
namespace {

bool computes() { return max(Tensor<float>::ones({1 << 18}) * 3).item() == 3; }

bool succeeds_in_child(FunctionRef<bool()> work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);  // ends a child that hangs
    _exit(work() ? 0 : 1);
  }
  int status = 1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

// The sanitizers, which skip this suite, cannot start threads in the child of a process with several.
TEST_CASE("A forked child computes, and sets its threads" * doctest::test_suite("slow")) {
  const int threads = cpu_threads();
  set_cpu_threads(4);
  const auto fork_children = [] {
    for (int child = 0; child < 12; ++child) {
      REQUIRE(computes());
      REQUIRE(succeeds_in_child([child] {
        if (child % 3 > 0) set_cpu_threads(child % 3);
        return computes() && computes() && succeeds_in_child([] { return computes(); });
      }));
    }
  };
  fork_children();
  {
    const std::jthread busy([](const std::stop_token& stop) {
      while (!stop.stop_requested()) computes();
    });
    fork_children();
  }
  set_cpu_threads(threads);
}

TEST_CASE("Numbers print with a point in a locale that has a decimal comma") {
  const auto check_numbers = [] {
    return text(0.25, " ", 1234567.0, " ", 1e-5F, " ", 1234567) == "0.25 1.23457e+06 1e-05 1234567";
  };
  CHECK(check_numbers());
  const Scratch scratch;
  const std::string command = text("localedef -i de_DE -f ISO-8859-1 '", scratch / "de_DE", "' 2>/dev/null");
  if (std::system(command.c_str()) != 0) {  // NOLINT(bugprone-command-processor)
    MESSAGE("skipped: localedef cannot make a German locale here");
    return;
  }
  CHECK(succeeds_in_child([&] {
    setenv("LOCPATH", scratch.root().c_str(), 1);
    return std::setlocale(LC_NUMERIC, "de_DE") != nullptr && *std::localeconv()->decimal_point == ',' &&
           check_numbers();
  }));
}

}  // namespace graphdepth::testing
