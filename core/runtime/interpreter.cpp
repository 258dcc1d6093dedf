#include "core/runtime/interpreter.h"

#include <ATen/CPUGeneratorImpl.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <unordered_set>

#include <mutex>
#include "core/base/error.h"
#include "core/runtime/autocast.h"
#include "core/runtime/boxing.h"
#include "core/runtime/program.h"
#include "core/runtime/tensors.h"

#include <ATen/ops/scalar_tensor.h>
#include <ranges>
#include <utility>
#include "core/ops/arguments.h"
#include "core/runtime/narrowing.h"

namespace twinlens {
namespace {

using c10::IValue;

constexpr int max_loop_iterations = 100'000;
constexpr int max_decoding_depth = 200;

// A failure that already names its node.
class NodeError : public Error {
 public:
  using Error::Error;
};

bool is_true(const IValue& value) {
  return value.isTensor() ? value.toTensor().is_nonzero() : value.toScalar().toBool();
}

// Identifies a tensor's storage. Null if the value is not a tensor with a storage.
const void* storage_of(const IValue& value) {
  const bool has_one =
      value.isTensor() && value.toTensor().defined() && value.toTensor().has_storage();
  return has_one ? value.toTensor().storage().unsafeGetStorageImpl() : nullptr;
}

// Replaces each tensor by a copy. Tensors that shared a storage share the copy of that storage.
void unshare(const std::vector<IValue*>& values) {
  std::unordered_map<const void*, c10::Storage> copies;
  for (IValue* value : values) {
    if (value->isList()) *value = value->toList().copy();
    if (storage_of(*value) == nullptr) continue;
    const at::Tensor old = value->toTensor();
    if (old.is_quantized()) {
      *value = old.clone();
      continue;
    }
    c10::Storage& copy = copies[storage_of(*value)];
    if (!copy) copy = old.new_empty({0}, at::kByte).set_(old.storage()).clone().storage();
    *value = old.new_empty({0}).set_(copy, old.storage_offset(), old.sizes(), old.strides());
  }
}

// The tensor with its axes in this order in memory, the outermost first. Its shape stays the same.
at::Tensor with_axis_order(const at::Tensor& tensor, const std::vector<std::int64_t>& order) {
  if (tensor.is_sparse() || tensor.dim() != std::ssize(order)) return tensor;
  std::vector<std::int64_t> inverse(order.size());
  for (std::size_t at = 0; at < order.size(); ++at) {
    inverse[static_cast<std::size_t>(order[at])] = static_cast<std::int64_t>(at);
  }
  return tensor.permute(order).contiguous().permute(inverse);
}

// The state that an interpreter shares with its forks, and keeps between samples.
struct SharedState {
  const Model& model;
  Program program;
  Progress progress;
  std::size_t cache_bytes_left;  // The bytes of decoded weights that the cache can still take.
  std::vector<IValue> cached;    // Constants, by ValueId. No operator may write to them.
  std::unordered_set<const void*> cached_storages;
  std::mutex mutex;  // Guards the three members above.
};

}  // namespace

class Interpreter::Impl {
 public:
  Impl(const Model& model, Progress progress, std::size_t cache_bytes)
      : shared_(std::make_shared<SharedState>(model, Program(model.graph), std::move(progress),
                                              cache_bytes,
                                              std::vector<IValue>(model.graph.values.size()))),
        values_(model.graph.values.size()) {}

  const Program& program() const { return shared_->program; }
  const Graph& graph() const { return shared_->model.graph; }
  void set_overrides(Overrides overrides) { overrides_ = std::move(overrides); }
  void track_gradients(std::unordered_set<ValueId> values, const at::Tensor& anchor) {
    tracked_ = std::move(values);
    anchor_ = anchor;
  }
  NodeId next_node() const {
    return next_ < program().schedule.size() ? program().schedule[next_] : none;
  }

  std::unique_ptr<Impl> fork() const {
    auto copy = std::make_unique<Impl>(*this);
    copy->hooks_ = {};
    std::vector<IValue*> written;
    for (const ValueId id : program().written) written.push_back(&copy->values_[id]);
    unshare(written);
    return copy;
  }

