// Asks what to export, and in which format.
#pragma once

#include <QDialog>

#include "ui/export/export.h"

class QCheckBox;
class QComboBox;
class QDoubleSpinBox;
class QPushButton;

namespace twinlens {

struct ExportChoice {
  QString title;
  ExportOptions options;
};

class ExportDialog : public QDialog {
  Q_OBJECT

 public:
  ExportDialog(std::vector<ExportChoice> choices, Subject preferred, QWidget* parent);

 signals:
  void save_wanted(const twinlens::ExportOptions& options, const twinlens::Format& format);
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
