// Writes a recipe as Python, with a function for each of PyTorch's workflows, or with the list that
// ONNX Runtime's quantizers take.
#include <fmt/format.h>

#include "core/base/printable.h"
#include "core/text/recipe_text.h"

namespace twinlens {
namespace {

std::string python_string(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    if (character == '"' || character == '\\') escaped += '\\';
    escaped += character;
  }
  return '"' + printable(escaped) + '"';
}

std::string python_list(const std::vector<std::string>& names) {
  std::string text = "[\n";
  for (const std::string& name : names) text += "    " + python_string(name) + ",\n";
  return text + ']';
}

constexpr std::string_view for_pt2e = R"py(
def leave_in_float(quantizer):
    """For PT2E: prepare_pt2e(exported, leave_in_float(X86InductorQuantizer().set_global(...)))"""
    if hasattr(quantizer, "set_module_name_qconfig"):
        for name in FLOAT_MODULES:
            quantizer.set_module_name_qconfig(name, None)
        return quantizer
    # Other quantizers, such as XNNPACKQuantizer, cannot be told to skip a module.
    annotate = quantizer.annotate

    def annotate_the_rest(model):
        model = annotate(model) or model
        _remove_annotations(model.graph, _float_nodes(model.graph))
        return model

    quantizer.annotate = annotate_the_rest
    return quantizer


def _float_nodes(graph):
    """The nodes of the float modules, and the weightless ones that take nothing else."""
    weightless = re.compile(
        r"pool|cat|flatten|view|reshape|permute|transpose|squeeze|dropout|clone|contiguous"
        r"|slice|getitem|^add_?\.|relu|gelu|silu|tanh|sigmoid|hardswish"
    )
    found, neutral = set(), set()
    for node in graph.nodes:
        paths = [path for path, _ in node.meta.get("nn_module_stack", {}).values()]
        sources = set(node.all_input_nodes) - neutral
        if node.op != "call_function":
            neutral.add(node)
        elif paths and paths[-1] in FLOAT_MODULES:
            found.add(node)
        elif weightless.search(node.target.__name__) and sources <= found:
            (found if sources else neutral).add(node)
    return found


def _remove_annotations(graph, in_float):
    """Leaves these nodes, and the tensors that they read, unquantized."""
    key = "quantization_annotation"
    notes = {node: node.meta[key] for node in graph.nodes if key in node.meta}
    unrounded = {node for node in notes if node in in_float or in_float & set(node.users)}

    def standalone(spec):
        """A spec that shares the observer of a removed one gets its own."""
        source = getattr(spec, "edge_or_node", None)
        if isinstance(source, tuple) and source[1] in in_float:
            return standalone(notes[source[1]].input_qspec_map[source[0]])
        return standalone(notes[source].output_qspec) if source in unrounded else spec

    for note in notes.values():
        note.input_qspec_map = {x: standalone(s) for x, s in note.input_qspec_map.items()}
        note.output_qspec = standalone(note.output_qspec)
    for node in unrounded:
        notes[node].output_qspec = None
        if node in in_float:
            del node.meta[key]
)py";

constexpr std::string_view for_fx = R"py(
def map_to_float(mapping):
    """For FX mode: prepare_fx(model, map_to_float(get_default_qconfig_mapping()), inputs)"""
    for name in FLOAT_MODULES:
        mapping.set_module_name(name, None)
    for name, function, index in FLOAT_OPERATORS:
        if function is None:
            mapping.set_module_name(name, None)
            continue
        mapping.set_object_type(function, None)  # FX mode cannot tell calls of a method apart.
        for owner in (operator, torch, torch.nn.functional):
            if hasattr(owner, function):
                spelling = getattr(owner, function)
                mapping.set_module_name_object_type_order(name, spelling, index, None)
    return mapping
)py";

constexpr std::string_view for_quantize = R"py(
def filter_fn(module, name):
    """For quantize_(model, config, filter_fn=filter_fn)"""
    if QUANTIZED_MODULES is not None:
        return name in QUANTIZED_MODULES
    # Attention reads this kind of layer's weight itself, and needs it in float.
    in_attention = isinstance(module, torch.nn.modules.linear.NonDynamicallyQuantizableLinear)
    return isinstance(module, torch.nn.Linear) and not in_attention and name not in FLOAT_MODULES
)py";

constexpr std::string_view for_autocast = R"py(
def _widened(values):
    return tree_map_only(torch.Tensor, lambda x: x.float() if x.dtype == DTYPE else x, values)


