// Which nodes pair up, on graphs small enough to read.
#include "core/match/match.h"

#include <fmt/format.h>
#include <QRandomGenerator>
#include <QTest>
#include <cmath>
#include <random>

#include "core/ops/arguments.h"
#include "core/prepare/prepare.h"
#include "tests/core/text_parser.h"
#include "tests/suites.h"

namespace twinlens {
namespace {

// Random numbers that depend only on the seed: positive for a vector, of either sign for a matrix.
std::vector<float> drawn(std::string_view seed, std::size_t count, bool is_matrix) {
  std::seed_seq sequence(seed.begin(), seed.end());
  QRandomGenerator random(sequence);
  std::vector<float> numbers(count);
  for (float& number : numbers) {
    number = static_cast<float>(random.bounded(2.0) + (is_matrix ? -1 : 0.25));
  }
  return numbers;
}

// A stored tensor's content follows from its name up to the first underscore, so %a and %a_copy are
// equal, and %b is unrelated. An int8 tensor holds the same numbers as levels. The columns of
// %a_smoothed are divided by %gain.
StoredTensor content_of(const Value& value) {
  StoredTensor tensor{.dtype = dtype_of(value)};
  for (const Dim& dim : shape_of(value)) tensor.sizes.push_back(dim.size);
  tensor.strides = dense_strides(tensor.sizes);
  const auto count = static_cast<std::size_t>(element_count(value));
  std::vector<float> numbers =
      drawn(value.name.substr(0, value.name.find('_')), count, tensor.sizes.size() > 1);
  if (value.name.ends_with("_smoothed")) {
    const std::vector<float> gains =
        drawn("gain", static_cast<std::size_t>(tensor.sizes[1]), false);
    for (std::size_t at = 0; at < count; ++at) numbers[at] /= gains[at % gains.size()];
  }
  std::string bytes;
  for (const float number : numbers) {
    if (tensor.dtype == DType::Int8) {
      bytes += static_cast<char>(std::lround(number * 127));
    } else {
      bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
    }
  }
  tensor.storage = Bytes::holding(std::move(bytes));
  return tensor;
}

// The graph has the input %x, unless it declares its own. "@fc:linear" after a node puts the node
// in the module fc, as part of one call of the PyTorch function linear.
PreparedModel prepared(const std::string& text, const Rules& rules = {}) {
  const bool has_input = text.find("input %") != std::string::npos;
  Model model{.graph = parse_graph((has_input ? "" : "input %x: float32[2,4]\n") + text)};
  for (Node& node : model.graph.nodes) {
    const std::size_t colon = node.module.find(':');
    if (colon == std::string::npos) continue;
    node.call = node.function = node.module.substr(colon + 1);
    node.module.resize(colon);
  }
  for (ValueId id = 0; id < model.graph.values.size(); ++id) {
    const Value& value = model.graph.values[id];
    if (value.is_stored()) model.state.emplace(id, content_of(value));
  }
  return prepare(std::move(model), rules);
}

NodeId node_named(const PreparedModel& model, std::string_view name) {
  const std::vector<Node>& nodes = model.graph().nodes;
  const auto found = std::ranges::find(nodes, name, &Node::name);
  return found == nodes.end() ? none : static_cast<NodeId>(found - nodes.begin());
}

// Two graphs, and how they match. The user's pairings go by node names, with "" for no node.
struct Matched {
  Matched(const std::string& reference, const std::string& candidate, const char* rules_file = "",
          const std::vector<Sides<std::string_view>>& named_pairings = {}) {
    const Rules rules = parse_rules(rules_file, "rules.toml");
    models = {prepared(reference, rules), prepared(candidate, rules)};
    std::vector<UserPairing> pairings;
    pairings.reserve(named_pairings.size());
    for (const auto& [a, b] : named_pairings) {
      pairings.push_back({node_named(models[Reference], a), node_named(models[Candidate], b)});
    }
    matching = match(models[Reference], models[Candidate], rules.fusions, pairings);
  }

  // "x=x a+b=c -d +e": the pairs' nodes, then the unmatched ones.
  std::string text() const {
    std::string text;
    for (const SubgraphPair& pair : matching.pairs) {
      for (const Side side : both_sides) {
        for (const NodeId id : pair.nodes[side]) text += models[side].graph().nodes[id].name + '+';
        text.back() = side == Reference ? '=' : ' ';
      }
    }
    for (const Side side : both_sides) {
      for (const NodeId id : matching.unmatched[side]) {
        text += (side == Reference ? '-' : '+') + models[side].graph().nodes[id].name + ' ';
      }
    }
    text.pop_back();
    return text;
  }

