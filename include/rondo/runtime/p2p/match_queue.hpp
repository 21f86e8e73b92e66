#pragma once

// Posted receives, or unexpected messages, in the order in which they came. The one that is wanted
// is nearly always near the front. When a search has to pass over many, it moves them into an
// index, so that a long queue costs a logarithm for each in any order.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <list>
#include <map>
#include <span>
#include <utility>

#include "rondo/runtime/request_state.hpp"

namespace rondo::detail {

/// A source and a tag, of which a receive's may be wildcards.
struct match_key {
  int source;
  int tag;

  /// Messages on a GPU match in order within their space, whatever their tags.
  match_key(int rank, int given_tag, match_space space)
      : source{rank},
        tag{space == match_space::host
                ? given_tag
                : std::numeric_limits<int>::min() + static_cast<int>(space)} {}

  /// For a receive's, and a message's. No wildcard takes one of rondo's own tags.
  bool takes(const match_key& sent) const {
    return (source == sent.source || source == any_source) &&
           (tag == sent.tag || (tag == any_tag && sent.tag >= 0));
  }

  /// For a message's: those of all receives that take it, some perhaps twice.
  std::array<std::uint64_t, 4> takers() const {
    const int wild = tag >= 0 ? any_tag : tag;
    return {code_of(source, tag), code_of(any_source, tag), code_of(source, wild),
            code_of(any_source, wild)};
  }

  std::uint64_t code() const { return code_of(source, tag); }

 private:
  static std::uint64_t code_of(int source, int tag) {
    return std::uint64_t{static_cast<std::uint32_t>(source)} << 32U |
           static_cast<std::uint32_t>(tag);
  }
};

template <class T>
concept keyed = requires(const T& entry) {
  { key_of(entry) } -> std::same_as<match_key>;
};

template <keyed Entry, bool HoldsReceives>
class match_queue {
 public:
  using list = std::list<Entry>;

  bool empty() const { return recent_.empty() && indexed_.empty(); }
  std::size_t size() const { return recent_.size() + indexed_.size(); }
  /// From the oldest on.
  std::array<const list*, 2> all() const { return {&indexed_, &recent_}; }

  void push(list& from, typename list::iterator added) noexcept {
    recent_.splice(recent_.end(), from, added);
  }

  /// The oldest entry that goes with a key, or null. It is moved to the front of `into`, unless
  /// that is null.
  Entry* find(const match_key& other, list* into) {
    if (Entry* const found = indexed_.empty() ? nullptr : find_indexed(other, into)) return found;
    std::size_t passed = 0;
    auto each = recent_.begin();
    for (; each != recent_.end(); ++each, ++passed) {
      if (HoldsReceives ? key_of(*each).takes(other) : other.takes(key_of(*each))) break;
    }
    if (passed > most_passed) index_up_to(each);
    if (each == recent_.end()) return nullptr;
    if (into) into->splice(into->begin(), recent_, each);
    return &*each;
  }

  /// Moves that very entry there, if it has it.
  bool remove(const Entry& wanted, list& into) {
    if (!recent_.empty() && recent_.back() == wanted) {
      into.splice(into.begin(), recent_, std::prev(recent_.end()));
      return true;
    }
    index_up_to(recent_.end());
    const std::uint64_t code = key_of(wanted).code();
    for (auto each = index_.lower_bound({code, 0});
         each != index_.end() && each->first.first == code; ++each) {
      if (*each->second != wanted) continue;
      take_indexed(each, into);
      return true;
    }
    return false;
  }

  void take_all(list& into) noexcept {
    index_.clear();
    into.splice(into.end(), indexed_);
    into.splice(into.end(), recent_);
  }

 private:
  /// By a key's code, and then by age.
  using entry_index = std::map<std::pair<std::uint64_t, std::uint64_t>, typename list::iterator>;

  static constexpr std::size_t most_passed = 64;

  /// A receive goes under its own key, and a message under that of each receive that would take it.
  static std::array<std::uint64_t, 4> codes_of(const match_key& key, bool is_receive) {
    return is_receive ? std::array{key.code(), key.code(), key.code(), key.code()} : key.takers();
  }

  [[gnu::noinline]] void index_up_to(typename list::iterator end) {
    for (; recent_.begin() != end; ++added_) {
      const auto each = recent_.begin();
      indexed_.splice(indexed_.end(), recent_, each);
      for (const std::uint64_t code : codes_of(key_of(*each), HoldsReceives))
        index_.try_emplace({code, added_}, each);
    }
  }

  [[gnu::noinline]] Entry* find_indexed(const match_key& other, list* into) {
    auto oldest = index_.end();
    for (const std::uint64_t code : codes_of(other, !HoldsReceives)) {
      const auto found = index_.lower_bound({code, 0});
      if (found == index_.end() || found->first.first != code) continue;
      if (oldest == index_.end() || found->first.second < oldest->first.second) oldest = found;
    }
    if (oldest == index_.end()) return nullptr;
    Entry* const found = &*oldest->second;
    if (into) take_indexed(oldest, *into);
    return found;
  }

  void take_indexed(typename entry_index::iterator found, list& into) {
    const std::uint64_t number = found->first.second;
    into.splice(into.begin(), indexed_, found->second);
    for (const std::uint64_t code : codes_of(key_of(into.front()), HoldsReceives))
      index_.erase({code, number});
  }

  list indexed_;  ///< All are older than the recent ones.
  list recent_;
  entry_index index_;
  std::uint64_t added_ = 0;
};

}  // namespace rondo::detail
