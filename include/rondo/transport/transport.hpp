#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "rondo/core/layout.hpp"
#include "rondo/core/reducer.hpp"
#include "rondo/core/space.hpp"

namespace rondo::detail {

enum class direction : std::uint8_t {
  recv,
  send,              ///< May complete before its receive is posted.
  synchronous_send,  ///< Completes only once its receive is posted.
};

/// Transfers between two ranks with the same tag match in order. Both name the same size, unless
/// the receive is `elastic`: then it takes a shorter message too.
struct transfer {
  direction way;
  std::byte* data;
  index bytes;
  int peer;
  int tag;
  bool elastic = false;
  bool lent = false;  ///< Whether the data may be in the user's buffer.
};

inline constexpr int collective_tag = 0;
/// For the messages that a rank takes from anyone. They are at most 4 KiB long.
inline constexpr int envelope_tag = 1;
/// For the link's own use. The tags after it are for streams of data.
inline constexpr int knock_tag = 2;
/// The largest tag that MPI guarantees.
inline constexpr int last_tag = 32767;

/// Touches data in one memory space on behalf of the engine, which never does so itself.
template <class M>
concept memory_operations = memory_space<typename M::space_type> &&
                            requires(M& memory, std::byte* dense, const std::byte* host_value,
                                     const layout& data, const reducer& reduction, index count) {
                              { M::tile_bytes } -> std::convertible_to<index>;
                              memory.pack(dense, data, count, count);
                              memory.unpack(data, count, count, dense);
                              memory.fill(data, host_value);
                              memory.widen(reduction, dense, dense, count);
                              memory.combine(reduction, dense, dense, dense, count);
                              memory.finish(reduction, dense, dense, count, 1);
                            };

/// Moves memory of its space between ranks, a round at a time. `abandon` gives up on a round and
/// returns whether the transport is certainly done with its memory.
template <class T>
concept data_link = memory_operations<T> && std::default_initializable<typename T::round> &&
                    requires(T& link, typename T::round& round, std::span<const transfer> list) {
                      { link.rank() } -> std::same_as<int>;
                      { link.size() } -> std::same_as<int>;
                      link.start(round, list);
                      { link.test(round) } -> std::same_as<bool>;
                      { link.abandon(round) } noexcept -> std::same_as<bool>;
                    };

/// A message that has arrived and has no receive yet. The next receive started must be for it.
struct arrival {
  int peer;
  index bytes;
};

/// What a link must know when its communicator fails.
struct aftermath {
  bool lending = false;     ///< Whether the call under way may lend the user's memory.
  bool has_met = false;     ///< Whether all ranks are known to have the link.
  std::vector<int> gone{};  ///< The peers that have left or died.
};

/// A link for host memory, which also carries talk about the ranks themselves:
/// - `probe` looks for an envelope from anyone, and `post` sends a copy of one without waiting.
/// - `awaited` lists the peers of a round's unfinished transfers.
/// - `has_left` says whether a peer has closed its link, or failed. The answer may lag.
/// - `fail` comes before the rounds of a failed communicator are abandoned, and `reclaim` after.
/// The
///   latter returns once no lent transfer can touch the user's memory any more.
/// - `close` ends the link's use. It waits for no other rank.
template <class L>
concept host_link =
    data_link<L> && L::space_type::host_accessible &&
    requires(L& link, const typename L::round& round, std::span<const std::byte> bytes) {
      { link.probe() } -> std::same_as<std::optional<arrival>>;
      link.post(0, bytes);
      { link.awaited(round) } -> std::same_as<std::vector<int>>;
      { link.has_left(0) } -> std::same_as<bool>;
      { link.fail(aftermath{}) } noexcept;
      { link.reclaim() } noexcept;
      link.close();
    };

/// All that the engine needs: a link for the data, and `host()`, a link for agreement and other
/// talk between the same ranks. A host link is its own.
template <class T>
concept transport = data_link<T> && host_link<typename T::host_type> && requires(T& link) {
  { link.host() } -> std::same_as<typename T::host_type&>;
};

}  // namespace rondo::detail
