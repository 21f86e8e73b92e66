#pragma once

#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "rondo/data/joined_data.hpp"
#include "rondo/data/sizing.hpp"
#include "rondo/data/space.hpp"
#include "rondo/runtime/coll/coll_args.hpp"
#include "rondo/runtime/stream/foreign_stream.hpp"

namespace rondo {

// These lie far from the ranks, so that a neighbour computed as -1 is an error and not a wildcard.

/// As a peer: the send or receive does nothing.
inline constexpr int no_rank = -0x7ffffff0;
/// As the peer of a receive: takes a message from whichever rank has sent one.
inline constexpr int any_source = -0x7ffffff1;
/// As the tag of a receive: takes a message with any tag.
inline constexpr int any_tag = -0x7ffffff2;

/// As the colour of a split: this rank joins no new communicator, and gets an empty one.
inline constexpr int no_color = -0x7ffffff3;

/// Who sent the message that a receive took, and its tag.
struct status {
  int source = no_rank;  ///< The sender's rank.
  int tag = any_tag;     ///< The message's tag.
};

/// A message that has come, and that no receive has taken.
struct message_info {
  int source = no_rank;       ///< The sender's rank.
  int tag = any_tag;          ///< The message's tag.
  std::int64_t rows = 0;      ///< The first extent of what was sent.
  std::int64_t elements = 0;  ///< All the elements that were sent.
};

namespace detail {

class channel;

/// A receive takes only a message of its own space. NCCL has one order for all messages between two
/// ranks, whereas MPI can keep those of exchanges apart from the user's.
enum class match_space : std::uint8_t { host, device, device_exchanges };

/// One send or receive, without its types.
struct message {
  layout data;
  element_type type;
  int peer = no_rank;
  int tag = 0;  ///< Negative in an exchange, so that no receive of the user's can take it.
  bool sending = false;
  bool on_host = true;
  sizing sized = sizing::exact;
  bool is_unbound =
      false;  ///< A plan's, which has checked the layout and gives memory for each run.
  void* target = nullptr;  ///< For `fit`, or a probe's `message_info`.
  fit_function* fit = nullptr;
  const std::string_view* note = nullptr;  ///< For a collective's, in place of a struct's members.
  index matched_bytes = 0;  ///< Of the device data that a receive has matched, and yet to fetch,
  bool is_misfit = false;   ///< and whether that is to be thrown away.
  match_space space_on_device = match_space::device;

  match_space space() const { return on_host ? match_space::host : space_on_device; }
};

/// All of an exchange's sends to one peer, or all its receives from one, which travel as one
/// message of host data. Both ranks have checked them, so it has no envelope.
struct bundle {
  const message* first;
  joined_data data{};
  channel* shortcut = nullptr;  ///< Through shared memory, where there is one.
  channel* twin = nullptr;
  int link_tag = 0;         ///< Where there is none.
  bool is_paced = false;    ///< Whether a send must wait for its receive, lest it flood the peer.
  bool is_relayed = false;  ///< Whether a `node_relay` carries it in a collective run.
};

/// Of the messages of collectives that run ahead.
inline constexpr int one_way_tag = -0x7fffff00;
/// Of those by which ranks find their senders, and of the data that then follows.
inline constexpr int senders_tag = one_way_tag + 1;
inline constexpr int sparse_tag = one_way_tag + 2;

/// Some sends and receives that start together, or with none, a wait for the stream. It is
/// borrowed.
struct p2p_args {
  std::span<const message> messages;
  const label* where;
  bool on_host = true;
  std::string_view purpose = "messages";
  bool is_internal = false;  ///< Whether rondo has made and checked them.
};

/// A copy of a value whose type is known only to the caller. Plain values cost no allocation.
class kept_value {
 public:
  template <std::copy_constructible T>
  const T* keep(const T& value) {
    if constexpr (element<T> && alignof(T) <= cache_line) {
      return new (bytes_.reserve(size_of<T>)) T(value);
    } else {
      auto copy = std::make_shared<T>(value);
      owner_ = copy;
      return copy.get();
    }
  }

  void reset() noexcept { owner_.reset(); }

 private:
  arena<host_space> bytes_;
  std::shared_ptr<void> owner_;
};

/// Where a request's time went. It is kept only while calls are recorded.
struct call_times {
  using clock = std::chrono::steady_clock;

  clock::time_point started{};  ///< Zero unless the request is being timed.
  clock::duration waiting{};
  clock::duration moving{};
  std::string_view algorithm{};

  bool is_running() const { return started != clock::time_point{}; }

