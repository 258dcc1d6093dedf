#include "ui/window/bands_dialog.h"

#include <QDialog>
#include <QDialogButtonBox>
#include <QDoubleSpinBox>
#include <QFormLayout>

namespace twinlens {

void ask_for_bands(QWidget* parent, const Bands& bands,
                   const std::function<void(const Bands&)>& chosen) {
  auto* dialog = new QDialog(parent);
  dialog->setWindowTitle("SQNR Bands");
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  auto* form = new QFormLayout(dialog);
  const auto add = [&](const QString& label, double value) {
    auto* box = new QDoubleSpinBox;
    box->setRange(-100, 300);
    box->setDecimals(1);
    box->setSuffix(" dB");
    box->setValue(value);
    form->addRow(label, box);
    return box;
  };
  const QDoubleSpinBox* bad = add("&Bad under:", bands.bad);
  QDoubleSpinBox* doubtful = add("&Doubtful under:", bands.doubtful);
  const auto keep_order = [=] { doubtful->setMinimum(bad->value() + 0.1); };
  keep_order();
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  form->addRow(buttons);
  QObject::connect(bad, &QDoubleSpinBox::valueChanged, dialog, keep_order);
  QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, &QDialog::accept);
  QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
  QObject::connect(dialog, &QDialog::accepted, parent,
                   [=] { chosen({bad->value(), doubtful->value()}); });
  dialog->open();
}

}  // namespace twinlens
