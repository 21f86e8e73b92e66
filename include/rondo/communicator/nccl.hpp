#pragma once

#include <nccl.h>

#include <array>
#include <bit>
#include <concepts>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>

#include "rondo/collective/wait.hpp"
#include "rondo/communicator/bootstrap.hpp"
#include "rondo/communicator/nccl_gpus.hpp"
#include "rondo/communicator/nccl_processor.hpp"
#include "rondo/engine/stream_queue.hpp"
#include "rondo/transport/cuda_reducers.hpp"
#include "rondo/transport/nccl_link.hpp"

namespace rondo {
namespace detail {

template <class Comm>
concept host_communicator =
    communicator<Comm> && space_of<Comm>::host_accessible &&
    requires(const own_communicator_t<Comm>& comm, const options& settings, const label& where) {
      { comm.duplicate(settings, where) } -> std::same_as<own_communicator_t<Comm>>;
      { comm.split(0, 0, where) } -> std::same_as<own_communicator_t<Comm>>;
    };

/// A host communicator of any type, which does a GPU communicator's talking.
class any_host {
 public:
  any_host() = default;
  any_host(const any_host&) = delete;
  any_host& operator=(const any_host&) = delete;
  virtual ~any_host() = default;

  virtual driver& engine() const = 0;
  /// Null for a rank that is left out.
  virtual std::unique_ptr<any_host> split(int color, int key, const label& where) const = 0;
};

template <host_communicator Comm>
class own_host final : public any_host {
 public:
  explicit own_host(Comm comm) : comm_{std::move(comm)} {}

  driver& engine() const override { return engine_of(comm_); }
  std::unique_ptr<any_host> split(int color, int key, const label& where) const override {
    Comm part = comm_.split(color, key, where);
    return part ? std::make_unique<own_host>(std::move(part)) : nullptr;
  }

 private:
  Comm comm_;
};

inline constexpr std::string_view nccl_set_up = "a new NCCL communicator";

inline objection check_stream(cudaStream_t stream) {
  return {stream == cudaStreamPerThread ? "NCCL launches from threads of its own, so "
                                          "cudaStreamPerThread will not do: make a stream"
                                        : ""};
}

/// Collective: begins to make a communicator on the current GPU. It does not block, which lets the
/// stall watch see NCCL's set-up, and makes it safe to abort.
inline nccl_handle open_nccl(driver& ranks, cudaStream_t stream, const label& where) {
  const std::string clash = check_seats(ranks, nccl_set_up, where, check_stream(stream));
  objection fault{
      clash.empty() ? "" : text(clash, ": give each rank its own, with rondo::nccl::pick_gpu")};
  ncclUniqueId id{};
  ncclResult_t result = ranks.rank() == 0 ? ncclGetUniqueId(&id) : ncclSuccess;
  if (result != ncclSuccess) fault = {nccl_complaint(result, "ncclGetUniqueId", nullptr)};
  convene(ranks, nccl_set_up, where, std::move(fault));
  // nvcc crashes on a vector of a nameless struct.
  using id_bytes = std::array<char, sizeof id>;
  id = std::bit_cast<ncclUniqueId>(
      collect(ranks, std::bit_cast<id_bytes>(id), nccl_set_up, where).front());

  int gpu = 0;
  cudaGetDevice(&gpu);
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  ncclComm_t comm = nullptr;
  result = ncclCommInitRankConfig(&comm, ranks.size(), id, ranks.rank(), &config);
  nccl_handle made{comm, gpu, true};
  const bool has_begun = result == ncclSuccess || result == ncclInProgress;
  convene(ranks, nccl_set_up, where,
          {has_begun ? "" : nccl_complaint(result, "ncclCommInitRankConfig", comm)});
  return made;
}

/// Collective: checks that the application's communicator has the same ranks. Returns its GPU.
inline int check_wrapped(driver& ranks, ncclComm_t comm, cudaStream_t stream, const label& where) {
  int size = 0;
  int rank = 0;
  int gpu = 0;
  ncclResult_t result = comm ? ncclCommCount(comm, &size) : ncclSuccess;
  if (comm && result == ncclSuccess) result = ncclCommUserRank(comm, &rank);
  if (comm && result == ncclSuccess) result = ncclCommCuDevice(comm, &gpu);
  objection fault = check_stream(stream);
  if (!comm) {
    fault = {"the ncclComm_t is null"};
  } else if (result != ncclSuccess) {
    fault = {nccl_complaint(result, "asking the ncclComm_t for its ranks", comm)};
  } else if (size != ranks.size() || rank != ranks.rank()) {
    fault = {text("it is rank ", rank, " of ", size, " in the ncclComm_t, but rank ", ranks.rank(),
                  " of ", ranks.size(), " on the host")};
  }
  convene(ranks, "wrapping an ncclComm_t", where, std::move(fault));
  return gpu;
}

}  // namespace detail

namespace nccl {

/// Ranks that each have a GPU. Calls take device data and go on one stream, which must outlast the
/// last of them. A blocking call returns once it is there; `synchronize` and a request's `wait`
/// return once the GPU has done it. Destroying the communicator lets its calls finish.
class communicator {
 public:
  using space_type = device_space;

  /// An empty communicator.
  communicator() = default;

  /// Collective: makes an NCCL communicator on each rank's current GPU. It talks over a duplicate
  /// of `host`, and takes that one's options. If a rank has no GPU, or two have the same, all throw
  /// `argument_error`.
  template <detail::host_communicator Host>
  explicit communicator(const Host& host, cudaStream_t stream = nullptr,
                        std::source_location caller = std::source_location::current())
      : communicator{host, stream, inherited(host), caller} {}

