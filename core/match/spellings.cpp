#include "core/match/spellings.h"

#include <algorithm>
#include <array>
#include <map>

#include <limits>
#include "core/base/split.h"
#include "core/graph/onnx_call.h"
#include "core/match/grouping.h"

namespace twinlens {
namespace {

// The ATen operators that one ONNX operator may stand for. Each row takes its first name.
constexpr auto families = std::to_array<std::string_view>({
    "hardtanh relu6 clamp clamp_min clamp_max",
    "reshape squeeze unsqueeze",
    "permute transpose t mT numpy_T movedim",
    "slice select narrow index_select index",
    "split split_with_sizes chunk tensor_split",
    "mean adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d",
    "avg_pool2d avg_pool1d avg_pool3d",
    "max_pool2d max_pool1d max_pool3d",
    "upsample_bilinear2d upsample_nearest1d upsample_nearest2d upsample_nearest3d "
    "upsample_linear1d "
    "upsample_bicubic2d upsample_trilinear3d _upsample_nearest_exact2d",
    "pad reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d",
    "sub rsub",
    "pow square",
    "where masked_fill",
    "amax max",
    "amin min",
    "linalg_vector_norm linalg_norm norm",
    "logical_and bitwise_and",
    "logical_or bitwise_or",
    "logical_not bitwise_not",
    "rnn_tanh rnn_relu",
    "triu tril",
});

// Files that differ in fewer operators than this, or by a smaller share, are edits of each other.
constexpr std::ptrdiff_t fewest_respelled = 6;
constexpr double least_respelled_share = 0.1;

void use_families(MatchGraph& graph) {
  static const auto family_of = [] {
    std::map<std::string, std::string, std::less<>> index;
    for (const std::string_view row : families) {
      const std::vector<std::string> names = split(row, ' ');
      for (const std::string& name : names) index["aten::" + name] = "aten::" + names[0];
    }
    return index;
  }();
  for (const NodeId id : graph.order) {
    std::string& canonical = graph.nodes[id].info.canonical;
    if (const auto family = family_of.find(canonical); family != family_of.end()) {
      canonical = family->second;
    }
  }
}

Composite starting_with(const MatchGraph& graph, NodeId head) {
  return {.members = {head},
          .head = head,
          .info = graph.nodes[head].info,
          .ending = graph.nodes[head].ending,
          .layers = graph.nodes[head].layers};
}

// Adds the nodes that compute only the members' scales, and so read no other match node.
void add_scale_arithmetic(const MatchGraph& graph, std::vector<NodeId>& members) {
  for (std::size_t done = 0; done != members.size();) {
    done = members.size();
    for (std::size_t at = 0; at < members.size(); ++at) {
      for (const Port& input : graph.nodes[members[at]].inputs) {
        if (!graph.nodes[input.node].follows_operators && graph.original(input.node).onnx &&
            std::ranges::count(members, input.node) == 0 &&
            is_read_only_by(graph, input.node, members)) {
          members.push_back(input.node);
        }
      }
    }
  }
}

// Adds the nodes that turn an integer product's sums into real values: a bias, a cast, the scales.
NodeId add_rescaling(const MatchGraph& graph, NodeId product, std::vector<NodeId>& members) {
  NodeId last = product;
  const auto add = [&](std::string_view name) {
    const NodeId next = only_reader(graph, last);
    const auto is_own = [&](const Port& input) {
      return input.node == last || !graph.nodes[input.node].follows_operators;
    };
    if (!is(graph, next, name) || !std::ranges::all_of(graph.nodes[next].inputs, is_own)) {
      return false;
    }
    members.push_back(last = next);
    return true;
  };
  add("add");
  add("to");
  // The two scales are multiplied first, or else applied one after the other.
  if (add("mul") && graph.nodes[last].inputs.size() == 1) add("mul");
  add_scale_arithmetic(graph, members);
  return last;
}

bool is_bias(const MatchGraph& graph, NodeId sum, const Fingerprint* weight) {
  return is(graph, sum, "add") && weight != nullptr && varying_inputs(graph, sum).size() == 1 &&
         constant_elements(graph, sum) == weight->shape[0];
}

// A layer with the nodes that scale its result and add its bias.
std::optional<Composite> layer_at(const MatchGraph& graph, NodeId id) {
  const Node& node = graph.original(id);
  const bool gives_sums = node.onnx && node.op.ends_with("Integer");
  if (!gives_sums && !is(graph, id, "linear")) return std::nullopt;
  Composite layer = starting_with(graph, id);
  const NodeId last = gives_sums ? add_rescaling(graph, id, layer.members) : id;
  const auto adds = [&](NodeId member) { return is(graph, member, "add"); };
  const NodeId next = only_reader(graph, last);
  if (!graph.has_bias(id) && std::ranges::none_of(layer.members, adds) &&
      is_bias(graph, next, graph.fingerprint(id))) {
    layer.members.push_back(next);
  }
  return layer;
}

// Gemm takes only matrices, so the optimiser flattens its input and restores its result.
std::optional<Composite> flattened_layer_at(const MatchGraph& graph, NodeId id) {
  if (!is(graph, id, "linear") || graph.nodes[id].inputs.size() != 1) return std::nullopt;
  const NodeId before = graph.nodes[id].inputs[0].node;
  const NodeId after = only_reader(graph, id);
  if (!is(graph, before, "reshape") || !is(graph, after, "reshape") ||
      only_reader(graph, before) != id || graph.nodes[before].inputs.size() != 1) {
    return std::nullopt;
  }
  const Port& source = graph.nodes[before].inputs[0];
  const Shape* whole = graph.shape(source.node, source.result);
  const Shape* flat = graph.shape(before);
  const Shape* restored = graph.shape(after);
  if (whole == nullptr || flat == nullptr || restored == nullptr || flat->size() != 2 ||
      whole->size() < 3 || whole->size() != restored->size() || whole->back() != flat->back()) {
    return std::nullopt;
  }
  Composite layer = starting_with(graph, id);
  layer.members = {before, id, after};
  return layer;
}

// An operator with the dropouts, copies and idle casts after it, which exporters leave out.
std::optional<Composite> with_idle_readers(const MatchGraph& graph, NodeId id) {
  const Metatype type = graph.nodes[id].info.metatype;
  if (type == Metatype::Input || type == Metatype::Control ||
      graph.original(graph.nodes[id].members.back()).results.size() != 1) {
    return std::nullopt;
  }
  Composite composite = starting_with(graph, id);
  for (NodeId next = only_reader(graph, id); next != none && graph.is_idle(next);
       next = only_reader(graph, next)) {
    composite.members.push_back(next);
  }
  return composite;
}

// A run of reshapes and transpositions, which optimisers merge.
std::optional<Composite> moves_from(const MatchGraph& graph, NodeId id) {
  Composite composite = starting_with(graph, id);
  composite.members.clear();
  for (NodeId at = id; is(graph, at, "reshape") || is(graph, at, "permute");
       at = only_reader(graph, at)) {
    if (is(graph, at, "permute") && !is(graph, composite.head, "permute")) composite.head = at;
    composite.members.push_back(at);
  }
  composite.info = graph.nodes[composite.head].info;
  return composite;
}

// Slices of one tensor that could be a split of it, starting with the first of them. A slice whose
// start is computed comes last, so there may be only one such, except in an export's own order.
std::optional<Composite> slices_at(const MatchGraph& graph, NodeId id, bool crosses_formats) {
  const auto is_slice = [&](NodeId node) {
    return graph.original(node).info.canonical == "aten::slice" &&
           graph.nodes[node].inputs.size() == 1 && graph.nodes[node].members.size() == 1 &&
           !graph.nodes[node].is_output;
  };
  const auto setting = [&](NodeId slice, std::string_view name) {
    const Argument* argument = graph.original(slice).argument(name);
    return argument != nullptr ? argument->number() : std::nullopt;
  };
  if (!is_slice(id)) return std::nullopt;
  const Port& source = graph.nodes[id].inputs[0];
  Composite split{.head = id, .info = describe_operator("aten::split")};
  for (const NodeId reader : graph.nodes[source.node].readers) {
    if (is_slice(reader) && graph.nodes[reader].inputs[0].result == source.result &&
        setting(reader, "dim") == setting(id, "dim")) {
      split.members.push_back(reader);
    }
  }
  constexpr double last = std::numeric_limits<double>::infinity();
  const auto start = [&](NodeId slice) {
    const double index =
        setting(slice, graph.original(slice).onnx ? "starts" : "start").value_or(last);
    return index < 0 ? last : index;
  };
  if (!crosses_formats && std::ranges::count(split.members, last, start) > 1) return std::nullopt;
  split.slices = split.members;
  std::ranges::stable_sort(split.slices, {}, start);
  return split;
}

bool is_norm(const MatchGraph& graph, NodeId id) {
  return is(graph, id, "layer_norm") || is(graph, id, "rms_norm");
}

// A normalisation with the residual sum before it. Later nodes may read that sum too.
std::optional<Composite> skip_norm_at(const MatchGraph& graph, NodeId id) {
  const std::vector<NodeId> inputs = varying_inputs(graph, id);
  if (!is_norm(graph, id) || graph.original(id).operand("skip") != none || inputs.size() != 1 ||
      !is(graph, inputs[0], "add") || graph.nodes[inputs[0]].is_output) {
    return std::nullopt;
  }
  Composite composite = starting_with(graph, id);
  composite.members.push_back(inputs[0]);
  return composite;
}

// A linear layer with the GELU or the normalisation that may add its bias for it.
std::optional<Composite> layer_and_reader(const MatchGraph& graph, NodeId id, bool is_gelu) {
  const NodeId next = only_reader(graph, id);
  const bool fits = is_gelu ? is(graph, next, "gelu")
                            : is_norm(graph, next) && varying_inputs(graph, next).size() == 2;
  if (!is(graph, id, "linear") || !fits) return std::nullopt;
  Composite composite = starting_with(graph, id);
  composite.members.push_back(next);
  composite.ending = is_gelu ? Ending::Activation : Ending::Norm;
  return composite;
}

// The sum of several embeddings with its normalisation. The largest table is the main one.
std::optional<Composite> embeddings_at(const MatchGraph& graph, NodeId id) {
  if (!is(graph, id, "layer_norm")) return std::nullopt;
  Composite composite{{id}, none, describe_operator("aten::embedding"), Ending::Norm};
  const auto rows = [&](NodeId table) {
    return table != none && graph.fingerprint(table) != nullptr ? graph.fingerprint(table)->shape[0]
                                                                : 0;
  };
  for (std::size_t at = 0; at < composite.members.size(); ++at) {
    if (is(graph, composite.members[at], "embedding")) continue;
    for (const Port& input : graph.nodes[composite.members[at]].inputs) {
      const bool is_table = is(graph, input.node, "embedding");
      if ((!is_table && !is(graph, input.node, "add")) ||
          std::ranges::count(composite.members, input.node) > 0 ||
          only_reader(graph, input.node) != composite.members[at]) {
        continue;
      }
      composite.members.push_back(input.node);
      if (is_table && !graph.nodes[input.node].is_fixed &&
          rows(input.node) > rows(composite.head)) {
        composite.head = input.node;
      }
    }
  }
  return composite.head == none ? std::nullopt : std::optional(composite);
}

// The only reader of a node's first result, or `none`.
NodeId sequence_reader(const MatchGraph& graph, NodeId id) {
  const auto reads_it = [&](NodeId reader) {
    return std::ranges::any_of(graph.nodes[reader].inputs, [&](const Port& input) {
      return input.node == id && input.result == 0;
    });
  };
  const std::vector<NodeId>& readers = graph.nodes[id].readers;
  return std::ranges::count_if(readers, reads_it) == 1 ? *std::ranges::find_if(readers, reads_it)
                                                       : none;
}

// ONNX has a node for each recurrent layer, with time first and an axis for the directions, which
// a reshape then removes. `is_batch_first` is the source's setting.
std::optional<Composite> recurrent_stack_at(const MatchGraph& graph, NodeId id,
                                            bool is_batch_first) {
  if (graph.nodes[id].info.metatype != Metatype::Recurrent || !graph.original(id).onnx) {
    return std::nullopt;
  }
  Composite stack = starting_with(graph, id);
  stack.layers = {id};
  const std::vector<NodeId> inputs = varying_inputs(graph, id);
  if (is_batch_first && !inputs.empty() && is(graph, inputs[0], "permute") &&
      only_reader(graph, inputs[0]) == id) {
    stack.members.push_back(inputs[0]);
  }
  NodeId next = sequence_reader(graph, id);
  const auto add = [&](bool fits) {
    if (fits) next = sequence_reader(graph, stack.members.emplace_back(next));
    return fits;
  };
  const auto add_merging = [&] {
    add(is(graph, next, "permute"));
    return add(is(graph, next, "reshape"));
  };
  while (add_merging() && next != none &&
         graph.nodes[next].info.canonical == stack.info.canonical &&
         graph.original(next).module == graph.original(id).module) {
    stack.layers.push_back(next);
    add(true);
  }
  if (is_batch_first && !add(is(graph, next, "permute"))) stack.ending = Ending::TimeFirst;
  return stack;
}

// The nodes that the dynamo exporter made of one ATen operator, ending at this one.
std::optional<Composite> exported_call_at(const MatchGraph& graph, NodeId id) {
  const auto is_of_call = [&, &call = graph.original(id).call](NodeId other) {
    return graph.original(other).call == call && graph.nodes[other].members.size() == 1 &&
           graph.fingerprint(other) == nullptr;
  };
  const Node& node = graph.original(id);
  if (!node.onnx || node.call.empty() || !is_of_call(id) ||
      std::ranges::any_of(graph.nodes[id].readers, is_of_call)) {
    return std::nullopt;
  }
  Composite composite{{id}, id, describe_operator("aten::" + node.function)};
  for (std::size_t at = 0; at < composite.members.size(); ++at) {
    for (const Port& input : graph.nodes[composite.members[at]].inputs) {
      if (is_of_call(input.node) && std::ranges::count(composite.members, input.node) == 0 &&
          is_read_only_by(graph, input.node, composite.members)) {
        composite.members.push_back(input.node);
      }
    }
  }
  return composite;
}

class Speller {
 public:
  explicit Speller(Sides<MatchGraph>& graphs)
      : graphs_(graphs),
        crosses_formats_(graphs[Reference].model.model.is_onnx !=
                         graphs[Candidate].model.model.is_onnx) {}

