#include "ui/window/dialogs/questions.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <algorithm>
#include <bit>
#include "core/diagnose/sample_size.h"
#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/dialogs/form_dialog.h"
#include "ui/window/dialogs/node_list.h"

namespace twinlens {

void ask_for_bands(QWidget* parent, const Bands& bands,
                   const std::function<void(const Bands&)>& chosen) {
  auto* dialog = new FormDialog(parent, "SQNR Bands");
  QDoubleSpinBox* bad = dialog->add_number("&Bad under:", "bad", bands.bad, -100, 300, 1);
  QDoubleSpinBox* doubtful =
      dialog->add_number("&Doubtful under:", "doubtful", bands.doubtful, -100, 300, 1);
  bad->setSuffix(" dB");
  doubtful->setSuffix(" dB");
  const auto keep_order = [=] { doubtful->setMinimum(bad->value() + 0.1); };
  keep_order();
  QObject::connect(bad, &QDoubleSpinBox::valueChanged, dialog, keep_order);
  dialog->ask("OK", [=] { chosen({bad->value(), doubtful->value()}); });
}

void ask_for_names(QWidget* parent, const Report& report, ModelLoader& loader) {
  auto* dialog = new FormDialog(parent, "Name the Models");
  std::vector<const QLineEdit*> fields;
  const auto add = [&](const QString& label, const ModelInfo& model) {
    QLineEdit* field =
        dialog->add(label, "name", new QLineEdit(QString::fromStdString(model.name)));
    field->setPlaceholderText(plain(file_name(model.path)));
    field->setMinimumWidth(240);
    fields.push_back(field);
  };
  add("&Reference:", report.reference);
  for (const Comparison& comparison : report.candidates) {
    add(QString("Candidate %1:").arg(fields.size()), comparison.model());
  }
  dialog->ask("OK", [fields, &loader] {
    std::vector<std::string> names(fields.size());
    std::ranges::transform(fields, names.begin(), [](const QLineEdit* field) {
      return field->text().trimmed().toStdString();
    });
    loader.rename(names);
  });
}

void ask_for_diagnosis(QWidget* parent, const Report& report, const std::string& module,
                       bool wants_recipe, AnalysisRunner& analysis) {
  auto* dialog = new FormDialog(parent, "Diagnose");
  dialog->explain(QString(report.has_what_if()
                              ? "This ends the what-if, and diagnoses the unchanged candidate. "
                              : "") +
                  "Each choice also measures the choices above it. Bypassing gives the findings. "
                  "It reruns part of the "
                  "model for every quantizer, so it takes longest, and its results show as they "
                  "arrive. A recipe is checked on the samples "
                  "that bypassing did not use.");
  QComboBox* depth = dialog->add("&Measure:", "depth_of_diagnosis", new QComboBox);
  add_choice(*depth, "The error that each pair makes itself", Depth::Local);
  add_choice(*depth, "Each quantizer's clipping, levels and channels", Depth::Quantizers);
  add_choice(*depth, "The output with each quantizer bypassed", Depth::Sensitivity);
  add_choice(*depth, "The output with each quantizer alone", Depth::Isolation);
  const RunOptions& last = analysis.last_diagnosis();
  set_choice(*depth, last.depth);
  const std::size_t usual = samples_for_a_sweep(report);
  QDoubleSpinBox* limit =
      dialog->add_number("&Samples for bypassing:", "sweep_limit",
                         report.samples > usual ? static_cast<double>(usual) : 0, 0, 1e6);
  limit->setSpecialValueText("All");
  QCheckBox* whole = dialog->add(
      "", "whole_module",
      new QCheckBox("Local error of " + plain(module).replace('&', "&&") + " as a whole"));
  dialog->form().setRowVisible(whole, !module.empty());
  QCheckBox* searches =
      dialog->add("", "search_recipe", new QCheckBox("Search for layers to leave in &float"));
  QDoubleSpinBox* target = dialog->add_number("&Target output SQNR:", "target",
                                              last.target_db.value_or(30), -100, 300, 1);
  target->setSuffix(" dB");
  target->setEnabled(false);
  QObject::connect(searches, &QCheckBox::toggled, target, &QWidget::setEnabled);
  searches->setChecked(wants_recipe || last.target_db.has_value());
  dialog->ask("Diagnose", [=, &analysis] {
    RunOptions options{.depth = choice_in<Depth>(*depth),
                       .sweep_limit = static_cast<std::size_t>(limit->value())};
    if (whole->isChecked()) options.modules = {module};
    if (searches->isChecked()) options.target_db = target->value();
    analysis.diagnose(options);
  });
}

void ask_for_requantization(QWidget* parent, const QuantizerInfo& quantizer,
                            const std::string& label, WhatIfs& what_ifs) {
  auto* dialog = new FormDialog(parent, "What If");
  dialog->explain(plain(label + " is " + quantizer_text(quantizer)));
  const QDoubleSpinBox* bits = dialog->add_number(
      "&Bits:", "bits", static_cast<double>(std::bit_width(quantizer.levels.value_or(256) - 1)), 2,
      16);
  const Grid grid = quantizer.grid.value_or(Grid());
  QDoubleSpinBox* low = dialog->add_number("&Lowest value:", "low", grid.low(), -1e9, 1e9, 4);
  QDoubleSpinBox* high = dialog->add_number("&Highest value:", "high", grid.high(), -1e9, 1e9, 4);
  for (QWidget* field : {low, high}) {
    dialog->form().setRowVisible(field, quantizer.grid.has_value());
  }
  dialog->ask("Run", [=, &what_ifs, name = quantizer.name, own_bits = bits->value(),
                      shown = std::pair(low->value(), high->value())] {
    Requantize change{name, static_cast<int>(bits->value())};
    if (shown != std::pair(low->value(), high->value())) {
      change.range = {low->value(), high->value()};
      if (bits->value() == own_bits) change.bits.reset();
    }
    what_ifs.apply({change});
  });
}

void ask_for_pairing(QWidget* parent, const std::shared_ptr<const Outline>& outline,
                     std::size_t block, ManualPairs& pairs) {
  auto* dialog = new FormDialog(parent, "Pair Two Nodes");
  dialog->explain("The two become a pair, and the rest is matched again around them.");
  const auto add = [&](const QString& label, const char* name, Side side) {
    NodeList* list = dialog->add(label, name, new NodeList(outline, side, block));
    QLineEdit* filter =
        dialog->add("", side == Reference ? "find_reference" : "find_candidate", new QLineEdit);
    filter->setPlaceholderText("Filter by name");
    filter->setAccessibleName(QString("Filter the %1's nodes").arg(side_name(side)));
    QObject::connect(filter, &QLineEdit::textChanged, list, &NodeList::narrow_to);
    return list;
  };
  const NodeList* reference = add("&Reference:", "reference_node", Reference);
  const NodeList* candidate = add("&Candidate:", "candidate_node", Candidate);
  QPushButton* button = dialog->ask("Pair", [=, &pairs] {
    pairs.pair(reference->currentData().toByteArray().toStdString(),
               candidate->currentData().toByteArray().toStdString());
  });
  for (const QLineEdit* filter : dialog->findChildren<QLineEdit*>()) {
    QObject::connect(filter, &QLineEdit::textChanged, button,
                     [=] { button->setEnabled(reference->count() > 0 && candidate->count() > 0); });
  }
}

}  // namespace twinlens
