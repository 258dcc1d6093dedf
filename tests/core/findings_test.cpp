// The rules for findings, on results of a few lines. docs/diagnosing.md states the rules.
#include <QTest>

#include "core/diagnose/explanation.h"
#include "core/diagnose/findings.h"
#include "core/diagnose/objective.h"
#include "core/diagnose/reuse.h"
#include "core/diagnose/sample_size.h"
#include "core/diagnose/sensitivity.h"
#include "core/text/finding_text.h"
#include "tests/suites.h"

namespace twinlens {
namespace {

Measurement measured(double db) { return {.sqnr = Sqnr{db}, .elements = 1000}; }

OutputFigures outputs(std::initializer_list<double> dbs) {
  OutputFigures figures;
  for (const double db : dbs) figures.push_back({Sqnr{db}});
  return figures;
}

// A chain of layers, each with one quantizer, whose outputs have these SQNRs.
struct Chain : Comparison {
  explicit Chain(std::initializer_list<double> output_dbs) {
    structure.outputs.resize(output_dbs.size());
    for (const double db : output_dbs) measurements.outputs.push_back(measured(db));
    diagnosis.sensitivity = {.samples = 8, .baseline = outputs(output_dbs)};
  }

  // Adds a layer with no quantizer, and returns its operator.
  NodeInfo& add_layer(const std::string& name) {
    const std::size_t node = structure.model.nodes.size();
    structure.pairs.push_back(
        {.name = name, .nodes = {{{node}, {node}}}, .operators = {{node, node}}});
    measurements.pairs.push_back({.results = {measured(30)}});
    return structure.model.nodes.emplace_back(NodeInfo{.name = name});
  }

  // Adds a layer whose result is rounded to 256 levels from 0 to 25.5, or whose weight is rounded.
  // Bypassing that quantizer gives the outputs `without`.
  QuantizerFigures& add(const std::string& name, double own_db,
                        std::initializer_list<double> without,
                        QuantizerKind kind = QuantizerKind::Fake) {
    add_layer(name);
    std::vector<NodeInfo>& nodes = structure.model.nodes;
    if (kind != QuantizerKind::Weight) {
      structure.pairs.back().nodes[Candidate].push_back(nodes.size());
      nodes.push_back({.name = "round_" + name, .kind = NodeKind::Quantizer});
    }
    structure.model.quantizers.push_back({.name = nodes.back().name,
                                          .kind = kind,
                                          .nodes = {nodes.size() - 1},
                                          .granularity = Granularity::Tensor,
                                          .grid = Grid{0.1, 0, 0, 255},
                                          .levels = 256});
    diagnosis.sensitivity.quantizers.push_back({outputs(without)});
    return measurements.quantizers.emplace_back(QuantizerFigures{.noise = measured(own_db)});
  }

  std::vector<Cause> causes() const {
    std::vector<Cause> all;
    for (const Finding& finding : find_causes(*this)) all.push_back(finding.cause);
    return all;
  }

  // The findings, where each trial gives the one output whatever `db_of` says.
  std::vector<Finding> explained(const std::function<double(const Trial&)>& db_of) const {
    return explain_outputs(structure.model, *this, [&](const std::vector<Trial>& trials) {
      std::vector<OutputFigures> figures(trials.size());
      std::ranges::transform(trials, figures.begin(),
                             [&](const Trial& trial) { return outputs({db_of(trial)}); });
      return figures;
    });
  }

  std::string first_message() const { return finding_message(find_causes(*this).at(0), structure); }
};

// 64 channels that fill the range up to `high`, of which channel 7 is 50 times the median one.
Channels one_outlier(double high) {
  return {
      .count = 64, .low = {0}, .high = {high}, .outliers = {7}, .peak_ratio = 50, .typical_db = 9};
}

using Causes = std::vector<Cause>;

}  // namespace

class FindingsTest : public QObject {
  Q_OBJECT