  bool group() {
    for (MatchGraph& graph : graphs_) use_families(graph);
    apply(layer_at);
    const bool is_respelled = crosses_formats_ || differs_in_kernels() || differs_throughout();
    if (is_respelled) {
      apply(with_idle_readers);
      apply(flattened_layer_at);
    }
    group_formulas(is_respelled);
    if (!is_respelled) return false;
    group_attention();
    group_fused_kernels();
    if (crosses_formats_) {
      const bool is_batch_first =
          either_has([](const Node& node) { return is_set(node, "batch_first"); });
      apply([&](const MatchGraph& graph, NodeId id) {
        return recurrent_stack_at(graph, id, is_batch_first);
      });
      apply(exported_call_at);
      for (MatchGraph& graph : graphs_) use_families(graph);
    }
    apply(moves_from);
    const auto [ours, theirs] = count([](const Node& node) {
      return node.info.canonical.find("split") != std::string::npos ||
             node.info.canonical == "aten::chunk";
    });
    if (ours != theirs) {
      apply([&](const MatchGraph& graph, NodeId id) {
        return slices_at(graph, id, crosses_formats_);
      });
    }
    return true;
  }

 private:
  void apply(const GroupingRule& rule) {
    for (MatchGraph& graph : graphs_) apply_rule(graph, rule);
  }

