#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>
#include <vector>

#include "data/frames.hpp"
#include "support/shipped_files.hpp"

namespace graphdepth::testing {

using Words = std::vector<std::string>;

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

struct Ending {
  int status;  ///< As a shell gives it.
  std::string output, errors;

  nlohmann::json json() const {
    INFO(errors);
    REQUIRE(nlohmann::json::accept(output));
    return nlohmann::json::parse(output);
  }
};

/// A running program, which does not outlive this.
class Process {
 public:
  explicit Process(Words words) {
    std::vector<char*> arguments;
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, 1, streams_.write("output", "").c_str(), O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&files, 2, streams_.write("errors", "").c_str(), O_WRONLY, 0);
    const int error = posix_spawn(&id_, arguments[0], &files, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&files);
    REQUIRE_MESSAGE(error == 0, "cannot start ", words[0]);
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    if (id_ != 0 && kill(id_, SIGTERM) == 0) waitpid(id_, nullptr, 0);
  }

  void send(int signal) const { kill(id_, signal); }

  /// Fails if the program ends first.
  template <class Condition>
  void run_until(Condition condition) const {
    while (!condition()) {
      siginfo_t ended{};
      waitid(P_PID, id_, &ended, WEXITED | WNOHANG | WNOWAIT);
      if (ended.si_pid != 0) FAIL("it ended early: ", errors());
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }

  std::string errors() const { return contents_of(streams_ / "errors"); }

  Ending finish() {
    int status = 0;
    waitpid(std::exchange(id_, 0), &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contents_of(streams_ / "output"),
            errors()};
  }

 private:
  Scratch streams_;
  pid_t id_ = 0;
};

inline const Words program{GRAPHDEPTH_PROGRAM};
inline const Words on_cpu_as_json{"--device", "cpu", "--json"};

inline Ending run_command(const Words& words) { return Process(program + words + on_cpu_as_json).finish(); }

/// The options of a run that takes little time and disk.
inline Words small_training(const std::filesystem::path& data, const std::filesystem::path& out) {
  return {"--data", data, "--out", out, "--encoder", "resnet18", "--height", "36", "--width", "48", "--freeze-encoder"};
}

/// A program built with the examples.
inline std::string beside_program(const char* name) {
  return std::filesystem::path(GRAPHDEPTH_PROGRAM).replace_filename(name);
}

}  // namespace graphdepth::testing
