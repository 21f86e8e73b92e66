#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "rondo/runtime/stream/stream_order.hpp"
#include "rondo/runtime/stream/stream_side.hpp"
#include "rondo/transport/transport.hpp"

namespace rondo::detail {

/// The part of a `stream_side` that is the same however its link orders requests.
template <data_link Link>
class linked_stream_side : public stream_side {
 public:
  const Link& link() const noexcept { return link_; }

  void* stream() const noexcept final { return link_.stream(); }
  int gpu() const noexcept final { return link_.gpu(); }
  void check(const layout& data, std::string_view role) const final {
    const auto inside = link_.enter();
    link_.check_data(data, role);
  }
  void adopt_thread() const noexcept final { link_.adopt_thread(); }

  std::byte* workspace(index bytes) final {
    const auto inside = link_.enter();
    return workspace_.reserve(bytes);
  }

  void hold(void* other, const request_state& awaited) const final {
    link_.hold(other, awaited.device.mark, awaited.device.captured);
  }

  void follow(continuation& next, collective& subject) final {
    const auto inside = link_.enter();
    subject.on_stream.plain_hash = signature::mismatch;
    next.follow(subject);
  }

  bool has_news() const noexcept final { return known_failures_ != order_->failures(); }

 protected:
  template <class... Parts>
    requires std::constructible_from<Link, Parts...>
  explicit linked_stream_side(stream_order& order, Parts&&... parts)
      : link_{std::forward<Parts>(parts)...}, order_{&order} {}

  /// The other ranks will hear of any error, so it must say whose it is.
  template <std::predicate Action>
  bool on_gpu(const Action& action) const {
    const auto inside = link_.enter();
    try {
      return action();
    } catch (const error& trouble) {
      throw transport_error{text("on rank ", link_.rank(), ", ", cause_of(trouble))};
    }
  }

  /// Makes a collective's fault of any `argument_error` that `examine` throws.
  template <std::predicate Examine>
  bool note_refusal(collective& subject, const Examine& examine) const {
    return !subject.fault() && on_gpu([&] {
      try {
        return examine();
      } catch (const argument_error& refusal) {
        subject.fault() = {std::string{cause_of(refusal)}};
        subject.own.hash = signature::mismatch;
        return false;
      }
    });
  }

  /// What another communicator has left undone may be this one's input, or hold up its stream.
  void heed_siblings() {
    const std::uint64_t failures = order_->failures();
    if (std::exchange(known_failures_, failures) == failures || (is_idle() && !may_be_busy()))
      return;
    throw transport_error{
        text("another communicator on the GPU has failed: ", order_->last_cause())};
  }

  Link link_;
  stream_order* order_;

 private:
  std::uint64_t known_failures_ = order_->failures();
  arena<typename Link::space_type> workspace_;
};

}  // namespace rondo::detail