 private slots:
  void clipping_is_noise_from_beyond_the_range() {
    Chain chain{12};
    chain.add("fc", 4, {40})
        .set_clipping({.elements = 100, .clipped = 25, .noise = 10, .clipping_noise = 9});
    QCOMPARE(chain.causes(), Causes{Cause::Clipping});
    QCOMPARE(find_causes(chain)[0].nodes, std::vector<std::string>{"round_fc"});
    QCOMPARE(find_causes(chain)[0].gain_db, 28.0);
    QCOMPARE(
        chain.first_message(),
        "The quantizer after fc clips 25% of its values, which makes 90% of its noise. Its SQNR "
        "is 4.0 dB. Without this quantizer, the output goes from 12.0 dB to 40.0 dB.");
  }

  void other_noise_is_resolution() {
    Chain chain{12};
    QuantizerFigures& figures = chain.add("fc", 10, {40});
    figures.set_clipping({.elements = 100, .clipped = 1, .noise = 10, .clipping_noise = 4});
    figures.levels_used = 5;
    QCOMPARE(chain.causes(), Causes{Cause::Resolution});
    QVERIFY(chain.first_message().find("it uses 5 levels of 256") != std::string::npos);
  }

  void outliers_outrank_resolution_only_if_they_set_the_range() {
    Chain chain{12};
    QuantizerFigures& figures = chain.add("fc", 10, {40});
    figures.channels = one_outlier(25);
    QCOMPARE(chain.causes(), Causes{Cause::OutlierChannels});
    QVERIFY(chain.first_message().find("channel 7 (of 64)") != std::string::npos);
    figures.channels = one_outlier(2);
    QCOMPARE(chain.causes(), Causes{Cause::Resolution});
  }

  void only_a_weight_with_one_scale_is_told_to_use_more() {
    Chain chain{12};
    chain.add("fc", 10, {40}, QuantizerKind::Weight).channels = one_outlier(25);
    QCOMPARE(chain.causes(), Causes{Cause::PerTensorWeights});
    QVERIFY(chain.first_message().starts_with("The weight of fc "));
    chain.structure.model.quantizers[0].granularity = Granularity::Channel;
    QCOMPARE(chain.causes(), Causes{Cause::Resolution});
  }

  void a_quiet_quantizer_is_blamed_only_for_a_bad_output() {
    Chain bad{19};
    bad.add("fc", 40, {35});
    QCOMPARE(bad.causes(), Causes{Cause::Sensitive});
    Chain good{21};
    good.add("fc", 40, {35});
    QCOMPARE(good.causes(), Causes());
    QVERIFY(gains_without_cause(good, 0));
  }

  void findings_need_three_decibels_and_go_by_gain() {
    Chain chain{10};
    chain.add("small", 5, {12.9});
    chain.add("medium", 5, {13});
    chain.add("large", 5, {30});
    const std::vector<Finding> findings = find_causes(chain);
    QCOMPARE(findings.size(), 2);
    QCOMPARE(findings[0].quantizer, 2);
    QCOMPARE(findings[1].quantizer, 1);
  }

  void a_group_is_one_finding_on_its_noisiest_member() {
    Chain chain{10};
    chain.add("pool", 60, {10});
    chain.add("conv", 8, {10});
    for (const std::size_t member : {0, 1}) {
      chain.structure.model.quantizers[member].group = 0;
      chain.diagnosis.sensitivity.quantizers[member].without_group = outputs({35});
    }
    chain.diagnosis.findings = find_causes(chain);
    QCOMPARE(chain.causes(), Causes{Cause::Resolution});
    QCOMPARE(chain.diagnosis.findings[0].nodes,
             (std::vector<std::string>{"round_conv", "round_pool"}));
    QCOMPARE(finding_on(chain, 0), 0);
  }

  void every_output_is_judged_unless_one_is_chosen() {
    Chain chain{45, 8};
    chain.add("depth", 5, {45, 38});
    QCOMPARE(find_causes(chain).at(0).output, 1);
    QVERIFY(chain.first_message().ends_with("output 1 goes from 8.0 dB to 38.0 dB."));
    chain.diagnosis.origin.objective.output = 0;
    QCOMPARE(chain.causes(), Causes());
  }

