// Reads what torch.save wrote: tensors and plain values, nested in tuples, lists and dicts.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <functional>
#include "core/graph/model.h"

namespace twinlens {

// The content of a data file as a tree: tensors and plain values, nested in sequences and dicts.
struct SavedValue {
  enum class Kind : std::uint8_t { Leaf, Sequence, Dict, Unreadable };

  Kind kind = Kind::Leaf;
  std::string key;  // The key in the parent dict, or the index in the parent sequence in decimal.
  Leaf leaf;        // The content, if `kind` is Leaf.
  std::vector<SavedValue> children;
  // The sequence is a named tuple. A pickle holds the values of its fields, but not their names.
  bool is_named_tuple = false;
  bool is_tuple = false;
  std::string problem;  // Why an Unreadable value cannot be read, as an Error would say it.

  // The child with this key, or null if there is none.
  const SavedValue* child(std::string_view child_key) const;
  // Appends all leaves of the tree to `leaves`, depth first. Throws Error for an unreadable value.
  void flatten(std::vector<Leaf>& leaves) const;
};

// What `read` returns. If that throws Error for unsupported content, it is an unreadable value,
// which is an error only where it is used.
SavedValue read_or_mark(const std::function<SavedValue()>& read);

// Whether an instance of a Python class is an error, is read as a dict of its attributes, or is
// marked as unreadable.
enum class PythonObjects : std::uint8_t { Refused, AsDicts, Marked };

// Reads a file that torch.save wrote, without running any code in it. Throws Damaged for a
// malformed file, and Error for unsupported content. Neither names the file.
SavedValue read_torch_save(const Bytes& bytes, PythonObjects objects = PythonObjects::Refused);

}  // namespace twinlens
