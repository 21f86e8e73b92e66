// Some ranks read and augment images, while others train on them.
//
// In each round, every preprocessor makes one batch, and every trainer gets them all. A rank starts
// rounds ahead of their use, by non-blocking collectives, in a ring of slots. It reuses a slot only
// once its round has ended, so a slow trainer holds the preprocessors back and memory stays flat.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <rondo/mpi.hpp>

#include "common/feed_flags.hpp"
#include "common/feed_preprocessor.hpp"
#include "common/feed_report.hpp"
#include "common/feed_trainer.hpp"
#include "common/parcel.hpp"
#include "common/program.hpp"
#include "common/progress_bar.hpp"
#include "common/stopwatch.hpp"

namespace {

using namespace examples;
using rondo::mpi::communicator;

/// The buffers and the requests of one round.
struct slot {
  parcels own;  ///< This rank's batch, if it preprocesses.
  parcels all;  ///< Every preprocessor's, if this rank receives them.
  std::vector<rondo::request> requests{};

  bool has_ended() { return std::ranges::all_of(requests, &rondo::request::test); }
};

/// The way from the preprocessors to the trainers. A communicator is empty on ranks outside it.
class route {
 public:
  route(communicator& world, const feed_flags& flags)
      : trainers(ranks_with(world, world.rank() < flags.trainers)),
        preprocessors(ranks_with(world, world.rank() >= world.size() - flags.preprocessors)),
        mode_(flags.mode()),
        root_(flags.trainers) {
    if (mode_ == feed_mode::allgather) return;
    for (int p = 0; p < (mode_ == feed_mode::bridge ? 1 : flags.preprocessors); ++p) {
      groups_.push_back(ranks_with(world, trainers || world.rank() == root_ + p));
    }
  }

  bool receives() const { return trainers || mode_ == feed_mode::allgather || is_bridge(); }

  void start(slot& round) const {
    auto& [own, all, requests] = round;
    switch (mode_) {
      case feed_mode::allgather:
        requests.push_back(rondo::iallgather(preprocessors, own[0].bytes(), all.bytes));
        break;
      case feed_mode::bridge:
        if (preprocessors) {
          requests.push_back(rondo::igather(preprocessors, own[0].bytes(), all.bytes, 0));
        }
        if (is_bridge()) requests.back().wait();
        if (groups_[0]) requests.push_back(rondo::ibroadcast(groups_[0], all.bytes, root_));
        break;
      case feed_mode::groups:
        for (int p = 0; const communicator& group : groups_) {
          if (!group) continue;
          const parcel batch = trainers ? all[p++] : own[0];
          requests.push_back(rondo::ibroadcast(group, batch.bytes(), root_));
        }
    }
  }

  communicator trainers;
  communicator preprocessors;

 private:
  static communicator ranks_with(communicator& world, bool member) {
    return world.split(member ? 0 : rondo::no_color, world.rank());
  }

  bool is_bridge() const { return mode_ == feed_mode::bridge && preprocessors && groups_[0]; }

  feed_mode mode_;
  int root_;                          ///< A group's preprocessor, which follows the trainers.
  std::vector<communicator> groups_;  ///< Each is all trainers and one preprocessor.
};

void train(communicator& world, const feed_flags& flags) {
  const route way(world, flags);
  std::optional<preprocessor> source;
  together(world, [&] {
    if (way.preprocessors) source.emplace(way.preprocessors, flags);
  });
  // Only the preprocessors see the data. They tell the rest after how many rounds it ends.
  feed_plan plan = source ? source->plan() : feed_plan{};
  rondo::broadcast(world, rondo::view(plan), world.size() - 1);

  std::optional<parcel_trainer<communicator>> trainer;
  std::vector<slot> ring;
  together(world, [&] {
    if (way.trainers) trainer.emplace(way.trainers, flags, plan);
    const auto room = [&](int count) { return parcels(count, plan.batch, plan.shape.size()); };
    for (int i = 0; i < flags.queue; ++i) {
      ring.push_back({room(source ? 1 : 0), room(way.receives() ? flags.preprocessors : 0)});
    }
  });

  std::int64_t deepest = 0;
  stopwatch waiting;
  const auto stream = [&](const feed_pass& pass, int epoch) {
    progress_bar bar("epoch " + std::to_string(epoch), pass.rounds,
                     flags.progress && pass.training);
    score own;
    // Each turn ends the round that its slot holds, and starts the next one there.
    for (std::int64_t round = 0; round < pass.rounds + flags.queue; ++round) {
      slot& next = ring[static_cast<std::size_t>(round % flags.queue)];
      waiting.time([&] { rondo::wait_all(next.requests); });
      if (trainer && round >= flags.queue) {
        for (int p = 0; p < next.all.size(); ++p) {
          own = own + trainer->consume(pass, epoch, next.all[p]);
          rondo::progress();
        }
        bar.show(round - flags.queue + 1);
      }
      next.requests.clear();
      if (round >= pass.rounds) continue;
      if (source) source->prepare(pass, epoch, round, next.own[0]);
      way.start(next);

      // A trainer's queue holds the rounds that have arrived; another's, those yet to leave.
      const auto is_queued = [&](slot& each) {
        return !each.requests.empty() && each.has_ended() == trainer.has_value();
      };
      deepest = std::max<std::int64_t>(deepest, std::ranges::count_if(ring, is_queued));
    }
    return own;
  };

  if (world.rank() == 0) report_start(flags, plan);
  for (int epoch = 1; epoch <= flags.epochs; ++epoch) {
    const score trained = stream(plan.train, epoch);
    report_epoch(world, plan, epoch, trained, stream(plan.test, epoch));
    together(world, [&] {
      if (!trainer || !trainer->consumed) return;
      epoch < flags.epochs ? trainer->consumed->check() : trainer->consumed->publish();
    });
  }
  report_ranks(world, flags, deepest, waiting.seconds());
}

}  // namespace

int main(int argc, char** argv) {
  return run_program("feed", argc, argv, [&](communicator& world) {
    train(world, parse_feed_flags(world, argc, argv));
  });
}
