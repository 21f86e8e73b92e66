// The flags that all trainers have.
#pragma once

#include <concepts>
#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include <rondo/rondo.hpp>

#include "flags.hpp"
#include "mnist.hpp"
#include "terminal.hpp"
#include "together.hpp"

namespace examples {

struct training_flags {
  std::string data = fashion_mnist_folder;
  std::string metrics;       ///< Empty for none, and on all ranks but 0.
  std::string checkpoint;    ///< Empty for none.
  int checkpoint_every = 0;  ///< Steps; 0 for only at the end of an epoch.
  bool resume = false;
  int epochs = 3;
  int batch = 32;
  double learning_rate = 1e-3;
  int seed = 0;
  int classes = 10;
  bool progress = false;  ///< False on all ranks but 0.
};

/// Reads those flags, and any that a trainer adds. What they hold beforehand is their default.
class training_parser {
 public:
  training_parser(const std::string& summary, training_flags& flags, const char* rate_help)
      : app(summary), flags_(&flags) {
    app.option_defaults()->always_capture_default()->take_last();
    add_path("--data", flags.data, "DIR",
             "MNIST's four IDX files, or .npy files in train/x, train/y, test/x and test/y");
    add_path("--metrics", flags.metrics, "FILE", "Gets a JSON line an epoch");
    add("--epochs", flags.epochs, "N", whole_number(1, 1'000'000), "Passes over the training set");
    add("--batch", flags.batch, "N", whole_number(1), "Samples a step, on each rank");
    add("--learning-rate", flags.learning_rate, "RATE", positive_number(), rate_help);
    add("--seed", flags.seed, "N", whole_number(0), "Decides the first weights and the shuffling");
    add("--classes", flags.classes, "N", whole_number(2, 256), "Labels run from 0 to N - 1");
    CLI::Option* const checkpoint =
        add_path("--checkpoint", flags.checkpoint, "FILE", "Is replaced after each epoch");
    add("--checkpoint-every", flags.checkpoint_every, "N", whole_number(1),
        "Also replace it every N steps")
        ->default_str("")
        ->needs(checkpoint);
    add_switch("--resume", flags.resume, "Go on from the checkpoint, if there is one yet")
        ->needs(checkpoint);
    app.add_option("--progress", progress_,
                   "Show a progress bar: always, never, or auto (on a terminal)")
        ->type_name("WHEN")
        ->check(one_of({"auto", "always", "never"}));
  }

  static CLI::Validator one_of(const std::vector<std::string>& words) {
    return CLI::IsMember(words).description("");
  }

  /// A flag that the ranks must agree on.
  CLI::Option* add(const char* name, std::regular auto& value, const char* kind,
                   const CLI::Validator& check, const char* help) {
    agree_on(name, value);
    return app.add_option(name, value, help)->type_name(kind)->check(check);
  }

  CLI::Option* add_switch(const char* name, bool& value, const char* help) {
    agree_on(name, value);
    return app.add_flag(name, value, help);
  }

  /// Collective. Throws as `parse_flags` does, and also if the ranks would train differently.
  void parse(rondo::communicator auto& comm, int argc, const char* const* argv) {
    parse_flags(comm, app, argc, argv);
    std::ostringstream method;
    method.precision(15);
    method << std::boolalpha << (flags_->checkpoint.empty() ? "no --checkpoint" : "--checkpoint");
    for (const auto& describe : agreed_) describe(method);
    require_same(comm, "flags", method.str());

    if (comm.rank() == 0) {
      flags_->progress = progress_ == "always" || (progress_ == "auto" && output_is_on_terminal());
    } else {
      flags_->metrics.clear();
    }
  }

  CLI::App app;

 private:
  /// Paths may differ from rank to rank.
  CLI::Option* add_path(const char* name, std::string& path, const char* kind, const char* help) {
    return app.add_option(name, path, help)->type_name(kind)->check(some_path());
  }

  void agree_on(const char* name, const std::regular auto& value) {
    agreed_.emplace_back([name, &value](std::ostream& out) { out << ' ' << name << ' ' << value; });
  }

  training_flags* flags_;
  std::string progress_ = "auto";
  std::vector<std::function<void(std::ostream&)>> agreed_;
};

}  // namespace examples
