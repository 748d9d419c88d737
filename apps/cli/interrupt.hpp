#pragma once

#include <atomic>
#include <csignal>

namespace graphdepth::cli {

inline std::atomic<int> received_signal = 0;

/// From now on Ctrl-C, or a scheduler's SIGTERM, asks the command to stop. A second Ctrl-C kills it.
inline void stop_cleanly_on_interrupt() {
  const auto remember = [](int number) {
    received_signal = number;
    if (number == SIGINT) std::signal(SIGINT, SIG_DFL);
  };
  std::signal(SIGINT, remember);
  std::signal(SIGTERM, remember);
}

inline bool interrupted() { return received_signal != 0; }

/// As shells report a signal.
inline int interrupted_status() { return 128 + received_signal.load(); }

}  // namespace graphdepth::cli
