#include "core/runtime/interpreter.h"

#include <ATen/CPUGeneratorImpl.h>
#include <c10/core/GradMode.h>
#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/base/error.h"
#include "core/runtime/boxing.h"
#include "core/runtime/program.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

using c10::IValue;

constexpr int most_loop_iterations = 1'000'000;

bool is_true(const IValue& value) {
  return value.isTensor() ? value.toTensor().is_nonzero() : value.toScalar().toBool();
}

IValue box_leaf(const Leaf& leaf, const Value& input) {
  if (const auto* stored = std::get_if<StoredTensor>(&leaf); stored != nullptr && input.type) {
    // A copy, since the model may write to it. Dense, since an exported view may rely on that.
    const at::Tensor view = view_of(*stored);
    const bool channels_last = view.dim() == 4 && !view.is_contiguous() &&
                               view.is_contiguous(c10::MemoryFormat::ChannelsLast);
    return view.to(scalar_type(input.type->dtype), false, true,
                   channels_last ? c10::MemoryFormat::ChannelsLast : c10::MemoryFormat::Contiguous);
  }
  if (const auto* flag = std::get_if<bool>(&leaf)) return *flag;
  if (const auto* whole = std::get_if<std::int64_t>(&leaf)) return *whole;
  if (const auto* real = std::get_if<double>(&leaf)) return *real;
  return {};
}

}  // namespace

class Interpreter::Machine {
 public:
  Machine(const Model& model, Progress progress, std::size_t cache_bytes)
      : model_(model),
        program_(model.graph),
        progress_(std::move(progress)),
        cache_room_(cache_bytes),
        values_(model.graph.values.size()),
        kept_(model.graph.values.size()) {}

  const Program& program() const { return program_; }

  void start(const Sample& sample, Hooks hooks) {
    hooks_ = std::move(hooks);
    next_ = 0;
    std::ranges::fill(values_, IValue());
    const Graph& graph = model_.graph;
    for (std::size_t at = 0; at < graph.inputs.size(); ++at) {
      values_[graph.inputs[at]] = box_leaf(sample.at(at), graph.values[graph.inputs[at]]);
    }
    // Names that share a storage in the file, such as tied weights, share one copy of it.
    std::unordered_map<const char*, Bytes> copies;
    for (const auto& [id, stored] : model_.state) {
      if (graph.values[id].is_written) copies.try_emplace(stored.storage.view.data());
    }
    for (const auto& [id, stored] : model_.state) {
      const auto copy = copies.find(stored.storage.view.data());
      if (copy == copies.end()) continue;
      if (!copy->second.owner) copy->second = Bytes::holding(std::string(stored.storage.view));
      StoredTensor own = stored;
      own.storage = copy->second;
      values_[id] = view_of(own);
    }
    // So that a model with random operators gives the same report each time.
    at::Generator generator = at::detail::getDefaultCPUGenerator();
    const std::scoped_lock lock(generator.mutex());
    generator.set_current_seed(samples_started_++);
  }

  bool step() {
    if (next_ == program_.schedule.size()) return false;
    const NodeId id = program_.schedule[next_++];
    const Node& node = model_.graph.nodes[id];
    if (!node.is_input()) store(node, run_named(id), values_);
    for (const ValueId result : node.results) {
      if (hooks_.produced && values_[result].isTensor() && values_[result].toTensor().defined()) {
        hooks_.produced(result, values_[result].toTensor());
      }
    }
    for (const ValueId value : program_.instructions[id].last_uses) values_[value] = IValue();
    return true;
  }

  IValue fetch(ValueId id) {
    if (!values_[id].isNone()) return values_[id];
    if (!kept_[id].isNone()) return kept_[id];
    const Value& value = model_.graph.values[id];
    if (value.is_stored()) return keep(id, view_of(model_.state.at(id)));
    const Node& node = model_.graph.nodes[value.producer];
    if (node.role != Role::WeightDecoding) return {};

    const bool is_final = decoding_depth_ == 0;
    ++decoding_depth_;
    const Stack results = flattened(run_named(value.producer));
    --decoding_depth_;
    const IValue& result = results.at(
        static_cast<std::size_t>(std::ranges::find(node.results, id) - node.results.begin()));
    if (is_final && result.isTensor() && result.toTensor().nbytes() <= cache_room_) {
      cache_room_ -= result.toTensor().nbytes();
      keep(id, result);
    }
    return result;
  }

 private:
  // A failure that already names its node.
  class NodeError : public Error {
   public:
    using Error::Error;
  };

  static const void* storage_of(const IValue& tensor) {
    return tensor.toTensor().storage().unsafeGetStorageImpl();
  }

  IValue keep(ValueId id, const IValue& tensor) {
    if (tensor.toTensor().has_storage()) kept_storages_.insert(storage_of(tensor));
    return kept_[id] = tensor;
  }

  static void store(const Node& node, Stack results, std::vector<IValue>& values) {
    results = flattened(std::move(results));
    for (std::size_t at = 0; at < std::min(node.results.size(), results.size()); ++at) {
      values[node.results[at]] = std::move(results[at]);
    }
  }

  Stack run_named(NodeId id) {
    const Node& node = model_.graph.nodes[id];
    try {
      const c10::NoGradGuard no_grad;
      const QuietScope quiet;
      return run(node, program_.instructions[id], [this](ValueId value) { return fetch(value); });
    } catch (const Cancelled&) {
      throw;
    } catch (const NodeError&) {
      throw;
    } catch (const std::exception& problem) {
      fail<NodeError>("{}: node \"{}\" ({}{}) failed: {}", model_.path, node.name, node.op,
                      circumstances(node), explain(problem));
    }
  }

