// A perceptron whose weights and activations lie in one pool, as they would on a device.
#pragma once

#include <cstddef>

#include "tinyblas.hxx"

constexpr std::size_t kPoolFloats = 1 << 20;
constexpr int kPassesPerLayer = 1;

class Session {
 public:
  Session(int width, int layers) : width_(width), layers_(layers) {}

  // False if the model does not fit.
  bool load() {
    if (used_floats() > kPoolFloats) return false;
    for (std::size_t i = 2 * width_; i < used_floats(); ++i) pool_[i] = (i % 5 + 1) / (3.f * width_);
    return true;
  }

  std::size_t used_floats() const { return std::size_t(layers_ * width_ + 2) * width_; }
  float* activations() { return pool_; }

  void infer() {
    float* sums = pool_ + width_;
    for (int layer = 0; layer < layers_; ++layer) {
      const float* weights = sums + width_ + layer * width_ * width_;
      for (int pass = 0; pass < kPassesPerLayer; ++pass) gemv(width_, weights, pool_, sums);
      for (int i = 0; i < width_; ++i) pool_[i] = sums[i] > 0 ? sums[i] : 0;
    }
  }

 private:
  static inline float pool_[kPoolFloats];
  int width_, layers_;
};
