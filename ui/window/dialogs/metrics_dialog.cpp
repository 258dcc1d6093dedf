// Asks where the labels come from, and which metrics to measure.
#include <QCheckBox>
#include <QGridLayout>
#include <algorithm>

#include "core/base/enum_names.h"
#include "core/text/metric_text.h"
#include "core/text/output_text.h"
#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/dialogs/form_dialog.h"
#include "ui/window/dialogs/questions.h"

namespace twinlens {
namespace {

class MetricsDialog : public FormDialog {
 public:
  MetricsDialog(QWidget* parent, const Comparison& comparison, const OpenModels& models,
                AnalysisRunner& analysis)
      : FormDialog(parent, "Labels and Metrics"), samples_(models.samples()) {
    explain(
        "Labels are taken from the samples if they hold any, or from class folders. A file of "
        "labels "
        "has one for each row: an array, or a text or CSV file. With no metric ticked, the outputs "
        "and the labels decide.");
    labels_->setObjectName("labels");
    labels_->setAccessibleName("File of labels");
    labels_->setPlaceholderText("From the samples");
    labels_->setText(path_text(samples_.labels));
    add_path("&Labels:", labels_, folder_for(models.files()), false)
        ->setEnabled(!samples_.path.empty());
    ignored_ = add_number("Label to i&gnore:", "ignored_label",
                          static_cast<double>(samples_.metrics.ignored_label), -1e9, 1e9);
    add_kinds();
    add_outputs(comparison.structure);
    add("", "ignore_padding", padding_)->setChecked(samples_.ignore_padding);
    ask("Run", [this, &analysis] { analysis.run_on(chosen()); });
  }

 private:
  // Those that need labels stand on the left.
  void add_kinds() {
    auto* grid = new QGridLayout(add("Metrics:", "", new QWidget));
    grid->setContentsMargins({});
    constexpr int rows = 6;
    for (int at = 0; const MetricKind kind : magic_enum::enum_values<MetricKind>()) {
      auto* box = new QCheckBox(plain(metric_name(kind).title));
      box->setObjectName(plain(enum_name(kind)));
      box->setToolTip(tooltip(plain(metric_name(kind).help)));
      box->setChecked(std::ranges::count(samples_.metrics.chosen, kind, &MetricChoice::kind) > 0);
      grid->addWidget(box, at % rows, at / rows);
      kinds_.emplace_back(kind, box);
      ++at;
    }
  }

  void add_outputs(const Structure& structure) {
    add("Of the &output:", "output", output_)->addItem("The first that fits");
    const std::string now =
        samples_.metrics.chosen.empty() ? "" : samples_.metrics.chosen[0].output;
    for (std::size_t at = 0; at < structure.outputs.size(); ++at) {
      output_->addItem(plain(capitalised(output_label(structure, at))));
      const bool has_name =
          !now.empty() && at < structure.output_names.size() && structure.output_names[at] == now;
      if (has_name || now == std::to_string(at)) output_->setCurrentIndex(output_->count() - 1);
    }
    form().setRowVisible(output_, structure.outputs.size() > 1);
    const auto update = [this] {
      output_->setEnabled(
          std::ranges::any_of(kinds_, [](const auto& each) { return each.second->isChecked(); }));
    };
    for (const auto& [kind, box] : kinds_) connect(box, &QCheckBox::toggled, this, update);
    update();
  }

  SampleSource chosen() const {
    SampleSource samples = samples_;
    samples.labels = text_path(labels_->text());
    samples.ignore_padding = padding_->isChecked();
    samples.metrics = {.ignored_label = static_cast<std::int64_t>(ignored_->value())};
    const int output = output_->currentIndex() - 1;
    for (const auto& [kind, box] : kinds_) {
      if (box->isChecked()) {
        samples.metrics.chosen.push_back({kind, output < 0 ? "" : std::to_string(output)});
      }
    }
    return samples;
  }

  SampleSource samples_;
  QLineEdit* labels_ = new QLineEdit;
  QDoubleSpinBox* ignored_ = nullptr;
  std::vector<std::pair<MetricKind, QCheckBox*>> kinds_;
  QComboBox* output_ = new QComboBox;
  QCheckBox* padding_ = new QCheckBox("Leave &padding out of the layers' figures too");
};

}  // namespace

void ask_for_metrics(QWidget* parent, const Comparison& comparison, const OpenModels& models,
                     AnalysisRunner& analysis) {
  new MetricsDialog(parent, comparison, models, analysis);
}

}  // namespace twinlens