  // The pair that holds the reference's node of this name.
  const SubgraphPair& pair(std::string_view name) const {
    const NodeId id = node_named(models[Reference], name);
    const auto found = std::ranges::find_if(matching.pairs, [&](const SubgraphPair& each) {
      return std::ranges::count(each.nodes[Reference], id) > 0;
    });
    return matching.pairs.at(static_cast<std::size_t>(found - matching.pairs.begin()));
  }

  // "a=b c=d": the values that this pair compares.
  std::string results(std::string_view name) const {
    std::string text;
    for (const auto& [a, b] : pair(name).results) {
      text += (text.empty() ? "" : " ") + models[Reference].graph().values[a].name + '=' +
              models[Candidate].graph().values[b].name;
    }
    return text;
  }

  Sides<PreparedModel> models;
  Matching matching;
};

std::string matched(const std::string& reference, const std::string& candidate) {
  return Matched(reference, candidate).text();
}

// The name of the scale that is found for the weight of the node %y; empty if there is none.
std::string weight_scale(const std::string& graph) {
  const PreparedModel model = prepared(graph);
  const ValueId scale = model.encodings.at(node_named(model, "y")).scale;
  return scale == none ? "" : model.graph().values[scale].name;
}

// A line that computes %name from %input, with a new 4x4 weight %weight, in the module `module`.
std::string linear(const char* name, const char* input, const char* weight,
                   const char* module = "") {
  return fmt::format(
      "parameter %{2}: float32[4,4]\n%{0}: float32[2,4] = aten::linear(input=%{1}, weight=%{2}) "
      "@{3}\n",
      name, input, weight, module);
}

// A line that fake-quantizes %input into %name.
std::string fake_quantizer(const char* name, const char* input, double scale = 0.1) {
  return fmt::format(
      "%{}: float32[2,4] = aten::fake_quantize_per_tensor_affine(self=%{}, scale={}, zero_point=0, "
      "quant_min=0, quant_max=255)\n",
      name, input, scale);
}

// Lines that compute %conv from the picture %x. `bias` is "%bias" or "None".
std::string convolution(const char* bias) {
  return fmt::format(R"(
      input %x: float32[1,4,5,5]
      parameter %w: float32[4,4,1,1]
      parameter %bias: float32[4]
      %conv: float32[1,4,5,5] = aten::conv2d(input=%x, weight=%w, bias={})
      )",
                     bias);
}

constexpr const char* norm_and_relu = R"(
    buffer %mean: float32[4]
    buffer %variance: float32[4]
    %norm: float32[1,4,5,5] = aten::batch_norm(input=%conv, weight=None, bias=None,
        running_mean=%mean, running_var=%variance, training=False, momentum=0.1, eps=0.001,
        cudnn_enabled=False)
    %relu: float32[1,4,5,5] = aten::relu(self=%norm)
    output %relu)";

constexpr const char* relu_alone = "%relu: float32[1,4,5,5] = aten::relu(self=%conv) output %relu";

// Lines that quantize %x into %q with the stored scale %sx, and multiply by int8 levels into %y.
constexpr const char* integer_product = R"(
    parameter %w: int8[4,4]
    buffer %sx: float32[1]
    buffer %sw: float32[4]
    %d: float32[2,4] = aten::div.Tensor(self=%x, other=%sx)
    %q: int8[2,4] = aten::to.dtype(self=%d, dtype=int8)
    %t: int8[4,4] = aten::t(self=%w)
    %y: int32[2,4] = aten::_int_mm(self=%q, mat2=%t)
    )";

}  // namespace

// Few kinds of operator, so that many nodes look alike.
std::string random_graph(QRandomGenerator& random) {
  QStringList values{"%x"};
  const auto recent = [&] {
    return values[values.size() - 1 - random.bounded(std::min(static_cast<int>(values.size()), 5))];
  };
  QString text;
  for (int at = 0; at < 40; ++at) {
    const QStringList calls{"aten::relu(self=" + recent(), "aten::sin(self=" + recent(),
                            "aten::clone(self=" + recent(),
                            "aten::add.Tensor(self=" + recent() + ", other=" + recent(),
                            "aten::mul.Tensor(self=" + recent() + ", other=" + recent()};
    values << QString("%v") + QString::number(at);
    text += values.back() + " = " + calls[random.bounded(5)] + ") ";
  }
  return (text + "output [%v39, %v38]").toStdString();
}

