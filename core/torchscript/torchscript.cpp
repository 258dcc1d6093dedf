// Evaluates a module's `forward` as far as that can be done without inputs, and emits the rest.
//
// Attributes become constants, so calls are inlined with their exact module paths, and branches on
// settings such as `self.training` vanish. Loops of a fixed length unroll, as torch.export's do.
#include "core/torchscript/torchscript.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/serialization/import.h>

#include <algorithm>
#include <sstream>

#include <fmt/format.h>
#include <utility>
#include "core/base/error.h"
#include "core/runtime/library.h"
#include "core/runtime/tensors.h"
#include "core/torchscript/emitter.h"
#include "core/torchscript/folding.h"
#include "core/torchscript/unsafe_code.h"

namespace twinlens::script {
namespace {

namespace jit = torch::jit;
using c10::IValue;

constexpr std::int64_t max_unrolled = 256;
constexpr std::size_t max_steps = 20'000'000;

std::vector<c10::TypePtr> types_of(at::ArrayRef<jit::Value*> values) {
  std::vector<c10::TypePtr> types;
  for (const jit::Value* value : values) types.push_back(value->type());
  return types;
}

// Walks TorchScript's graph. It folds the nodes whose results are constant, and adds the others to
// the IR.
class PartialEvaluator {
 public:
  Model read(const jit::Module& module) {
    const auto forward = module.find_method("forward");
    if (!forward) unsupported("has no forward method");
    PartialValues arguments{PartialValue::of(module._ivalue())};
    for (const c10::Argument& argument :
         c10::ArrayRef(forward->function().getSchema().arguments()).slice(1)) {
      InputSlot slot{.position = arguments.size() - 1, .path = {argument.name()}};
      if (const std::optional<IValue>& default_value = argument.default_value()) {
        slot.default_value = leaf_of(*default_value);
      }
      arguments.push_back(input(slot, argument.type()));
    }
    add_outputs(call(forward->function(), arguments),
                forward->function().getSchema().returns().at(0).type());
    emitter_.choose_float_type();
    return std::move(emitter_.model());
  }

 private:
  // The module and the region that new nodes are added to. See the fields of `Node`.
  struct Context {
    std::string module;
    std::string scope;
    std::string prefix;  // Starts the names of nodes inside a branch or a loop.
    std::size_t region = none;
  };

  Graph& graph() { return emitter_.model().graph; }

  static Leaf leaf_of(const IValue& value) {
    if (value.isBool()) return value.toBool();
    if (value.isInt()) return value.toInt();
    if (value.isString()) return value.toStringRef();
    return value.isDouble() ? Leaf(value.toDouble()) : Leaf();
  }

  // Adds the model inputs for one argument of `forward`. A tuple gets one input for each element.
  PartialValue input(const InputSlot& slot, const c10::TypePtr& type) {
    if (type->kind() == c10::TypeKind::ListType || type->kind() == c10::TypeKind::DictType) {
      fail(
          "takes \"{}\" as a list or a dict, and does not say what is in it. Save it with "
          "torch.export, or wrap it to take tensors.",
          slot.name());
    }
    if (type->kind() != c10::TypeKind::TupleType) {
      PartialValue partial = emitter_.add_input(slot.path[0], type);
      emitter_.model().input_slots.emplace_back(slot).value = partial.value;
      return partial;
    }
    PartialValue tuple;
    for (const c10::TypePtr& element : type->containedTypes()) {
      InputSlot inner = slot;
      inner.path.push_back(std::to_string(tuple.items.size()));
      tuple.items.push_back(input(inner, element));
    }
    return tuple;
  }

  // Adds the leaves of what `forward` returns. `path` leads to `partial`, and names the leaves once
  // it holds a key.
  void add_outputs(const PartialValue& partial, const c10::TypePtr& type,
                   const std::string& path = {}, bool has_key = false) {
    const auto tuple = type->cast<c10::TupleType>();
    if (tuple || partial.is_sequence()) {
      const PartialValues items = unpacked(partial, type->containedTypes());
      std::vector<std::string> keys = partial.keys;
      for (std::size_t at = 0; tuple && tuple->schema() && at < items.size(); ++at) {
        keys.push_back(tuple->schema()->arguments().at(at).name());
      }
      for (std::size_t at = 0; at < items.size(); ++at) {
        const std::string step = at < keys.size() ? keys[at] : std::to_string(at);
        add_outputs(items[at], tuple ? type->containedType(at) : type->containedTypes().back(),
                    path.empty() ? step : fmt::format("{}.{}", path, step),
                    has_key || !keys.empty());
      }
    } else if (type->kind() == c10::TypeKind::ListType || type->kind() == c10::TypeKind::DictType) {
      unsupported("returns a list or a dict that it fills as it runs");
    } else if (const Argument returned = emitter_.argument(partial);
               type->isSubtypeOf(*c10::NumberType::get()) ||
               type->kind() == c10::TypeKind::BoolType ||
               (returned.value() != none && graph().values[returned.value()].type)) {
      emitter_.model().add_output(returned, has_key ? path : "");
    }
  }

