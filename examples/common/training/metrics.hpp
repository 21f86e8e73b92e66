// Reports each epoch, for people and as JSON lines.
#pragma once

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <ios>
#include <ostream>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include <nlohmann/json.hpp>

namespace examples {

struct epoch_metrics {
  std::int64_t epoch;          ///< From 1.
  double train_loss;           ///< The mean over the epoch's samples, each as it was trained on.
  double train_accuracy;       ///< Likewise.
  double test_accuracy;        ///< From 0 to 1.
  double samples_per_second;   ///< Of training, on all ranks together.
  double communication_share;  ///< Of that time, with the waits for slower ranks.
};

inline std::ostream& operator<<(std::ostream& out, const epoch_metrics& metrics) {
  std::ostream rounded(out.rdbuf());  // Leaves the caller's formatting alone.
  rounded << "epoch " << metrics.epoch << std::fixed << std::setprecision(4) << "  train loss "
          << metrics.train_loss << "  train accuracy " << metrics.train_accuracy
          << "  test accuracy " << metrics.test_accuracy << "  " << std::setprecision(0)
          << metrics.samples_per_second << " samples/s";
  return out;
}

/// A JSON line an epoch. It opens at once, so that a bad path fails before any training, but keeps
/// an earlier run's lines until it has one of its own, and then those of earlier epochs alone: a
/// resumed run leaves each epoch once. Failures throw `std::runtime_error`.
class metrics_file {
 public:
  /// With an empty path, it writes nothing.
  explicit metrics_file(std::filesystem::path path) : path_(std::move(path)) {
    if (path_.empty()) return;
    file_.open(path_, std::ios::app);
    check();
  }

  void write(const epoch_metrics& metrics) {
    if (path_.empty()) return;
    if (std::exchange(first_line_, false) && std::filesystem::is_regular_file(path_)) {
      std::filesystem::resize_file(path_, bytes_before(metrics.epoch));
    }
    const nlohmann::ordered_json line{{"epoch", metrics.epoch},
                                      {"train_loss", metrics.train_loss},
                                      {"train_accuracy", metrics.train_accuracy},
                                      {"test_accuracy", metrics.test_accuracy},
                                      {"samples_per_second", metrics.samples_per_second},
                                      {"communication_share", metrics.communication_share}};
    file_ << line << '\n' << std::flush;
    check();
  }

 private:
  /// The length of the whole lines, from the start, that are about earlier epochs.
  std::uintmax_t bytes_before(std::int64_t epoch) const {
    std::ifstream lines(path_);
    std::uintmax_t bytes = 0;
    for (std::string text; std::getline(lines, text) && !lines.eof(); bytes += text.size() + 1) {
      const auto line = nlohmann::ordered_json::parse(text, nullptr, false);
      const auto found = line.find("epoch");
      if (found == line.end() || !found->is_number_unsigned()) break;
      if (const auto earlier = found->get<std::int64_t>(); earlier < 1 || earlier >= epoch) break;
    }
    return bytes;
  }

  void check() const {
    if (file_) return;
    const std::error_code error(errno, std::generic_category());
    throw std::runtime_error(path_.string() + ": cannot write the metrics: " + error.message());
  }

  std::filesystem::path path_;
  std::ofstream file_;
  bool first_line_ = true;
};

}  // namespace examples
