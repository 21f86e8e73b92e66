// Labelled grey images in memory.
#pragma once

#include <cstdint>
#include <iterator>
#include <vector>

namespace examples {

struct image_set {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::vector<std::uint8_t> pixels;  ///< Image after image, each row after row.
  std::vector<std::uint8_t> labels;

  std::int64_t size() const { return std::ssize(labels); }
  std::int64_t pixels_per_image() const { return height * width; }
  const std::uint8_t* image(std::int64_t index) const {
    return pixels.data() + index * pixels_per_image();
  }
};

}  // namespace examples
