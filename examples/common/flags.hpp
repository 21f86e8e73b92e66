// Reads a command line on every rank, and answers it once.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <filesystem>
#include <iostream>
#include <limits>
#include <stdexcept>
#include <string>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <rondo/collectives.hpp>

#include "together.hpp"

namespace examples {

/// Thrown on every rank once `--help` is answered: the program has nothing left to do.
struct help_shown {};

/// Collective. Parses the command line into the variables bound to `app`. A bad flag on any rank
/// throws `shared_error` on all; `--help` prints on rank 0 and throws `help_shown` on all.
void parse_flags(rondo::communicator auto& comm, CLI::App& app, int argc, const char* const* argv) {
  const int wants_help = together(comm, [&] {
    try {
      app.parse(argc, argv);
      return 0;
    } catch (const CLI::CallForHelp&) {
      return 1;
    } catch (const CLI::ParseError& error) {
      throw std::invalid_argument(std::string(error.what()) + " (see --help)");
    }
  });
  if (rondo::allreduce(comm, wants_help, rondo::max) == 0) return;
  if (comm.rank() == 0) std::cout << app.help() << std::flush;
  throw help_shown{};
}

/// A check for `CLI::Option::check` that refuses all but the `T`s that `accepts`, saying what it
/// `expected` in words.
template <class T, std::predicate<T> Accepts>
CLI::Validator expecting(const std::string& expected, Accepts accepts) {
  const auto complaint = [=](const std::string& text) {
    T value{};
    const bool good = CLI::detail::lexical_cast(text, value) && accepts(value);
    return good ? std::string() : "expected " + expected + ", not '" + text + "'";
  };
  return {complaint, ""};
}

inline CLI::Validator whole_number(int lowest, int highest = std::numeric_limits<int>::max()) {
  return expecting<int>(
      "a whole number from " + std::to_string(lowest) + " to " + std::to_string(highest),
      [=](int value) { return lowest <= value && value <= highest; });
}

/// Unlike `CLI::PositiveNumber`, refuses NaN.
inline CLI::Validator positive_number() {
  return expecting<double>("a positive number",
                           [](double value) { return std::isfinite(value) && value > 0; });
}

/// The fewest digits that give the same bits back, so that a message can be pasted into a flag.
inline std::string exact_text(double number) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

/// An empty path is usually a shell variable that was never set.
inline CLI::Validator some_path() {
  return expecting<std::string>("a path", [](const std::string& path) { return !path.empty(); });
}

}  // namespace examples