  void start(const Sample& sample, std::size_t index, Hooks hooks) {
    hooks_ = std::move(hooks);
    next_ = 0;
    iterations_ = 0;
    std::ranges::fill(values_, IValue());
    const Model& model = shared_->model;
    for (std::size_t at = 0; at < graph().inputs.size(); ++at) {
      const DType declared = dtype_of(graph().values[graph().inputs[at]]);
      values_[graph().inputs[at]] = box_leaf(sample.at(at), declared, model.float_type);
    }
    for (const auto& [id, order] : model.input_axis_orders) {
      if (values_[id].isTensor()) values_[id] = with_axis_order(values_[id].toTensor(), order);
    }
    // Stored tensors that the model writes to get a fresh copy for each sample. Tensors that share
    // a storage in the file, such as tied weights, share the copy.
    std::unordered_map<const char*, Bytes> copies;
    for (const ValueId id : program().written) {
      if (graph().values[id].is_stored()) {
        copies.try_emplace(model.state.at(id).storage.view.data());
      }
    }
    for (const auto& [id, stored] : model.state) {
      const auto copy = copies.find(stored.storage.view.data());
      if (copy == copies.end() || stored.boxed) continue;
      if (!copy->second.owner) copy->second = Bytes::holding(std::string(stored.storage.view));
      StoredTensor own = stored;
      own.storage = copy->second;
      values_[id] = view_of(own);
    }
    // Seed by the sample's index, so that a model with random operators gives the same report each
    // time.
    at::Generator generator = at::detail::getDefaultCPUGenerator();
    const std::scoped_lock lock(generator.mutex());
    generator.set_current_seed(index);
  }

  bool step(Interpreter& self) {
    const NodeId id = next_node();
    if (id == none) return false;
    ++next_;
    const Node& node = graph().nodes[id];
    if (is_reached(node)) {
      if (node.op == loop_operator && with_node_in_errors(node, [&] { return repeat_loop(id); })) {
        return true;
      }
      if (const auto other = overrides_.nodes.find(id); other != overrides_.nodes.end()) {
        const std::vector<at::Tensor> results =
            with_node_in_errors(node, [&] { return other->second(self); });
        store(node, {results.begin(), results.end()});
      } else if (!node.is_input()) {
        store(node, run(id));
      }
      if (anchor_.defined()) anchor_results(node);
      if (hooks_.revise) revise_results(node);
      notify_produced(node);
    }
    for (const ValueId value : program().instructions[id].last_uses) values_[value] = IValue();
    return true;
  }

  Stack evaluate(const std::vector<NodeId>& nodes,
                 const std::vector<std::pair<ValueId, at::Tensor>>& given,
                 const std::vector<ValueId>& wanted) {
    struct Restorer {
      ~Restorer() {
        for (auto& [place, value] : std::views::reverse(earlier)) *place = std::move(value);
      }
      std::vector<std::pair<IValue*, IValue>> earlier;
    } restorer;
    const auto set = [&](ValueId id, IValue value) {
      restorer.earlier.emplace_back(&values_[id], std::exchange(values_[id], std::move(value)));
    };
    for (const auto& [id, tensor] : given) set(id, tensor);
    for (const NodeId id : nodes) {
      Stack results = run(id);
      const std::vector<ValueId>& names = graph().nodes[id].results;
      for (std::size_t at = 0; at < std::min(names.size(), results.size()); ++at) {
        set(names[at], std::move(results[at]));
      }
    }
    Stack results;
    for (const ValueId id : wanted) results.push_back(fetch(id));
    return results;
  }

  // The content of a value, or None if it is not available. A constant is computed on demand; only
  // the requested constant is cached, and not the intermediate steps.
  IValue fetch(ValueId id) {
    if (!values_[id].isNone()) return values_[id];
    const Value& value = graph().values[id];
    if (!value.is_stored() && !value.is_constant) return {};
    if (const auto other = overrides_.constants.find(id); other != overrides_.constants.end()) {
      return other->second();
    }
    if (IValue known = cached(id); !known.isNone()) return known;
    if (value.is_stored()) return add_to_cache(id, box_stored(shared_->model.state.at(id)), 0);

    const Node& node = graph().nodes[value.producer];
    const DepthGuard guard(decoding_depth_);
    const Stack results = run(value.producer);
    const IValue& result = results.at(
        static_cast<std::size_t>(std::ranges::find(node.results, id) - node.results.begin()));
    return decoding_depth_ == 1
               ? add_to_cache(id, result,
                              storage_of(result) != nullptr ? result.toTensor().nbytes() : 0)
               : result;
  }

 private:
  // Counts and limits the depth of recursion in `fetch`.
  struct DepthGuard {
    explicit DepthGuard(int& counter) : depth(&counter) {
      if (*depth >= max_decoding_depth) {
        fail("a weight is decoded in more than {} steps", max_decoding_depth);
      }
      ++*depth;
    }
    ~DepthGuard() { --*depth; }
    int* depth;
  };

  IValue cached(ValueId id) const {
    const std::scoped_lock lock(shared_->mutex);
    return shared_->cached[id];
  }

  // Caches the value if the cache has room for `bytes` more, and returns the value.
  IValue add_to_cache(ValueId id, const IValue& value, std::size_t bytes) {
    const std::scoped_lock lock(shared_->mutex);
    if (!shared_->cached[id].isNone() || bytes > shared_->cache_bytes_left) return value;
    shared_->cache_bytes_left -= bytes;
    if (storage_of(value) != nullptr) shared_->cached_storages.insert(storage_of(value));
    return shared_->cached[id] = value;
  }

  ValueLookup lookup() {
    return [this](ValueId id) { return fetch(id); };
  }

  void store(const Node& node, Stack results) {
    for (std::size_t at = 0; at < std::min(node.results.size(), results.size()); ++at) {
      values_[node.results[at]] = std::move(results[at]);
    }
  }

  // A sum is a new tensor, so results whose memory others rely on are left as they are.
  void anchor_results(const Node& node) {
    for (const ValueId id : node.results) {
      if (!tracked_.contains(id) || storage_of(values_[id]) == nullptr) continue;
      const at::Tensor tensor = values_[id].toTensor();
      const bool is_shared =
          (tensor.is_view() && graph().values[id].is_written) || !written_operands(node).empty();
      if (tensor.is_floating_point() && !tensor.requires_grad() && !is_shared) {
        values_[id] = tensor.add(anchor_);
      }
    }
  }

  void revise_results(const Node& node) {
    for (const ValueId id : node.results) {
      if (!values_[id].isTensor() || !values_[id].toTensor().defined()) continue;
      const at::Tensor computed = values_[id].toTensor();
      const at::Tensor revised = hooks_.revise(id, computed);
      if (!revised.defined() || revised.is_same(computed)) continue;
      // Other values may share the memory of one that is written in place.
      values_[id] = graph().values[id].is_written && !computed.is_quantized()
                        ? computed.copy_(revised)
                        : revised;
    }
  }

  void notify_produced(const Node& node) {
    for (const ValueId result : node.results) {
      const IValue value = values_[result];
      if (hooks_.produced && value.isTensor() && value.toTensor().defined()) {
        hooks_.produced(result, value.toTensor());
      }
    }
  }

  // Whether the guards of all regions around the node let it run. The outermost is checked first,
  // since an inner guard is only computed if the outer ones hold.
  bool is_reached(const Node& node) {
    if (node.region == none) return true;
    const std::vector<const Region*> regions = graph().regions_of(node);
    return with_node_in_errors(node, [&] {
      return std::ranges::all_of(std::views::reverse(regions), [&](const Region* region) {
        return region->guard == none || is_true(fetch(region->guard)) == region->expected;
      });
    });
  }

  // If the loop's condition holds, stores the next carried values, jumps back to the loop's start
  // and returns true.
  bool repeat_loop(NodeId id) {
    const Node& node = graph().nodes[id];
    if (!is_true(box_plain(node.arguments[0].argument, lookup()))) return false;
    if (++iterations_ > max_loop_iterations) {
      fail("it loops more than {} times", max_loop_iterations);
    }
    const NodeId start = program().instructions[id].loop_start;
    store(graph().nodes[start], box_each(node.arguments[2].argument, lookup()));
    notify_produced(graph().nodes[start]);
    next_ = static_cast<std::size_t>(std::ranges::upper_bound(program().schedule, start) -
                                     program().schedule.begin());
    return true;
  }

  // Runs `work`, and rethrows a failure as an error that names the model and the node.
  template <typename Work>
  std::invoke_result_t<Work> with_node_in_errors(const Node& node, Work work) {
    try {
      return work();
    } catch (const Cancelled&) {
      throw;
    } catch (const NodeError&) {
      throw;
    } catch (const std::exception& problem) {
      fail<NodeError>("{}: node \"{}\" ({}{}) failed: {}", shared_->model.path, node.name, node.op,
                      error_context(node), explain(problem));
    }
  }

  // The operands' shapes, the module and the source line of a node, for an error message.
  std::string error_context(const Node& node) const {
    std::string text;
    for (const ValueId id : node.operands()) {
      const IValue value = values_[id].isNone() ? cached(id) : values_[id];
      if (!value.isTensor() || !value.toTensor().defined()) continue;
      text += (text.empty() ? " on " : ", ") + shape_text(value.toTensor().sizes());
    }
    if (!node.module.empty()) text += ", in " + node.module;
    if (node.source.line) text += ", " + node.source.text();
    return text;
  }

  Stack run(NodeId id) {
    const Node& node = graph().nodes[id];
    const Program::Instruction& instruction = program().instructions[id];
    return with_node_in_errors(node, [&]() -> Stack {
      shared_->progress.check();
      const c10::AutoGradMode gradients(anchor_.defined() && c10::GradMode::is_enabled());
      const QuietScope quiet;
      if (!instruction.kernel) return run_control_flow(node);
      if (!instruction.kernel->run) notify_writes(node);
      const auto call = [&](const ValueLookup& operands) {
        if (instruction.kernel->run) return instruction.kernel->run(node, operands);
        Stack stack = box_arguments(node, *instruction.kernel, operands);
        const AutocastScope autocast(instruction.autocast);
        instruction.kernel->call(stack);
        return node.keeps_lists ? stack : flattened(std::move(stack));
      };
      const DType narrow_type = shared_->model.narrow_type;
      return narrow_type == DType::Unknown || node.role == Role::ShapeArithmetic
                 ? call(lookup())
                 : run_narrowed(node, narrow_type, lookup(), call);
    });
  }

