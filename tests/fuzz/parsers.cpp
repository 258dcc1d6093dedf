#include "tests/fuzz/parsers.h"

#include "core/base/error.h"
#include "core/diagram/colouring.h"
#include "core/diagram/evidence.h"
#include "core/diagram/outline.h"
#include "core/formats/array_files.h"
#include "core/formats/label_table.h"
#include "core/formats/number_lists.h"
#include "core/formats/pt2_archive.h"
#include "core/graph/text.h"
#include "core/match/match.h"
#include "core/onnx/onnx_file.h"
#include "core/ops/roles.h"
#include "core/ops/rules.h"
#include "core/report/report_json.h"
#include "core/text/markdown.h"
#include "core/text/pair_table.h"
#include "core/text/terminal.h"

namespace twinlens {
namespace {

// As a torch.save holds it, with one storage beside it. A mutated archive would rarely unzip.
std::string archive_around(std::string_view pickle) {
  std::string archive;
  std::string contents;
  const auto put = [](std::string& to, std::size_t number, int width) {
    for (int at = 0; at < width; ++at, number >>= 8U) to += static_cast<char>(number & 0xffU);
  };
  const std::string storage(64, '\1');
  for (const auto& [name, data] :
       {std::pair<std::string_view, std::string_view>("a/data.pkl", pickle),
        {"a/data/0", storage}}) {
    std::string header(14, '\0');
    put(header, data.size(), 4);
    put(header, data.size(), 4);
    put(header, name.size(), 4);
    contents.append("PK\1\2").append(2, '\0').append(header).append(10, '\0');
    put(contents, archive.size(), 4);
    contents += name;
    archive.append("PK\3\4").append(header).append(name).append(data);
  }
  std::string end = std::string("PK\5\6").append(4, '\0');
  put(end, 0x20002, 4);
  put(end, contents.size(), 4);
  put(end, archive.size(), 6);
  return archive + contents + end;
}

void read_program(const Bytes& bytes) {
  ZipArchive archive(bytes);
  Model model = read_pt2(archive, archive.folder_holding("models/model.json").value_or(""));
  graph_text(model.graph);
  for (Node& node : model.graph.nodes) node.info = describe_operator(node.op);
  assign_roles(model.graph);
  if (!model.example_inputs.view.empty()) read_torch_save(model.example_inputs);
}

// Its data files are sought in a folder that does not exist.
void read_onnx_model(const Bytes& bytes) {
  PreparedModel prepared{read_onnx(bytes, SEEDS "/missing/model.onnx", nullptr)};
  Graph& graph = prepared.model.graph;
  graph_text(graph);
  for (Node& node : graph.nodes) {
    if (!node.onnx) node.info = describe_operator(node.op);
  }
  assign_roles(graph);
  prepared.quantizers = find_quantizers(graph, find_readers(graph), &Argument::number);
  match(prepared, prepared);
  PreparedModel source = prepared;
  source.model.is_onnx = false;  // This turns on the rules for an export against its source.
  match(source, prepared);
}

// Whatever opens must also print and nest.
void read_report(std::string_view json) {
  const auto report = std::make_shared<const Report>(parse_report(json).report);
  comparison_text(*report, 5);
  diff_text(*report);
  pairs_csv(*report);
  report_markdown(*report, {}, {});
  report_json(*report);
  const Outline outline(report, {.unfold_quantizers = json.size() % 2 == 0,
                                 .show_auxiliary = json.size() % 5 != 0,
                                 .fold_unchanged = json.size() % 3 == 0});
  for (const Finding& finding : outline.comparison().diagnosis.findings) {
    evidence_of(finding, outline.comparison());
  }
  for (const ColourMode& mode : colour_modes()) Colouring(outline, mode.key, {}).legend();
  for (std::size_t block = 0; block < outline.blocks.size(); ++block) {
    outline.short_name({false, block});
    outline.key_of(block);
  }
}

}  // namespace

bool parses(std::string_view parser, std::string_view bytes) {
  const Bytes view{nullptr, bytes};
  try {
    if (parser == "pt2") read_program(view);
    if (parser == "onnx") read_onnx_model(view);
    if (parser == "pickle") {
      with_lists_as_tensors(read_torch_save(Bytes::holding(archive_around(bytes)),
                                            static_cast<PythonObjects>(bytes.size() % 3)));
    }
    if (parser == "npy") read_npy(view);
    if (parser == "safetensors") read_safetensors(view);
    if (parser == "labels") parse_label_table(bytes);
    if (parser == "report") read_report(bytes);
    if (parser == "rules") parse_rules(bytes, "rules.toml");
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace twinlens
