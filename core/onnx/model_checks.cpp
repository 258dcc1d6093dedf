#include "core/onnx/model_checks.h"

#include <onnx/defs/schema.h>
#include <onnx/inliner/inliner.h>

#include <algorithm>
#include <unordered_map>

#include "core/base/error.h"
#include "core/graph/capacity.h"

namespace twinlens::from_onnx {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

constexpr int deepest_calls = 64;

std::string domain_of(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

// Counts the nodes that there would be with every local function inlined.
class InlinedSize {
 public:
  explicit InlinedSize(const onnx::ModelProto& model) {
    for (const onnx::FunctionProto& function : model.functions()) {
      functions_[{function.domain(), function.name(), function.overload()}].proto = &function;
    }
  }

  std::size_t of(const Nodes& nodes, int depth = 0) {
    if (depth > deepest_calls) fail<Damaged>("its functions call each other in a cycle");
    std::size_t total = 0;
    for (const onnx::NodeProto& node : nodes) {
      ++total;
      for (const onnx::AttributeProto& attribute : node.attribute()) {
        if (attribute.has_g()) total += of(attribute.g().node(), depth);
      }
      const auto called = functions_.find({node.domain(), node.op_type(), node.overload()});
      if (called != functions_.end()) {
        Function& function = called->second;
        if (!function.size) function.size = of(function.proto->node(), depth + 1);
        total += *function.size;
      }
      check_node_count(total);
    }
    return total;
  }

 private:
  struct Function {
    const onnx::FunctionProto* proto = nullptr;
    std::optional<std::size_t> size;
  };
  std::map<std::array<std::string, 3>, Function> functions_;
};

void check_node(const onnx::NodeProto& node, const Opsets& opsets) {
  const auto opset = opsets.find(node.domain());
  const onnx::OpSchema* schema =
      opset == opsets.end()
          ? nullptr
          : onnx::OpSchemaRegistry::Schema(node.op_type(), opset->second, node.domain());
  try {
    if (schema != nullptr && !schema->Deprecated()) schema->Verify(node);
  } catch (const std::runtime_error& problem) {
    fail(
        "its node \"{}\" is not a valid {} of opset {} ({}). Export the model again, with an opset "
        "that every tool on its way supports.",
        node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name(),
        node.op_type(), opset->second, explain(problem));
  }
}

// The indices of the nodes, each after those whose results it reads.
std::vector<int> running_order(const Nodes& nodes) {
  std::unordered_map<std::string_view, int> producers;
  for (int at = 0; at < nodes.size(); ++at) {
    for (const std::string& name : nodes[at].output()) {
      if (!name.empty() && !producers.emplace(name, at).second) {
        fail<Damaged>("two nodes produce the tensor \"{}\"", name);
      }
    }
  }
  enum class State : std::uint8_t { New, Waiting, Placed };
  std::vector<State> states(static_cast<std::size_t>(nodes.size()), State::New);
  const auto state = [&](int at) -> State& { return states[static_cast<std::size_t>(at)]; };
  std::vector<int> open;
  const auto wait_for = [&](const std::string& name) {
    const auto producer = producers.find(name);
    if (producer == producers.end()) return;
    if (state(producer->second) == State::Waiting) {
      fail<Damaged>("its nodes form a cycle: the tensor \"{}\" depends on itself", name);
    }
    open.push_back(producer->second);
  };
  std::vector<int> order;
  for (int at = nodes.size(); at-- > 0;) open.push_back(at);
  while (!open.empty()) {
    const int at = open.back();
    if (state(at) == State::New) {
      state(at) = State::Waiting;
      std::ranges::for_each(nodes[at].input(), wait_for);
      std::ranges::for_each(captured_names(nodes[at]), wait_for);
      continue;
    }
    open.pop_back();
    if (std::exchange(state(at), State::Placed) == State::Waiting) order.push_back(at);
  }
  return order;
}

}  // namespace

Opsets checked_opsets(const onnx::ModelProto& model) {
  const auto& known = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  Opsets opsets;
  for (const onnx::OperatorSetIdProto& opset : model.opset_import()) {
    const std::string domain = domain_of(opset.domain());
    const int newest = known.at("").second;
    if (domain.empty() && opset.version() > newest) {
      fail(
          "uses opset {}, but Twinlens reads opsets up to {}. Export the model with an older "
          "opset_version, or convert it with onnx.version_converter.",
          opset.version(), newest);
    }
    opsets[domain] = static_cast<int>(std::clamp<std::int64_t>(opset.version(), 1, 1 << 20));
  }
  return opsets;
}

void inline_functions(onnx::ModelProto& model) {
  InlinedSize(model).of(model.graph().node());
  if (model.functions().empty()) return;
  try {
    onnx::inliner::InlineLocalFunctions(model);
  } catch (const std::runtime_error& problem) {
    fail<Damaged>("its functions cannot be inlined ({})", explain(problem));
  }
  model.clear_functions();
}

void sort_and_check_nodes(onnx::GraphProto& graph, const Opsets& opsets) {
  if (!graph.sparse_initializer().empty()) {
    fail("holds sparse initializers, which Twinlens does not read. Save them as dense tensors.");
  }
  Nodes sorted;
  for (const int at : running_order(graph.node())) {
    onnx::NodeProto& node = *sorted.Add() = std::move(*graph.mutable_node(at));
    node.set_domain(domain_of(node.domain()));
    check_node(node, opsets);
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) sort_and_check_nodes(*attribute.mutable_g(), opsets);
    }
  }
  graph.mutable_node()->Swap(&sorted);
}

std::set<std::string> captured_names(const onnx::NodeProto& node) {
  std::set<std::string> captured;
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (!attribute.has_g()) continue;
    const onnx::GraphProto& graph = attribute.g();
    std::set<std::string> read;
    for (const onnx::ValueInfoProto& output : graph.output()) read.insert(output.name());
    for (const onnx::NodeProto& inner : graph.node()) {
      read.insert(inner.input().begin(), inner.input().end());
      read.merge(captured_names(inner));
    }
    for (const onnx::ValueInfoProto& input : graph.input()) read.erase(input.name());
    for (const onnx::TensorProto& tensor : graph.initializer()) read.erase(tensor.name());
    for (const onnx::NodeProto& inner : graph.node()) {
      for (const std::string& name : inner.output()) read.erase(name);
    }
    captured.merge(read);
  }
  captured.erase("");
  return captured;
}

}  // namespace twinlens::from_onnx