  void a_part_is_judged_like_an_output() {
    Chain chain{45};
    chain.add("join", 45, {46});
    chain.diagnosis.sensitivity.baseline[0].parts = outputs({45, 1});
    chain.diagnosis.sensitivity.quantizers[0].without[0].parts = outputs({46, 41});
    QVERIFY(chain.first_message().ends_with("part 1 of the output goes from 1.0 dB to 41.0 dB."));
    QCOMPARE(worst_judged(chain.diagnosis.sensitivity.baseline, std::vector<std::size_t>{0}),
             Sqnr{1});
    chain.measurements.outputs[0].parts = {measured(45), measured(1)};
    QCOMPARE(outputs_below(chain.measurements.outputs, 35).size(), 1);
  }

  void a_cause_that_explains_others_comes_first_whatever_its_gain() {
    Chain chain{10};
    chain.add("coarse", 5, {30});
    chain.add("default", 5, {14});
    chain.structure.model.quantizers[1].grid = Grid{1, 0, 0, 255};
    const std::vector<Finding> findings = chain.explained([](const Trial&) { return 14; });
    QCOMPARE(findings.size(), 2);
    QCOMPARE(findings[0].cause, Cause::Uncalibrated);
    QCOMPARE(findings[1].cause, Cause::Resolution);
  }

  void the_cheapest_fix_that_helps_is_the_one_promised() {
    Chain chain{10};
    chain.add("fc", 5, {50}).input_range = {0, 2};
    const auto fix_where = [&](double new_range_db, double more_bits_db) {
      return chain
          .explained([&](const Trial& trial) {
            return std::get<Requantize>(trial.at(0)).range ? new_range_db : more_bits_db;
          })
          .at(0)
          .fix;
    };
    QCOMPARE(fix_where(45, 50).value_or(Fix()).output, Sqnr{45});
    QCOMPARE(fix_where(20, 50).value_or(Fix()).output, Sqnr{50});
    QVERIFY(!fix_where(11, 12));
  }

  void a_low_output_always_gets_an_explanation() {
    Chain chain{10};
    for (int at = 0; at < 12; ++at) chain.add("fc" + std::to_string(at), at < 3 ? 10 : 40, {11});
    const auto first_where = [&](std::size_t enough) {
      return chain.explained([&](const Trial& trial) { return trial.size() >= enough ? 40 : 11; })
          .at(0);
    };
    QCOMPARE(first_where(3).cause, Cause::Shared);
    QCOMPARE(first_where(3).members, (std::vector<std::size_t>{0, 1, 2}));
    QCOMPARE(first_where(12).cause, Cause::Spread);
    QCOMPARE(first_where(13).cause, Cause::Edited);
  }

  void a_larger_gain_on_a_good_output_does_not_hide_a_bad_one() {
    Chain chain{50, 10};
    chain.add("trunk", 40, {70, 15});
    QCOMPARE(chain.causes(), Causes{Cause::Sensitive});
    QCOMPARE(find_causes(chain)[0].gain_db, 5.0);
  }

  void nothing_is_blamed_at_a_doubtful_pair_or_in_an_unrelated_model() {
    Chain chain{10};
    chain.add("fc", 5, {40});
    chain.measurements.pairs[0].is_doubtful = true;
    QCOMPARE(chain.causes(), Causes());
    chain.measurements.pairs[0].is_doubtful = false;
    chain.structure.unrelated = true;
    QCOMPARE(chain.causes(), Causes());
  }

  void the_first_nan_comes_before_any_gain() {
    Chain chain{10};
    chain.add("fc", 5, {40});
    for (const char* name : {"square", "later"}) {
      chain.add_layer(name).results = {{name, TensorType{DType::Float16}}};
      chain.measurements.pairs.back().results[0].mismatched = 3;
    }
    QCOMPARE(chain.causes(), (Causes{Cause::Overflow, Cause::Resolution}));
    QCOMPARE(find_causes(chain)[0].nodes, std::vector<std::string>{"square"});
    chain.structure.model.nodes[2].results[0].type = {DType::Float32};
    QCOMPARE(chain.causes()[0], Cause::NonFinite);
  }

