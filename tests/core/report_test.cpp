// A report's JSON: its keys, its round trip, and the reports that the first release wrote.
#include <QFile>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QTest>

#include "core/engine/study.h"
#include "core/report/older_reports.h"
#include "tests/suites.h"

namespace twinlens {
namespace {

QJsonValue parsed(const std::string& json) {
  return QJsonDocument::fromJson(QByteArray::fromStdString(json)).object();
}

// The path of the first value in `wanted` that `found` lacks or has otherwise; empty if none.
QString first_missing(const QJsonValue& wanted, const QJsonValue& found,
                      const QString& path = "/") {
  QString missing;
  if (wanted.isObject() && found.isObject()) {
    for (const QString& key : wanted.toObject().keys()) {
      if (missing.isEmpty()) missing = first_missing(wanted[key], found[key], path + key + '/');
    }
  } else if (wanted.isArray() && wanted.toArray().size() == found.toArray().size()) {
    for (qsizetype at = 0; missing.isEmpty() && at < wanted.toArray().size(); ++at) {
      missing = first_missing(wanted[at], found[at], path + QString::number(at) + '/');
    }
  } else if (wanted != found) {
    missing = path;
  }
  return missing;
}

// One convolution, whose candidate has another stride and rounds its result.
Report small_report() {
  const auto convolution = [](std::int64_t stride) {
    return NodeInfo{.name = "conv",
                    .op = "aten::conv1d",
                    .canonical = "aten::convolution",
                    .metatype = Metatype::Convolution,
                    .module = "stem",
                    .settings = {{"stride", {stride}}},
                    .results = {{"conv", TensorType{DType::Float32, {{.symbol = "s0"}, {4}}}}}};
  };
  Comparison candidate;
  candidate.structure = {
      .model = {.path = "b.pt2",
                .format = "test",
                .weight_bytes = 16,
                .nodes = {convolution(2),
                          {.name = "round",
                           .op = "aten::fake_quantize",
                           .canonical = "round",
                           .metatype = Metatype::Quantize,
                           .kind = NodeKind::Quantizer,
                           .inputs = {{0}}}},
                .outputs = {{1}},
                .quantizers = {{.name = "round",
                                .nodes = {1},
                                .dtype = DType::UInt8,
                                .granularity = Granularity::Tensor,
                                .grid = Grid{0.5, 1, 0, 255},
                                .mismatch = GridMismatch{2, 0},
                                .levels = 256}}},
      .changes = {Requantize{"round", 4, ValueRange{0, 6}}},
      .pairs = {{.name = "stem",
                 .metatype = Metatype::Convolution,
                 .matched_by = MatchEvidence::Weights,
                 .confidence = Confidence::High,
                 .nodes = {{{0}, {0, 1}}},
                 .operators = {{0, 0}},
                 .results = {{"conv", "round"}},
                 .differences = {SettingsDiffer{
                     "", "stride", {SettingValue{std::int64_t{1}}, SettingValue{std::int64_t{2}}}}},
                 .status = DiffStatus::Changed}},
      .outputs = {{"conv", "round"}},
      .output_names = {"scores"},
      .interface_differences = {{.kind = InterfaceDifference::Kind::StateUpdate, .name = "cache"}},
      .origin = StructureOrigin{{Hash{0xa}, Hash{0xb}}}};
  // The reference is (10, 0), and the candidate (9, 0).
  const Measurement result = measurement_of({.signal = 100,
                                             .candidate_energy = 81,
                                             .product = 90,
                                             .noise = 1,
                                             .totals = {10, 9},
                                             .max_error = 1,
                                             .elements = 2});
  candidate.measurements = {
      .pairs = {{.results = {{.problem =
                                  Problem{Problem::Reason::ShapesDiffer, {{{2, 4}, {1, 4}}}}}}}},
      .outputs = {result}};
  Measurement& output = candidate.measurements.outputs[0];
  output.correlation.reset();
  output.worst_channel = {1, 3, 4, 12.5};
  output.parts = {{.sqnr = Sqnr{7}, .elements = 1, .source = "stem"}};
  candidate.diagnosis = {
      .sensitivity = {1,
                      {{Sqnr{20}, 100, 1, {{Sqnr{7}}}}},
                      {{.without = {{Sqnr{{}, true}, 100, 0}}}}},
      .findings = {
          {Cause::Resolution,
           {"round"},
           0,
           120,
           0,
           QuantizerEvidence{.own = Sqnr{20}, .output_with = {20}, .output_without = {{}, true}}}}};
  candidate.diagnosis.findings[0].fix = {{Requantize{"round", 16}}, Sqnr{68}};
  candidate.measurements.metrics = {{.kind = MetricKind::Top5Accuracy,
                                     .has_ground_truth = true,
                                     .reference = 0.75,
                                     .candidate = 0.5,
                                     .change = -0.25,
                                     .interval = Interval{-0.75, 0.25},
                                     .examples = 4,
                                     .within_chance = true,
                                     .examples_to_settle = 40}};
  candidate.measurements.answers = {
      .examples = 4,
      .changed = 1,
      .changed_examples = {{.example = 2, .answers = {1, 3}, .label = 1, .file = "0.pt", .row = 2}},
      .classes = {{1, 4, {3, 2}}}};
  return {.samples = 1,
          .source = {"inputs"},
          .reference = {.path = "a.pt2",
                        .format = "test",
                        .weight_bytes = 64,
                        .nodes = {convolution(1)},
                        .outputs = {{0}}},
          .candidates = {candidate},
          .weights_compared = true};
}

constexpr const char* small_report_json = R"json({
  "format": 1, "samples": 1, "inputs": "inputs", "example_inputs": false,
  "random_samples": 0, "seed": 0, "sample_limit": 0, "sample_files": [],
  "pictures": {"crop_share": 0.875, "size": 224,
               "mean": [0.485, 0.456, 0.406], "deviation": [0.229, 0.224, 0.225],
               "interpolation": "bilinear", "crop_mode": "center"},
  "ignored_label": -100, "ignore_padding": false,
  "partial": false, "weights_compared": true, "warnings": [], "pairings": [], "notes": [],
  "reference": {
    "path": "a.pt2", "quantizers": [], "unrunnable": [],
    "graph": {"saved_by": "test", "weight_bytes": 64, "modules": [], "outputs": [["conv", 0]],
      "nodes": [{
        "name": "conv", "operator": "aten::conv1d", "canonical": "aten::convolution",
        "metatype": "convolution", "module": "stem", "weights": [], "inputs": [],
        "arguments": [["stride", "1"]], "argument_values": [1],
        "results": [{"name": "conv", "dtype": "float32", "shape": "(s0)x4", "sizes": ["s0", 4]}]}]}},
  "candidates": [{
    "path": "b.pt2", "unrunnable": [], "unrelated": false, "rewired_outputs": [], "modules": [],
    "unmatched": {"reference": [], "candidate": []},
    "interface_differences": [{"kind": "state_update", "name": "cache"}],
    "graph": {"saved_by": "test", "weight_bytes": 16, "modules": [], "outputs": [["round", 0]],
      "nodes": [{
        "name": "conv", "operator": "aten::conv1d", "canonical": "aten::convolution",
        "metatype": "convolution", "module": "stem", "weights": [], "inputs": [],
        "arguments": [["stride", "2"]], "argument_values": [2],
        "results": [{"name": "conv", "dtype": "float32", "shape": "(s0)x4", "sizes": ["s0", 4]}]
      }, {
        "name": "round", "operator": "aten::fake_quantize", "canonical": "round",
        "metatype": "quantize", "kind": "quantizer", "arguments": [], "weights": [],
        "inputs": [["conv", 0]], "results": []}]},
    "origin": {
      "structure": {"models": ["000000000000000a", "000000000000000b"],
                    "matching": "0000000000000000", "changes": "0000000000000000"},
      "diagnosis": {"objective": {}}},
    "verdict": {"health": "bad", "headline": "With the what-if, b.pt2 loses 25.0 points of top-5 accuracy, which is within chance",
                "detail": "Hypothetical figures: requantize stem:output with 4 bits over 0 to 6."},
    "metrics": [{"name": "top5_accuracy", "output": 0, "reference": 0.75, "candidate": 0.5, "change": -0.25,
                 "interval": [-0.75, 0.25], "examples": 4, "has_ground_truth": true, "within_chance": true,
                 "examples_to_settle": 40}],
    "answers": {"output": 0, "examples": 4, "changed": 1,
      "changed_examples": [{"example": 2, "file": "0.pt", "row": 2, "reference": 1, "candidate": 3, "label": 1}],
      "classes": [{"label": 1, "examples": 4, "reference_right": 3, "candidate_right": 2}]},
    "hypothesis": [{"action": "requantize", "target": "round", "bits": 4, "low": 0, "high": 6}],
    "outputs": [{"sqnr_db": 20, "exact": false}],
    "output_results": [{
      "reference": {"value": "conv"}, "candidate": {"value": "round"},
      "name": "scores", "activation": {"sqnr_db": 20, "exact": false},
      "parts": [{"source": "stem", "figure": {"sqnr_db": 7, "exact": false}, "statistics": {
        "elements": 1, "masked": 0, "non_finite": 0, "mismatched": 0, "worst_samples": []}}],
      "statistics": {
        "elements": 2, "masked": 0, "non_finite": 0, "mismatched": 0, "worst_samples": [],
        "cosine": 1, "mean_squared_error": 0.5, "max_error": 1,
        "worst_channel": {"axis": 1, "channel": 3, "count": 4, "sqnr_db": 12.5},
        "sums": {"signal": 100, "noise": 1, "candidate_energy": 81, "product": 90,
                 "reference_total": 10, "candidate_total": 9, "max_error": 1}}}],
    "pairs": [{
      "name": "stem", "metatype": "convolution", "matched_by": "weights", "confidence": "high",
      "reference": {"nodes": ["conv"], "modules": ["stem"], "value": "conv"},
      "candidate": {"nodes": ["conv", "round"], "modules": ["stem", ""], "value": "round"},
      "operators": [["conv", "conv"]],
      "statistics": {
        "elements": 0, "masked": 0, "non_finite": 0, "mismatched": 0, "worst_samples": [],
        "problem": "the shapes differ: 2x4 against 1x4",
        "reason": "shapes_differ", "sizes": [[2, 4], [1, 4]]},
      "change": "changed",
      "differences": [{"kind": "arguments", "text": "stride 1 -> 2",
                       "of": "argument", "name": "stride", "reference": 1, "candidate": 2}]}],
    "quantizers": [{
      "name": "round", "label": "stem:output",
      "nodes": ["round"], "kind": "quantize-dequantize", "dtype": "uint8",
      "dynamic": false, "granularity": "tensor", "levels": 256, "scale": 0.5, "zero_point": 1,
      "low": -0.5, "high": 127, "lowest_level": 0, "highest_level": 255,
      "bits": 8, "mismatch": {"scale_ratio": 2, "zero_point_shift": 0},
      "output_without": {"sqnr_db": null, "exact": true},
      "outputs_without": [{"sqnr_db": null, "exact": true, "signal": 100}]}],
    "sensitivity_samples": 1,
    "swept_output": {"sqnr_db": 20, "exact": false},
    "swept_outputs": [{"sqnr_db": 20, "exact": false, "signal": 100, "noise": 1,
                       "parts": [{"sqnr_db": 7, "exact": false}]}],
    "findings": [{
      "cause": "resolution", "nodes": ["round"], "quantizer": 0, "gain_db": 120, "output": 0,
      "message": "The quantizer after stem rounds too coarsely: its SQNR is 20.0 dB. Without this quantizer, the output goes from 20.0 dB to exact.",
      "remedy": "Narrow its range by calibrating on samples like these, give it more bits, or do not quantize this tensor. With 16 bits, the output measures 68.0 dB.",
      "fix": {"changes": [{"action": "requantize", "target": "round", "bits": 16}],
              "output": {"sqnr_db": 68, "exact": false}},
      "evidence": {
        "of": "quantizer", "own": {"sqnr_db": 20, "exact": false},
        "clipped_share": 0, "clipping_share": 0, "channel_count": 0, "outliers": [],
        "peak_ratio": 0, "typical_db": 0,
        "output_with": {"sqnr_db": 20, "exact": false},
        "output_without": {"sqnr_db": null, "exact": true}}}]}]
})json";

}  // namespace