  // Inlines a call of `function`, and returns its result.
  PartialValue call(jit::Function& function, const PartialValues& arguments) {
    if (!function.isGraphFunction()) {
      unsupported("calls " + function.name() + " on a packed object");
    }
    const auto outer = std::exchange(partials_, {});
    PartialValue result = run(jit::toGraphFunction(function).graph()->block(), arguments).at(0);
    partials_ = outer;
    return result;
  }

  PartialValue call_method(const jit::Node* node, const PartialValues& operands) {
    const IValue self = operands.at(0).constant.value_or(IValue());
    if (!self.isObject()) unsupported("calls a method of an object that it makes as it runs");
    const auto type = self.toObjectRef().type();
    const Context outer = context_;
    if (type->is_module()) context_.module = operands[0].path;
    if (!outer.scope.empty()) {
      context_.scope = scope_within(outer.scope, outer.module, context_.module);
    }
    if (const auto& name = type->name(); name && !context_.module.empty()) {
      graph().module_classes.emplace(context_.module, name->name());
    }
    PartialValue result = call(type->getMethod(node->s(jit::attr::name)), operands);
    context_ = outer;
    return result;
  }

  PartialValues run(jit::Block* block, const PartialValues& arguments) {
    const auto bind = [&](at::ArrayRef<jit::Value*> values, const PartialValues& partials) {
      for (std::size_t at = 0; at < values.size(); ++at) partials_[values[at]] = partials.at(at);
    };
    const auto look_up = [&](at::ArrayRef<jit::Value*> values) {
      PartialValues partials;
      for (const jit::Value* value : values) partials.push_back(partials_.at(value));
      return partials;
    };
    bind(block->inputs(), arguments);
    for (jit::Node* node : block->nodes()) {
      if (++steps_ > max_steps) {
        unsupported(fmt::format("unrolls to more than {} steps", max_steps));
      }
      bind(node->outputs(), evaluate(node, look_up(node->inputs())));
    }
    return look_up(block->outputs());
  }

  PartialValues evaluate(jit::Node* node, const PartialValues& operands) {
    switch (node->kind()) {
      case jit::prim::Constant:
        return {PartialValue::of(jit::toIValue(node->output()).value_or(IValue()))};
      case jit::prim::Uninitialized:
        return {PartialValue::of({})};
      case jit::prim::unchecked_cast:
        return operands;
      case jit::prim::Print:
      case jit::aten::warn:
        return {};
      case jit::prim::GetAttr:
        return {fold_attribute(operands[0], node->s(jit::attr::name))};
      case jit::prim::SetAttr:
        unsupported("sets the attribute " + node->s(jit::attr::name));
      case jit::prim::CallMethod:
        return {call_method(node, operands)};
      case jit::prim::CallFunction:
        return {call(*node->input(0)->type()->expectRef<c10::FunctionType>().function(),
                     {operands.begin() + 1, operands.end()})};
      case jit::prim::TupleConstruct:
        return {{.items = operands}};
      case jit::prim::ListConstruct:
        return {is_written_to(node->output())
                    ? materialised({.items = operands}, node->output()->type())
                    : PartialValue{.items = operands}};
      case jit::prim::DictConstruct:
        return {fold_dict(node, operands)};
      case jit::prim::TupleUnpack:
      case jit::prim::ListUnpack:
        return unpacked(operands[0], types_of(node->outputs()));
      case jit::prim::If:
        return branch(node, operands[0]);
      case jit::prim::Loop:
        return loop(node, operands);
      case jit::prim::RaiseException: {
        const IValue message = operands.at(0).constant.value_or(IValue());
        return add(node, "prim::RaiseException",
                   {{"message", {message.isString() ? message.toStringRef() : "a check failed"}}},
                   {});
      }
      default:
        break;
    }
    if (const auto partial = fold_query(node, operands)) return {*partial};
    if (const auto partial = fold_operator(node, operands)) return *partial;
    return emit(node, operands);
  }

  Node begin_node(const jit::Node* source, std::string_view op) {
    Node node{.op = std::string(op),
              .module = context_.module,
              .region = context_.region,
              .scope = context_.scope,
              .keeps_lists = true};
    node.name = emitter_.unique_name(context_.prefix + node.bare_op());
    const auto python =
        source != nullptr ? source->sourceRange().findSourceRangeThatGenerated() : std::nullopt;
    if (const auto place = python ? python->file_line_col() : std::nullopt) {
      const std::string& file = std::get<0>(*place);
      node.source = {file.substr(file.find_last_of("/\\") + 1), std::get<1>(*place)};
    }
    return node;
  }

