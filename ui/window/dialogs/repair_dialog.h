// Runs a repair, shows its curve as it grows, and saves the point that the user picks.
#pragma once

#include <QComboBox>
#include <QDialog>
#include <QDoubleSpinBox>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>
#include <QTreeWidget>

#include "core/engine/repairer.h"
#include "ui/session/workspace.h"

namespace twinlens {

class RepairCurve;

// It is for the candidate on screen, and deletes itself when it is closed.
class RepairDialog : public QDialog {
 public:
  RepairDialog(QWidget* parent, Workspace& workspace);

  // The runner of the search and the save.
  const JobRunner& jobs() const { return jobs_; }

 private:
  QLayout* make_choices();
  QLayout* make_buttons();
  void show_target();
  const Metric* chosen_metric() const;
  RepairOptions chosen() const;
  void start_or_stop();
  void show_repair(const Repair& repair);
  void show_state();
  void ask_where_to_save();
  void save(const std::filesystem::path& path);

  Workspace& workspace_;
  std::size_t candidate_;
  std::vector<Metric> metrics_;
  std::shared_ptr<Repairer> repairer_;
  Repair repair_;
  bool is_saving_ = false;

  QWidget* choices_ = new QWidget;
  QComboBox* aim_ = new QComboBox;
  QDoubleSpinBox* target_ = new QDoubleSpinBox;
  QDoubleSpinBox* size_ = new QDoubleSpinBox;
  QComboBox* kinds_ = new QComboBox;
  RepairCurve* curve_;
  QTreeWidget* steps_ = new QTreeWidget;
  QLabel* status_ = new QLabel;
  QProgressBar* bar_ = new QProgressBar;
  QPushButton* start_ = new QPushButton;
  QPushButton* save_ = new QPushButton("Sa&ve…");
  // It comes last, so that a job stops before anything else is destroyed.
  JobRunner jobs_{nullptr};
};

}  // namespace twinlens
