// The dialog of Analyse > Show the Tensors.
#pragma once

#include <QComboBox>
#include <QDialog>
#include <QHBoxLayout>
#include <QLabel>
#include <QSpinBox>
#include <QWidget>
#include "core/results/tensor_pair.h"
#include "ui/paint/scene.h"
#include "ui/session/job_runner.h"
#include "ui/session/tensor_source.h"
#include "ui/window/dialogs/heat_maps.h"

namespace twinlens {

// Shows any 2-D slice of a pair's tensors as heat maps. It runs the chosen sample again in the
// background, and deletes itself when it is closed.
class TensorDialog : public QDialog {
 public:
  // `sample` is the sample to show first, counted from 0.
  TensorDialog(QWidget* parent, const Scene& scene, const QString& title, TensorSource source,
               std::size_t sample);
  // Whether a sample is still running, or a slice is still being painted.
  bool is_busy() const { return running_.is_busy() || slicing_.is_busy(); }

 private:
  void load();
  void show_tensors(std::shared_ptr<const TensorPair> tensors,
                    const std::vector<std::int64_t>& worst);
  void build_slicer(const std::vector<std::int64_t>& worst);
  void show_plane();

  const Theme& theme_;
  TensorSource source_;
  std::shared_ptr<const TensorPair> tensors_;
  QSpinBox* sample_;
  QLabel* about_;
  QComboBox* rows_;
  QComboBox* columns_;
  QHBoxLayout* slicer_;
  std::vector<QSpinBox*> position_;
  HeatMaps* maps_;
  JobRunner running_{nullptr};
  JobRunner slicing_{nullptr};
};

}  // namespace twinlens