class MatchTest : public QObject {
  Q_OBJECT

 private slots:
  void spellings_and_swapped_operands_are_no_change() {
    QCOMPARE(matched("%a = aten::sin(self=%x) %b = aten::cos(self=%x) %c = "
                     "aten::add.Tensor(self=%a, other=%b) "
                     "%d = aten::relu(self=%c) output %d",
                     "%p = aten::cos(self=%x) %q = aten::sin(self=%x) %r = "
                     "aten::add_.Tensor(self=%p, other=%q) "
                     "%s = aten::relu_(self=%r) output %s"),
             "x=x a=q b=p c+d=r+s");
  }

  void a_value_that_is_read_elsewhere_ends_its_subgraph() {
    const char* graph =
        "%a = aten::add.Tensor(self=%x, other=1) %b = aten::relu(self=%a) output [%a, %b]";
    QCOMPARE(matched(graph, graph), "x=x a=a b=b");
  }

  void an_inserted_operator_is_unmatched_and_dead_code_is_not_listed() {
    QCOMPARE(
        matched(
            "%a = aten::sin(self=%x) %dead = aten::exp(self=%x) %b = aten::cos(self=%a) output %b",
            "%a = aten::sin(self=%x) %new = aten::sigmoid(self=%a) %b = aten::cos(self=%new) "
            "output %b"),
        "x=x a=a b=b +new");
  }

  void swapped_operands_are_told_apart_by_what_lies_behind_them() {
    QCOMPARE(matched("%a = aten::sin(self=%x) %b = aten::cos(self=%x) %c = aten::abs(self=%a) %d = "
                     "aten::abs(self=%b) "
                     "%e = aten::add.Tensor(self=%c, other=%d) output %e",
                     "%new = aten::exp(self=%x) %a = aten::sin(self=%new) %b = "
                     "aten::cos(self=%new) %c = aten::abs(self=%a) "
                     "%d = aten::abs(self=%b) %e = aten::add.Tensor(self=%d, other=%c) output %e"),
             "x=x a=a b=b c=c d=d e=e +new");
  }

  void random_graphs_match_themselves_whole_and_others_without_overlap() {
    QRandomGenerator random(1);
    for (int round = 0; round < 200; ++round) {
      const std::string graph = random_graph(random);
      const std::string other = random_graph(random);
      for (const QString& pair : QString::fromStdString(matched(graph, graph)).split(' ')) {
        QVERIFY2(pair.section('=', 0, 0) == pair.section('=', 1), graph.c_str());
      }
      const std::string result = matched(graph, other);
      QCOMPARE(matched(graph, other), result);
      Sides<QStringList> nodes;
      for (const QString& pair : QString::fromStdString(result).split(' ').filter("=")) {
        for (const Side side : both_sides) nodes[side] << pair.section('=', side, side).split('+');
      }
      QCOMPARE(nodes[Reference].removeDuplicates() + nodes[Candidate].removeDuplicates(), 0);
    }
  }

  void a_foreign_namesake_is_another_operator() {
    QCOMPARE(matched("%a = aten::relu(self=%x) output %a", "%a = mine::relu(self=%x) output %a"),
             "x=x -a +a");
  }

  void a_quantizer_goes_with_its_producer_only_if_every_reader_passes_it() {
    const char* reference =
        "%a = aten::sin(self=%x) %b = aten::mul.Tensor(self=%a, other=%x) output %b";
    const std::string quantizer =
        "%q = aten::fake_quantize_per_tensor_affine(self=%x, scale=0.1, zero_point=0, quant_min=0, "
        "quant_max=255) "
        "%a = aten::sin(self=%q) ";
    QCOMPARE(matched(reference, quantizer + "%b = aten::mul.Tensor(self=%a, other=%q) output %b"),
             "x=x+q a=a b=b");
    QCOMPARE(matched(reference, quantizer + "%b = aten::mul.Tensor(self=%a, other=%x) output %b"),
             "x=x a=q+a b=b");
  }

  // Weights and names.

