// The parts that a trainer is made of, in double so that the tolerances can be tight.
#include <algorithm>
#include <cfenv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include <rondo/rondo.hpp>

#include "common/adam.hpp"
#include "common/batch.hpp"
#include "common/mlp.hpp"
#include "common/shard.hpp"
#include "support/catch.hpp"

namespace {

using namespace examples;

constexpr int pixels = 12;
constexpr int hidden = 9;
constexpr int classes = 4;

image_set random_images(int count, unsigned seed) {
  std::mt19937 random(seed);
  image_set images{3, 4, {}, {}};
  for (int image = 0; image < count; ++image) {
    images.labels.push_back(static_cast<std::uint8_t>(random() % classes));
    for (int i = 0; i < pixels; ++i) images.pixels.push_back(static_cast<std::uint8_t>(random()));
  }
  return images;
}

double largest_difference(const std::vector<double>& a, const std::vector<double>& b) {
  return (Eigen::VectorXd::Map(a.data(), std::ssize(a)) -
          Eigen::VectorXd::Map(b.data(), std::ssize(b)))
      .cwiseAbs()
      .maxCoeff<Eigen::PropagateNaN>();
}

struct outcome {
  std::vector<double> parameters;
  std::vector<double> last_gradient;  // Adam hides a gradient's scale, so it is compared too.
};

/// Each rank's state after one epoch.
std::vector<outcome> train_on_threads(const image_set& images, int ranks, int batch_size) {
  std::vector<outcome> outcomes(static_cast<std::size_t>(ranks));
  rondo::threads::run(ranks, [&](auto& comm) {
    mlp<double> network(pixels, hidden, classes, batch_size);
    batch<double> samples(pixels, batch_size);
    adam<double> optimizer(network.parameter_count());
    std::vector<double> parameters(network.parameter_count());
    std::vector<double> gradient(network.parameter_count());
    network.initialize(parameters, comm.rank());
    rondo::broadcast(comm, parameters, 0);

    shard mine(images.size(), batch_size, comm.rank(), comm.size());
    mine.shuffle(7, 1);
    for (std::int64_t step = 0; step < mine.steps(); ++step) {
      samples.load(images, mine.samples(step));
      network.backpropagate(parameters, samples, mine.weight(step), gradient);
      rondo::allreduce(comm, gradient, rondo::mean);
      optimizer.step(parameters, gradient, 0.01);
    }
    outcomes[static_cast<std::size_t>(comm.rank())] = {parameters, gradient};
  });
  return outcomes;
}

}  // namespace

TEST_CASE("The gradient matches finite differences", "[training]") {
  const image_set images = random_images(5, 1);
  mlp<double> network(pixels, hidden, classes, 8);
  batch<double> samples(pixels, 8);
  samples.load(images, std::vector<std::int64_t>{3, 0, 4, 1, 2});

  // Unlike the usual start, this gives the biases a part to play.
  std::vector<double> parameters(network.parameter_count());
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  std::ranges::generate(parameters, [&] { return std::normal_distribution(0.0, 0.5)(random); });

  constexpr double weight = 0.2;
  constexpr double h = 1e-6;
  std::vector<double> gradient(parameters.size(), 99);
  network.backpropagate(parameters, samples, weight, gradient);

  std::vector<double> unused(parameters.size());
  const auto loss_after_moving = [&](std::size_t i, double distance) {
    std::vector<double> moved = parameters;
    moved[i] += distance;
    return weight * network.backpropagate(moved, samples, weight, unused);
  };
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    CAPTURE(i);
    const double slope = (loss_after_moving(i, h) - loss_after_moving(i, -h)) / (2 * h);
    CHECK(std::abs(gradient[i] - slope) < 1e-7);
  }
}

TEST_CASE("Cross-entropy has its textbook value, for huge logits too", "[training]") {
  matrix<double> logits(2, 2);
  logits << 3, 5000, 3, 1000;
  const double loss = softmax_cross_entropy<double>(logits, std::vector<std::uint8_t>{0, 1}, 1);
  CHECK(std::abs(loss - (std::log(2.0) + 4000)) < 1e-9);
}

TEST_CASE("2 ranks of 32 samples train as 1 rank of 64 does, and so do 4 of 16", "[training]") {
  // Whole steps; a last step that the ranks do not divide; one that leaves ranks with nothing.
  const int count = GENERATE(192, 192 + 37, 192 + 1);
  const int ranks = GENERATE(2, 4);
  CAPTURE(count, ranks);
  const image_set images = random_images(count, 2);
  const outcome alone = train_on_threads(images, 1, 64).front();
  const std::vector<outcome> replicas = train_on_threads(images, ranks, 64 / ranks);

  CHECK(largest_difference(replicas[0].last_gradient, alone.last_gradient) < 1e-10);
  CHECK(largest_difference(replicas[0].parameters, alone.parameters) < 1e-10);
  for (const outcome& replica : replicas) CHECK(replica.parameters == replicas[0].parameters);
}

TEST_CASE("Shards use every sample exactly once", "[training]") {
  const int count = GENERATE(1, 10, 24, 101);
  const int ranks = GENERATE(1, 3, 7);
  const int batch_size = GENERATE(1, 4, 1000);
  CAPTURE(count, ranks, batch_size);

  std::vector<std::int64_t> used;
  for (int rank = 0; rank < ranks; ++rank) {
    shard mine(count, batch_size, rank, ranks);
    mine.shuffle(5, 2);
    for (std::int64_t step = 0; step < mine.steps(); ++step) {
      const auto samples = mine.samples(step);
      CHECK(std::ssize(samples) <= batch_size);
      used.insert(used.end(), samples.begin(), samples.end());
    }
  }
  std::ranges::sort(used);
  std::vector<std::int64_t> all(static_cast<std::size_t>(count));
  std::iota(all.begin(), all.end(), 0);
  CHECK(used == all);
}

TEST_CASE("The seed and the epoch alone decide the order of the samples", "[training]") {
  shard all(50, 50, 0, 1);
  const auto order = [&](int seed, int epoch) {
    all.shuffle(seed, epoch);
    return std::vector(all.samples(0).begin(), all.samples(0).end());
  };
  const auto first = order(1, 1);
  CHECK(order(1, 2) != first);
  CHECK(order(2, 1) != first);
  CHECK(order(1, 1) == first);
}

TEST_CASE("Adam follows the published algorithm", "[training]") {
  adam<double> optimizer(1);
  std::vector<double> parameter{1};
  double expected = 1;
  double m = 0;
  double v = 0;
  for (int t = 1; t <= 50; ++t) {
    const double g = 1e-7 * std::sin(t);  // Small enough for epsilon to matter.
    m = 0.9 * m + 0.1 * g;
    v = 0.999 * v + 0.001 * g * g;
    expected -=
        0.01 * (m / (1 - std::pow(0.9, t))) / (std::sqrt(v / (1 - std::pow(0.999, t))) + 1e-8);
    optimizer.step(parameter, std::vector{g}, 0.01);
    CHECK(std::abs(parameter[0] - expected) < 1e-12);
  }
}

TEST_CASE("Adam's moments never decay into denormals", "[training]") {
  adam<float> optimizer(1);
  std::vector<float> parameter{1};
  optimizer.step(parameter, std::vector{1e-3F}, 1e-3);
  const std::vector zero{0.0F};
  std::feclearexcept(FE_UNDERFLOW);
  for (int step = 0; step < 100'000; ++step) optimizer.step(parameter, zero, 1e-3);
  CHECK(std::fetestexcept(FE_UNDERFLOW) == 0);
  CHECK(parameter[0] < 1);
}
