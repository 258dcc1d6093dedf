#include "ui/window/dialogs/questions.h"

#include <QComboBox>
#include <QLineEdit>
#include <algorithm>
#include <bit>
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
