#include "ui/window/dialogs/export_dialog.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QDoubleSpinBox>
#include <QFormLayout>
#include <QLabel>
#include <QPushButton>
#include <algorithm>

namespace twinlens {

ExportDialog::ExportDialog(std::vector<ExportChoice> choices, Subject preferred, QWidget* parent)
    : QDialog(parent),
      choices_(std::move(choices)),
      subject_(new QComboBox),
      format_(new QComboBox),
      expand_(new QCheckBox("Open &every module")),
      scale_(new QDoubleSpinBox) {
  setWindowTitle("Export");
  setAttribute(Qt::WA_DeleteOnClose);
  subject_->setObjectName("subject");
  subject_->setMaximumWidth(420);
  format_->setObjectName("format");
  for (const ExportChoice& choice : choices_) {
    subject_->addItem(choice.title);
    if (choice.options.subject == preferred) subject_->setCurrentIndex(subject_->count() - 1);
  }
  scale_->setRange(0, 16);
  scale_->setSingleStep(0.5);
  scale_->setDecimals(1);
  scale_->setSuffix("×");
  scale_->setSpecialValueText("Automatic");

  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel, this);
  buttons->addButton("&Save…", QDialogButtonBox::AcceptRole)->setDefault(true);
  const QPushButton* copy = buttons->addButton("&Copy Picture", QDialogButtonBox::ActionRole);
  auto* hint = new QLabel("Colours, theme and notes are as in the window.");
  hint->setForegroundRole(QPalette::PlaceholderText);
  auto* form = new QFormLayout(this);
  form->addRow("&What:", subject_);
  form->addRow("", expand_);
  form->addRow("&Format:", format_);
  form->addRow("Sc&ale:", scale_);
  form->addRow("", hint);
  form->addRow(buttons);
  form->setSizeConstraint(QLayout::SetFixedSize);

  connect(subject_, &QComboBox::currentIndexChanged, this, &ExportDialog::offer_formats);
  connect(format_, &QComboBox::activated, this, &ExportDialog::enable_what_applies);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  connect(buttons, &QDialogButtonBox::accepted, this, [this] {
    accept();
    emit save_wanted(options(), format());
  });
  connect(copy, &QPushButton::clicked, this, [this] {
    accept();
    emit copy_wanted(options());
  });
  offer_formats();
}

ExportOptions ExportDialog::options() const {
  ExportOptions result = choices_.at(static_cast<std::size_t>(subject_->currentIndex())).options;
  result.expand_all = expand_->isChecked();
  result.scale = scale_->value();
  return result;
}

const Format& ExportDialog::format() const {
  return export_formats()[format_->currentData().toUInt()];
}

// Lists the formats that suit the chosen subject. Each entry holds its index in `export_formats`.
void ExportDialog::offer_formats() {
  const QVariant chosen = format_->currentData();
  format_->clear();
  for (unsigned index = 0; const Format& each : export_formats()) {
    if (each.takes_charts || !is_chart(options().subject)) format_->addItem(each.title, index);
    ++index;
  }
  format_->setCurrentIndex(std::max(format_->findData(chosen), 0));
  enable_what_applies();
}

void ExportDialog::enable_what_applies() {
  expand_->setEnabled(options().subject == Subject::Graph || options().subject == Subject::Module);
  scale_->setEnabled(std::string_view(format().suffix) == "png");
}

}  // namespace twinlens
