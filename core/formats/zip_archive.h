// A zip in memory whose stored entries are handed out in place, without a copy.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/stored_tensor.h"

namespace twinlens {

// Every method throws Damaged, or Error past a limit.
class ZipArchive {
 public:
  explicit ZipArchive(Bytes bytes);
  ~ZipArchive();
  ZipArchive(const ZipArchive&) = delete;
  ZipArchive& operator=(const ZipArchive&) = delete;

  static bool starts_like_zip(std::string_view bytes) { return bytes.starts_with("PK\3\4"); }

  const std::vector<std::string>& names() const;
  // The folder (empty, or ending in "/") that holds an entry at this relative path.
  std::optional<std::string> folder_holding(std::string_view relative) const;
  bool contains(const std::string& name) const;
  Bytes read(const std::string& name);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinlens
