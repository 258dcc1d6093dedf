#include "core/analysis/watched_run.h"
#include <algorithm>

namespace twinlens {

WatchedRun WatchedRun::fork() const {
  WatchedRun copy(*graph_, interpreter_.fork());
  copy.held_ = held_;
  copy.widened_ = widened_;
  return copy;
}

void WatchedRun::watch(Key key, const std::vector<SubgraphPair::Entry>& entries) {
  for (std::size_t at = 0; at < entries.size(); ++at) {
    watched_.emplace(entries[at].reader, std::pair(Slot(key, at), entries[at].candidate));
  }
}

std::vector<at::Tensor> WatchedRun::take(Key key, std::size_t count) {
  std::vector<at::Tensor> tensors(count);
  for (std::size_t at = 0; at < count; ++at) {
    const auto earliest = held_.lower_bound({key, at});
    if (earliest != held_.end() && earliest->first == Slot(key, at)) {
      tensors[at] = held_.extract(earliest).mapped();
    }
  }
  return tensors;
}

void WatchedRun::remember_wide(const at::Tensor& narrow, const at::Tensor& wide) {
  std::erase_if(widened_, [](const Widened& each) { return each.narrow.use_count() == 1; });
  widened_.push_back({narrow, narrow._version(), wide});
}

at::Tensor WatchedRun::widest(const at::Tensor& tensor) const {
  const auto found = std::ranges::find_if(widened_, [&](const Widened& each) {
    return each.narrow.is_same(tensor) && each.version == tensor._version();
  });
  return found == widened_.end() ? tensor : found->wide;
}

void WatchedRun::start(const Sample& sample, std::size_t index, Interpreter::Hooks hooks) {
  held_.clear();
  widened_.clear();
  interpreter_.start(sample, index, std::move(hooks));
}

bool WatchedRun::step() {
  for (auto [watch, end] = watched_.equal_range(interpreter_.next_node()); watch != end; ++watch) {
    const auto& [slot, value] = watch->second;
    at::Tensor tensor = interpreter_.tensor(value);
    if (slot.first.first == Purpose::Substitute) tensor = widest(tensor);
    if (tensor.defined()) {
      held_.emplace(slot, graph_->values[value].is_written ? tensor.clone() : tensor);
    }
  }
  return interpreter_.step();
}

std::vector<at::Tensor> WatchedRun::finish() {
  while (step()) {
  }
  return interpreter_.finish();
}

}  // namespace twinlens
