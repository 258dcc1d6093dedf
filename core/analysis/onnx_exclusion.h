// What ONNX Runtime's quantizers do when they are told to exclude some nodes.
//
// They round a tensor if its producer or any of its readers is quantized. Excluding a layer alone
// would therefore leave the quantizers around it in place, so its weightless neighbours are
// excluded with it.
#pragma once

#include <set>
#include <vector>

#include "core/match/match.h"

namespace twinlens {

class OnnxExclusion {
 public:
  // `owner` gives the pair of each of the candidate's nodes. The arguments must outlive this.
  OnnxExclusion(const PreparedModel& candidate, const Matching& matching,
                const std::vector<std::size_t>& owner);

  // These pairs, and those that are excluded with them.
  std::set<std::size_t> with_neighbours(const std::set<std::size_t>& pairs) const;

  // The indices of the quantizers that would not be inserted, with all these pairs excluded.
  std::vector<std::size_t> quantizers_left_out(const std::set<std::size_t>& excluded) const;

 private:
  // A static quantizer of an activation, with the operators on either side of it.
  struct Edge {
    std::size_t quantizer = none;
    NodeId producer = none;
    std::vector<NodeId> readers;
  };

  void find_quantized_operators();
  bool may_join(std::size_t pair) const;

  const PreparedModel* model_;
  const Matching* matching_;
  const std::vector<std::size_t>* owner_;
  std::vector<Edge> edges_;
  std::vector<bool> is_quantized_;  // By node: whether the quantizer was asked to quantize it.
};

}  // namespace twinlens