  template <typename Test>
  Sides<std::ptrdiff_t> count(Test test) const {
    Sides<std::ptrdiff_t> counts{};
    for (const Side side : both_sides) {
      counts[side] = std::ranges::count_if(
          graphs_[side].order, [&](NodeId id) { return test(graphs_[side].original(id)); });
    }
    return counts;
  }

  template <typename Test>
  bool either_has(Test test) const {
    return count(test) != Sides<std::ptrdiff_t>{};
  }

  // Whether ONNX Runtime's optimiser has fused operators in one file, and not in the other.
  bool differs_in_kernels() const {
    const auto [ours, theirs] = count([](const Node& node) {
      const Metatype type = node.info.metatype;
      const bool is_quantized_plain =
          has_float_form(node) && type != Metatype::Attention && node.operand("gamma") == none;
      return (node.op.starts_with("com.microsoft::") && !is_quantized_plain &&
              type != Metatype::Quantize) ||
             node.op == "onnx::SimplifiedLayerNormalization";
    });
    return ours != theirs;
  }

  bool differs_throughout() const {
    std::map<std::string_view, std::ptrdiff_t> surplus;
    for (const Side side : both_sides) {
      for (const NodeId id : graphs_[side].order) {
        if (graphs_[side].nodes[id].info.metatype == Metatype::Cast) continue;
        surplus[graphs_[side].nodes[id].info.canonical] += side == Reference ? 1 : -1;
      }
    }
    std::ptrdiff_t differing = 0;
    for (const auto& [name, more] : surplus) {
      // Operators with weights are never a matter of spelling, so added layers do not count.
      const OperatorInfo info = describe_operator(name);
      if (info.only_moves_data() || info.metatype == Metatype::Creation ||
          info.metatype == Metatype::Comparison || info.metatype == Metatype::Indexing) {
        differing += std::abs(more);
      }
    }
    const std::size_t size =
        std::min(graphs_[Reference].order.size(), graphs_[Candidate].order.size());
    return differing >= fewest_respelled &&
           static_cast<double>(differing) >= least_respelled_share * static_cast<double>(size);
  }

