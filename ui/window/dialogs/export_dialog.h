// The dialog of File > Export.
#pragma once

#include <QDialog>

#include "ui/export/export.h"

class QCheckBox;
class QComboBox;
class QDoubleSpinBox;

namespace twinlens {

// One thing that can be exported: its entry in the dialog's list, and the options that export it.
struct ExportChoice {
  QString title;
  ExportOptions options;
};

// Asks what to export, and in which format. It deletes itself when it is closed.
class ExportDialog : public QDialog {
  Q_OBJECT

 public:
  // The dialog starts at the choice whose subject is `preferred`.
  ExportDialog(std::vector<ExportChoice> choices, Subject preferred, QWidget* parent);

 signals:
  // The user has pressed Save. The file is still to be chosen.
  void save_wanted(const twinlens::ExportOptions& options, const twinlens::Format& format);
  // The user has pressed Copy Picture.
  void copy_wanted(const twinlens::ExportOptions& options);

 private:
  ExportOptions options() const;
  const Format& format() const;
  void offer_formats();
  void enable_what_applies();

  std::vector<ExportChoice> choices_;
  QComboBox* subject_;
  QComboBox* format_;
  QCheckBox* expand_;
  QDoubleSpinBox* scale_;
};

}  // namespace twinlens
