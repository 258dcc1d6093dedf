#include "core/base/hash.h"

#include <xxhash.h>

#include <fstream>
#include <string>

#include "core/base/error.h"

namespace twinlens {

Hash Hash::with(std::string_view bytes) const {
  return {XXH3_64bits_withSeed(bytes.data(), bytes.size(), value)};
}

Hash hash_of_file(const std::filesystem::path& path, const Progress& progress) {
  std::ifstream file(path, std::ios::binary);
  std::string piece(std::size_t{1} << 18U, '\0');
  Hash hash;
  while (file.read(piece.data(), std::ssize(piece)).gcount() > 0) {
    progress.check();
    hash = hash.with(std::string_view(piece).substr(0, static_cast<std::size_t>(file.gcount())));
  }
  if (!file.eof()) {
    fail("{}: cannot be read to its end. Check the path and its disk.", path.string());
  }
  return hash;
}

}  // namespace twinlens
