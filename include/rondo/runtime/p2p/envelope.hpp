#pragma once

// Envelopes are the small messages that ranks may receive without having asked for them: the head
// of each send, and news of the ranks themselves. They come through a message queue or under one
// tag of the link's, and rondo matches them itself.
//
// A send's envelope is a head, any data that it encloses, and then its details. A receive that fits
// reads no further than the data, which for a few bytes shares a cache line with the head.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <string>
#include <string_view>

#include "rondo/base/words.hpp"
#include "rondo/data/pack.hpp"
#include "rondo/runtime/request_state.hpp"

namespace rondo::detail {

/// How data that is not enclosed will come.
struct data_route {
  int stream = 0;            ///< The link's tag for it.
  std::uint32_t shared = 0;  ///< Where its `stream_state` is, or zero.
  index first_piece = 0;     ///< In elements, on the link.
  bool wants_answer = false;
};

/// A note follows it: the send's source file, then a slash and some of a struct's members.
struct send_details {
  static constexpr std::size_t longest_file = 63;

  data_route route;
  std::uint64_t shape_hash;
  std::array<index, 2> extents;  ///< The first of them, for error messages.
  std::uint32_t line;
  std::uint16_t note_length;
  bool is_one_row;

  std::string_view note() const { return {reinterpret_cast<const char*>(this + 1), note_length}; }
  source_line sent_at() const { return line_in(note().substr(0, note().find('/')), line); }
  std::string_view members() const {
    return note().substr(std::min(note().find('/'), note().size() - 1) + 1);
  }
};

/// What the message of a collective that runs ahead says of its call. It opens the members in the
/// note, and the call's words follow it.
struct call_mark {
  std::uint64_t number;  ///< Among all the communicator's collectives, from 1 on.
  std::uint64_t hash;
  std::uint64_t previous;  ///< The running hash before it.
  index rows;              ///< That the whole message has, where counts are private.
  std::uint64_t types;     ///< A `foreign_call`'s.

  static call_mark in(std::string_view note) {
    call_mark found{};
    std::memcpy(&found, note.data(), sizeof found);
    return found;
  }

  bool has_types_like(const call_mark& other) const {
    return types == other.types || types == 0 || other.types == 0;
  }
};

struct envelope {
  enum class purpose : std::uint8_t {
    message,
    clear_to_send,  ///< For the stream in `tag`. A `count` of 1 says that the receiver blocks.
    credit,         ///< `count` receives may be posted and left to run.
    failure,        ///< Its `tag` is the `failure::kind`.
    audit,          ///< It is laid out as an empty message of a collective's.
    close_notice,
    group_notice,
    stall_message,
    liveness_probe  ///< Its `tag` is the probe's.
  };

  /// Within the size that both MPIs send without waiting for the receiver.
  static constexpr index most_bytes = 4032;
  /// It leaves room for a file's name, and for the start of the rest of a note.
  static constexpr index most_enclosed = 3712;

  purpose kind = purpose::message;
  std::uint8_t rank = 1;  ///< Of the shape, without its leading ones; 3 stands for more too.
  match_space space = match_space::host;
  std::uint8_t data_at = 0;  ///< These three count from its start. Zero where none is enclosed.
  std::uint16_t details_at = 0;
  std::uint16_t bytes = 0;
  std::uint32_t endpoint = 0;  ///< The receiver's.
  int source = 0;              ///< The sender's rank in the communicator.
  int tag = 0;
  std::uint32_t sequence = 0;  ///< Among the sends between these two ranks.
  element_code type{};
  index count = 0;  ///< Of elements, or of letters.

  /// If not, it only describes data that goes over a stream.
  bool on_host() const { return space == match_space::host; }
  bool encloses() const { return data_at != 0; }
  bool is_failure() const { return kind == purpose::failure; }
  bool is_one_way() const { return kind == purpose::message && tag == one_way_tag; }
  std::byte* at(std::size_t offset) { return reinterpret_cast<std::byte*>(this) + offset; }
  char* letters() { return reinterpret_cast<char*>(this + 1); }
  std::string_view words() { return {letters(), to_size(count)}; }
  std::byte* data() { return at(data_at); }
  send_details& details() { return *reinterpret_cast<send_details*>(at(details_at)); }

  message_info info() {
    return {source, tag, details().is_one_row ? 1 : details().extents[0], count};
  }

