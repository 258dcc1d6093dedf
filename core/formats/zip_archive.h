// Reads a zip archive in memory. Uncompressed entries are returned as views, without a copy.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/stored_tensor.h"

namespace twinlens {

// An open zip archive. The constructor and `read` throw Damaged if the archive is malformed.
class ZipArchive {
 public:
  explicit ZipArchive(Bytes bytes);
  ~ZipArchive();
  ZipArchive(const ZipArchive&) = delete;
  ZipArchive& operator=(const ZipArchive&) = delete;

  // Whether the bytes start with the signature of a zip entry.
  static bool starts_like_zip(std::string_view bytes) { return bytes.starts_with("PK\3\4"); }

  // The paths of all entries, in the archive's order.
  const std::vector<std::string>& names() const;
  // The first folder that has an entry at the `relative` path, if any. The folder is empty for the
  // archive's root, and otherwise ends in "/".
  std::optional<std::string> folder_holding(std::string_view relative) const;
  // Whether an entry has exactly this path.
  bool contains(const std::string& name) const;
  // The content of an entry, which stays valid after the archive is destroyed. Throws Damaged if
  // the entry is missing, and Error if the archive decompresses to more than the limit.
  Bytes read(const std::string& name);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinlens
