#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <graphdepth/util/file.hpp>
#include <graphdepth/util/strings.hpp>
#include <string>
#include <vector>

namespace graphdepth::cli {

/// A program from the PATH, run with no shell, with a pipe to or from it. It is killed unless it is finished.
class Subprocess {
 public:
  enum class Pipe : std::uint8_t { to_child, from_child };

  Subprocess(std::vector<std::string> arguments, Pipe pipe) : name_(arguments[0]), errors_(std::tmpfile()) {
    std::array<int, 2> ends{};
    detail::require_io(errors_ != nullptr && pipe2(ends.data(), O_CLOEXEC) == 0, "start", name_);
    const bool writes = pipe == Pipe::to_child;
    if (writes) std::signal(SIGPIPE, SIG_IGN);
    stream_.reset(fdopen(ends[writes ? 1 : 0], writes ? "w" : "r"));
    const int theirs = ends[writes ? 0 : 1];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs, writes ? STDIN_FILENO : STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(errors_.get()), STDERR_FILENO);
    std::vector<char*> pointers(arguments.size() + 1);
    for (std::size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
    const int error = posix_spawnp(&id_, name_.c_str(), &actions, nullptr, pointers.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(theirs);
    require(error == 0, ErrorCode::io, "cannot run ", name_, " (", std::generic_category().message(error),
            "); install it");
  }
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess() {
    if (!stream_) return;
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  std::FILE* stream() const { return stream_.get(); }

  /// Closes the pipe and waits. It throws what the program said, if that failed or reported any error.
  void finish() {
    stream_.reset();
    int status = 0;
    waitpid(id_, &status, 0);
    std::string said(400, '\0');
    const ssize_t size = pread(fileno(errors_.get()), said.data(), said.size(), 0);
    said.resize(std::max<ssize_t>(size, 0));
    require(status == 0 && said.empty(), ErrorCode::io, name_, " failed: ", said.substr(0, said.find('\n')));
  }

 private:
  std::string name_;
  detail::OpenFile errors_, stream_;
  pid_t id_ = 0;
};

}  // namespace graphdepth::cli
