#pragma once

// One rank's engine for one communicator. Collectives wait in a queue and run in the order in which
// they were issued; sends and receives run beside them.

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <utility>

#include "rondo/engine/collective_runner.hpp"
#include "rondo/engine/driver.hpp"
#include "rondo/engine/mailroom.hpp"
#include "rondo/engine/prepare.hpp"
#include "rondo/node/region.hpp"
#include "rondo/node/topology.hpp"

namespace rondo::detail {

template <transport Transport>
class engine final : public driver {
 public:
  engine(Transport link, options settings, std::shared_ptr<rank_state> home)
      : driver{link.rank(), link.size(), std::move(settings), std::move(home)},
        link_{std::move(link)} {
    this->home()->enlist(*this);
  }
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  ~engine() override {
    home()->discharge(*this);
    if (node_runner* neighbours = collectives_.node()) neighbours->slots().leave();
    mail_.abandon(nullptr);
  }

  Transport& link() noexcept { return link_; }
  void set_postmark(std::uint64_t postmark) override { mail_.set_postmark(postmark); }
  node_runner* node() const noexcept override { return collectives_.node(); }
  void use_node(region slots) override {
    collectives_.use_node(ranks(), std::move(slots));
    if (ranks().nodes() == 1) shortcut_ = &node()->shortcut();
  }

 private:
  void submit(job& started) override {
    if (!started.is_collective) return submit_messages(started);
    started.done = false;
    started.next = nullptr;
    (first_ ? last_->next : first_) = &started;
    last_ = &started;
  }

  void submit_messages(job& batch) {
    if (!mail_.has_room_for(batch)) {
      refuse("more than ", mail_.most_messages, " sends and receives at once",
             label_text(batch.where()));
    }
    batch.done = false;
    guarded([&] {
      mail_.post(batch);
      return true;
    });
  }

  bool advance() override {
    const bool moved = first_ && advance_collective(*first_);
    return (!mail_.is_idle() && mail_.advance()) || moved;
  }

  bool advance_collective(job& current) {
    const bool beginning = !std::exchange(running_, true);
    if (beginning) collectives_.begin(current.subject);
    const outcome result = collectives_.advance();
    if (result != outcome::finished) return beginning || result == outcome::moved;
    running_ = false;
    if (collectives_.refused()) {
      current.error = collectives_.error(text("collective ", finished_ + 1, " on ", title()));
    } else if (sequel* next = std::exchange(current.continuation, nullptr)) {
      next->follow(current.subject);
      preparer{current.subject, rank(), size()}.run(current.lendable);
      return true;
    }
    if (current.error || current.subject.said.purpose.empty()) ++finished_;
    first_ = current.next;
    current.done = true;
    return true;
  }

  bool check_mail() override {
    // A rank that leaves because another has failed should not take the blame, so mail comes first.
    const int absent = running_ ? collectives_.departed_neighbour() : no_rank;
    if (mail_.sort_mail()) return true;
    if (absent == no_rank) return false;
    throw transport_error{text("rank ", absent, " has thrown, returned or destroyed ", title(),
                               " without joining rank ", rank(), " in ", describe_job(*first_))};
  }
  bool is_idle() const noexcept override { return !first_ && mail_.is_idle(); }

  void abandon(const std::exception_ptr& failure) noexcept override {
    shortcut_ = nullptr;
    link_.host().quarantine();
    collectives_.abandon();
    mail_.abandon(failure);
    for (; first_; first_ = first_->next) {
      first_->error = failure;
      first_->done = true;
    }
  }

  void tell_peers(std::string_view cause, bool timed_out) noexcept override {
    mail_.tell_all(timed_out ? envelope::purpose::timeout : envelope::purpose::failure, cause);
  }

  std::string describe_job(const job& subject) const override {
    if (subject.is_collective) return describe(subject.subject);
    const message* item = mail_.first_unfinished(subject);
    return text(item ? describe(*item) : "messages", label_text(subject.where()));
  }

  std::string describe_wait(const job& subject) const override {
    if (!subject.is_collective) return {};
    const std::vector<int> missing = collectives_.missing_ranks();
    return text(" (collective ", finished_ + 1, ")",
                missing.empty() ? "" : text(" for ", ranks_text(missing)));
  }

  Transport link_;
  collective_runner<Transport> collectives_{link_};
  mailroom<Transport> mail_{link_};
  job* last_ = nullptr;
  bool running_ = false;  ///< Whether the first job has begun.
};

}  // namespace rondo::detail
