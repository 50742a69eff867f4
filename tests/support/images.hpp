// Synthetic grey images. The same arguments always give the same pixels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "cudasift/sift.hpp"

namespace support {

// Packed rows. White is 255 for bytes and for floats alike.
template <class Sample>
struct Raster {
  Raster(int columns, int rows, Sample value = 0)
      : width(columns), height(rows), pixels(static_cast<std::size_t>(columns) * rows, value) {}

  Sample& At(int x, int y) { return pixels[static_cast<std::size_t>(y) * width + x]; }
  [[nodiscard]] Sample At(int x, int y) const { return pixels[static_cast<std::size_t>(y) * width + x]; }

  [[nodiscard]] cudasift::ImageView View() const {
    cudasift::ImageView view{pixels.data(), width, height};
    if constexpr (std::is_same_v<Sample, float>) {
      view.type = cudasift::SampleType::kFloat32;
      view.white = 255;
    }
    return view;
  }

  int width;
  int height;
  std::vector<Sample> pixels;
};

using Image = Raster<std::uint8_t>;
using FloatImage = Raster<float>;

// The image whose pixel (x, y) is shade(x, y), called row by row.
template <class Sample = std::uint8_t, class Shade>
Raster<Sample> Paint(int width, int height, Shade&& shade) {
  Raster<Sample> image(width, height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) image.At(x, y) = static_cast<Sample>(shade(x, y));
  }
  return image;
}

// Smooth noise with detail at every scale from 3 to 96 pixels: the stand-in for a photo.
Image Texture(int width, int height, std::uint32_t seed = 1);

// Every pixel on its own, from 0 to 255.
Image Noise(int width, int height, std::uint32_t seed = 1);

// White squares of `dot` pixels on black, one in each square of `period` pixels.
Image DotGrid(int width, int height, int period, int dot = 1);

Image Checkerboard(int width, int height, int square);

// A faintly textured wall under rows of windows that are all alike and of high contrast.
Image Facade(int width, int height, std::uint32_t seed = 1);

// About 14 fields across, as a sensor sees them. Another sensor sees the same outlines, but gives each
// field another grey and another grain, so that hardly a feature matches.
Image Fields(int width, int height, std::uint32_t sensor, std::uint32_t seed = 1);

// A Gaussian: `sigma` wide along the direction `angle`, and sigma / elongation across it.
struct Blob {
  double x;
  double y;
  double sigma;
  double contrast;  // at its centre; positive for a bright one
  double elongation = 1;
  double angle = 0;
};

// The blobs on a grey of 128, unrounded.
FloatImage Blobs(int width, int height, const std::vector<Blob>& blobs);

// Copies of `tile` side by side: a cheap way to a large image.
Image Tiled(const Image& tile, int width, int height);

// Clockwise on screen: (x, y) goes to (height - 1 - y, x).
Image QuarterTurn(const Image& image);

// (x, y) goes to (width - 1 - x, y).
Image Mirror(const Image& image);

struct Point {
  double x;
  double y;
};

cudasift::Matrix3 Product(const cudasift::Matrix3& a, const cudasift::Matrix3& b);
Point Project(const cudasift::Matrix3& homography, double x, double y);

// Turns an image of this size clockwise about its centre and zooms it; `tilt` is the relative change of depth
// from its centre to its right edge.
cudasift::Matrix3 ViewChange(int width, int height, double angle, double zoom, double tilt = 0);

// An image of the same size in which the point p of `image` lies at homography x p. Bilinear; 128 outside.
Image Warp(const Image& image, const cudasift::Matrix3& homography);

// The mean distance between where two homographies put the corners of an image of this size.
double CornerError(const cudasift::Matrix3& a, const cudasift::Matrix3& b, int width, int height);

}  // namespace support
