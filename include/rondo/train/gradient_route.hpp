#pragma once

// The ways in which flat gradients become one: as they are, or compressed.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "rondo/collective/reduce_scatter.hpp"
#include "rondo/train/adasum.hpp"
#include "rondo/train/compressor.hpp"
#include "rondo/train/join.hpp"

namespace rondo::detail {

template <real T, memory_space Space>
struct route_cargo {
  ranks_in<Space> comm;
  train::combine how;
  dense_view<T, Space> data;
  dense_view<T, Space> residual;  ///< Empty without error feedback.
  std::vector<index> bounds;      ///< Of the tensors in `data`.
};

/// Combines the ranks' data in place. Making one is local.
class gradient_route {
 public:
  gradient_route() = default;
  gradient_route(const gradient_route&) = delete;
  gradient_route& operator=(const gradient_route&) = delete;
  virtual ~gradient_route() = default;

  /// What ranks must agree on.
  virtual std::string description() const = 0;
  virtual request start(const label& where) = 0;
  /// Follows the end of that request.
  virtual void finish(const label& where) = 0;
  /// Instead of both, where only this rank's slice of the result is needed.
  virtual void scatter(const label& where) = 0;
};

template <real T, memory_space Space>
class plain_route final : public gradient_route {
 public:
  plain_route(const ranks_in<Space>& comm, train::combine how, const dense_view<T, Space>& data,
              const std::vector<index>& bounds)
      : comm_{comm}, how_{how}, data_{data}, slices_{data.size(), comm.rank(), comm.size()} {
    if (how == train::combine::adasum) tree_.emplace(comm, data, bounds);
  }

  const even_slices& slices() const { return slices_; }

  std::string description() const override {
    return text(name_of(how_), " of ", type_of<T>().name());
  }

  request start(const label& where) override {
    if (tree_) return tree_->start(where);
    if (how_ == train::combine::sum) return rondo::iallreduce(comm_, data_, sum, where);
    return rondo::iallreduce(comm_, data_, mean, where);
  }

  void finish(const label& where) override {
    if (tree_) tree_->finish(where);
  }

  void scatter(const label& where) override {
    if (tree_) {
      tree_->start(where).wait();
      tree_->climb(where);
    } else if (how_ == train::combine::sum) {
      rondo::reduce_scatter(comm_, data_, slices_.own_of(data_), sum, where);
    } else {
      rondo::reduce_scatter(comm_, data_, slices_.own_of(data_), mean, where);
    }
  }

 private:
  ranks_in<Space> comm_;
  train::combine how_;
  dense_view<T, Space> data_;
  even_slices slices_;
  std::optional<adasum_tree<T, Space>> tree_;
};

/// Applies a compressor to stretches of the data, with error feedback if it asks for that.
template <real T, memory_space Space, train::compressor<T, Space> Compressor>
struct gradient_codec {
  using wire_type = typename Compressor::wire_type;

  route_cargo<T, Space> cargo;
  Compressor compressor;

  void encode(const part& which, const dense_view<wire_type, Space>& wire) {
    const executor<Space> on = cargo.comm.on();
    const auto gradient = detail::stretch_of(cargo.data, which.first, which.count);
    if constexpr (feeds_errors_back<Compressor>) {
      const auto owed = detail::stretch_of(cargo.residual, which.first, which.count);
      detail::add_scaled(on, gradient, owed, 1);
      compressor.compress(on, dense_view<const T, Space>{owed}, wire);
      compressor.decompress(on, dense_view<const wire_type, Space>{wire}, owed, -1.0);
    } else {
      compressor.compress(on, dense_view<const T, Space>{gradient}, wire);
    }
  }

  void clear(const part& which) const {
    detail::clear_all(cargo.comm.on(), detail::stretch_of(cargo.data, which.first, which.count));
  }

  void add(const dense_view<const wire_type, Space>& wire, const part& which, double factor) {
    compressor.decompress(cargo.comm.on(), wire,
                          detail::stretch_of(cargo.data, which.first, which.count), factor);
  }