  std::string circumstances(const Node& node) const {
    std::string text;
    for (const ValueId id : node.operands()) {
      const IValue& value = values_[id].isNone() ? kept_[id] : values_[id];
      if (!value.isTensor()) continue;
      text += (text.empty() ? " on " : ", ") + shape_text(value.toTensor().sizes());
    }
    if (!node.module.empty()) text += ", in " + node.module;
    if (!node.source.empty()) text += ", " + node.source;
    return text;
  }

  Stack run(const Node& node, const Program::Instruction& instruction, const Lookup& lookup) {
    progress_.check();
    announce_writes(node, lookup);
    if (!instruction.kernel) return run_control(node, instruction.regions, lookup);
    Stack stack = box_arguments(node, *instruction.kernel, lookup);
    instruction.kernel->call(stack);
    return stack;
  }

  void announce_writes(const Node& node, const Lookup& lookup) {
    std::vector<ValueId> written;
    for (const NamedArgument& named : node.arguments) {
      if (named.is_written) named.argument.collect_values(written);
    }
    for (const ValueId id : written) {
      const IValue value = lookup(id);
      if (!value.isTensor() || !value.toTensor().has_storage()) continue;
      // Reached only through an alias that neither the schemas nor the registry declare.
      if (kept_storages_.contains(storage_of(value))) fail("it would overwrite a weight");
      if (hooks_.overwriting) hooks_.overwriting(value.toTensor());
    }
  }

  Stack run_control(const Node& node, const std::vector<Program>& regions, const Lookup& lookup) {
    // Each argument that is no subgraph, flattened.
    std::vector<Stack> operands;
    for (const NamedArgument& named : node.arguments) {
      if (named.argument.get<Argument::Subgraph>() != nullptr) continue;
      const auto* list = named.argument.get<Argument::List>();
      Stack& values = operands.emplace_back();
      for (const Argument& item : list != nullptr ? *list : Argument::List{named.argument}) {
        values.push_back(box_plain(item, lookup));
      }
    }
    const auto joined = [&](Stack first) {
      for (std::size_t at = 1; at < operands.size(); ++at) {
        first.insert(first.end(), operands[at].begin(), operands[at].end());
      }
      return first;
    };
    if (node.op == "higher_order::cond") {
      return run_region(regions[is_true(operands.at(0).at(0)) ? 0 : 1], joined({}));
    }
    if (node.op != "higher_order::while_loop") return run_region(regions[0], joined({}));
    Stack carried = operands.at(0);
    for (int round = 0; is_true(run_region(regions[0], joined(carried)).at(0)); ++round) {
      if (round == most_loop_iterations) fail("it loops more than {} times", round);
      carried = run_region(regions[1], joined(carried));
    }
    return carried;
  }

  Stack run_region(const Program& region, const Stack& arguments) {
    const Graph& graph = *region.graph;
    std::vector<IValue> values(graph.values.size());
    for (std::size_t at = 0; at < graph.inputs.size(); ++at) {
      values[graph.inputs[at]] = arguments.at(at);
    }
    const Lookup lookup = [&](ValueId id) { return id == none ? IValue() : values[id]; };
    for (const NodeId id : region.schedule) {
      const Node& node = graph.nodes[id];
      if (!node.is_input()) store(node, run(node, region.instructions[id], lookup), values);
      for (const ValueId value : region.instructions[id].last_uses) values[value] = IValue();
    }
    Stack results;
    for (const ValueId output : graph.outputs) results.push_back(lookup(output));
    return results;
  }

  const Model& model_;
  Program program_;
  Progress progress_;
  std::size_t cache_room_;
  std::vector<IValue> values_;  // This sample's.
  std::vector<IValue> kept_;    // Shared by all samples, and never written.
  std::unordered_set<const void*> kept_storages_;
  Hooks hooks_;
  std::size_t next_ = 0;
  std::uint64_t samples_started_ = 0;
  int decoding_depth_ = 0;
};

Interpreter::Interpreter(const Model& model, Progress progress, std::size_t cache_bytes)
    : machine_(std::make_unique<Machine>(model, std::move(progress), cache_bytes)) {}
Interpreter::Interpreter(Interpreter&&) noexcept = default;
Interpreter& Interpreter::operator=(Interpreter&&) noexcept = default;
Interpreter::~Interpreter() = default;

const std::vector<NodeId>& Interpreter::unrunnable() const {
  return machine_->program().unrunnable;
}

bool Interpreter::can_produce(ValueId value) const { return !machine_->program().blocked[value]; }

at::Tensor Interpreter::weight(ValueId value) {
  const IValue result = can_produce(value) ? machine_->fetch(value) : IValue();
  return result.isTensor() ? result.toTensor() : at::Tensor();
}

void Interpreter::start(const Sample& sample, Hooks hooks) {
  machine_->start(sample, std::move(hooks));
}

bool Interpreter::step() { return machine_->step(); }

std::vector<at::Tensor> Interpreter::outputs() {
  std::vector<at::Tensor> tensors;
  for (const ValueId output : machine_->program().graph->outputs) tensors.push_back(weight(output));
  return tensors;
}

}  // namespace twinlens