  PartialValues add(const jit::Node* source, std::string_view op,
                    std::vector<NamedArgument> arguments, c10::ArrayRef<c10::TypePtr> types) {
    Node node = begin_node(source, op);
    node.arguments = std::move(arguments);
    node.keeps_lists = op != "twinlens::unpack";
    return emitter_.add(std::move(node), types, false);
  }

  // Adds an operator that could not be folded to the IR.
  PartialValues emit(jit::Node* source, const PartialValues& operands) {
    const c10::FunctionSchema* schema = source->maybeSchema();
    Node node =
        begin_node(source, schema != nullptr ? schema->name() : source->kind().toQualString());
    if (schema != nullptr) node.overload = schema->overload_name();
    if (schema != nullptr && schema->is_mutable() && !operands.empty() &&
        operands[0].is_sequence() && !node.op.starts_with("aten::_foreach")) {
      unsupported("changes a list that was made elsewhere");
    }
    for (std::size_t at = 0; at < operands.size(); ++at) {
      const c10::Argument slot = schema != nullptr && at < schema->arguments().size()
                                     ? schema->arguments()[at]
                                     : c10::Argument("", c10::AnyType::get());
      const bool is_tuple = source->input(at)->type()->kind() == c10::TypeKind::TupleType;
      node.arguments.push_back(
          {slot.name(),
           emitter_.argument(
               is_tuple ? materialised(operands[at], source->input(at)->type()) : operands[at],
               slot.real_type())});
    }
    for (const PartialValue& operand : operands) {
      emitter_.describe_packed(operand, node);
      for (const PartialValue& item : operand.items) emitter_.describe_packed(item, node);
    }
    // Tracing wraps sizes in scalar tensors, so tensor operators on them are really size
    // arithmetic.
    const auto is_number = [](const PartialValue& partial) {
      return partial.is_size || (partial.constant && (!partial.constant->isTensor() ||
                                                      partial.constant->toTensor().dim() == 0));
    };
    const bool is_size_arithmetic = !operands.empty() && operands[0].is_size &&
                                    std::ranges::all_of(operands, is_number) &&
                                    (source->kind() == jit::prim::NumToTensor ||
                                     source->input(0)->type()->kind() == c10::TypeKind::TensorType);
    // If the returned list is only unpacked, its elements become the node's results, as in an
    // exported graph.
    const bool is_split = source->outputs().size() == 1 && source->output()->uses().size() == 1 &&
                          source->output()->uses()[0].user->kind() == jit::prim::ListUnpack;
    node.keeps_lists = !is_split;
    const std::vector<c10::TypePtr> types =
        types_of((is_split ? source->output()->uses()[0].user : source)->outputs());
    PartialValues results = emitter_.add(std::move(node), types, is_size_arithmetic);
    if (!is_split) return results;
    PartialValues list(1);
    list[0].items = std::move(results);
    return list;
  }

  // The elements of a tuple or list. For a run-time value, this adds a node that unpacks it.
  PartialValues unpacked(const PartialValue& partial, c10::ArrayRef<c10::TypePtr> types) {
    if (partial.is_sequence()) return partial.items;
    return add(nullptr, "twinlens::unpack",
               {{"sequence", emitter_.argument(partial)}, {"count", {std::ssize(types)}}}, types);
  }