class ReportTest : public QObject {
  Q_OBJECT

 private slots:
  void has_exactly_the_documented_keys() {
    const QJsonValue literal = parsed(small_report_json);
    QCOMPARE(literal["format"], 1);
    for (const Report& report : {small_report(), parse_report(small_report_json).report}) {
      const QJsonValue written = parsed(report_json(report));
      QCOMPARE(first_missing(literal, written), "");
      QCOMPARE(first_missing(written, literal), "");
    }
  }

  void comes_back_whole() {
    const Annotations annotations{
        {{{none, "conv2d"}, "größe\n\"two\""}, {{0, "conv2d_1"}, "theirs"}},
        View{{0, true, true},
             ColourBy::MaxError,
             {5, 15},
             {"body"},
             NodeKey{none, "x"},
             1.5,
             {1, 2, 3, 4}}};
    for (const char* name : {"residual", "edited", "mixture", "markup"}) {
      const std::filesystem::path folder = fixture(name);
      for (const auto& files : {std::vector{folder / "reference.pt2", folder / "candidate.pt2"},
                                {folder / "candidate.pt2"}}) {
        const std::string json = report_json(
            Study(files).run(
                {.samples = {folder / "inputs"}, .depth = Depth::Isolation, .target_db = 45}),
            annotations);
        const SavedReport saved = parse_report(json);
        QVERIFY(saved.annotations.notes == annotations.notes);
        QVERIFY(report_json(saved.report, saved.annotations) == json);
      }
    }
  }

