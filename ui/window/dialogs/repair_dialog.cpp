#include "ui/window/dialogs/repair_dialog.h"

#include <QBoxLayout>
#include <QFileDialog>
#include <QFormLayout>
#include <QHeaderView>

#include <magic_enum/magic_enum.hpp>
#include "core/text/metric_text.h"
#include "core/text/repair_text.h"
#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/dialogs/drop_field.h"
#include "ui/window/dialogs/repair_curve.h"

namespace twinlens {
namespace {

// The entries of the list of aims that come before the metrics.
constexpr int best_aim = 0;
constexpr int sqnr_aim = 1;
constexpr int first_metric_aim = 2;

constexpr const char* introduction =
    "A repair writes a better quantized file, and leaves the candidate as it is. It fits changes "
    "to some samples, keeps those that help on others, and checks the saved file on the rest.";

}  // namespace

RepairDialog::RepairDialog(QWidget* parent, Workspace& workspace)
    : QDialog(parent),
      workspace_(workspace),
      candidate_(workspace.session.shown_candidate()),
      curve_(new RepairCurve([this](std::size_t point) {
        steps_->setCurrentItem(steps_->topLevelItem(static_cast<int>(point)));
      })) {
  setWindowTitle(
      plain("Repair " + model_name(workspace.session.scene().outline().comparison().model())));
  setObjectName("repair");
  setAttribute(Qt::WA_DeleteOnClose);
  resize(780, 600);
  steps_->setObjectName("repair_steps");
  steps_->setAccessibleName("Steps. Saving keeps those up to the chosen one.");
  steps_->setRootIsDecorated(false);
  steps_->setTextElideMode(Qt::ElideMiddle);
  steps_->header()->setStretchLastSection(false);
  status_->setObjectName("repair_status");
  status_->setTextFormat(Qt::PlainText);
  status_->setWordWrap(true);
  status_->setText(introduction);
  bar_->setTextVisible(false);
  bar_->setAccessibleName("Progress");
  bar_->setMaximumHeight(6);
  choices_->setLayout(make_choices());
  auto* column = new QVBoxLayout(this);
  column->addWidget(choices_);
  column->addWidget(curve_, 1);
  column->addWidget(steps_, 1);
  column->addWidget(status_);
  column->addWidget(bar_);
  column->addLayout(make_buttons());

  connect(aim_, &QComboBox::currentIndexChanged, this, &RepairDialog::show_target);
  connect(steps_, &QTreeWidget::currentItemChanged, this, &RepairDialog::show_state);
  connect(&jobs_, &JobRunner::busy_changed, this, &RepairDialog::show_state);
  connect(&jobs_, &JobRunner::failed, status_, &QLabel::setText);
  connect(&jobs_, &JobRunner::progressed, this, [this](const QString& stage, double fraction) {
    status_->setText(stage);
    bar_->setRange(0, fraction < 0 ? 0 : 100);
    bar_->setValue(static_cast<int>(100 * fraction));
  });
  show_target();
  show_repair({});
}

QLayout* RepairDialog::make_choices() {
  const Comparison& comparison = workspace_.session.scene().outline().comparison();
  aim_->addItems({"Every step that is free, and others until 30 dB", "An output SQNR of at least"});
  for (const Metric& metric : comparison.measurements.metrics) {
    if (!metric.reference) continue;
    metrics_.push_back(metric);
    aim_->addItem(plain(metric_title(metric, comparison.structure) + " worse by at most"));
  }
  target_->setRange(0, 1e9);
  size_->setRange(0, 1e7);
  size_->setSuffix(" MB");
  size_->setSpecialValueText("Automatic");
  size_->setToolTip(
      tooltip(plain("The candidate has " + megabytes_text(comparison.model().weight_bytes) +
                    " of weights. Automatic allows a tenth more, or whatever a target needs.")));
  kinds_->addItems(
      {"All kinds of repair", "No layer in float", "No layer in float, and no more bits"});
  aim_->setObjectName("repair_aim");
  target_->setObjectName("repair_target");
  target_->setAccessibleName("Target");
  auto* aim = new QWidget;
  auto* row = new QHBoxLayout(aim);
  row->setContentsMargins({});
  row->addWidget(aim_, 1);
  row->addWidget(target_);
  aim->setFocusProxy(aim_);
  aim_->setAccessibleName("Aim");
  auto* form = new QFormLayout;
  form->setContentsMargins({});
  form->addRow("&Aim:", aim);
  form->addRow("&Weights, at most:", size_);
  form->addRow("A&llow:", kinds_);
  return form;
}

QLayout* RepairDialog::make_buttons() {
  auto* close = new QPushButton("Close");
  auto* row = new QHBoxLayout;
  row->addWidget(start_);
  row->addStretch(1);
  row->addWidget(close);
  row->addWidget(save_);
  connect(start_, &QPushButton::clicked, this, &RepairDialog::start_or_stop);
  connect(close, &QPushButton::clicked, this, &QDialog::reject);
  connect(save_, &QPushButton::clicked, this, &RepairDialog::ask_where_to_save);
  return row;
}

void RepairDialog::show_target() {
  target_->setVisible(aim_->currentIndex() != best_aim);
  if (const Metric* metric = chosen_metric()) {
    show_drop(*target_, *metric);
    return;
  }
  target_->setDecimals(1);
  target_->setSuffix(" dB");
  target_->setValue(usual_repair_aim_db);
}

const Metric* RepairDialog::chosen_metric() const {
  const int index = aim_->currentIndex() - first_metric_aim;
  return index < 0 ? nullptr : &metrics_[static_cast<std::size_t>(index)];
}

RepairOptions RepairDialog::chosen() const {
  RepairOptions options{{.samples = workspace_.models.samples(),
                         .candidate = candidate_,
                         .threads = workspace_.models.setup().options.threads}};
  if (aim_->currentIndex() == sqnr_aim) options.run.target_db = target_->value();
  if (const Metric* metric = chosen_metric()) {
    options.run.objective = {metric->output, metric->kind};
    options.run.target_drop = drop_in(*target_, *metric);
  }
  if (size_->value() > 0) options.max_bytes = static_cast<std::uint64_t>(size_->value() * 1e6);
  for (const RepairKind kind : magic_enum::enum_values<RepairKind>()) options.kinds.insert(kind);
  if (kinds_->currentIndex() >= 1) options.kinds.erase(RepairKind::Float);
  if (kinds_->currentIndex() == 2) options.kinds.erase(RepairKind::Bits);
  return options;
}

void RepairDialog::start_or_stop() {
  if (jobs_.is_busy()) {
    jobs_.cancel();
    status_->setText(repair_.steps.empty() ? "Stopped."
                                           : "Stopped. The steps so far can be saved.");
    return;
  }
  is_saving_ = false;
  repairer_ = nullptr;
  show_repair({});
  jobs_.start([this, options = chosen(), in_memory = workspace_.models.study(),
               setup =
                   workspace_.models.setup()](const Progress& progress) -> JobRunner::Completion {
    const auto repairer = std::make_shared<Repairer>(
        in_memory ? *in_memory : Study(setup.files, setup.study, progress), options, progress);
    repairer->search(progress, [&](const Repair& so_far) {
      jobs_.post_interim(progress, [this, repairer, so_far] {
        repairer_ = repairer;
        show_repair(so_far);
      });
    });
    return [this, repair = repairer->repair()] {
      QStringList lines{repair.steps.empty() ? "No change was found that helps."
                                             : "Save keeps the steps up to the chosen one, checks "
                                               "the file on other samples, and opens it."};
      for (const std::string& note : steps_table(repair).notes) lines << plain(note);
      status_->setText(lines.join('\n'));
    };
  });
}

// The choice follows the last step, unless the user has picked an earlier one.
void RepairDialog::show_repair(const Repair& repair) {
  const int row = steps_->indexOfTopLevelItem(steps_->currentItem());
  const bool follows = row == steps_->topLevelItemCount() - 1 || row < 0;
  repair_ = repair;
  const TaskTable table = steps_table(repair);
  steps_->clear();
  steps_->setColumnCount(static_cast<int>(table.columns.size()));
  const auto fill = [&](QTreeWidgetItem& item, const std::vector<std::string>& cells) {
    for (std::size_t at = 0; at < cells.size(); ++at) {
      const int column = static_cast<int>(at);
      item.setText(column, plain(cells[at]));
      item.setToolTip(
          column, tooltip(plain(at == 1 ? std::string_view(cells[at]) : table.columns[at].help)));
      if (at >= table.first_figure) {
        item.setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
      }
    }
  };
  fill(*steps_->headerItem(), table.with_titles()[0]);
  for (const std::vector<std::string>& cells : table.rows) {
    steps_->addTopLevelItem(new QTreeWidgetItem);
    fill(*steps_->topLevelItem(steps_->topLevelItemCount() - 1), cells);
  }
  steps_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
  steps_->header()->setSectionResizeMode(1, QHeaderView::Stretch);
  steps_->setCurrentItem(steps_->topLevelItem(follows ? steps_->topLevelItemCount() - 1 : row));
  show_state();
}

void RepairDialog::show_state() {
  const bool is_busy = jobs_.is_busy();
  const int row = steps_->indexOfTopLevelItem(steps_->currentItem());
  curve_->show_repair(repair_, static_cast<std::size_t>(std::max(row, 0)),
                      workspace_.session.scene().theme());
  choices_->setEnabled(!is_busy);
  bar_->setVisible(is_busy);
  start_->setText(is_busy ? "&Stop" : "&Start");
  start_->setEnabled(!is_busy || !is_saving_);
  save_->setEnabled(!is_busy && repairer_ && row > 0);
  (save_->isEnabled() ? save_ : start_)->setDefault(true);
  for (QWidget* part : std::initializer_list<QWidget*>{curve_, steps_}) {
    part->setEnabled(!repair_.curve.empty());
  }
}

void RepairDialog::ask_where_to_save() {
  const std::filesystem::path& candidate = workspace_.models.files().at(candidate_ + 1);
  const QString suffix =
      is_onnx(workspace_.session.scene().outline().comparison().model()) ? "onnx" : "pt2";
  auto* dialog =
      new QFileDialog(this, "Save the Repaired Model", folder_for(workspace_.models.files()),
                      QString("Model (*.%1)").arg(suffix));
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setAcceptMode(QFileDialog::AcceptSave);
  dialog->setDefaultSuffix(suffix);
  dialog->selectFile(path_text(candidate.stem()) + "-repaired." + suffix);
  connect(dialog, &QFileDialog::fileSelected, this,
          [this](const QString& file) { save(text_path(file)); });
  dialog->open();
}

void RepairDialog::save(const std::filesystem::path& path) {
  is_saving_ = true;
  const auto steps = static_cast<std::size_t>(steps_->indexOfTopLevelItem(steps_->currentItem()));
  jobs_.start(
      [this, path, steps, repairer = repairer_](const Progress& progress) -> JobRunner::Completion {
        const Repair repair =
            repairer->save(steps, path, progress).candidates[0].repair.value_or(Repair());
        return [this, path, repair] {
          QString text = plain(repair_headline(repair)) + '.';
          for (const std::string& note : repair_notes(repair)) text += ' ' + plain(note);
          status_->setText(text);
          workspace_.loader.add_candidates({path});
        };
      });
}

}  // namespace twinlens
