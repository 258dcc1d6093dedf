#include "ui/session/manual_pairs.h"

namespace twinlens {

void ManualPairs::pair(const std::string& reference_node, const std::string& candidate_node) {
  const Pairing pairing{session_.shown_candidate(), reference_node, candidate_node};
  OpenRequest request = models_.request_to_repeat(*session_.report());
  std::erase_if(request.study.pairings, [&](const Pairing& other) {
    return other.candidate == pairing.candidate &&
           ((!reference_node.empty() && other.reference_node == reference_node) ||
            (!candidate_node.empty() && other.candidate_node == candidate_node));
  });
  request.study.pairings.push_back(pairing);
  analysis_.start({.request = request, .undo_label = "Pair"});
}

void ManualPairs::unpair(const std::string& reference_node, const std::string& candidate_node) {
  const std::size_t candidate = session_.shown_candidate();
  OpenRequest request = models_.request_to_repeat(*session_.report());
  std::vector<Pairing>& pairings = request.study.pairings;
  std::erase(pairings, Pairing{candidate, reference_node, candidate_node});
  pairings.insert(pairings.end(),
                  {{candidate, reference_node, ""}, {candidate, "", candidate_node}});
  analysis_.start({.request = request, .undo_label = "Unpair"});
}

}  // namespace twinlens
