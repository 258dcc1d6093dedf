#include "core/onnx/module_paths.h"

#include "core/base/module_path.h"
#include "core/base/split.h"
#include "core/formats/pt2_metadata.h"

namespace twinlens::from_onnx {
namespace {

// A namespace reads ": Net/fc: torch.nn.modules.linear.Linear/linear_1: aten.linear.default".
void read_namespace(std::string_view text, Node& node, Graph& graph) {
  const std::vector<std::string> levels = split(text, '/');
  node.module.clear();
  for (const std::string_view level : levels) {
    const std::size_t colon = level.rfind(": ");
    if (colon == std::string_view::npos || colon == 0) continue;
    const std::string_view path = level.substr(0, colon);
    const std::string_view type = level.substr(colon + 2);
    if (level.data() != levels.back().data()) {
      node.module = path;
      graph.module_classes.emplace(path, type.substr(type.rfind('.') + 1));
    } else if (const std::vector<std::string> names = split(type, '.');
               names.size() > 1 && names[0] == "aten") {
      node.call = path;
      node.function = names[1];
    }
  }
}

}  // namespace

std::string module_in_name(std::string_view node_name) {
  std::vector<std::string> parts = split(node_name, '/');
  // ONNX Runtime's optimiser appends its own steps, as in "/norm/Mul/LayerNormFusion/".
  while (!parts.empty() && parts.back().find("Fusion") != std::string::npos) parts.pop_back();
  if (!parts.empty()) parts.pop_back();
  std::string path;
  std::string_view previous;
  for (const std::string& part : parts) {
    // A numbered module repeats its parent's name.
    if (!previous.empty() && part != previous && is_in_module(part, previous)) {
      path += part.substr(previous.size());
    } else {
      path.append(path.empty() ? "" : ".").append(part);
    }
    previous = part;
  }
  return path;
}

std::string module_by_parameter(const Node& node, std::string_view weight_name) {
  const std::size_t end = weight_name.rfind(".weight");
  const bool is_folded_norm = node.info.metatype == Metatype::Convolution &&
                              node.function.find("batch_norm") != std::string::npos;
  return end != std::string_view::npos && (node.module.empty() || is_folded_norm)
             ? std::string(weight_name.substr(0, end))
             : node.module;
}

void read_metadata(std::string_view key, std::string_view value, Node& node, Graph& graph) {
  if (key == "namespace") read_namespace(value, node, graph);
  if (key != "pkg.torch.onnx.stack_trace") return;
  pt2::SourceLine line = pt2::read_stack_trace(value);
  node.source = std::move(line.location);
  node.source_code = std::move(line.code);
}

}  // namespace twinlens::from_onnx