  /// Flat data stands for any shape with as many elements. An exchange has checked its own, but on
  /// a GPU the next message may belong to another call.
  bool fits(const message& item) {
    if (count != item.data.size || (!on_host() && tag != item.tag)) return false;
    if (type != item.type) return tag == one_way_tag && fits_without_types(item);
    if (rank == 1 || tag < 0 || count == 0) return true;
    const std::span<const index> shape = essential(item.data.shape());
    return shape.size() == 1 || details().shape_hash == mix(0, shape);
  }

  /// Whether the two are of one call, to which only one of them gives a type.
  [[gnu::noinline]] bool fits_without_types(const message& item) {
    const call_mark sent = call_mark::in(details().members());
    const call_mark own = call_mark::in(*item.note);
    return sent.hash == own.hash && sent.types != own.types && sent.has_types_like(own);
  }

  /// For a receive of open size: how many of its rows this makes, or -1 if it does not fit.
  index rows_in(const message& item) {
    if (type != item.type || (!on_host() && tag != item.tag)) return -1;
    if (count == 0) return 0;
    const std::span<const index> row = item.data.row_shape();
    index rows = count;
    for (const index extent : row) rows = extent > 0 && rows % extent == 0 ? rows / extent : 0;
    if (rows == 0 || (item.sized == sizing::up_to && rows > item.data.rows())) return -1;
    if (rank == 1 || row.empty() || (rows == 1 && essential(row).size() == 1)) return rows;
    const std::uint64_t hash = rows == 1 ? mix(0, essential(row)) : mix(mix(0, rows), row);
    return hash == details().shape_hash ? rows : -1;
  }
};
static_assert(sizeof(envelope) == 40);

/// Lays out the envelope of a send, and then writes it.
class envelope_writer {
 public:
  /// `file` has no folders.
  envelope_writer(const message& item, bool encloses, std::string_view file, std::uint32_t line)
      : item_{&item},
        file_{file.substr(0, send_details::longest_file)},
        line_{line},
        encloses_{encloses} {
    const index enclosed = encloses ? item.data.bytes() : 0;
    is_skewed_ = enclosed >= least_bulk_bytes && item.data.dense;
    details_at_ = (size_of<envelope> + enclosed + (is_skewed_ ? cache_line : 0) + 7) / 8 * 8;
    if (item.type.members_hash != 0) members_ = item.note ? *item.note : item.type.members;
  }

  index bytes() const {
    return details_at_ + size_of<send_details> + std::ssize(file_) + 1 + std::ssize(members_);
  }

  /// Cuts the note to fit the link's limit.
  void shorten() {
    members_.remove_suffix(
        std::min(members_.size(), to_size(std::max<index>(bytes() - envelope::most_bytes, 0))));
    file_.remove_suffix(to_size(std::max<index>(bytes() - envelope::most_bytes, 0)));
  }

  /// It has yet to be addressed.
  envelope& write(std::byte* memory, std::uint32_t sequence, const data_route& route = {}) const {
    const layout& data = item_->data;
    const std::span<const index> shape = essential(data.shape());
    // Long data keeps its offset in a cache line, which makes the copy the fastest kind.
    const index skew =
        is_skewed_ ? to_next_line(memory + sizeof(envelope)) + offset_in_line(data.data) : 0;
    envelope& head = *new (memory) envelope{
        .space = item_->space(),
        .data_at = static_cast<std::uint8_t>(encloses_ ? size_of<envelope> + skew % cache_line : 0),
        .details_at = static_cast<std::uint16_t>(details_at_),
        .bytes = static_cast<std::uint16_t>(bytes()),
        .tag = item_->tag,
        .sequence = sequence,
        .count = data.size};
    head.type = item_->type;  // In the braces, its bit-fields would cost GCC 20 ns.
    if (shape.size() > 1) head.rank = shape.size() > 2 ? 3 : 2;
    if (encloses_) pack(head.data(), data, 0, data.size);
    auto* const details = new (memory + details_at_)
        send_details{route,
                     shape.size() > 1 ? mix(0, shape) : 0,
                     {shape[0], shape.size() > 1 ? shape[1] : 0},
                     line_,
                     static_cast<std::uint16_t>(file_.size() + 1 + members_.size()),
                     data.rows() == 1};
    char* const note = reinterpret_cast<char*>(details + 1);
    note[file_.copy(note, file_.size())] = '/';
    members_.copy(note + file_.size() + 1, members_.size());
    return head;
  }

 private:
  const message* item_;
  std::string_view file_;
  std::string_view members_;
  index details_at_;
  std::uint32_t line_;
  bool encloses_;
  bool is_skewed_;
};

}  // namespace rondo::detail