  static std::string feedback() { return feeds_errors_back<Compressor> ? ", with feedback" : ""; }
};

/// Converts the data, and reduces it in that type.
template <real T, memory_space Space, train::compressor<T, Space> Compressor>
class converted_route final : public gradient_route {
 public:
  converted_route(const route_cargo<T, Space>& cargo, const Compressor& compressor)
      : codec_{cargo, compressor},
        wire_{cargo.data.size()},
        inner_{cargo.comm, cargo.how, wire_.view(), cargo.bounds} {}

  std::string description() const override { return inner_.description() + codec_.feedback(); }

  request start(const label& where) override {
    codec_.encode(whole(), wire_.view());
    return inner_.start(where);
  }

  void finish(const label& where) override {
    inner_.finish(where);
    decode(whole());
  }

  void scatter(const label& where) override {
    codec_.encode(whole(), wire_.view());
    inner_.scatter(where);
    decode(inner_.slices().own());
  }

 private:
  using wire_type = typename Compressor::wire_type;

  part whole() const { return part{0, wire_.size()}; }

  void decode(const part& which) {
    codec_.clear(which);
    codec_.add(detail::stretch_of(wire_.view(), which.first, which.count), which, 1);
  }

  gradient_codec<T, Space, Compressor> codec_;
  tensor<wire_type, 1, Space> wire_;
  plain_route<wire_type, Space> inner_;
};

/// Gathers a message for each tensor from every rank, and adds them up in rank order.
template <real T, memory_space Space, train::compressor<T, Space> Compressor>
class gathered_route final : public gradient_route {
 public:
  gathered_route(const route_cargo<T, Space>& cargo, const Compressor& compressor)
      : codec_{cargo, compressor} {
    if (cargo.how == train::combine::adasum) {
      refuse("adasum goes only with an elementwise compressor, such as cast_to<float16>");
    }
    for (std::size_t i = 1; i < cargo.bounds.size(); ++i) {
      const part gradient{cargo.bounds[i - 1], cargo.bounds[i] - cargo.bounds[i - 1]};
      if (gradient.count == 0) continue;
      const index count = codec_.compressor.wire_size(gradient.count);
      if (count < 0 || count > max_bytes / cargo.comm.size() - length_) {
        refuse("the compressor's wire_size, ", count, ", is negative or too large");
      }
      messages_.push_back(message{gradient, part{length_, count}});
      length_ += count;
    }
    wire_ = tensor<wire_type, 1, Space>{length_ * cargo.comm.size()};
  }

  std::string description() const override {
    return text(name_of(codec_.cargo.how), " of messages of ", type_of<wire_type>().name(), "[",
                length_, "]", codec_.feedback());
  }

  request start(const label& where) override {
    const ranks_in<Space>& comm = codec_.cargo.comm;
    for (const message& each : messages_) codec_.encode(each.gradient, wire_of(comm.rank(), each));
    return rondo::iallgather(comm, in_place, wire_, where);
  }

  void finish(const label& /*where*/) override {
    const int ranks = codec_.cargo.comm.size();
    const double factor = codec_.cargo.how == train::combine::mean ? 1.0 / ranks : 1.0;
    for (const message& each : messages_) {
      codec_.clear(each.gradient);
      for (int rank = 0; rank < ranks; ++rank)
        codec_.add(wire_of(rank, each), each.gradient, factor);
    }
  }

  void scatter(const label& where) override {
    start(where).wait();
    finish(where);
  }

 private:
  using wire_type = typename Compressor::wire_type;

  struct message {
    part gradient;
    part wire;
  };

  dense_view<wire_type, Space> wire_of(int rank, const message& each) {
    return detail::stretch_of(wire_.view(), rank * length_ + each.wire.first, each.wire.count);
  }

  gradient_codec<T, Space, Compressor> codec_;
  std::vector<message> messages_;
  index length_ = 0;  ///< Of one rank's messages.
  tensor<wire_type, 1, Space> wire_;
};

}  // namespace rondo::detail
