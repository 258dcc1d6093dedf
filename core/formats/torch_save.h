// Reads what torch.save wrote: tensors and plain values, nested in tuples, lists and dicts.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/model.h"

namespace twinlens {

struct Saved {
  enum class Kind : std::uint8_t { Leaf, Sequence, Dict };

  Kind kind = Kind::Leaf;
  std::string key;  // In its parent: a dict's key, or an index in decimal.
  Leaf leaf;
  std::vector<Saved> children;

  const Saved* child(std::string_view child_key) const;
  void flatten(std::vector<Leaf>& leaves) const;
};

// Whether a Python object is refused, or read as a dict of its attributes.
enum class Objects : std::uint8_t { Refused, AsDicts };

// Throws Damaged, or Error for content that is not plain data. Neither names the file.
Saved read_torch_save(const Bytes& bytes, Objects objects = Objects::Refused);

}  // namespace twinlens