  // Runs a control-flow node, which returns one of its list arguments: a loop's initial or carried
  // values, or the results of the arm that a branch took.
  Stack run_control_flow(const Node& node) {
    std::size_t chosen = node.op == loop_start_operator ? 0 : 1;
    if (node.op == branch_operator && !is_true(box_plain(node.arguments[0].argument, lookup()))) {
      chosen = 2;
    }
    return box_each(node.arguments.at(chosen).argument, lookup());
  }

  void notify_writes(const Node& node) {
    for (const ValueId id : written_operands(node)) {
      const IValue value = fetch(id);
      if (storage_of(value) == nullptr) continue;
      // A cached weight is only written through an alias that neither the operator's schema nor the
      // registry declares.
      if (const std::scoped_lock lock(shared_->mutex);
          shared_->cached_storages.contains(storage_of(value))) {
        fail("it would overwrite a weight");
      }
      if (hooks_.overwriting) hooks_.overwriting(value.toTensor());
    }
  }

  std::shared_ptr<SharedState> shared_;
  std::vector<IValue> values_;
  Hooks hooks_;
  Overrides overrides_;
  std::unordered_set<ValueId> tracked_;
  at::Tensor anchor_;     // Undefined unless gradients are tracked.
  std::size_t next_ = 0;  // The position of the next node in the schedule.
  int iterations_ = 0;    // The iterations of all loops in the current sample.
  int decoding_depth_ = 0;
};

Interpreter::Interpreter(const Model& model, Progress progress, std::size_t cache_bytes)
    : impl_(std::make_unique<Impl>(model, std::move(progress), cache_bytes)) {}
Interpreter::Interpreter(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Interpreter::Interpreter(Interpreter&&) noexcept = default;
Interpreter& Interpreter::operator=(Interpreter&&) noexcept = default;
Interpreter::~Interpreter() = default;

Interpreter Interpreter::fork() const { return Interpreter(impl_->fork()); }

const std::vector<NodeId>& Interpreter::unrunnable() const { return impl_->program().unrunnable; }

bool Interpreter::can_produce(ValueId value) const { return !impl_->program().blocked[value]; }

at::Tensor Interpreter::tensor(ValueId value) {
  const IValue result = value != none && can_produce(value) ? impl_->fetch(value) : IValue();
  return result.isTensor() ? result.toTensor() : at::Tensor();
}

std::optional<double> Interpreter::number(const Argument& argument) {
  const ValueId id = argument.value();
  if (id == none) return argument.number();
  if (!impl_->graph().values[id].is_constant || !can_produce(id)) return std::nullopt;
  const IValue value = impl_->fetch(id);
  if (value.isTensor() && value.toTensor().numel() == 1) return value.toTensor().item().toDouble();
  return value.isScalar() ? std::optional(value.toScalar().toDouble()) : std::nullopt;
}

void Interpreter::start(const Sample& sample, std::size_t index, Hooks hooks) {
  impl_->start(sample, index, std::move(hooks));
}

void Interpreter::set_overrides(Overrides overrides) { impl_->set_overrides(std::move(overrides)); }

void Interpreter::track_gradients(std::unordered_set<ValueId> values, const at::Tensor& anchor) {
  impl_->track_gradients(std::move(values), anchor);
}

NodeId Interpreter::next_node() const { return impl_->next_node(); }

bool Interpreter::step() { return impl_->step(*this); }

std::vector<at::Tensor> Interpreter::finish() {
  while (step()) {
  }
  std::vector<at::Tensor> tensors;
  tensors.reserve(impl_->graph().outputs.size());
  for (const ValueId output : impl_->graph().outputs) {
    const IValue value = can_produce(output) ? impl_->fetch(output) : IValue();
    if (value.isScalar()) {
      tensors.push_back(at::scalar_tensor(value.toScalar(), value.toScalar().type()));
    } else {
      tensors.push_back(value.isTensor() ? value.toTensor() : at::Tensor());
    }
  }
  return tensors;
}

std::vector<at::Tensor> Interpreter::evaluate(
    const std::vector<NodeId>& nodes, const std::vector<std::pair<ValueId, at::Tensor>>& given,
    const std::vector<ValueId>& wanted) {
  std::vector<at::Tensor> tensors;
  for (const IValue& result : impl_->evaluate(nodes, given, wanted)) {
    tensors.push_back(result.isTensor() ? result.toTensor() : at::Tensor());
  }
  return tensors;
}

}  // namespace twinlens
