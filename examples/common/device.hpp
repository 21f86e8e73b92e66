// The --device flag. A program with one is built twice from the same source: NAME by the C++
// compiler, for the CPU, and NAME_gpu by nvcc, with EXAMPLES_GPU defined.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include <rondo/mpi.hpp>
#if defined(EXAMPLES_GPU)
#include <rondo/nccl.hpp>
#endif

#include "flags.hpp"

namespace examples {

#if defined(EXAMPLES_GPU)
inline constexpr std::string_view own_device = "gpu";
#else
inline constexpr std::string_view own_device = "cpu";
#endif

struct device_flags {
  std::string name{own_device};
  bool shared = false;

  void add_to(CLI::App& app) {
    app.add_option("--device", name, "Where to compute: cpu or gpu")
        ->type_name("NAME")
        ->check(CLI::IsMember({"cpu", "gpu"}).description(""));
    app.add_flag("--share-gpu", shared, "Let several ranks use one GPU, which is slow");
  }

  /// For comparing the ranks' flags.
  std::string text() const { return "--device " + name + (shared ? " --share-gpu" : ""); }
};

/// Comes before MPI starts. If the GPU is asked for, this process becomes the build for it.
inline void switch_to_gpu_build(int argc, char** argv) {
  std::string_view device = own_device;
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    if (word == "--device" && i + 1 < argc) device = argv[i + 1];
    if (word.starts_with("--device=")) device = word.substr(word.find('=') + 1);
  }
  if (device != "gpu" || own_device == "gpu") return;
  std::error_code ignored;  // Without that build, `on_device` explains.
  const std::string sibling =
      std::filesystem::read_symlink("/proc/self/exe", ignored).string() + "_gpu";
  ::execv(sibling.c_str(), argv);
}

/// Collective. Calls `body` with the communicator for the chosen device's data.
void on_device(const rondo::mpi::communicator& comm, const device_flags& device, const auto& body) {
  if (device.name != own_device) {
    throw shared_error(
        own_device == "gpu"
            ? "this build is for GPUs alone: run the one without _gpu in its name"
            : "there is no build for GPUs: it needs nvcc and NCCL, and Meson's -Dnccl=enabled");
  }
#if defined(EXAMPLES_GPU)
  if (rondo::allreduce(comm, rondo::nccl::gpu_count(), rondo::max) == 0)
    throw shared_error("there is no GPU on this machine");
  try {
    using rondo::nccl::sharing;
    rondo::nccl::pick_gpu(comm, device.shared ? sharing::allowed : sharing::refused);
  } catch (const rondo::argument_error& refusal) {
    throw shared_error(refusal.what() +
                       std::string(device.shared ? "" : "\nHere, --share-gpu allows sharing."));
  }
  const rondo::nccl::communicator gpus{comm};
  body(gpus);
  gpus.synchronize();
#else
  body(comm);
#endif
}

}  // namespace examples
