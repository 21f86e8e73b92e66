// Reports each epoch, for people and as JSON lines.
#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <ios>
#include <ostream>
#include <stdexcept>
#include <system_error>
#include <utility>

#include <nlohmann/json.hpp>

namespace examples {

struct epoch_metrics {
  int epoch;                  ///< From 1.
  double train_loss;          ///< The mean over the epoch's samples, each as it was trained on.
  double test_accuracy;       ///< From 0 to 1.
  double samples_per_second;  ///< Of training, on all ranks together.
};

inline std::ostream& operator<<(std::ostream& out, const epoch_metrics& metrics) {
  std::ostream rounded(out.rdbuf());  // Leaves the caller's formatting alone.
  rounded << "epoch " << metrics.epoch << std::fixed << std::setprecision(4) << "  train loss "
          << metrics.train_loss << "  test accuracy " << metrics.test_accuracy << "  "
          << std::setprecision(0) << metrics.samples_per_second << " samples/s";
  return out;
}

/// A JSON line an epoch. It opens at once, so that a bad path fails before any training, but keeps
/// an earlier run's lines until it has one of its own. Failures throw `std::runtime_error`.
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
      std::filesystem::resize_file(path_, 0);
    }
    const nlohmann::ordered_json line{{"epoch", metrics.epoch},
                                      {"train_loss", metrics.train_loss},
                                      {"test_accuracy", metrics.test_accuracy},
                                      {"samples_per_second", metrics.samples_per_second}};
    file_ << line << '\n' << std::flush;
    check();
  }

 private:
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