  /// Takes one turn of the request, which counts as moving unless it only waited.
  template <std::invocable Turn>
  outcome time(const Turn& turn) {
    const clock::time_point before = is_running() ? clock::now() : clock::time_point{};
    const outcome result = turn();
    if (result != outcome::waiting && is_running()) moving += clock::now() - before;
    return result;
  }
};

/// The state of a request on device data. Such a request has two halves: its check or its envelopes
/// on the host, and its work on the stream.
struct device_state {
  bool used = false;
  bool captured = false;  ///< Whether it goes into a graph.
  bool joins = false;     ///< Whether it is a send or receive, which shares a group with the next,
  bool closes = false;    ///< unless the group ends here.
  bool is_cancellable = false;  ///< Whether a receive gives the link nothing until it has matched.
  bool holds_caller = false;  ///< Whether its start must wait, since only the host can send it off.
  bool cleared = false;       ///< Whether the host's half is over.
  bool watched =
      false;  ///< Whether it is `done` when the GPU has run it, not when it is on the stream.
  bool handed_over =
      false;  ///< Whether the caller has left it to the stream, and need not wait for it.
  index stray_bytes = -1;  ///< The size of a message that does not fit, unless negative.
  std::uint64_t serial = 0;
  int mark = -1;  ///< It stays with the request.
};

/// What every request has. Requests are reused, so that their storage is too.
struct request_state {
  bool is_collective;
  bool done = true;
  bool lendable = false;  ///< Whether the transport may be given the user's memory.
  std::exception_ptr error{};
  call_times times{};
  device_state device{};
  std::string name{};  ///< Its label's.

  void end_on_host() { (device.used ? device.cleared : done) = true; }
  bool is_lending() const { return lendable && !device.used; }

  /// NCCL lets go of the user's memory when it is aborted, so it may always have it.
  void reset(bool on_host, bool may_lend) {
    lendable = may_lend || !on_host;
    device.used = !on_host;
    device.joins = device.handed_over = false;
  }

  void keep_label(label& own, const label& given) {
    if (name != given.name()) own = {std::string_view{name.assign(given.name())}};
    own.move_to(given);
  }
};

/// What a request's plan depends on, beside the arguments that it keeps.
struct plan_key {
  std::uint64_t planner = 0;  ///< Its communicator and that one's tuning, or zero if it has none.
  bool uses_both = false;     ///< Whether this rank both reads its input and writes its output.
  index distance = 0;         ///< From the one to the other.
  std::uint64_t foreign = 0;
  const any_schedule* schedule = nullptr;
  std::string algorithm;
  std::vector<index> numbers;  ///< Of the counts.
};

struct coll_request : request_state {
  coll_request() : request_state{true} {}

  collective call;
  plan_key key;
  coll_request* next = nullptr;  ///< In its queue.
  std::array<kept_shape, 2> shapes;
  kept_value reduction;
  kept_value first_value;
  std::shared_ptr<continuation> rest;  ///< Usually null, and always for a blocking call.

  /// Copies what the arguments borrow, but for their typed values and their counts.
  void assign(const coll_args& args, bool may_lend) {
    reset(args.on_host && !(args.internal && args.internal->ends_on_device), may_lend);
    key.planner = call.history = 0;
    call.args = args;
    if (device.used) call.on_stream = {};
    keep_label(call.where, *args.where);
    call.internal = args.internal ? *args.internal : internal_args{};
    shapes[0].adopt(call.args.input);
    shapes[1].adopt(call.args.output);
  }
};

/// Sends and receives that start and end together.
struct p2p_batch : request_state {
  p2p_batch() : request_state{false} {}

  std::vector<message> messages;
  std::vector<kept_shape> shapes;
  std::vector<bundle> bundles;  ///< If there are any, they carry the messages.
  bool skips_relayed = false;
  label where;
  std::string_view purpose;
  bool blocks = false;  ///< Whether its caller waits for it from the start.
  int unfinished = 0;
  void* only_request = nullptr;  ///< While a batch of one message has a `p2p_request`.
  status result;
  std::function<void()> epilogue;
  bool epilogue_is_due = false;

  void assign(const p2p_args& args, bool may_lend) {
    reset(args.on_host, may_lend);
    device.joins = !args.messages.empty();
    messages.clear();
    for (const message& item : args.messages) messages.push_back(item);
    keep_label(where, *args.where);
    purpose = args.purpose;
  }

  /// For one that outlives the statement that made it.
  void keep_shapes() {
    if (shapes.size() < messages.size()) shapes.resize(messages.size());
    for (std::size_t i = 0; i < messages.size(); ++i) shapes[i].adopt(messages[i].data);
  }

  void run_epilogue() {
    if (!std::exchange(epilogue_is_due, false) || error) return;
    const foreign_stream::pause unordered;
    epilogue();
  }
};

// Each of these is null for a request of the other kind.

inline coll_request* as_collective(request_state& request) {
  return request.is_collective ? static_cast<coll_request*>(&request) : nullptr;
}
inline const coll_request* as_collective(const request_state& request) {
  return request.is_collective ? static_cast<const coll_request*>(&request) : nullptr;
}
inline p2p_batch* as_batch(request_state& request) {
  return request.is_collective ? nullptr : static_cast<p2p_batch*>(&request);
}
inline const p2p_batch* as_batch(const request_state& request) {
  return request.is_collective ? nullptr : static_cast<const p2p_batch*>(&request);
}

inline const label& label_of(const request_state& request) {
  return request.is_collective ? as_collective(request)->call.where : as_batch(request)->where;
}
inline std::span<const message> messages_of(const request_state& request) {
  return request.is_collective ? std::span<const message>{} : as_batch(request)->messages;
}

}  // namespace detail
}  // namespace rondo