  void settings_and_sums_that_json_lacks_come_back() {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    Report report = small_report();
    const std::vector<Setting> settings = report.reference.nodes[0].settings = {
        {"fill", {-infinity}},
        {"none", {}},
        {"text", {std::string("None")}},
        {"dtype", {DType::BFloat16}},
        {"layout", {Option{"strided"}}},
        {"z", {std::complex(1.0, -2.0)}},
        {"sizes", {SettingValue::List{{ValueSource::Dynamic}, {std::int64_t{-1}}, {true}}}}};
    report.candidates[0].measurements.outputs[0] =
        measurement_of({.signal = infinity, .elements = 1});
    const Report read = parse_report(report_json(report)).report;
    QVERIFY(read.reference.nodes[0].settings == settings);
    QCOMPARE(read.candidates[0].measurements.outputs[0].sums.value_or(ErrorSums()).signal,
             infinity);
  }

  void a_released_report_is_saved_again_with_all_that_it_held() {
    for (const char* name :
         {"format_1.json", "format_1_edited.json", "alone.json", "not_run.json"}) {
      QFile file(QString(SEEDS "/report/") + name);
      QVERIFY(file.open(QIODevice::ReadOnly));
      const std::string released = file.readAll().toStdString();
      const SavedReport saved = parse_report(released);
      const std::string again = report_json(saved.report, saved.annotations);
      QCOMPARE(first_missing(parsed(released), parsed(again), name), "");
      const SavedReport twice = parse_report(again);
      QVERIFY(report_json(twice.report, twice.annotations) == again);
    }
  }