  void a_float_layer_is_sized_by_its_own_type() {
    for (const auto& [dtype, bytes] :
         {std::pair(DType::Float64, 8000), {DType::Float32, 4000}, {DType::BFloat16, 2000}}) {
      Chain chain{40};
      chain.add("fc", 45, {40}, QuantizerKind::Weight);
      chain.add_layer("embedding").weights = {{"table", TensorType{dtype, {{100}, {10}}}}};
      chain.structure.pairs.back().weight = measured(100);
      chain.structure.model.weight_bytes = 20'000;
      QCOMPARE(chain.causes(), Causes{Cause::Unquantized});
      QCOMPARE(std::get<SizeEvidence>(find_causes(chain)[0].evidence).bytes, bytes);
      chain.structure.model.weight_bytes = 100'000;
      QCOMPARE(chain.causes(), Causes());
    }
  }

  void the_objective_skips_indices_but_not_nans() {
    const std::vector<Measurement> all{measured(30), {.agreement = 0.5}, {.mismatched = 1}};
    QCOMPARE(judged_outputs({}, all), (std::vector<std::size_t>{0, 2}));
    const OutputFigures figures{{Sqnr{30}}, {}, {}};
    QCOMPARE(worst_judged(figures, judged_outputs({}, all)), Sqnr());
    QCOMPARE(worst_judged(figures, judged_outputs({0}, all)), Sqnr{30});
    QCOMPARE(outputs_below(all, 25), (std::vector<std::size_t>{1, 2}));
  }

  void the_smallest_output_decides_whether_samples_are_enough() {
    Chain chain{30, 30};
    chain.add("fc", 40, {30, 30});
    chain.measurements.outputs[1].elements = 80;
    QCOMPARE(too_few_values({.samples = 8}, chain, 8), std::nullopt);
    QCOMPARE(too_few_values({.samples = 8}, chain, 4), 40);
  }

  void a_sweep_bypasses_each_quantizer_and_each_group() {
    Chain chain{30};
    for (const char* name : {"a", "b", "c"}) chain.add(name, 40, {30});
    chain.structure.model.quantizers[1].group = chain.structure.model.quantizers[2].group = 1;
    const SensitivityRuns runs(chain.structure, true);
    // Each run's figure is the set of bypassed quantizers, as a number with one bit for each.
    std::vector<OutputFigures> figures;
    for (const ChangeSet& variant : runs.variants()) {
      double bits = 0;
      for (const auto& [quantizer, rounding] : variant.quantizers) bits += 1U << quantizer;
      figures.push_back(outputs({bits}));
    }
    const std::vector<QuantizerEffect> effects = runs.effects(figures);
    QCOMPARE(sqnr_at(effects[2].without, 0), Sqnr{0b100});
    QCOMPARE(sqnr_at(effects[2].without_group, 0), Sqnr{0b110});
    QCOMPARE(sqnr_at(effects[2].alone, 0), Sqnr{0b011});
    QVERIFY(effects[0].without_group.empty());
  }

  void a_diagnosis_is_kept_only_for_the_same_files_and_samples() {
    const MeasurementsOrigin origin{{{Hash{1}, Hash{2}}}, Hash{3}};
    Chain earlier{10};
    earlier.diagnosis.origin.measurements = earlier.measurements.origin = origin;
    const auto is_kept = [&](const std::function<void(MeasurementsOrigin&)>& edit) {
      Comparison later;
      edit(later.measurements.origin.emplace(origin));
      return keep_diagnosis(earlier, later) && later.diagnosis.took_extra_runs();
    };
    QVERIFY(is_kept([](auto&) {}));
    QVERIFY(is_kept([](auto& other) { other.structure.changes = {9}; }));
    QVERIFY(!is_kept([](auto& other) { other.structure.models[Candidate] = {9}; }));
    QVERIFY(!is_kept([](auto& other) { other.structure.matching = {9}; }));
    QVERIFY(!is_kept([](auto& other) { other.samples = {9}; }));
    QVERIFY(!is_kept([](auto& other) { other.quantized_engine = "qnnpack"; }));
    earlier.diagnosis.origin.measurements.reset();
    QVERIFY(!is_kept([](auto&) {}));
  }
};

const bool findings_suite = suite<FindingsTest>();

}  // namespace twinlens

#include "findings_test.moc"
