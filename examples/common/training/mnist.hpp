// Reads a data set laid out as MNIST is: four IDX files in one folder.
#pragma once

#include <algorithm>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include "../files/idx.hpp"
#include "image_set.hpp"

namespace examples {

/// Where Debian's dataset-fashion-mnist puts its files.
inline constexpr const char* fashion_mnist_folder = "/usr/share/datasets/fashion-mnist";

namespace detail {

inline std::filesystem::path find_idx(const std::filesystem::path& folder, const std::string& stem,
                                      const std::string& ending) {
  // Some unpackers restore the name that MNIST's archives hold inside, which has a dot.
  const std::string dashed = stem + '-' + ending;
  const std::string dotted = stem + '.' + ending;
  for (const std::string& name : {dashed, dashed + ".gz", dotted, dotted + ".gz"}) {
    if (std::filesystem::is_regular_file(folder / name)) return folder / name;
  }
  throw std::runtime_error((folder / dashed).string() + ": no such file, with or without .gz");
}

inline image_set read_image_set(const std::filesystem::path& folder, const std::string& part,
                                int classes) {
  const std::string images_path = find_idx(folder, part + "-images", "idx3-ubyte");
  const std::string labels_path = find_idx(folder, part + "-labels", "idx1-ubyte");
  idx_array images = read_idx(images_path, 3);
  idx_array labels = read_idx(labels_path, 1);

  if (images.values.empty()) throw std::runtime_error(images_path + ": holds no images");
  if (images.extents[0] != labels.extents[0]) {
    throw std::runtime_error(images_path + " has " + std::to_string(images.extents[0]) +
                             " images, but " + labels_path + " has " +
                             std::to_string(labels.extents[0]) + " labels");
  }
  if (const int largest = std::ranges::max(labels.values); largest >= classes) {
    throw std::runtime_error(labels_path + ": " +
                             label_complaint(std::to_string(largest), classes));
  }
  return {
      {images.extents[1], images.extents[2]}, std::move(images.values), std::move(labels.values)};
}

/// Whether `file` is `folders` below `data`, as it is written or with its links followed.
inline bool lies_below(std::filesystem::path file, int folders, const std::filesystem::path& data) {
  for (int i = 0; i < folders; ++i) file = file.parent_path();
  std::error_code absent;
  return std::filesystem::equivalent(file.parent_path(), data, absent);
}

inline bool is_named_as_data(const std::filesystem::path& file, const std::filesystem::path& data) {
  if (file.extension() == ".npy") return lies_below(file, 2, data);
  return file.filename().string().find("-ubyte") != std::string::npos && lies_below(file, 0, data);
}

/// Whether one of the data set's files is a link to `file`.
inline bool is_linked_from(const std::filesystem::path& file, const std::filesystem::path& data) {
  std::error_code absent;
  for (const char* folder : {".", "train/x", "train/y", "test/x", "test/y"}) {
    for (const auto& entry : std::filesystem::directory_iterator(data / folder, absent)) {
      if (std::filesystem::equivalent(entry, file, absent) && is_named_as_data(entry, data)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace detail

/// Whether `file` is, or would become, part of the data set in the folder `data`: a *-ubyte* file
/// in it, or a .npy file two folders below it, or what either links to. False if either path is
/// empty.
inline bool is_data_file(const std::filesystem::path& file, const std::filesystem::path& data) {
  if (file.empty() || data.empty()) return false;
  std::error_code unreachable;
  const std::filesystem::path written = std::filesystem::absolute(file, unreachable);
  return detail::is_named_as_data(written.lexically_normal(), data) ||
         detail::is_named_as_data(std::filesystem::weakly_canonical(written, unreachable), data) ||
         (std::filesystem::exists(file, unreachable) && detail::is_linked_from(file, data));
}

/// Throws `std::invalid_argument` if the `output` that `flag` names is such a file.
inline void protect_data(const std::string& flag, const std::string& output,
                         const std::filesystem::path& data) {
  if (is_data_file(output, data)) {
    throw std::invalid_argument(flag + ' ' + output + " would overwrite the data");
  }
}

/// Reads any number of images of any one size, with labels below `classes`. Throws a
/// `std::runtime_error` that names the file and the fault.
inline data_set read_mnist(const std::filesystem::path& folder, int classes) {
  if (!std::filesystem::is_directory(folder)) {
    const char* const advice =
        folder == fashion_mnist_folder
            ? "; install Debian's dataset-fashion-mnist, or name another folder"
            : "; expected a folder of image files";
    throw std::runtime_error(folder.string() + ": no such folder" + advice);
  }
  data_set data{detail::read_image_set(folder, "train", classes),
                detail::read_image_set(folder, "t10k", classes)};
  if (data.train.shape != data.test.shape) {
    throw std::runtime_error(size_complaint(folder, data.train.shape, data.test.shape));
  }
  return data;
}

}  // namespace examples
