// Turns one graph of torch.export's JSON schema into the IR.
#pragma once

#include <simdjson.h>

#include <string>
#include <string_view>
#include <unordered_map>

#include "core/graph/graph.h"

namespace twinlens::pt2 {

using Json = simdjson::dom::element;

inline std::string text(Json json) { return std::string(std::string_view(json)); }

// The schema writes a union as an object with one field.
simdjson::dom::key_value_pair only_field(Json json);

DType read_dtype(Json code);

// Throws Damaged, Error or simdjson_error.
class GraphReader {
 public:
  GraphReader(Json json, Graph& graph);

  ValueId declare(std::string_view name);
  // Returns `none` for an argument that is a constant.
  ValueId declare_input(Json argument);
  ValueId value_named(std::string_view name) const;
  Argument argument(Json json) const;
  void read_nodes();

 private:
  Value typed_value(std::string_view name) const;
  ValueId remember(std::string_view name, ValueId id);
  Argument payload(std::string_view kind, Json body) const;
  void declare_results(Json json, Node& node);
  static Argument subgraph(Json json);

  Json json_;
  Graph& graph_;
  std::unordered_map<std::string_view, Json> tensor_types_;
  std::unordered_map<std::string_view, ValueId> ids_;
};

}  // namespace twinlens::pt2
