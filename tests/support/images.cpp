#include "support/images.hpp"

#include <algorithm>
#include <cmath>

#include "support/random.hpp"

namespace support {
namespace {

using cudasift::Matrix3;

double Rounded(double grey) { return std::clamp(grey + 0.5, 0.0, 255.0); }

double Mix(double from, double to, double share) { return from + (to - from) * share; }

template <class Sample>
double Between(const Raster<Sample>& image, int x, int y, double right, double down) {
  return Mix(Mix(image.At(x, y), image.At(x + 1, y), right),
             Mix(image.At(x, y + 1), image.At(x + 1, y + 1), right), down);
}

// Adds random heights on a lattice of this spacing, joined without a kink.
void AddLatticeNoise(int spacing, float amplitude, Random& random, FloatImage& sum) {
  const auto lattice = Paint<float>(sum.width / spacing + 2, sum.height / spacing + 2,
                                    [&](int /*x*/, int /*y*/) { return random.Real(-amplitude, amplitude); });
  const auto ease = Paint<double>(spacing, 1, [&](int x, int /*y*/) {
    const double t = (x + 0.5) / spacing;
    return t * t * (3 - 2 * t);
  });
  for (int y = 0; y < sum.height; ++y) {
    for (int x = 0; x < sum.width; ++x) {
      sum.At(x, y) += static_cast<float>(
          Between(lattice, x / spacing, y / spacing, ease.At(x % spacing, 0), ease.At(y % spacing, 0)));
    }
  }
}

// The inverse, up to a factor.
Matrix3 Adjugate(const Matrix3& m) {
  return {m[4] * m[8] - m[5] * m[7], m[2] * m[7] - m[1] * m[8], m[1] * m[5] - m[2] * m[4],
          m[5] * m[6] - m[3] * m[8], m[0] * m[8] - m[2] * m[6], m[2] * m[3] - m[0] * m[5],
          m[3] * m[7] - m[4] * m[6], m[1] * m[6] - m[0] * m[7], m[0] * m[4] - m[1] * m[3]};
}

}  // namespace

Image Texture(int width, int height, std::uint32_t seed) {
  Random random(seed);
  FloatImage sum(width, height, 128);
  for (const int spacing : {3, 5, 11, 23, 47, 96}) AddLatticeNoise(spacing, 36, random, sum);
  return Paint(width, height, [&](int x, int y) { return Rounded(sum.At(x, y)); });
}

Image Noise(int width, int height, std::uint32_t seed) {
  Random random(seed);
  return Paint(width, height, [&](int /*x*/, int /*y*/) { return random.Byte(); });
}

Image DotGrid(int width, int height, int period, int dot) {
  return Paint(width, height, [&](int x, int y) { return x % period < dot && y % period < dot ? 255 : 0; });
}

Image Checkerboard(int width, int height, int square) {
  return Paint(width, height, [&](int x, int y) { return (x / square + y / square) % 2 * 255; });
}

Image Fields(int width, int height, std::uint32_t sensor, std::uint32_t seed) {
  const int side = width / 14;  // the outlines are a lattice's, moved by noise
  const Image across = Texture(width, height, seed);
  const Image down = Texture(width, height, seed + 100);
  const Image greys = Noise(width / side + 4, height / side + 4, sensor);
  const Image grain = Texture(width, height, sensor + 200);
  const auto grey = [&](int x, int y) {
    const auto field = [&](int at, int wobble) { return (at + wobble * side / 160) / side; };
    return greys.At(field(x, across.At(x, y)), field(y, down.At(x, y)));
  };
  return Paint(width, height, [&](int x, int y) { return grey(x, y) / 2 + grain.At(x, y) / 2; });
}

Image Facade(int width, int height, std::uint32_t seed) {
  constexpr int kBay = 128;
  constexpr int kWindow = 96;
  const Image wall = Texture(width, height, seed);
  const Image window = Texture(kWindow, kWindow, seed + 1);
  return Paint(width, height, [&](int x, int y) {
    const bool glass = x % kBay < kWindow && y % kBay < kWindow;
    return Rounded(glass ? Mix(128, window.At(x % kBay, y % kBay), 1.3) : Mix(128, wall.At(x, y), 0.9));
  });
}

FloatImage Blobs(int width, int height, const std::vector<Blob>& blobs) {
  return Paint<float>(width, height, [&](int x, int y) {
    double grey = 128;
    for (const Blob& blob : blobs) {
      const double dx = (x - blob.x) / blob.sigma;
      const double dy = (y - blob.y) / blob.sigma;
      if (dx * dx + dy * dy > 50) continue;  // too faint for a float
      const double along = dx * std::cos(blob.angle) + dy * std::sin(blob.angle);
      const double across = (dy * std::cos(blob.angle) - dx * std::sin(blob.angle)) * blob.elongation;
      grey += blob.contrast * std::exp(-(along * along + across * across) / 2);
    }
    return grey;
  });
}

Image Tiled(const Image& tile, int width, int height) {
  Image image(width, height);
  for (int y = 0; y < height; ++y) {
    const std::uint8_t* row = &tile.pixels[static_cast<std::size_t>(y % tile.height) * tile.width];
    for (int x = 0; x < width; x += tile.width) {
      std::copy_n(row, std::min(tile.width, width - x), &image.At(x, y));
    }
  }
  return image;
}

Image QuarterTurn(const Image& image) {
  return Paint(image.height, image.width, [&](int x, int y) { return image.At(y, image.height - 1 - x); });
}

Image Mirror(const Image& image) {
  return Paint(image.width, image.height, [&](int x, int y) { return image.At(image.width - 1 - x, y); });
}

Matrix3 Product(const Matrix3& a, const Matrix3& b) {
  Matrix3 product{};
  for (int i = 0; i < 9; ++i) {
    for (int k = 0; k < 3; ++k) product.at(i) += a.at(i / 3 * 3 + k) * b.at(k * 3 + i % 3);
  }
  return product;
}

Point Project(const Matrix3& homography, double x, double y) {
  const Matrix3& h = homography;
  const double depth = h[6] * x + h[7] * y + h[8];
  return {(h[0] * x + h[1] * y + h[2]) / depth, (h[3] * x + h[4] * y + h[5]) / depth};
}

Matrix3 ViewChange(int width, int height, double angle, double zoom, double tilt) {
  const double x = (width - 1) / 2.0;
  const double y = (height - 1) / 2.0;
  const double c = zoom * std::cos(angle);
  const double s = zoom * std::sin(angle);
  return Product({1, 0, x, 0, 1, y, 0, 0, 1},
                 Product({c, -s, 0, s, c, 0, tilt / x, 0, 1}, {1, 0, -x, 0, 1, -y, 0, 0, 1}));
}

Image Warp(const Image& image, const Matrix3& homography) {
  const Matrix3 back = Adjugate(homography);
  return Paint(image.width, image.height, [&](int x, int y) {
    const Point from = Project(back, x, y);
    if (!(from.x >= 0 && from.y >= 0 && from.x < image.width - 1 && from.y < image.height - 1)) return 128.0;
    const int left = static_cast<int>(from.x);
    const int top = static_cast<int>(from.y);
    return Rounded(Between(image, left, top, from.x - left, from.y - top));
  });
}

double CornerError(const Matrix3& a, const Matrix3& b, int width, int height) {
  double sum = 0;
  for (const int y : {0, height - 1}) {
    for (const int x : {0, width - 1}) {
      const Point p = Project(a, x, y);
      const Point q = Project(b, x, y);
      sum += std::hypot(p.x - q.x, p.y - q.y);
    }
  }
  return sum / 4;
}

}  // namespace support