  // Turns a container into one run-time value, by adding a node that builds the list or tuple.
  // Returns other values unchanged.
  PartialValue materialised(const PartialValue& partial, c10::TypePtr type) {
    if (!partial.is_sequence()) return partial;
    if (const auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
    const bool is_list = type->kind() == c10::TypeKind::ListType;
    if (!is_list && type->kind() != c10::TypeKind::TupleType) {
      unsupported("passes a dict through a branch or a loop");
    }
    const Argument items = materialised_list(
        partial.items, is_list ? std::vector(partial.items.size(), type->containedType(0))
                               : type->containedTypes().vec());
    if (!is_list) return add(nullptr, "twinlens::tuple", {{"items", items}}, {type})[0];
    return add(nullptr, "twinlens::list",
               {{"of", {type->containedType(0)->str()}}, {"items", items}}, {type})[0];
  }

  Argument materialised_list(const PartialValues& partials,
                             const std::vector<c10::TypePtr>& types) {
    Argument::List list;
    for (std::size_t at = 0; at < partials.size(); ++at) {
      list.push_back(emitter_.argument(materialised(partials[at], types.at(at))));
    }
    return {std::move(list)};
  }

  // Runs `work` so that the nodes it adds go into a new region, named `arm`, of the branch or loop
  // `control`.
  template <typename Work>
  void in_region(Node& control, const std::string& arm, Region region, Work work) {
    const Context outer = context_;
    control.scope = control_scope(outer.scope, outer.module, control.name);
    region.parent = outer.region;
    context_ = {outer.module, control.scope + '.' + arm, control.name + '/',
                graph().add_region(region)};
    graph().module_classes.emplace(control.scope, control.op == branch_operator ? "if" : "loop");
    graph().module_classes.emplace(context_.scope, "subgraph");
    work();
    context_ = outer;
  }

  // Evaluates prim::If. A constant condition selects one arm; otherwise both arms become regions.
  PartialValues branch(jit::Node* source, const PartialValue& condition) {
    if (condition.constant) {
      return run(
          source->blocks()[condition.constant->isBool() && condition.constant->toBool() ? 0 : 1],
          {});
    }
    const std::vector<c10::TypePtr> types = types_of(source->outputs());
    Node node = begin_node(source, branch_operator);
    node.arguments.push_back({"condition", emitter_.argument(condition)});
    for (const bool arm : {true, false}) {
      const char* name = arm ? "if_true" : "if_false";
      in_region(node, name, {.guard = condition.value, .expected = arm}, [&] {
        node.arguments.push_back(
            {name, materialised_list(run(source->blocks()[arm ? 0 : 1], {}), types)});
      });
    }
    return types.empty() ? PartialValues() : emitter_.add(std::move(node), types, false);
  }

  // Evaluates prim::Loop, unrolling it while it is short and its condition is constant.
  //
  // The operands are the maximum trip count, the initial condition and the loop-carried values. The
  // body takes the iteration number and the carried values, and returns the next condition and the
  // next carried values.
  PartialValues loop(jit::Node* source, const PartialValues& operands) {
    jit::Block* body = source->blocks()[0];
    PartialValues state =
        operands;  // The iteration number, the condition, then the carried values.
    state[0] = PartialValue::of(0);
    const IValue rounds = operands[0].constant.value_or(IValue());
    const auto step = [&](const PartialValue& next_round) {
      state.erase(state.begin() + 1);
      state = run(body, state);
      state.insert(state.begin(), next_round);
    };
    for (std::int64_t round = 0;
         rounds.isInt() && rounds.toInt() <= max_unrolled && state[1].constant; ++round) {
      if (round >= rounds.toInt() || !state[1].constant.value_or(false).toBool()) {
        return {state.begin() + 2, state.end()};
      }
      step(PartialValue::of(round + 1));
    }

    std::vector<c10::TypePtr> types = types_of(source->outputs());
    types.insert(types.begin(), {c10::IntType::get(), c10::BoolType::get()});
    Node node = begin_node(source, loop_operator);
    state = add(source, loop_start_operator, {{"initial", materialised_list(state, types)}}, types);
    const Argument carried = materialised_list(state, types);
    const auto compute = [&](const char* op, const PartialValue& a, const PartialValue& b,
                             const c10::TypePtr& type) {
      return add(nullptr, op, {{"a", emitter_.argument(a)}, {"b", emitter_.argument(b)}},
                 {type})[0];
    };
    PartialValue continues;
    in_region(node, "condition", {.repeats = true}, [&] {
      continues =
          compute("_operator::and_", compute("_operator::lt", state[0], operands[0], types[1]),
                  state[1], types[1]);
    });
    in_region(node, "body", {.guard = continues.value, .repeats = true}, [&] {
      step(compute("_operator::add", state[0], PartialValue::of(1), types[0]));
      node.arguments = {{"condition", emitter_.argument(continues)},
                        {"carried", carried},
                        {"next", materialised_list(state, types)}};
    });
    const PartialValues results = emitter_.add(std::move(node), types, false);
    return {results.begin() + 2, results.end()};
  }

  Emitter emitter_;
  std::unordered_map<const jit::Value*, PartialValue> partials_;
  Context context_;
  std::size_t steps_ = 0;
};

}  // namespace
}  // namespace twinlens::script

namespace twinlens {

Model read_torchscript(ZipArchive& archive, const Bytes& file) {
  reject_unsafe_code(archive);
  deregister_save_operator();
  const QuietScope quiet;
  try {
    std::istringstream stream{std::string(file.view)};
    Model model = script::PartialEvaluator().read(torch::jit::load(stream, c10::Device(c10::kCPU)));
    model.format = "TorchScript";
    model.is_torchscript = true;
    return model;
  } catch (const Error&) {
    throw;
  } catch (const std::exception& problem) {
    fail(
        "is TorchScript that LibTorch cannot load: {} If it uses operators of your own, add them "
        "with --load-library; otherwise save it again.",
        explain(problem));
  }
}

}  // namespace twinlens
