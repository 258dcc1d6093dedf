#include "ui/window/dialogs/form_dialog.h"

#include <QDialog>
#include <QDialogButtonBox>
#include <QDoubleSpinBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLayout>
#include <QPalette>
#include <QPushButton>
#include <functional>

namespace twinlens {

FormDialog::FormDialog(QWidget* parent, const QString& title)
    : QDialog(parent), form_(new QFormLayout(this)) {
  setWindowTitle(title);
  setAttribute(Qt::WA_DeleteOnClose);
  form_->setSizeConstraint(QLayout::SetFixedSize);
}

QDoubleSpinBox* FormDialog::add_number(const QString& label, const char* name, double value,
                                       double low, double high, int decimals) {
  QDoubleSpinBox* box = add(label, name, new QDoubleSpinBox);
  box->setDecimals(decimals);
  box->setRange(low, high);
  box->setValue(value);
  return box;
}

QWidget* FormDialog::add_path(const QString& label, QLineEdit* field, const QString& nearby,
                              bool takes_folder) {
  QWidget* row = add(label, "", new QWidget);
  auto* layout = new QHBoxLayout(row);
  layout->setContentsMargins({});
  layout->addWidget(field);
  row->setFocusProxy(field);
  for (const bool folder : {true, false}) {
    if (folder && !takes_folder) continue;
    auto* button = new QPushButton(folder ? "&Folder…" : "F&ile…");
    button->setAutoDefault(false);
    layout->addWidget(button);
    connect(button, &QPushButton::clicked, this, [this, field, folder, nearby] {
      auto* browser = new QFileDialog(this, field->accessibleName(),
                                      field->text().isEmpty() ? nearby : field->text());
      browser->setAttribute(Qt::WA_DeleteOnClose);
      browser->setFileMode(folder ? QFileDialog::Directory : QFileDialog::ExistingFile);
      connect(browser, &QFileDialog::fileSelected, field, &QLineEdit::setText);
      browser->open();
    });
  }
  return row;
}

void FormDialog::explain(const QString& text) {
  auto* label = new QLabel(text);
  label->setTextFormat(Qt::PlainText);
  label->setWordWrap(true);
  label->setFixedWidth(420);
  label->setForegroundRole(QPalette::PlaceholderText);
  form_->addRow(label);
}

QPushButton* FormDialog::ask(const QString& verb, const std::function<void()>& accepted) {
  // A button can become the default only once it has the dialog as its parent.
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel, this);
  form_->addRow(buttons);
  QPushButton* button = buttons->addButton(verb, QDialogButtonBox::AcceptRole);
  button->setDefault(true);
  connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  connect(this, &QDialog::accepted, parent(), accepted);
  open();
  return button;
}

}  // namespace twinlens
