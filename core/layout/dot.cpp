#include "core/layout/dot.h"

#include <fmt/format.h>
#include <graphviz/cgraph.h>
#include <graphviz/gvc.h>
#include <pthread.h>

#include <algorithm>
#include <clocale>
#include <cmath>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>

#include "core/base/error.h"

namespace twinlens {
namespace {

constexpr std::size_t stack_bytes = std::size_t{64} << 20U;
// Past this many vertices, straightening the edges takes longer than it is worth.
constexpr std::size_t max_vertices_to_straighten = 600;

std::string inches(int points) { return fmt::format("{:.4f}", points / 72.0); }

struct Closer {
  void operator()(Agraph_t* graph) const { agclose(graph); }
};

// Graphviz gets generated ids and sizes only, never a model's text.
std::vector<double> run_dot(const LayeredGraph& source, int gap) {
  static GVC_t* const context = gvContext();
  agseterr(AGMAX);
  std::string name = "g";
  const std::unique_ptr<Agraph_t, Closer> graph(agopen(name.data(), Agdirected, nullptr));
  const auto declare = [&](int kind, std::string key, const std::string& value) {
    return agattr_text(graph.get(), kind, key.data(), value.c_str());
  };
  declare(AGRAPH, "splines", "none");
  declare(AGRAPH, "nodesep", inches(gap));
  if (source.vertices.size() > max_vertices_to_straighten) declare(AGRAPH, "nslimit", "1");
  declare(AGNODE, "shape", "box");
  declare(AGNODE, "label", "");
  declare(AGNODE, "fixedsize", "true");
  Agsym_t* rank = declare(AGRAPH, "rank", "");
  Agsym_t* width = declare(AGNODE, "width", "1");
  Agsym_t* weight = declare(AGEDGE, "weight", "1");

  std::vector<Agnode_t*> nodes;
  std::map<int, Agraph_t*> layers;
  for (const auto& vertex : source.vertices) {
    Agraph_t*& layer = layers[vertex.layer];
    if (layer == nullptr) {
      layer = agsubg(graph.get(), fmt::format("l{}", vertex.layer).data(), 1);
      agxset(layer, rank, "same");
    }
    nodes.push_back(agnode(layer, fmt::format("n{}", nodes.size()).data(), 1));
    agxset(nodes.back(), width, inches(vertex.width).c_str());
  }
  for (const auto& edge : source.edges) {
    agxset(agedge(graph.get(), nodes[edge.from], nodes[edge.to], nullptr, 1), weight,
           std::to_string(edge.weight).c_str());
  }

  std::vector<double> positions;
  if (gvLayout(context, graph.get(), "dot") == 0) {
    for (Agnode_t* node : nodes) positions.push_back(std::round(ND_coord(node).x));
  }
  gvFreeLayout(context, graph.get());
  return positions;
}

// Runs dot under a lock, on a thread with a large stack and the C locale. Graphviz has global
// state, recurses deeply, and parses numbers in the current locale.
std::vector<double> run_dot_isolated(const LayeredGraph& graph, int gap) {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  using Task = std::packaged_task<std::vector<double>()>;
  Task task([&] { return run_dot(graph, gap); });
  auto result = task.get_future();
  const auto body = [](void* opaque) -> void* {
    static auto* const plain = newlocale(LC_ALL_MASK, "C", nullptr);
    uselocale(plain);
    (*static_cast<Task*>(opaque))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_t thread{};
  const int status = pthread_create(&thread, &attributes, body, &task);
  pthread_attr_destroy(&attributes);
  if (status != 0) throw std::bad_alloc();
  pthread_join(thread, nullptr);
  return result.get();
}

// Whether every vertex has a position and no two overlap. gvLayout can report success and leave
// everything at the origin.
bool is_valid(const LayeredGraph& graph, const std::vector<double>& positions) {
  if (positions.size() != graph.vertices.size() ||
      !std::ranges::all_of(positions, [](double x) { return std::isfinite(x); })) {
    return false;
  }
  std::vector<std::size_t> order(positions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t at) {
    return std::pair(graph.vertices[at].layer, positions[at]);
  });
  const auto overlap = [&](std::size_t a, std::size_t b) {
    return graph.vertices[a].layer == graph.vertices[b].layer &&
           2 * (positions[b] - positions[a]) < graph.vertices[a].width + graph.vertices[b].width;
  };
  return std::ranges::adjacent_find(order, overlap) == order.end();
}

}  // namespace

void load_graphviz() { run_dot_isolated({.vertices = {{0, 1}}}, 1); }

std::vector<double> horizontal_positions(const LayeredGraph& graph, int gap) {
  std::vector<double> positions = run_dot_isolated(graph, gap);
  if (!is_valid(graph, positions)) {
    fail(
        "Graphviz could not lay out the graph. Check that its dot plugin is installed: "
        "`dot -c` registers it.");
  }
  return positions;
}

}  // namespace twinlens
