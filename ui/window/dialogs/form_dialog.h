// The base of the window's small dialogs.
#pragma once

#include <QComboBox>
#include <QDialog>
#include <QDoubleSpinBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QWidget>
#include <functional>

namespace twinlens {

// A dialog of labelled fields. It runs no event loop of its own, and deletes itself when it is
// closed.
class FormDialog : public QDialog {
 public:
  FormDialog(QWidget* parent, const QString& title);

  // Adds a row with the field, gives the field the object name `name`, and returns the field.
  template <typename Field>
  Field* add(const QString& label, const char* name, Field* field) {
    field->setObjectName(name);
    form_->addRow(label, field);
    return field;
  }
  // Adds a row with a number from `low` to `high`, and returns its field.
  QDoubleSpinBox* add_number(const QString& label, const char* name, double value, double low,
                             double high, int decimals = 0);
  // Adds a row for the path in `field`, with a button that browses for a file and, if
  // `takes_folder`, one for a folder. They start at `nearby` while the field is empty.
  QWidget* add_path(const QString& label, QLineEdit* field, const QString& nearby,
                    bool takes_folder);
  // Adds a paragraph of plain text.
  void explain(const QString& text);
  // The layout, for showing and hiding rows.
  QFormLayout& form() { return *form_; }

  // Adds Cancel and a default button labelled `verb`, opens the dialog, and returns that button.
  // `accepted` is called if the user presses it.
  QPushButton* ask(const QString& verb, const std::function<void()>& accepted);

 private:
  QFormLayout* form_;
};

// Adds an entry that stands for an enumerator to a combo box.
template <typename Enum>
void add_choice(QComboBox& box, const QString& title, Enum value) {
  box.addItem(title, static_cast<int>(value));
}

// Makes the entry that stands for the enumerator the current entry.
template <typename Enum>
void set_choice(QComboBox& box, Enum value) {
  box.setCurrentIndex(box.findData(static_cast<int>(value)));
}

// The enumerator that the current entry stands for.
template <typename Enum>
Enum choice_in(const QComboBox& box) {
  return static_cast<Enum>(box.currentData().toInt());
}

}  // namespace twinlens
