// The results as plain values: everything that the window, the terminal and the exports show.
// docs/report.md describes each field under its JSON key.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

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
};

struct ModelInfo {
  std::string path;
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
};

struct Report {
  std::size_t samples = 0;  // 0 before a run.
  std::string inputs;       // Where the samples came from; empty for the example inputs.
  ModelInfo reference;
  std::vector<Comparison> candidates;
  Comparison alone;  // With no candidate: the reference's own subgraphs, and their histograms.
  std::vector<std::string> warnings;
  bool partial = false;  // An unrunnable operator kept part of a model from running.

  const Comparison& comparison(std::size_t index) const {
    return candidates.empty() ? alone : candidates.at(index);
  }
};

}  // namespace twinlens
