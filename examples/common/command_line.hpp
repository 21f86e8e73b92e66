// Flags and their checks, by CLI11. It takes long to compile, so only command_line.cpp includes it.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace examples {

/// Returns what is wrong with a flag's value, or "" if nothing is.
using flag_check = std::function<std::string(const std::string&)>;

/// Read a value as a flag does, and return whether the text is one.
bool read_value(const std::string& text, int& value);
bool read_value(const std::string& text, std::int64_t& value);
bool read_value(const std::string& text, double& value);
bool read_value(const std::string& text, std::string& value);

/// Refuses all but the `T`s that `accepts`, saying what it `expected` in words.
template <class T, std::predicate<T> Accepts>
flag_check expecting(const std::string& expected, Accepts accepts) {
  return [=](const std::string& text) {
    T value{};
    const bool good = read_value(text, value) && accepts(value);
    return good ? std::string() : "expected " + expected + ", not '" + text + "'";
  };
}

flag_check whole_number(int lowest, int highest = std::numeric_limits<int>::max());

/// These refuse NaN and infinity too.
flag_check positive_number();
flag_check number_within(double lowest, double highest);
flag_check number_below(double lowest, double limit);

/// An empty path is usually a shell variable that was never set.
flag_check some_path();

flag_check one_of(const std::vector<std::string>& words);

/// Refers to one flag of a `command_line`. Each setter does what CLI11's of that name does.
class flag {
 public:
  explicit flag(CLI::Option* option) : option_(option) {}

  flag type_name(const std::string& name) const;
  flag description(const std::string& help) const;
  flag group(const std::string& heading) const;
  flag default_str(const std::string& shown) const;

  flag delimiter(char mark) const;
  flag take_all() const;
  flag each(const std::function<void(const std::string&)>& call) const;
  flag needs(flag other) const;
  flag excludes(flag other) const;
  flag excludes(const char* name) const;

  /// An empty check accepts anything.
  flag check(const flag_check& accepts) const;

  /// As `check(one_of(words))`, and the help lists them.
  flag choices(const std::vector<std::string>& words) const;

  /// It takes from `least` to `most` values in all.
  flag expected(int least, int most) const;

  /// Its value may end in K, M, G and so on, which are powers of 1,024.
  flag in_bytes() const;

  template <class... Others>
    requires(sizeof...(Others) > 1)
  flag excludes(const Others&... others) const {
    (excludes(others), ...);
    return *this;
  }

 private:
  CLI::Option* option_;
};

/// Binds flags to variables, which must live until `parse` returns.
class command_line {
 public:
  using variable =
      std::variant<int*, std::int64_t*, double*, std::string*, std::optional<int>*,
                   std::optional<std::int64_t>*, std::optional<double>*, std::vector<int>*,
                   std::vector<std::int64_t>*, std::vector<std::string>*>;

  explicit command_line(const std::string& summary, const std::string& name = "");
  ~command_line();

  /// For the flags added from now on, a later value replaces an earlier one.
  void take_last();

  /// For the flags added from now on, the help shows what their variables hold.
  void show_defaults();

  void footer(const std::string& text);

  template <class T>
    requires std::convertible_to<T*, variable>
  flag add_option(const std::string& name, T& value, const std::string& help) {
    return bind(name, &value, help);
  }

  /// For int, std::string and std::vector<int>. A `std::invalid_argument` from `take` is reported
  /// as a failed check is.
  template <std::regular T>
  flag add_option_function(const std::string& name, const std::function<void(const T&)>& take,
                           const std::string& help);

  flag add_flag(const std::string& name, bool& value, const std::string& help);
  flag add_flag_callback(const std::string& name, std::function<void()> call,
                         const std::string& help);

  flag get_option(const std::string& name);

  /// Returns false if --help was asked for. Throws `std::invalid_argument` for a bad flag.
  bool parse(int argc, const char* const* argv);

  /// How often that flag was given.
  std::size_t count(const std::string& name) const;

  /// That flag's values as they were given, or else its default as the help shows it.
  std::string value_of(const std::string& name) const;

  std::string help() const;

 private:
  flag bind(const std::string& name, variable value, const std::string& help);

  std::unique_ptr<CLI::App> app_;
};

}  // namespace examples
