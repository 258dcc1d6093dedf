// The results as plain values: everything that the window, the terminal and the exports show.
// docs/report.md describes each field under its JSON key.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/sample_source.h"
#include "core/report/diagnosis.h"
#include "core/report/measurement.h"

namespace twinlens {

struct TensorInfo {
  std::string name;
  std::string dtype;  // Both empty for what is no tensor.
  std::string shape;
};

struct PortInfo {
  std::size_t node = none;
  std::size_t result = 0;
};

enum class NodeKind : std::uint8_t { Operator, Quantizer, Auxiliary };

struct NodeInfo {
  std::string name;
  std::string op;  // As the file spells it: "aten::add_.Tensor".
  std::string canonical;
  std::string metatype;
  NodeKind kind = NodeKind::Operator;
  std::string module;
  std::string scope;  // Inside a branch or a loop: the module with those put in.
  std::string source;
  std::string source_code;
  std::vector<std::pair<std::string, std::string>> settings;
  std::vector<TensorInfo> weights;  // As stored, the main one first.
  std::vector<PortInfo> inputs;
  std::vector<TensorInfo> results;
};

struct QuantizerInfo {
  struct Range {
    double scale = 1;
    double zero_point = 0;
    double low = 0;
    double high = 0;
  };

  std::vector<std::size_t> nodes;
  std::string dtype;
  bool is_dynamic = false;
  std::optional<Range> range;
  std::string name;         // Its rounding node's; for a weight, its operator's and ".weight".
  std::string kind;         // "quantize-dequantize", "fake", "kernel" or "weight".
  std::string granularity;  // "tensor", "channel", "token" or "group"; empty where unknown.
  std::optional<std::uint64_t> levels;
  std::string group;  // The name of its group's first quantizer, if it is in one.

  QuantizerFigures figures;
  std::optional<Sqnr> output_without;
  std::optional<Sqnr> output_without_group;
  std::optional<Sqnr> output_alone;

  // A kernel's and a weight's nodes are operators.
  bool has_own_nodes() const { return kind != "kernel" && kind != "weight"; }
};

struct ModelInfo {
  std::string path;
  std::string name;  // The user's, if any.
  std::string format;
  std::uint64_t weight_bytes = 0;  // Of the stored tensors that the graph uses.
  std::vector<NodeInfo> nodes;     // Without weight decoding and dead code.
  std::vector<PortInfo> outputs;   // With no node where the output is a stored tensor.
  std::vector<QuantizerInfo> quantizers;
  std::map<std::string, std::string, std::less<>> module_classes;
  std::vector<std::size_t> unrunnable;  // Nodes whose operator cannot be run.
};

struct Result {
  Sides<std::string> values;
  std::optional<Measurement> measurement;

  // Null before a run.
  const Measurement* measured() const { return measurement ? &*measurement : nullptr; }
};

// From the mildest to the gravest; a pair is given the gravest that holds.
enum class Change : std::uint8_t { Same, Weights, Fused, Quantized, Changed, Added, Removed };

struct Difference {
  // "quantized", "fused", "weights", "arguments", "shape", "type", "inputs" or "operator".
  std::string kind;
  std::string text;
};

struct Pair {
  std::string name;
  std::string metatype;
  std::string matched_by;
  Change change = Change::Same;
  Sides<std::vector<std::size_t>> nodes;
  std::vector<Sides<std::size_t>> operators;  // Side by side; `none` opposite a folded one.
  std::vector<Result> results;
  std::optional<Measurement> weight;
  std::optional<double> drop_db;  // The SQNR of its worst input, less its own.
  std::optional<Measurement> local;
  std::string confidence;  // "high", "medium" or "low".
  std::string doubt;       // Why a run suggests that its sides are different quantities.
  std::vector<Difference> differences;

  // Of the first result; null before a run.
  const Measurement* activation() const {
    return results.empty() ? nullptr : results.front().measured();
  }
};

// One candidate against the reference.
struct Comparison {
  ModelInfo model;
  std::vector<Pair> pairs;
  std::vector<Result> outputs;
  Sides<std::vector<std::size_t>> unmatched;
  std::vector<std::size_t> rewired_outputs;
  bool unrelated = false;

  std::vector<Finding> findings;
  std::size_t sensitivity_samples = 0;  // 0 where sensitivity was not measured.
  std::optional<Sqnr> swept_output;     // The first output on those samples, with nothing bypassed.
  std::vector<ModuleFigure> modules;
  std::optional<Recipe> recipe;
  std::vector<Supposition> hypothesis;  // With any, the figures are not the file's.
};

// A user's word that two nodes are a pair or, with one name empty, that the other is in none.
struct Pairing {
  std::size_t candidate = 0;
  std::string reference_node;
  std::string candidate_node;

  bool operator==(const Pairing&) const = default;
};

struct Report {
  std::size_t samples = 0;  // 0 before a run.
  SampleSource source;
  std::vector<std::string> sample_files;  // For each sample from a folder, its first file's name.
  ModelInfo reference;
  std::vector<Comparison> candidates;
  Comparison alone;  // With no candidate: the reference's own subgraphs, and their histograms.
  std::vector<std::string> warnings;
  bool partial = false;           // An unrunnable operator kept part of a model from running.
  bool weights_compared = false;  // In full; otherwise they were only sampled.
  std::string quantized_engine;   // Where a model uses one.
  std::string rules;              // The rules file, if any.
  std::vector<Pairing> pairings;

  const Comparison& comparison(std::size_t index) const {
    return candidates.empty() ? alone : candidates.at(index);
  }
};

}  // namespace twinlens
