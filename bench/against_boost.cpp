// rondo-boost: times calls on a Boost.MPI communicator, as Boost.MPI makes them and as rondo does.

#include <algorithm>
#include <boost/mpi/collectives.hpp>
#include <boost/version.hpp>
#include <cmath>
#include <concepts>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include <rondo/boost_mpi.hpp>

#include "duel.hpp"
#include "program.hpp"
#include "system.hpp"

namespace {

namespace mpi = boost::mpi;

struct larger_magnitude {
  float operator()(float a, float b) const { return std::max(std::abs(a), std::abs(b)); }
};

}  // namespace

template <>
struct boost::mpi::is_commutative<larger_magnitude, float> : boost::mpl::true_ {};

namespace {

class contest {
 public:
  explicit contest(int repeats) : repeats_{repeats} {}

  /// Rank r's element i is r + i mod 100, written anew before each call.
  void allreduce(const char* name, int count, auto op) {
    std::vector<float> in(static_cast<std::size_t>(count));
    std::vector<float> out(in.size());
    std::vector<float> wanted(in.size());
    const auto fill = [&](std::vector<float>& data, int rank) {
      for (std::size_t i = 0; i < data.size(); ++i)
        data[i] = static_cast<float>(rank + static_cast<int>(i % 100));
    };
    fill(wanted, 0);
    for (int rank = 1; rank < world_.size(); ++rank) {
      fill(in, rank);
      std::ranges::transform(wanted, in, wanted.begin(), op);
    }
    const auto reset = [&] {
      fill(in, world_.rank());
      std::ranges::fill(out, -1);
    };
    report(
        name, reset, [&] { rondo::allreduce(world_, in, out, op); },
        [&] { mpi::all_reduce(world_, in.data(), count, out.data(), op); },
        [&] { return out == wanted; });
  }

  void broadcast_map(const char* name, int entries) {
    std::map<std::string, double> wanted;
    for (int i = 0; i < entries; ++i) wanted[std::to_string(i) + " is its key"] = i;
    auto own = wanted;
    const auto reset = [&] {
      if (world_.rank() != 0) own.clear();
    };
    report(
        name, reset, [&] { rondo::broadcast_object(world_, own, 0); },
        [&] { mpi::broadcast(world_, own, 0); }, [&] { return own == wanted; });
  }

  void allgather_strings(const char* name, std::size_t length) {
    std::vector<std::string> wanted;
    wanted.reserve(static_cast<std::size_t>(world_.size()));
    for (int rank = 0; rank < world_.size(); ++rank)
      wanted.emplace_back(length, static_cast<char>('a' + rank % 26));
    const std::string& own = wanted[static_cast<std::size_t>(world_.rank())];
    std::vector<std::string> all;
    report(
        name, [&] { all.clear(); }, [&] { all = rondo::allgather_objects(world_, own); },
        [&] { mpi::all_gather(world_, own, all); }, [&] { return all == wanted; });
  }

  bench::starting_gate gate;

 private:
  void report(const char* name, const std::invocable auto& reset, const std::invocable auto& ours,
              const std::invocable auto& theirs, const std::predicate auto& is_right) {
    const auto times =
        bench::duel(gate, repeats_, reset, ours, theirs, [&](bool /*ours*/) { return is_right(); });
    if (!times) throw examples::shared_error{std::string{"wrong result in: "} + name};
    if (world_.rank() == 0)
      std::printf("%-40s %10.2f %10.2f %7.2f\n", name, times->theirs, times->ours,
                  times->theirs / times->ours);
  }

  mpi::communicator world_;
  int repeats_;
};

}  // namespace

int main(int argc, char** argv) {
  return bench::run_benchmark("rondo-boost", argc, argv, [&](rondo::mpi::communicator& comm) {
    int repeats = 501;
    CLI::App app{"Times rondo beside Boost.MPI, on Boost.MPI's communicator and operators."};
    app.add_option("--repeats", repeats, "Timed calls of each side")->check(CLI::Range(1, 1 << 20));
    bench::parse_same_flags(comm, app, argc, argv);

    contest race{repeats};
    if (comm.rank() == 0) {
      const bench::system_info system{comm.size(), race.gate.machines(), bench::clock_cost()};
      std::printf("%s; %s; Boost %s; %s\nranks: %d; median of %d calls\n\n",
                  system.processor.c_str(), system.mpi.c_str(), BOOST_LIB_VERSION,
                  system.compiler.c_str(), system.ranks, repeats);
      std::printf("%-40s %10s %10s %7s\n", "work", "Boost, us", "rondo, us", "ratio");
    }
    race.allreduce("allreduce, std::plus, 8 B", 2, std::plus<float>{});
    race.allreduce("allreduce, std::plus, 4 KiB", 1 << 10, std::plus<float>{});
    race.allreduce("allreduce, std::plus, 1 MiB", 1 << 18, std::plus<float>{});
    race.allreduce("allreduce, mpi::maximum, 64 KiB", 1 << 14, mpi::maximum<float>{});
    race.allreduce("allreduce, a user's operator, 64 KiB", 1 << 14, larger_magnitude{});
    race.broadcast_map("broadcast, a map of 10 strings", 10);
    race.broadcast_map("broadcast, a map of 10,000 strings", 10'000);
    race.allgather_strings("allgather, a string of 16 B", 16);
    race.allgather_strings("allgather, a string of 1 MiB", 1 << 20);
  });
}
