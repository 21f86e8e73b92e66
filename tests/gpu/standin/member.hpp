#pragma once

// One rank of an NCCL communicator.

#include <concepts>
#include <optional>
#include <thread>

#include "segment.hpp"
#include "stream.hpp"

namespace standin::detail {

struct member {
  std::string name;
  int rank;
  int size;
  int device;
  bool blocking;
  int blocks;
  /// Null once it is destroyed or aborted.
  segment* shared = nullptr;

  bool shares_device = false;
  bool finalized = false;
  bool revoked = false;
  bool aborted = false;
  ncclResult_t error = ncclSuccess;
  std::string error_text{};

  /// The rest of a call in progress, to be tried until it returns true.
  std::function<bool()> pending{};
  bool was_polled = false;
  /// Some versions keep a non-blocking group's state in the thread that started it, until a later
  /// call finds the communicator ready. This expires with that thread.
  std::optional<std::weak_ptr<int>> group_job{};
  /// The thread whose open group or blocking call has it.
  std::thread::id user{};

  /// The ends of its groups that are on streams, in the order in which they run.
  std::deque<point> unfinished{};
  /// For each, its number among the launches of this process.
  std::deque<std::uint64_t> launches{};
  /// The sizes of its registered buffers.
  std::map<const std::byte*, size_t, std::greater<>> registered{};
  std::uint64_t rounds_done = 0;
  steady_clock::time_point next_search{};
  /// Every graph that has captured one of its operations holds a copy.
  std::shared_ptr<int> graph_token = std::make_shared<int>();

  seat& own_seat() const { return shared->seats[rank]; }
  bool halted() const { return !shared || revoked; }
};

/// The members of this process that are not yet destroyed or aborted.
using live_members = std::vector<member*>;

// communicator.cpp

ncclComm_t add_member(member made);
/// Refuses a communicator that is gone.
member& find_member(ncclComm_t comm);
void dispose(member& self);
/// Whether every rank has set the flag. Until then, whoever sets one rings this rank's bell.
bool all_have(member& self, std::atomic<bool> seat::* flag);
/// Refuses a communicator that is gone, in error, in progress, or in use by another thread.
member& find_ready_member(ncclComm_t comm);
/// Works on the call in progress, and says whether that has ended.
bool settle(member& self);
/// Gives the rank its asynchronous error, unless it has one.
void fail(member& self, ncclResult_t error, const std::string& why);
/// Makes this thread's next wait end when a peer rings.
void listen(member& self);

// bootstrap.cpp

/// Tells all ranks of a proposal. The result, to be tried until it is not empty, gives everyone's.
std::function<std::vector<proposal>()> propose(member& self, proposal own);

// calls.cpp

size_t registration_of(const member& self, const operation& work);

// group.cpp

/// Refers to a lambda. A `std::function` might allocate before `is_inside` is true.
class call_body {
 public:
  template <std::invocable Body>
  call_body(const Body& body)
      : body_(&body), run_([](const void* p) { return (*static_cast<const Body*>(p))(); }) {}
  ncclResult_t operator()() const { return run_(body_); }

 private:
  const void* body_;
  ncclResult_t (*run_)(const void*);
};

/// Runs `body` as the NCCL function of that name.
ncclResult_t nccl_call(std::string_view function, call_body body);
/// Makes `rest` the end of the call or of its group: waits for it, or returns `ncclInProgress`.
ncclResult_t finish_with(member& self, std::function<bool()> rest);
ncclResult_t issue(const signature& call, const void* from, void* to, ncclComm_t comm,
                   cudaStream_t on);
std::string& last_error_text();

// exchange.cpp

/// Queues a group, behind the rank's earlier ones.
void enqueue_group(member& self, stream& on, const std::vector<operation>& group);
void ring_all(member& self);

// fault.cpp

/// Reports a broken rule to every rank.
void raise_fault(member& self, const std::string& why);
/// Takes over a fault that any rank has raised, and says whether this rank has an error.
bool has_failed(member& self);
/// Publishes whom the rank found itself blocked on, and raises a fault if that closes a cycle.
void block_on(member& self, unsigned peers, std::uint64_t epoch);
bool is_awaited(const member& self);

}  // namespace standin::detail
