// Files for the examples' tests to read: a scratch folder, and small IDX data sets to put in it.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <system_error>

#include <zlib.h>

namespace examples::testing {

namespace fs = std::filesystem;

class scratch_folder {
 public:
  scratch_folder() {
    std::string name = fs::temp_directory_path() / "rondo-examples-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
    path_ = name;
  }

  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;

  ~scratch_folder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

inline std::string read_file(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  return bytes.str();
}

inline void write_file(const fs::path& path, const std::string& bytes) {
  if (!(std::ofstream(path) << bytes << std::flush)) {
    throw std::runtime_error("cannot write " + path.string());
  }
}

inline std::string gzipped(const std::string& bytes) {
  const scratch_folder folder;
  gzFile file = gzopen((folder / "file.gz").c_str(), "wb");
  gzfwrite(bytes.data(), 1, bytes.size(), file);
  if (gzclose(file) != Z_OK) throw std::runtime_error("cannot compress");
  return read_file(folder / "file.gz");
}

inline std::string idx_header(std::initializer_list<std::uint32_t> extents) {
  std::string header{0, 0, 8, static_cast<char>(extents.size())};
  for (const std::uint32_t extent : extents) {
    for (const unsigned shift : {24U, 16U, 8U, 0U}) header += static_cast<char>(extent >> shift);
  }
  return header;
}

/// Writes the two files of `part`, "train" or "t10k": 4x5 images of noise, in which the pixel
/// numbered as the label is bright.
inline void write_images(const fs::path& folder, const std::string& part, std::uint32_t count,
                         unsigned seed) {
  std::mt19937 random(seed);
  std::string images = idx_header({count, 4, 5});
  std::string labels = idx_header({count});
  for (std::uint32_t image = 0; image < count; ++image) {
    const auto label = random() % 10;
    labels += static_cast<char>(label);
    for (unsigned pixel = 0; pixel < 20; ++pixel) {
      images += static_cast<char>(pixel == label ? 255 : random() % 64);
    }
  }
  fs::create_directories(folder);
  write_file(folder / (part + "-images-idx3-ubyte"), images);
  write_file(folder / (part + "-labels-idx1-ubyte"), labels);
}

inline void write_data_set(const fs::path& folder, std::uint32_t train, std::uint32_t test) {
  write_images(folder, "train", train, 1);
  write_images(folder, "t10k", test, 2);
}

}  // namespace examples::testing