  /// The same, with options of its own.
  template <detail::host_communicator Host>
  communicator(const Host& host, cudaStream_t stream, options settings, const label& where = {})
      : communicator{duplicate(host, std::move(settings), where), stream, where} {}

  /// Collective: uses the application's `comm`, which has the ranks of `host` in their order and
  /// outlasts this object. rondo never frees it; a failure revokes it.
  template <detail::host_communicator Host>
  communicator(const Host& host, ncclComm_t comm, cudaStream_t stream,
               std::source_location caller = std::source_location::current())
      : communicator{host, comm, stream, inherited(host), caller} {}

  template <detail::host_communicator Host>
  communicator(const Host& host, ncclComm_t comm, cudaStream_t stream, options settings,
               const label& where = {})
      : host_{duplicate(host, std::move(settings), where)} {
    const int gpu = detail::check_wrapped(host_->engine(), comm, stream, where);
    attach({comm, gpu, false}, stream, where);
  }

  /// False for a communicator that was moved from, or that left this rank out.
  explicit operator bool() const noexcept { return host_ != nullptr; }

  int rank() const { return engine_of(*this).rank(); }
  int size() const { return engine_of(*this).size(); }
  int local_rank() const { return engine_of(*this).ranks().local_rank; }
  int local_size() const { return engine_of(*this).ranks().local_size(); }

  /// The number of this rank's GPU.
  int gpu() const { return link().gpu(); }
  cudaStream_t stream() const { return static_cast<cudaStream_t>(link().stream()); }

  /// The handle, for the application's own NCCL calls while no request is under way. Unless it is
  /// the application's, it is non-blocking. It is null if this communicator is empty or has failed.
  ncclComm_t native() const { return host_ ? link().comm() : nullptr; }

  /// Waits until all that is on the stream has run. Unlike `cudaStreamSynchronize`, it warns, times
  /// out, and throws NCCL's errors and other ranks'. It involves no other rank.
  void synchronize(const label& where = {}) const { executor{*this}.wait(where); }

  /// Collective: a communicator for each colour, on the same GPUs and streams, with its ranks in
  /// the order of their keys and then of their old ranks. `no_color` gives an empty one.
  [[nodiscard]] communicator split(int color, int key = 0, const label& where = {}) const {
    const detail::gpu_scope inside{gpu()};
    auto part = host_->split(color, key, where);
    return part ? communicator{std::move(part), stream(), where} : communicator{};
  }

  /// Collective: a communicator of the listed ranks, in the list's order; the others get an empty
  /// one. All ranks pass the same list, or all throw `mismatch_error`.
  [[nodiscard]] communicator subset(const detail::integer_list& ranks,
                                    const label& where = {}) const {
    const auto [color, key] = detail::choose_subset(engine_of(*this), ranks, where);
    return split(color, key, where);
  }

  friend detail::driver& engine_of(const communicator& comm) {
    if (!comm.host_) detail::refuse_empty();
    return comm.host_->engine();
  }

 private:
  using queue = detail::stream_queue<detail::nccl_link>;

  communicator(std::unique_ptr<detail::any_host> host, cudaStream_t stream, const label& where)
      : host_{std::move(host)} {
    attach(detail::open_nccl(host_->engine(), stream, where), stream, where);
  }

  template <detail::host_communicator Host>
  static options inherited(const Host& host) {
    options settings = detail::engine_for<host_space>(host).settings();
    settings.name.clear();
    return settings;
  }

  template <detail::host_communicator Host>
  static std::unique_ptr<detail::any_host> duplicate(const Host& host, options settings,
                                                     const label& where) {
    const auto& own = detail::own_communicator(host, where);
    if (settings.name.empty()) settings.name = engine_of(own).settings().name + ".gpu";
    return std::make_unique<detail::own_host<detail::own_communicator_t<Host>>>(
        own.duplicate(std::move(settings), where));
  }

  void attach(detail::nccl_handle comm, cudaStream_t stream, const label& where) {
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
    if (!stream) stream = cudaStreamLegacy;  // Which is what null means to NCCL, and to any thread.
#endif
    detail::driver& engine = host_->engine();
    detail::stream_order& order = engine.home()->order_on(comm.gpu());
    engine.use_device(std::make_unique<queue>(
        detail::nccl_link{std::move(comm), stream, engine.rank(), engine.size()}, order));
    detail::await_stream(engine, detail::nccl_set_up, where, false);
  }

  const detail::nccl_link& link() const {
    return static_cast<const queue&>(engine_of(*this).device()).link();
  }

  std::unique_ptr<detail::any_host> host_;
};

/// Makes all later work on `stream` wait for a request, a persistent call or a halo exchange that
/// has been started or run, and not yet waited for. The host waits only until the call is on its
/// own stream, and gets its `mismatch_error` or `argument_error`. The call may then be dropped, or
/// started again, unfinished.
template <detail::waitable Call>
void stream_wait(cudaStream_t stream, Call& call) {
  const detail::job_handle* job = job_of(call);
  if (!job) return;
  const auto inside = job->enter();
  if (!job->engine().hand_over_to(stream, **job)) call.test();
}

/// The same for a request that nothing else needs.
inline void stream_wait(cudaStream_t stream, request&& call) { stream_wait(stream, call); }

}  // namespace nccl
}  // namespace rondo