  void weights_outrank_swapped_names() {
    const char* sum = "%s = aten::add.Tensor(self=%a, other=%b) output %s";
    const Matched result(linear("a", "x", "u", "one") + linear("b", "x", "v", "two") + sum,
                         linear("a", "x", "v", "one") + linear("b", "x", "u", "two") + sum);
    QCOMPARE(result.text(), "x=x a=b b=a s=s");
    QCOMPARE(result.pair("a").evidence, MatchEvidence::Weights);
    QVERIFY(!result.pair("s").is_rewired);
  }

  void an_inserted_block_does_not_shift_the_later_ones() {
    QCOMPARE(matched(linear("a", "x", "u", "0") + "%f = aten::tanh(self=%a) @1\n" +
                         linear("b", "f", "v", "2") + "%g = aten::tanh(self=%b) @3\n output %g",
                     linear("a", "x", "u", "0") + "%f = aten::tanh(self=%a) @1\n" +
                         linear("n", "f", "w", "2") + "%m = aten::tanh(self=%n) @3\n" +
                         linear("b", "m", "v", "4") + "%g = aten::tanh(self=%b) @5\n output %g"),
             "x=x a=a f=f b=b g=g +n +m");
  }

  void a_removed_block_is_unmatched_and_rewires_nothing() {
    const Matched result(linear("a", "x", "u", "0") + linear("b", "a", "v", "1") +
                             linear("c", "b", "w", "2") + "output %c",
                         linear("a", "x", "u", "0") + linear("c", "a", "w", "1") + "output %c");
    QCOMPARE(result.text(), "x=x a=a c=c -b");
    QVERIFY(!result.pair("c").is_rewired);
  }

  void layers_that_trade_places_are_matched_and_rewired() {
    const Matched result(linear("a", "x", "u") + linear("b", "a", "v") + "output %b",
                         linear("b", "x", "v") + linear("a", "b", "u") + "output %a");
    QCOMPARE(result.text(), "x=x a=a b=b");
    QVERIFY(result.pair("a").is_rewired && result.pair("b").is_rewired);
    QCOMPARE(result.matching.rewired_outputs, std::vector<std::size_t>{0});
  }

  void retrained_layers_are_matched_by_their_neighbours() {
    const Matched result(linear("a", "x", "u") + linear("b", "a", "v") + "output %b",
                         linear("p", "x", "r") + linear("q", "p", "s") + "output %q");
    QCOMPARE(result.text(), "x=x a=p b=q");
    QCOMPARE(result.pair("b").evidence, MatchEvidence::Neighbours);
    QVERIFY(!result.matching.unrelated);
  }

  void tied_weights_are_told_apart_by_their_neighbours() {
    const std::string sources = "%s = aten::sin(self=%x) %c = aten::cos(self=%x)\n";
    QCOMPARE(
        matched(sources + linear("a", "s", "w") + linear("b", "c", "w_copy") + "output [%a, %b]",
                sources + linear("p", "c", "w") + linear("q", "s", "w_copy") + "output [%q, %p]"),
        "x=x s=s c=c a=q b=p");
  }

  void a_quantized_weight_is_recognised_and_its_decoding_is_not_listed() {
    const Matched result(linear("a", "x", "w") + "output %a", R"(
        parameter %w_levels: int8[4,4]
        %w: float32[4,4] = quantized_decomposed::dequantize_per_tensor(input=%w_levels, scale=0.008,
            zero_point=0, quant_min=-127, quant_max=127, dtype=int8)
        %a = aten::linear(input=%x, weight=%w)
        output %a)");
    QCOMPARE(result.text(), "x=x a=a");
    QCOMPARE(result.pair("a").evidence, MatchEvidence::Weights);
  }

  void a_module_path_matches_what_has_no_matched_neighbour() {
    const Matched result(
        "%a = aten::sin(self=%x) %b = aten::abs(self=%a) @inner\n %c = aten::exp(self=%b) output "
        "%c",
        "%p = aten::cos(self=%x) %q = aten::abs(self=%p) @inner\n %r = aten::log(self=%q) output "
        "%r");
    QCOMPARE(result.text(), "x=x b=q -a -c +p +r");
    QCOMPARE(result.pair("b").evidence, MatchEvidence::Name);
    QVERIFY(result.matching.unrelated);
  }

  // Structure.

  void inputs_are_matched_by_name_where_both_models_use_the_same_names() {
    const std::string rest = "%s = aten::sub.Tensor(self=%a, other=%b) output %s";
    const Matched result("input %a input %b " + rest, "input %b input %a " + rest);
    QCOMPARE(result.text(), "a=a b=b s=s");
    QVERIFY(!result.pair("s").is_rewired);
  }

