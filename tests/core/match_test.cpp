// Which nodes pair up, on graphs small enough to read.
#include "core/match/match.h"

#include <QRandomGenerator>
#include <QTest>

#include "core/graph/text.h"
#include "core/prepare/prepare.h"
#include "tests/suites.h"

namespace twinlens {
namespace {

// "x=x a+b=c -d +e": the pairs' nodes, then the unmatched ones.
std::string matched(const char* reference, const char* candidate) {
  const std::string input = "input %x: float32[2,4]\n";
  const Sides<PreparedModel> models{prepare({.graph = parse_graph(input + reference)}),
                                    prepare({.graph = parse_graph(input + candidate)})};
  const Matching matching = match(models[Reference], models[Candidate]);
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
      for (const QString& pair :
           QString::fromStdString(matched(graph.c_str(), graph.c_str())).split(' ')) {
        QVERIFY2(pair.section('=', 0, 0) == pair.section('=', 1), graph.c_str());
      }
      const std::string result = matched(graph.c_str(), other.c_str());
      QCOMPARE(matched(graph.c_str(), other.c_str()), result);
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
    QCOMPARE(matched(reference,
                     (quantizer + "%b = aten::mul.Tensor(self=%a, other=%q) output %b").c_str()),
             "x=x+q a=a b=b");
    QCOMPARE(matched(reference,
                     (quantizer + "%b = aten::mul.Tensor(self=%a, other=%x) output %b").c_str()),
             "x=x a=q+a b=b");
  }
};

const bool match_suite = suite<MatchTest>();

}  // namespace twinlens

#include "match_test.moc"
