// Asks how thorough a diagnosis should be, and what it goes by.
#include <QCheckBox>
#include <algorithm>

#include "core/diagnose/sample_size.h"
#include "core/text/key_figures.h"
#include "core/text/metric_text.h"
#include "ui/paint/text.h"
#include "ui/window/dialogs/drop_field.h"
#include "ui/window/dialogs/form_dialog.h"
#include "ui/window/dialogs/questions.h"

namespace twinlens {
namespace {

class DiagnosisDialog : public FormDialog {
 public:
  DiagnosisDialog(QWidget* parent, const Outline& outline, std::string module, bool wants_recipe,
                  AnalysisRunner& analysis)
      : FormDialog(parent, "Diagnose"), module_(std::move(module)) {
    const Report& report = *outline.report;
    const RunOptions& last = analysis.last_diagnosis();
    explain(QString(report.has_what_if()
                        ? "This ends the what-if, and diagnoses the unchanged candidate. "
                        : "") +
            "Each choice includes those above it. The last two rerun the model for every "
            "quantizer, which takes long and seldom changes the findings. A recipe is checked on "
            "the samples beyond the "
            "limit.");
    add("&Measure:", "depth_of_diagnosis", depth_);
    add_choice(*depth_, "The error that each pair makes itself", Depth::Local);
    add_choice(*depth_, "Each quantizer's clipping, levels and channels", Depth::Quantizers);
    add_choice(*depth_, "The findings and their fixes", Depth::Findings);
    add_choice(*depth_, "The output with each quantizer bypassed", Depth::Sensitivity);
    add_choice(*depth_, "The output with each quantizer alone", Depth::Isolation);
    set_choice(*depth_, last.depth);
    add_objectives(report, outline.comparison());
    const std::size_t usual = samples_for_a_sweep(report);
    limit_ = add_number("&Samples to use, at most:", "sweep_limit",
                        report.samples > usual ? static_cast<double>(usual) : 0, 0, 1e6);
    limit_->setSpecialValueText("All");
    whole_->setText("Local error of " + plain(module_).replace('&', "&&") + " as a whole");
    form().setRowVisible(add("", "whole_module", whole_), !module_.empty());
    add("", "search_recipe", searches_)->setChecked(wants_recipe || last.has_target());
    target_ =
        add_number("&Target output SQNR:", "target", last.target_db.value_or(30), -100, 300, 1);
    target_->setSuffix(" dB");
    drop_ = add_number("&Largest drop:", "target_drop", 0, 0, 1e9, 4);
    connect(searches_, &QCheckBox::toggled, this, &DiagnosisDialog::enable_target);
    connect(objective_, &QComboBox::currentIndexChanged, this, &DiagnosisDialog::show_target);
    enable_target();
    show_target();
    ask("Diagnose", [this, &analysis] { analysis.diagnose(chosen()); });
  }

 private:
  // It starts at the metric that leads the verdict.
  void add_objectives(const Report& report, const Comparison& comparison) {
    add("&Judge by:", "objective", objective_)->addItem("The SQNR of every output");
    for (const Metric& metric : comparison.measurements.metrics) {
      if (!metric.reference) continue;
      metrics_.push_back(metric);
      objective_->addItem(plain(metric_title(metric, comparison.structure)));
      if (&metric == leading_metric(report, comparison)) {
        objective_->setCurrentIndex(objective_->count() - 1);
      }
    }
    form().setRowVisible(objective_, !metrics_.empty());
  }

  const Metric* chosen_metric() const {
    const int index = objective_->currentIndex();
    return index > 0 ? &metrics_[static_cast<std::size_t>(index) - 1] : nullptr;
  }

  void enable_target() {
    for (QWidget* field : {target_, drop_}) field->setEnabled(searches_->isChecked());
  }

  void show_target() {
    const Metric* chosen = chosen_metric();
    form().setRowVisible(target_, chosen == nullptr);
    form().setRowVisible(drop_, chosen != nullptr);
    if (chosen != nullptr) show_drop(*drop_, *chosen);
  }

  RunOptions chosen() const {
    RunOptions options{.depth = choice_in<Depth>(*depth_),
                       .sweep_limit = static_cast<std::size_t>(limit_->value())};
    if (whole_->isChecked()) options.modules = {module_};
    if (const Metric* judged = chosen_metric()) {
      options.objective = {judged->output, judged->kind};
      if (searches_->isChecked()) options.target_drop = drop_in(*drop_, *judged);
    } else if (searches_->isChecked()) {
      options.target_db = target_->value();
    }
    return options;
  }

  std::string module_;
  std::vector<Metric> metrics_;
  QComboBox* depth_ = new QComboBox;
  QComboBox* objective_ = new QComboBox;
  QCheckBox* whole_ = new QCheckBox;
  QCheckBox* searches_ = new QCheckBox("Search for layers to leave in &float or give more bits");
  QDoubleSpinBox* limit_ = nullptr;
  QDoubleSpinBox* target_ = nullptr;
  QDoubleSpinBox* drop_ = nullptr;
};

}  // namespace

void ask_for_diagnosis(QWidget* parent, const Outline& outline, const std::string& module,
                       bool wants_recipe, AnalysisRunner& analysis) {
  new DiagnosisDialog(parent, outline, module, wants_recipe, analysis);
}

}  // namespace twinlens