  void swapped_operands_rewire_only_an_operator_that_does_not_commute_data() {
    QTest::addColumn<QString>("call");
    QTest::addColumn<bool>("is_rewired");
    QTest::newRow("add") << "add.Tensor(self=%1, other=%2)" << false;
    QTest::newRow("mul") << "mul.Tensor(self=%1, other=%2)" << false;
    QTest::newRow("sub") << "sub.Tensor(self=%1, other=%2)" << true;
    QTest::newRow("add with alpha") << "add.Tensor(self=%1, other=%2, alpha=2)" << true;
  }

  void swapped_operands_rewire_only_an_operator_that_does_not_commute() {
    QFETCH(const QString, call);
    QFETCH(const bool, is_rewired);
    const auto graph = [&](const char* first, const char* second) {
      return "%a = aten::sin(self=%x) %b = aten::cos(self=%x) %c = aten::" +
             call.arg(first, second).toStdString() + " output %c";
    };
    const Matched result(graph("%a", "%b"), graph("%b", "%a"));
    QCOMPARE(result.text(), "x=x a=a b=b c=c");
    QCOMPARE(result.pair("c").is_rewired, is_rewired);
  }

  void settings_tell_siblings_apart() {
    QCOMPARE(
        matched(R"(%a = aten::softmax.int(self=%x, dim=0) %b = aten::softmax.int(self=%x, dim=1)
                        %s = aten::add.Tensor(self=%a, other=%b) output %s)",
                R"(%p = aten::softmax.int(self=%x, dim=-1) %q = aten::softmax.int(self=%x, dim=0)
                        %s = aten::add.Tensor(self=%p, other=%q) output %s)"),
        "x=x a=q b=p s=s");
  }

  void equal_siblings_are_told_apart_by_their_readers() {
    QCOMPARE(matched(R"(%a = aten::abs(self=%x) %b = aten::abs(self=%x)
                        %s = aten::sin(self=%a) %c = aten::cos(self=%b) output [%s, %c])",
                     R"(%p = aten::abs(self=%x) %q = aten::abs(self=%x)
                        %s = aten::sin(self=%q) %c = aten::cos(self=%p) output [%s, %c])"),
             "x=x a=q b=p s=s c=c");
  }

  void siblings_that_nothing_tells_apart_are_matched_in_order() {
    const std::string twins = "%a = aten::abs(self=%x) %b = aten::abs(self=%x) ";
    const Matched result(twins + "%s = aten::sub.Tensor(self=%a, other=%b) output %s",
                         twins + "%s = aten::div.Tensor(self=%a, other=%b) output %s");
    QCOMPARE(result.text(), "x=x a=a b=b -s +s");
    QCOMPARE(result.pair("a").evidence, MatchEvidence::Order);
  }

  void dropout_is_looked_through_and_other_operators_only_as_a_last_resort() {
    const auto graph = [](const std::string& first, const std::string& last) {
      return "%f = aten::" + first + " %a = aten::abs(self=%f) %l = aten::" + last +
             "(self=%a) output [%l, %l]";
    };
    const char* reference = "%a = aten::abs(self=%x) output %a";
    QCOMPARE(Matched(reference, graph("dropout(input=%x, p=0.5, train=False)", "exp"))
                 .pair("a")
                 .evidence,
             MatchEvidence::Neighbours);
    QCOMPARE(Matched(reference, graph("sin(self=%x)", "exp")).pair("a").evidence,
             MatchEvidence::Nearby);
  }

  void reshapes_into_different_shapes_are_different_operators() {
    QCOMPARE(matched("%a: float32[4,2] = aten::reshape(self=%x, shape=[4, 2]) output %a",
                     "%a: float32[8,1] = aten::view(self=%x, size=[8, 1]) output %a"),
             "x=x -a +a");
    QCOMPARE(matched("%a: float32[8] = aten::reshape(self=%x, shape=[8]) output %a",
                     "%a: float32[8] = aten::flatten.using_ints(self=%x) output %a"),
             "x=x a=a");
  }

  void a_write_through_a_view_is_not_dead_code() {
    const std::string view =
        "%a = aten::sin(self=%x) %v = aten::select.int(self=%a, dim=0, index=0) ";
    QCOMPARE(matched(view + "%z = aten::zero_(self=%v) output %a", view + "output %a"),
             "x=x a=a -v -z");
  }

  void assertions_and_shape_arithmetic_are_not_listed() {
    QCOMPARE(matched("%a = aten::reshape(self=%x, shape=[2, -1]) output %a",
                     R"(= aten::_assert_tensor_metadata(a=%x, dtype=float32)
                        %n = aten::sym_size.int(self=%x, dim=0)
                        %a = aten::reshape(self=%x, shape=[%n, -1]) output %a)"),
             "x=x a=a");
  }

  void swapped_and_added_outputs_are_reported() {
    const std::string nodes = "%a = aten::sin(self=%x) %b = aten::cos(self=%x) ";
    const auto rewired = [&](const char* outputs) {
      return Matched(nodes + "output [%a, %b]", nodes + outputs).matching.rewired_outputs;
    };
    QVERIFY(rewired("output [%a, %b]").empty());
    QCOMPARE(rewired("output [%b, %a]"), (std::vector<std::size_t>{0, 1}));
    QCOMPARE(rewired("output [%a, %b, %x]"), std::vector<std::size_t>{2});
  }

  void only_results_that_are_used_or_first_are_compared() {
    const std::string top = "%v: float32[2,1], %i: int64[2,1] = aten::topk(self=%x, k=1) ";
    QCOMPARE(Matched(top + "output %v", top + "output %v").results("v"), "v=v");
    QCOMPARE(Matched(top + "output [%v, %i]", top + "output [%v, %i]").results("v"), "v=v i=i");
  }

  void uninitialised_memory_is_not_compared() {
    const char* graph = R"(%e: float32[2,4] = aten::empty_like(self=%x)
                           %c: float32[2,4] = aten::copy_(self=%e, src=%x) output %c)";
    const Matched result(graph, graph);
    QCOMPARE(result.results("e"), "");
    QCOMPARE(result.results("c"), "c=c");
  }

  // Fusions and decompositions.

  void a_folded_convolution_is_compared_with_the_end_of_the_fusion() {
    const Matched result(convolution("None") + norm_and_relu, convolution("%bias") + relu_alone);
    QCOMPARE(result.text(), "x=x conv+norm+relu=conv+relu");
    QVERIFY(result.pair("conv").unfolded_side == Reference);
    QCOMPARE(result.results("conv"), "relu=relu");
  }

  void the_reference_may_be_the_folded_side() {
    const Matched result(convolution("%bias") + relu_alone, convolution("None") + norm_and_relu);
    QCOMPARE(result.text(), "x=x conv+relu=conv+norm+relu");
    QVERIFY(result.pair("conv").unfolded_side == Candidate);
  }

  // Folding would have left a bias in the first case, and changed the weight in the second.
  void a_removed_batch_norm_is_not_taken_for_a_folded_one() {
    for (const char* bias : {"None", "%bias"}) {
      QCOMPARE(matched(convolution(bias) + norm_and_relu, convolution(bias) + relu_alone),
               "x=x conv=conv relu=relu -norm");
    }
  }

  void a_fused_kernel_takes_in_the_activation_of_the_other_side() {
    const std::string sum = "%a = aten::add.Tensor(self=%x, other=%x) ";
    const char* kernel =
        "%k = quantized::add_relu(qa=%x, qb=%x, scale=0.1, zero_point=0) output %k";
    const Matched with_relu(sum + "%r = aten::relu(self=%a) output %r", kernel);
    QCOMPARE(with_relu.text(), "x=x a+r=k");
    QVERIFY(!with_relu.pair("a").lacks_fused_step);
    QVERIFY(Matched(sum + "output %a", kernel).pair("a").lacks_fused_step);
  }

  void a_product_and_a_sum_are_a_linear_layer_with_a_bias() {
    const std::string stored = "parameter %w: float32[4,4] parameter %b: float32[4] ";
    const Matched result(stored + "%y = aten::linear(input=%x, weight=%w, bias=%b) output %y",
                         stored + R"(%t: float32[4,4] = aten::t(self=%w)
                                     %m = aten::matmul(self=%x, other=%t)
                                     %s = aten::add.Tensor(self=%m, other=%b) output %s)");
    QCOMPARE(result.text(), "x=x y=m+s");
    QCOMPARE(result.pair("y").evidence, MatchEvidence::Weights);
    QVERIFY(result.pair("y").is_regrouped);
  }

  void the_pieces_of_a_decomposed_call_are_one_pair() {
    const Matched result("%y: float32[2,4] = aten::silu(self=%x) @act:silu\n output %y", R"(
        %s: float32[2,4] = aten::sigmoid(self=%x) @act:silu
        %m: float32[2,4] = aten::mul.Tensor(self=%x, other=%s) @act:silu
        output %m)");
    QCOMPARE(result.text(), "x=x y=s+m");
    QCOMPARE(result.results("y"), "y=m");
    QVERIFY(!result.pair("y").is_rewired);
  }

  void written_out_attention_matches_the_fused_operator() {
    const std::string inputs = "input %q input %k input %v ";
    const Matched result(
        inputs + "%y = aten::scaled_dot_product_attention(query=%q, key=%k, value=%v) output %y",
        inputs + R"(%t = aten::transpose.int(self=%k, dim0=-2, dim1=-1)
                    %m = aten::matmul(self=%q, other=%t)
                    %d = aten::div.Tensor(self=%m, other=2)
                    %s = aten::softmax.int(self=%d, dim=-1)
                    %o = aten::matmul(self=%s, other=%v) output %o)");
    QCOMPARE(result.text(), "q=q k=k v=v y=t+m+d+s+o");
    QVERIFY(!result.pair("y").is_rewired);
  }

  void a_factor_moved_out_of_a_weight_stays_with_its_layer() {
    const std::string scaler =
        "buffer %gain: float32[4] %m = aten::mul.Tensor(self=%x, other=%gain)\n";
    const std::string reference = linear("y", "x", "w") + "output %y";
    const Matched smoothed(reference, scaler + linear("y", "m", "w_smoothed") + "output %y");
    QCOMPARE(smoothed.text(), "x=x y=m+y");
    QCOMPARE(smoothed.pair("y").scalers[Candidate], node_named(smoothed.models[Candidate], "m"));
    QCOMPARE(matched(reference, scaler + linear("y", "m", "w") + "output %y"), "x=x y=y +m");
  }

  // Integer kernels.

  void an_integer_kernel_keeps_a_weight_that_it_also_sums() {
    const Matched result(linear("y", "x", "w", "fc:linear") + "output %y", R"(
        parameter %w_levels: int8[4,4]
        %q: uint8[2,4] = aten::to.dtype(self=%x, dtype=uint8) @fc:linear
        %t: int8[4,4] = aten::t(self=%w_levels) @fc:linear
        %y: int32[2,4] = aten::_int_mm(self=%q, mat2=%t) @fc:linear
        %sum: int64[4] = aten::sum.dim_IntList(self=%t, dim=[0]) @fc:linear
        %shift: int64[4] = aten::mul.Tensor(self=%sum, other=128) @fc:linear
        %sub: int64[2,4] = aten::sub.Tensor(self=%y, other=%shift) @fc:linear
        output %sub)");
    QCOMPARE(result.text(), "x=x y=q+y+sum+shift+sub");
    QCOMPARE(result.pair("y").evidence, MatchEvidence::Weights);
    QCOMPARE(result.models[Candidate].quantizers.size(), 1U);
  }

  void a_constant_that_is_added_to_an_activation_is_not_a_weight() {
    const char* graph = R"(parameter %w: float32[4,4]
                           %t: float32[4,4] = aten::t(self=%w)
                           %y = aten::matmul(self=%x, other=%t)
                           %s = aten::add.Tensor(self=%y, other=%t) output %s)";
    QCOMPARE(matched(graph, graph), "x=x t=t y=y s=s");
  }

  void the_scale_of_raw_levels_is_told_from_the_scale_of_the_input() {
    const std::string product = integer_product;
    QCOMPARE(weight_scale(product + R"(%a = aten::mul.Tensor(self=%y, other=%sx)
                                       %b = aten::mul.Tensor(self=%a, other=%sw) output %b)"),
             "sw");
    QCOMPARE(weight_scale(product + R"(%both = aten::mul.Tensor(self=%sx, other=%sw)
                                       %a = aten::mul.Tensor(self=%both, other=%y) output %a)"),
             "sw");
    // Nothing else undoes %sx here, so %sw must hold both scales.
    QCOMPARE(weight_scale(product + "%a = aten::mul.Tensor(self=%y, other=%sw) output %a"), "");
  }

  // Quantizers.

  void a_pair_is_compared_after_the_quantizer_on_its_result() {
    const std::string sine = "%a: float32[2,4] = aten::sin(self=%x) ";
    const Matched result(sine + "%b = aten::cos(self=%a) output %b", sine + R"(
        %q: uint8[2,4] = quantized_decomposed::quantize_per_tensor(input=%a, scale=0.1,
            zero_point=0, quant_min=0, quant_max=255, dtype=uint8)
        %d: float32[2,4] = quantized_decomposed::dequantize_per_tensor(input=%q, scale=0.1,
            zero_point=0, quant_min=0, quant_max=255, dtype=uint8)
        %b = aten::cos(self=%d) output %b)");
    QCOMPARE(result.text(), "x=x a=a+q+d b=b");
    QCOMPARE(result.results("a"), "a=d");
  }

  void a_dynamic_quantizer_goes_with_its_reader() {
    QCOMPARE(matched("%a = aten::sin(self=%x) output %a", R"(
        %s, %z = quantized_decomposed::choose_qparams.tensor(input=%x, quant_min=0, quant_max=255,
            eps=0.001, dtype=uint8)
        %q = quantized_decomposed::quantize_per_tensor.tensor(input=%x, scale=%s, zero_point=%z,
            quant_min=0, quant_max=255, dtype=uint8)
        %d = quantized_decomposed::dequantize_per_tensor.tensor(input=%q, scale=%s, zero_point=%z,
            quant_min=0, quant_max=255, dtype=uint8)
        %a = aten::sin(self=%d) output %a)"),
             "x=x a=s+q+d+a");
  }

  void a_quantizer_between_a_layer_and_its_activation_prevents_their_fusion() {
    const std::string layer = linear("y", "x", "w");
    QCOMPARE(matched(layer + "%r = aten::relu(self=%y) output %r",
                     layer + fake_quantizer("q", "y") + "%r = aten::relu(self=%q) output %r"),
             "x=x y=y+q r=r");
  }

  void the_quantizer_of_an_unmatched_operator_is_unmatched() {
    QCOMPARE(matched("%a = aten::sin(self=%x) output %a", "%n = aten::exp(self=%x) " +
                                                              fake_quantizer("q", "n") +
                                                              "%a = aten::sin(self=%q) output %a"),
             "x=x a=a +n +q");
  }

  void quantizers_form_a_group_only_with_equal_grids_and_moved_values() {
    const auto group_of_second = [](const std::string& between, double scale) {
      const std::string graph = fake_quantizer("p", "x") + "%m = aten::" + between + "(self=%p) " +
                                fake_quantizer("q", "m", scale) + "output %q";
      return prepared(graph).quantizers.at(1).group;
    };
    QCOMPARE(group_of_second("t", 0.1), 0U);
    QCOMPARE(group_of_second("t", 0.2), 1U);
    QCOMPARE(group_of_second("sin", 0.1), 1U);
  }

  // The user's pairings and rules.

  void the_user_may_pair_different_operators_and_unpair_equal_ones() {
    const Matched result("%a = aten::relu(self=%x) %b = aten::sin(self=%a) output %b",
                         "%p = aten::gelu(self=%x) %q = aten::sin(self=%p) output %q", "",
                         {{"a", "p"}, {"b", ""}});
    QCOMPARE(result.text(), "x=x a=p -b +q");
    QCOMPARE(result.pair("a").evidence, MatchEvidence::User);
  }

  void the_later_of_two_pairings_of_one_node_holds() {
    const Matched result("%a = aten::relu(self=%x) output %a",
                         "%p = aten::gelu(self=%x) %q = aten::silu(self=%p) output %q", "",
                         {{"a", "p"}, {"a", "q"}});
    QCOMPARE(result.text(), "x=x a=q +p");
  }

  void rules_relate_operators_and_add_fusions() {
    const char* rules = R"([[related]]
                           operators = ["aten::relu", "aten::gelu"]
                           [[fusions]]
                           operators = ["aten::sin", "aten::relu"])";
    const char* reference = "%a = aten::sin(self=%x) %b = aten::relu(self=%a) output %b";
    const char* candidate = "%a = aten::sin(self=%x) %b = aten::gelu(self=%a) output %b";
    QCOMPARE(matched(reference, candidate), "x=x a=a -b +b");
    QCOMPARE(Matched(reference, candidate, rules).text(), "x=x a+b=a+b");
  }
};

const bool match_suite = suite<MatchTest>();

}  // namespace twinlens

#include "match_test.moc"
