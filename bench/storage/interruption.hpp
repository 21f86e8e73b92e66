// Lets Ctrl-C end a run in good order, so that its temporary files are removed.
#pragma once

#include <atomic>
#include <csignal>
#include <stdexcept>

namespace storage {

inline std::atomic<bool> interrupted = false;

/// A second signal kills the process, as it must if the storage hangs.
inline void catch_interruptions() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

inline void throw_if_interrupted() {
  if (interrupted) throw std::runtime_error("interrupted");
}

}  // namespace storage
