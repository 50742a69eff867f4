#include "collection/colmap/write_behind.hpp"

#include <unistd.h>

#include <catch2/catch.hpp>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <string>

#include "support/random.hpp"

using cudasift::collection::WriteBehind;

namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

std::string ReadAt(const File& file, int count, int offset) {
  std::string bytes(count, '\0');
  REQUIRE(pread(fileno(file.get()), bytes.data(), count, offset) >= 0);
  return bytes;
}

}  // namespace

TEST_CASE("A read sees every earlier write, and the last of those that overlap") {
  constexpr int kSize = 8 << 20;
  constexpr int kLongest = 60000;
  const File file(std::tmpfile(), std::fclose);
  WriteBehind behind(fileno(file.get()));
  std::string expected(kSize, '\0');
  support::Random random(1);
  for (int turn = 1, offset = 0; turn <= 3000; ++turn) {
    const std::string bytes(random.Int(1, kLongest), static_cast<char>(turn));
    if (offset > kSize - kLongest || random.Int(0, 3) == 0) offset = random.Int(0, kSize - kLongest);
    REQUIRE(behind.Write(bytes.data(), bytes.size(), offset) == 0);
    expected.replace(offset, bytes.size(), bytes);
    offset += static_cast<int>(bytes.size());
    if (turn % 40 != 0) continue;
    const int place = random.Int(0, kSize - kLongest);
    REQUIRE(behind.FlushFor(kLongest, place) == 0);
    REQUIRE((ReadAt(file, kLongest, place) == expected.substr(place, kLongest)));
  }
  REQUIRE(behind.Flush() == 0);
  CHECK((ReadAt(file, kSize, 0) == expected));
}

TEST_CASE("A write that fails late fails the flush, and every later call") {
  const File file(std::fopen("/dev/full", "w"), std::fclose);
  REQUIRE(file);
  WriteBehind behind(fileno(file.get()));
  CHECK(behind.Write("page", 4, 0) == 0);
  CHECK(behind.Flush() == ENOSPC);
  CHECK(behind.Write("page", 4, 0) == ENOSPC);
  CHECK(behind.FlushFor(4, 100) == ENOSPC);
  CHECK(behind.Flush() == ENOSPC);
}