  // A formula is grouped only where one side has it as a node more often than the other.
  void group_formulas(bool is_respelled) {
    std::vector<std::string> wanted;
    for (const std::string& name : split("gelu mish silu hardswish rms_norm layer_norm", ' ')) {
      const std::string canonical = "aten::" + name;
      const auto [ours, theirs] =
          count([&](const Node& node) { return node.info.canonical == canonical; });
      if (ours != theirs || (is_respelled && crosses_formats_)) wanted.push_back(canonical);
    }
    if (wanted.empty()) return;
    apply([&](const MatchGraph& graph, NodeId id) { return formula_at(graph, id, wanted); });
    // A normalisation may end with a cast, and start with one.
    if (is_respelled) apply(with_idle_readers);
  }

  void group_attention() {
    const auto is_kernel = [](const Node& node) {
      return node.onnx && node.info.metatype == Metatype::Attention;
    };
    AttentionExtent extent = AttentionExtent::Heads;
    if (either_has(is_kernel)) extent = AttentionExtent::Positions;
    if (either_has([&](const Node& node) {
          return is_kernel(node) &&
                 (node.operand("other") != none || node.operand("input_bias") != none);
        })) {
      extent = AttentionExtent::Projections;
    }
    apply([&](const MatchGraph& graph, NodeId id) { return attention_around(graph, id, extent); });
  }

  void group_fused_kernels() {
    const auto takes = [&](std::string_view name, Metatype type) {
      return either_has([&](const Node& node) {
        return node.onnx && node.info.metatype == type && node.operand(name) != none;
      });
    };
    if (takes("gamma", Metatype::Embedding)) apply(embeddings_at);
    if (takes("skip", Metatype::Normalisation)) apply(skip_norm_at);
    for (const Metatype type : {Metatype::Activation, Metatype::Normalisation}) {
      if (!takes("input_bias", type)) continue;
      apply([&](const MatchGraph& graph, NodeId id) {
        return layer_and_reader(graph, id, type == Metatype::Activation);
      });
    }
  }

  Sides<MatchGraph>& graphs_;
  bool crosses_formats_;
};

}  // namespace

bool group_spellings(Sides<MatchGraph>& graphs) { return Speller(graphs).group(); }

}  // namespace twinlens
