// The verdict, on reports of a few lines. It must never call a candidate close that is not.
#include <QTest>

#include "core/text/markdown.h"
#include "core/text/verdict.h"
#include "tests/suites.h"

namespace twinlens {
namespace {

Measurement with_sqnr(double db) { return {.sqnr = Sqnr{db}, .elements = 1000}; }

// A run of "b" against "a" that gave these outputs.
Report run_with(std::vector<Measurement> outputs) {
  Report report{.samples = 4, .reference = {.path = "a"}, .weights_compared = true};
  Comparison& comparison = report.candidates.emplace_back();
  comparison.structure.model.path = "b";
  comparison.structure.outputs.resize(outputs.size());
  comparison.measurements.outputs = std::move(outputs);
  return report;
}

// Adds a layer with a quantizer, whose result has this SQNR after this drop.
void add_layer(Report& report, const std::string& name, double db, double drop_db) {
  Comparison& comparison = report.candidates[0];
  const std::size_t node = report.reference.nodes.size();
  report.reference.nodes.push_back({.name = name});
  comparison.structure.model.nodes.push_back({.name = name});
  comparison.structure.model.quantizers.push_back(
      {.name = name, .kind = QuantizerKind::Weight, .nodes = {node}});
  comparison.structure.pairs.push_back(
      {.name = name, .nodes = {{{node}, {node}}}, .operators = {{node, node}}});
  comparison.measurements.pairs.push_back({.results = {with_sqnr(db)}, .drop_db = drop_db});
}

Verdict verdict_on(const Report& report) { return verdict_of(report, report.candidates[0]); }
Health health_of(std::vector<Measurement> outputs) {
  return verdict_on(run_with(std::move(outputs))).health;
}

}  // namespace

class VerdictTest : public QObject {
  Q_OBJECT

 private slots:
  void goes_by_the_worst_output_and_the_bands() {
    QCOMPARE(health_of({with_sqnr(45), with_sqnr(9.9)}), Health::Bad);
    QCOMPARE(health_of({with_sqnr(19.9)}), Health::Doubtful);
    QCOMPARE(health_of({with_sqnr(20)}), Health::Fair);
    QCOMPARE(health_of({with_sqnr(30)}), Health::Good);
    const Report report = run_with({with_sqnr(30)});
    QCOMPARE(verdict_on(report).headline, "b is close to a");
    QCOMPARE(verdict_of(report, report.candidates[0], {35, 40}).headline, "b is far from a");
    QCOMPARE(verdict_on(run_with({{.sqnr = Sqnr{.exact = true}}})).headline,
             "b gives the same outputs as a");
  }

  void a_metric_leads_and_never_hides_a_poor_output() {
    const auto with = [](double db, double change, bool within_chance) {
      Report report = run_with({with_sqnr(db)});
      report.candidates[0].measurements.metrics = {{.has_ground_truth = true,
                                                    .reference = 0.9,
                                                    .candidate = 0.9 + change,
                                                    .change = change,
                                                    .interval = Interval{-0.2, 0.1},
                                                    .examples = 50,
                                                    .within_chance = within_chance,
                                                    .examples_to_settle = 700}};
      return verdict_on(report);
    };
    QCOMPARE(with(40, -0.1, false).headline, "b loses 10.0 points of accuracy");
    QCOMPARE(with(40, -0.1, false).health, Health::Bad);
    QCOMPARE(with(40, -0.1, false).figures[0].value, "90% → 80%");
    QCOMPARE(with(40, -0.02, true).headline,
             "b loses 2.0 points of accuracy, which is within chance");
    QCOMPARE(with(40, -0.02, true).health, Health::Fair);
    QVERIFY(with(40, -0.02, true).detail.ends_with("about 700 would settle it."));
    QCOMPARE(with(40, 0, true).health, Health::Good);
    QCOMPARE(with(5, 0, true).headline,
             "b has the same accuracy as a, but its outputs differ noticeably");
    QCOMPARE(with(5, 0, true).health, Health::Bad);
  }

  void a_good_output_hides_nothing() {
    Measurement with_bad_part = with_sqnr(50);
    with_bad_part.parts = {with_sqnr(50), with_sqnr(2)};
    QCOMPARE(health_of({with_bad_part}), Health::Bad);
    QCOMPARE(health_of({{.sqnr = Sqnr{50.0}, .mismatched = 1}}), Health::Bad);
    QCOMPARE(health_of({with_sqnr(50), {.sqnr = Sqnr()}}), Health::Bad);
    QCOMPARE(health_of({with_sqnr(50), {.agreement = 0.5}}), Health::Doubtful);
    QCOMPARE(health_of({with_sqnr(50), {.problem = Problem()}}), Health::Doubtful);
    QCOMPARE(health_of({}), Health::Doubtful);
    Report partial = run_with({with_sqnr(50)});
    partial.partial = true;
    QCOMPARE(verdict_on(partial).health, Health::Doubtful);
    const Verdict flipped = verdict_on(run_with({{.sqnr = Sqnr{50.0}, .top1_agreement = 0.75}}));
    QCOMPARE(flipped.headline, "b is close to a, but changes 25% of its predictions");
    QCOMPARE(flipped.health, Health::Fair);
  }

  void sampled_weights_are_not_called_the_same() {
    Report report = run_with({});
    report.samples = 0;
    QCOMPARE(verdict_on(report).headline, "b has the same graph and weights as a");
    report.weights_compared = false;
    QCOMPARE(verdict_on(report).headline, "b has the same graph as a");
    QCOMPARE(verdict_on(report).health, Health::Unmeasured);
  }

  void points_to_one_place_or_to_none() {
    Report report = run_with({with_sqnr(12)});
    add_layer(report, "first", 40, 0);
    add_layer(report, "second", 15, 25);
    QCOMPARE(verdict_on(report).detail, "The SQNR drops most at second: by 25.0 dB, to 15.0 dB.");
    QCOMPARE(verdict_on(report).next, NextStep::Diagnose);

    Report healthy = report;
    healthy.candidates[0].measurements.outputs = {with_sqnr(35)};
    QVERIFY(!verdict_on(healthy).pair && !verdict_on(healthy).finding);

    report.candidates[0].diagnosis.findings = {
        {.cause = Cause::Clipping, .quantizer = 0, .fix = Fix()}};
    const Verdict diagnosed = verdict_on(report);
    QCOMPARE(diagnosed.detail, "Values are clipped at first:weight.");
    QVERIFY(diagnosed.finding == 0U && !diagnosed.pair);
    QCOMPARE(diagnosed.next, NextStep::TryFix);
  }

  void the_size_of_the_file_is_not_passed_off_as_a_what_ifs() {
    Report report = run_with({with_sqnr(40)});
    report.candidates[0].structure.changes = {KeepInFloat{"fc"}};
    QCOMPARE(verdict_on(report).figures.back().note, "without the what-if");
  }

  void markdown_shows_text_as_it_is() {
    const std::array notes{NamedNote{"_a_b_|", "[x](y) @team\n<b>`"}};
    QVERIFY(report_markdown(run_with({with_sqnr(40)}), {}, notes)
                .ends_with("- On **\\_a_b\\_\\|**: \\[x\\](y) @&#8288;team \\<b\\>\\`\n"));
  }
};

const bool verdict_suite = suite<VerdictTest>();

}  // namespace twinlens

#include "verdict_test.moc"