  void a_released_reports_text_gives_back_its_values() {
    QVERIFY(shape_from_text("8x(Max(1, s0))x64") == (Shape{{8}, {.symbol = "Max(1, s0)"}, {64}}));
    QVERIFY(shape_from_text("(2*s0)") == Shape{{.symbol = "2*s0"}});
    QVERIFY(shape_from_text("scalar").empty());
    const SettingValue axes{SettingValue::List{{std::int64_t{0}}, {std::int64_t{-1}}}};
    QVERIFY(setting_from_text("[0, -1]") == axes);
    QCOMPARE(setting_text(setting_from_text("[1e-05, dynamic]")), "[1e-05, dynamic]");
    QCOMPARE(count_from_caution("Gains and recipes rest on only 40 output values, so"), 40);
  }

  // PyTorch's figure is for all samples. Reports of one sample each must add up to it.
  void the_sums_of_several_reports_merge() {
    const std::filesystem::path folder = fixture("residual");
    const Study study({folder / "reference.pt2", folder / "candidate.pt2"});
    ErrorSums total;
    std::set<std::uint64_t> sample_hashes;
    for (const auto& sample : std::filesystem::directory_iterator(folder / "inputs")) {
      const Measurements part = parse_report(report_json(study.run({.samples = {sample}})))
                                    .report.candidates[0]
                                    .measurements;
      total += part.outputs[0].sums.value_or(ErrorSums());
      QVERIFY(
          sample_hashes.insert(part.origin.value_or(MeasurementsOrigin()).samples.value).second);
    }
    QCOMPARE_GT(sample_hashes.size(), 1);
    const double db = measurement_of(total).sqnr.value_or(Sqnr()).db.value_or(0);
    QCOMPARE_LT(std::abs(db - expected("residual/output")), 0.01);
  }
};

const bool report_suite = suite<ReportTest>();

}  // namespace twinlens

#include "report_test.moc"
