#pragma once

#include <algorithm>
#include <array>
#include <exception>

#include "rondo/runtime/check/mismatch_report.hpp"
#include "rondo/runtime/comm_info.hpp"
#include "rondo/runtime/p2p/envelope.hpp"
#include "rondo/runtime/p2p/match_queue.hpp"

namespace rondo::detail {

struct posted_receive {
  p2p_batch* owner;
  message* item;

  bool is_probe() const { return item->sized == sizing::probe; }
  bool operator==(const posted_receive&) const = default;

  friend match_key key_of(const posted_receive& self) {
    return {self.item->peer, self.item->tag, self.item->space()};
  }
};

/// Gives a receive of open size that of a message, unless that does not fit. It throws what the
/// receive's container does.
[[gnu::noinline]] inline bool size_for(envelope& head, message& item) {
  const index rows = head.rows_in(item);
  if (rows < 0) return false;
  std::byte* const memory = item.fit(item.target, rows, head.count);
  if (item.sized == sizing::resized) item.data.data = memory;
  item.data.size = head.count;
  // The shape is a copy that only this receive has.
  if (!item.data.dense) *const_cast<index*>(item.data.extents) = rows;
  return true;
}

/// Gives a receive the data that an envelope encloses, unless anything is amiss or it is a probe.
inline bool try_unpack(envelope& head, const message& item) {
  if (item.sized == sizing::exact) [[likely]] {
    if (!head.fits(item)) return false;
    unpack(item.data, 0, head.count, head.data());
    return true;
  }
  const index rows = item.fit ? head.rows_in(item) : -1;
  std::byte* memory = nullptr;
  if (rows < 0 || !succeeds([&] { memory = item.fit(item.target, rows, head.count); }))
    return false;
  unpack(memory ? flat(memory, head.count, head.type.size) : item.data, 0, head.count, head.data());
  return true;
}

[[gnu::cold]] inline std::exception_ptr misfit_error(envelope& head, const posted_receive& receive,
                                                     const comm_info& info) {
  const send_details& sent = head.details();
  const std::array lines{
      entry_line{
          text("rank ", head.source),
          text("send of ", head.type.name_with(sent.members()), "[", sent.extents[0],
               head.rank > 1 ? text(", ", sent.extents[1]) : "", head.rank > 2 ? ", ...]" : "]",
               " to rank ", info.rank, head.tag > 0 ? text(" with tag ", head.tag) : "", " at ",
               line_text(sent.sent_at()))},
      entry_line{text("rank ", info.rank), describe(*receive.owner, receive.item)}};
  return std::make_exception_ptr(mismatch_error{
      text(
          "a receive does not fit its send on ", info.title(),
          head.tag != receive.item->tag && !head.on_host() ? ", which belongs to another call" : "",
          lines_text(lines)),
      {{std::min(head.source, info.rank), std::max(head.source, info.rank)},
       0,
       {sent.sent_at(), line_of(receive.owner->where)}}});
}

/// Returns whether a receive takes a message's data. If not, its batch has the error.
inline bool accept(envelope& head, const posted_receive& receive, const comm_info& info) {
  bool fits = false;
  try {
    fits = receive.item->fit ? size_for(head, *receive.item) : head.fits(*receive.item);
  } catch (const std::exception& failure) {
    receive.owner->error = std::make_exception_ptr(
        argument_error{text("rank ", info.rank, " of ", info.title(), " has no room for ",
                            head.count, " elements from rank ", head.source, " in ",
                            describe(*receive.owner, receive.item), ": ", cause_of(failure)),
                       {{info.rank}, 0, {line_of(receive.owner->where)}}});
    return false;
  }
  if (!fits) receive.owner->error = misfit_error(head, receive, info);
  return fits;
}

}  // namespace rondo::detail
