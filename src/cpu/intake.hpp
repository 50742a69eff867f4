// The CPU's intake: conversion, hole filling and resizing.
#pragma once

#include "cpu/buffer.hpp"
#include "host/intake.hpp"

namespace cudasift::cpu {

class Intake final : public detail::Intake {
 public:
  explicit Intake(int threads) : threads_(threads) {}

  math::Source Load(const detail::Input& input, Stream stream, bool expected) override;
  math::Source AsGreys(const math::Source& loaded, Stream stream) override;

  [[nodiscard]] std::size_t Bytes() const { return converted_.Bytes() + resized_.Bytes(); }

 private:
  math::Source Convert(const detail::Input& input);
  math::Source Resize(const math::Source& image, int width, int height);

  int threads_;
  Buffer<std::byte> converted_;
  Buffer<std::byte> resized_;
  math::Holes holes_{};
};

}  // namespace cudasift::cpu
