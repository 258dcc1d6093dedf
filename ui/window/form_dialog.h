// A small dialog of labelled fields, which blocks nothing and deletes itself.
#pragma once

#include <QDialog>
#include <QDoubleSpinBox>
#include <QFormLayout>
#include <QPushButton>
#include <QWidget>
#include <functional>

namespace twinlens {

class FormDialog : public QDialog {
 public:
  FormDialog(QWidget* parent, const QString& title);

  template <typename Field>
  Field* add(const QString& label, const char* name, Field* field) {
    field->setObjectName(name);
    form_->addRow(label, field);
    return field;
  }
  QDoubleSpinBox* add_number(const QString& label, const char* name, double value, double low,
                             double high, int decimals = 0);
  // Plain text.
  void explain(const QString& text);
  QFormLayout& form() { return *form_; }

  // Returns the button with the verb.
  QPushButton* ask(const QString& verb, const std::function<void()>& accepted);

 private:
  QFormLayout* form_;
};

}  // namespace twinlens