def with_autocast(exported, device_type="cpu"):
    """For an exported program: with_autocast(torch.export.load(path))(*inputs)"""
    module = exported.module()
    for node in module.graph.nodes:
        if node.op == "call_function" and node.name in FLOAT32_NODES:
            node.target = _in_float32(node.target, device_type)
        elif "_assert_tensor_metadata" in str(node.target):
            node.update_kwarg("dtype", None)
    module.recompile()
    module.forward = torch.autocast(device_type, DTYPE)(module.forward)
    return module


def keep_in_float32(model, device_type="cpu"):
    """For the live model, which you then run under torch.autocast. It keeps whole modules."""
    for name in FLOAT32_MODULES:
        module = model.get_submodule(name)
        module.forward = _in_float32(module.forward, device_type)
    return model


def _in_float32(function, device_type):
    def in_float32(*args, **kwargs):
        with torch.autocast(device_type, enabled=False):
            return function(*_widened(args), **_widened(kwargs))

    return in_float32
)py";

constexpr std::string_view for_converter = R"py(
def convert(model):
    """Converts an onnx.ModelProto in place. Its inputs and outputs stay in float32."""
    converter = OnnxModel(model)
    converter.convert_float_to_float16(
        use_symbolic_shape_infer=False, node_block_list=NODE_BLOCK_LIST, max_finite_val=65504.0
    )
    converter.topological_sort()
    return converter.model
)py";

std::string float32_python(const Recipe& recipe, const Float32Nodes& kept) {
  const std::string summary = python_string(recipe_summary(recipe));
  if (!kept.is_onnx) {
    return fmt::format(R"py({}

import torch
from torch.utils._pytree import tree_map_only

DTYPE = torch.{}

FLOAT32_NODES = {}

# The modules that call those nodes.
FLOAT32_MODULES = {}

{})py",
                       summary, dtype_name(kept.dtype), python_list(kept.nodes),
                       python_list(kept.modules), for_autocast);
  }
  if (kept.dtype != DType::Float16) {
    return fmt::format("{}\n\nNODE_BLOCK_LIST = {}\n", summary, python_list(kept.nodes));
  }
  return fmt::format(R"py({}

from onnxruntime.transformers.onnx_model import OnnxModel

NODE_BLOCK_LIST = {}

{})py",
                     summary, python_list(kept.nodes), for_converter);
}

std::string eight_bits_in_torch(const Recipe& recipe) {
  if (recipe.eight_bit_modules.empty()) return {};
  return fmt::format(R"py(

EIGHT_BIT_MODULES = {}


def eight_bit_filter_fn(module, name):
    """For a second call: quantize_(model, Int8WeightOnlyConfig(), filter_fn=eight_bit_filter_fn)"""
    return name in EIGHT_BIT_MODULES
)py",
                     python_list(recipe.eight_bit_modules));
}

std::string eight_bits_in_onnx(const Recipe& recipe) {
  if (recipe.eight_bit_nodes.empty()) return {};
  return fmt::format(R"py(
# Then quantize the result with MatMulNBitsQuantizer(bits=8, nodes_to_exclude=NODES_IN_FLOAT).
EIGHT_BIT_NODES = {}
NODES_IN_FLOAT = [name for name in NODES_TO_EXCLUDE if name not in EIGHT_BIT_NODES]
)py",
                     python_list(recipe.eight_bit_nodes));
}

}  // namespace

std::string recipe_python(const Recipe& recipe) {
  if (recipe.float32) return float32_python(recipe, *recipe.float32);
  if (recipe.nodes_to_exclude) {
    return fmt::format(R"py({}

# Quantize the float file again as before, and add nodes_to_exclude=NODES_TO_EXCLUDE to the call of
# quantize_static, quantize_dynamic or MatMulNBitsQuantizer.
NODES_TO_EXCLUDE = {}
{})py",
                       python_string(recipe_summary(recipe)), python_list(*recipe.nodes_to_exclude),
                       eight_bits_in_onnx(recipe));
  }
  std::string operators;
  for (const FloatOperator& each : recipe.float_operators) {
    operators +=
        fmt::format("    ({}, {}, {}),\n", python_string(each.module),
                    each.function.empty() ? "None" : python_string(each.function), each.index);
  }
  return fmt::format(R"py({}

import operator
import re

import torch

FLOAT_MODULES = {}

# These read only the float modules' results. FX mode would quantize them all the same.
# Each is a module, or a module with a function that it calls and the index of the call.
FLOAT_OPERATORS = [
{}]

# The modules that stay quantized.
QUANTIZED_MODULES = {}

{}
{}
{}{})py",
                     python_string(recipe_summary(recipe)), python_list(recipe.float_modules),
                     operators,
                     recipe.quantized_modules ? python_list(*recipe.quantized_modules) : "None",
                     for_pt2e, for_fx, for_quantize, eight_bits_in_torch(recipe));
}

}  // namespace twinlens
