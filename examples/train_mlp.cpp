// Data-parallel training of a 784-512-10 classifier on Fashion-MNIST.
//
// Every rank holds the whole network and starts from rank 0's weights. In each step it finds the
// gradient on its own samples, one allreduce averages the gradients, and every rank makes the same
// update. rondo gives all ranks the same bits, so the copies never drift apart.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <iterator>
#include <span>
#include <string>
#include <vector>

#include <rondo/mpi.hpp>

#include "common/adam.hpp"
#include "common/batch.hpp"
#include "common/metrics.hpp"
#include "common/mlp.hpp"
#include "common/mnist.hpp"
#include "common/program.hpp"
#include "common/progress_bar.hpp"
#include "common/shard.hpp"
#include "common/together.hpp"
#include "common/training_flags.hpp"

namespace {

using namespace examples;

/// One rank's copy of the model, and room to work on `capacity` samples.
struct replica {
  replica(const training_flags& flags, std::int64_t pixels, std::int64_t capacity)
      : network(pixels, flags.hidden, flags.classes, capacity),
        parameters(network.parameter_count()),
        optimizer(network.parameter_count()),
        samples(pixels, capacity) {}

  mlp<float> network;
  std::vector<float> parameters;
  adam<float> optimizer;
  batch<float> samples;
};

/// Trains on every image once, and returns their mean loss.
double train_epoch(rondo::communicator auto& comm, replica& model, std::span<float> gradient,
                   const image_set& images, const training_flags& flags, int epoch) {
  shard mine(images.size(), flags.batch, comm.rank(), comm.size());
  mine.shuffle(flags.seed, epoch);
  progress_bar bar("epoch " + std::to_string(epoch), mine.steps(), flags.progress);

  double loss = 0;
  for (std::int64_t step = 0; step < mine.steps(); ++step) {
    model.samples.load(images, mine.samples(step));
    loss += model.network.backpropagate(model.parameters, model.samples,
                                        static_cast<float>(mine.weight(step)), gradient);
    rondo::allreduce(comm, gradient, rondo::mean);
    model.optimizer.step(model.parameters, gradient, flags.learning_rate / epoch);
    bar.show(step + 1);
  }
  return rondo::allreduce(comm, loss, rondo::sum) / static_cast<double>(images.size());
}

double accuracy(rondo::communicator auto& comm, replica& model, const image_set& images) {
  const shard mine(images.size(), model.samples.capacity(), comm.rank(), comm.size());
  std::int64_t correct = 0;
  for (std::int64_t step = 0; step < mine.steps(); ++step) {
    model.samples.load(images, mine.samples(step));
    correct += model.network.count_correct(model.parameters, model.samples);
  }
  return static_cast<double>(rondo::allreduce(comm, correct, rondo::sum)) /
         static_cast<double>(images.size());
}

void train(rondo::communicator auto& comm, const training_flags& flags) {
  const mnist_data data = together(comm, [&] { return read_mnist(flags.data, flags.classes); });
  require_same(comm, "data", fingerprint(data));
  replica model = together(comm, [&] {
    return replica(flags, data.train.pixels_per_image(),
                   std::min<std::int64_t>(flags.batch, data.train.size()));
  });
  metrics_file log = together(comm, [&] { return metrics_file(flags.metrics); });

  if (comm.rank() == 0) {
    std::cout << describe(data) << "; network " << data.train.pixels_per_image() << '-'
              << flags.hidden << '-' << flags.classes << "; batch " << comm.size() << " x "
              << flags.batch << '\n'
              << std::flush;
    model.network.initialize(model.parameters, flags.seed);
  }
  rondo::broadcast(comm, model.parameters, 0);

  // The ranks of a node read one another's gradients where they lie, without a copy.
  auto gradient = rondo::shared_buffer<float>(comm, std::ssize(model.parameters));

  for (int epoch = 1; epoch <= flags.epochs; ++epoch) {
    const auto start = std::chrono::steady_clock::now();
    const double loss = train_epoch(comm, model, gradient, data.train, flags, epoch);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (!std::isfinite(loss)) throw shared_error("training diverged; lower --learning-rate");

    const double seconds = rondo::allreduce(comm, elapsed.count(), rondo::max);
    const epoch_metrics metrics{epoch, loss, accuracy(comm, model, data.test),
                                static_cast<double>(data.train.size()) / seconds};
    if (comm.rank() == 0) std::cout << metrics << '\n' << std::flush;
    together(comm, [&] { log.write(metrics); });
  }
}

}  // namespace

int main(int argc, char** argv) {
  return run_program("train_mlp", argc, argv, [&](rondo::mpi::communicator& comm) {
    const char* const summary = "Trains a classifier with one hidden layer, data-parallel.";
    train(comm, parse_training_flags(comm, summary, argc, argv));
  });
}
