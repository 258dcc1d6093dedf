// Hashes of content, by which a result says what it was computed from.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <type_traits>

#include "core/base/progress.h"

namespace twinlens {

// A 64-bit XXH3 hash. It guards against accidents, not against forgery. The default stands for no
// content at all.
struct Hash {
  std::uint64_t value = 0;

  // The hash of the content so far, followed by these bytes.
  Hash with(std::string_view bytes) const;

  // The hash of the content so far, followed by this number.
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Hash with(Number number) const {
    return with(std::string_view(reinterpret_cast<const char*>(&number), sizeof(number)));
  }

  bool operator==(const Hash&) const = default;
};

// The hash of a whole file, which is read in small pieces and not kept in memory. Throws Error or
// Cancelled.
Hash hash_of_file(const std::filesystem::path& path, const Progress& progress);

}  // namespace twinlens
