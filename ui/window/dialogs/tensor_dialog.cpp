#include "ui/window/dialogs/tensor_dialog.h"

#include <QVBoxLayout>
#include <utility>
#include "ui/paint/text.h"

namespace twinlens {

TensorDialog::TensorDialog(QWidget* parent, const Scene& scene, const QString& title,
                           TensorSource source, std::size_t sample)
    : QDialog(parent),
      theme_(scene.theme()),
      source_(std::move(source)),
      sample_(new QSpinBox),
      about_(new QLabel),
      rows_(new QComboBox),
      columns_(new QComboBox),
      slicer_(new QHBoxLayout),
      maps_(new HeatMaps(scene.theme())) {
  setWindowTitle(title);
  setAttribute(Qt::WA_DeleteOnClose);
  sample_->setObjectName("sample");
  sample_->setAccessibleName("Sample");
  sample_->setPrefix("Sample ");
  sample_->setRange(1, static_cast<int>(scene.outline().report->samples));
  sample_->setValue(static_cast<int>(sample) + 1);
  sample_->setKeyboardTracking(false);
  rows_->setAccessibleName("The axis of the rows");
  columns_->setAccessibleName("The axis of the columns");
  auto* readout = new QLabel;
  readout->setObjectName("readout");
  for (QLabel* label : {about_, readout}) label->setTextFormat(Qt::PlainText);
  about_->setWordWrap(true);
  auto* top = new QHBoxLayout;
  top->addWidget(sample_);
  top->addWidget(about_, 1);
  for (QComboBox* axis : {rows_, columns_}) {
    axis->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    slicer_->addWidget(axis);
    connect(axis, &QComboBox::activated, this, &TensorDialog::show_plane);
  }
  slicer_->addStretch();
  auto* column = new QVBoxLayout(this);
  column->addLayout(top);
  column->addLayout(slicer_);
  column->addWidget(maps_, 1);
  column->addWidget(readout);
  connect(maps_, &HeatMaps::pointed, readout, &QLabel::setText);
  connect(sample_, &QSpinBox::valueChanged, this, &TensorDialog::load);
  for (const JobRunner* runner : {&running_, &slicing_}) {
    connect(runner, &JobRunner::failed, this, [this, readout](const QString& message) {
      slicing_.cancel();
      tensors_ = nullptr;
      maps_->set_plane(nullptr, {});
      readout->clear();
      about_->setText(message);
    });
  }
  load();
}

void TensorDialog::load() {
  about_->setText("Running…");
  running_.start(
      [this, sample = static_cast<std::size_t>(sample_->value() - 1)](const Progress& progress) {
        const auto tensors = std::make_shared<const TensorPair>(source_(sample, progress));
        return [this, tensors, worst = tensors->worst_position()] { show_tensors(tensors, worst); };
      });
}

void TensorDialog::show_tensors(std::shared_ptr<const TensorPair> tensors,
                                const std::vector<std::int64_t>& worst) {
  const bool keeps_slice = tensors_ && tensors_->shape == tensors->shape;
  tensors_ = std::move(tensors);
  QStringList sizes;
  for (const std::int64_t size : tensors_->shape) sizes << QString::number(size);
  about_->setText(plain(tensors_->sample) + ", " + sizes.join(u'×'));
  if (!keeps_slice) build_slicer(worst);
  show_plane();
}

// Makes a field for each axis. The fields start at `worst`, where the two tensors differ most.
void TensorDialog::build_slicer(const std::vector<std::int64_t>& worst) {
  qDeleteAll(std::exchange(position_, {}));
  rows_->clear();
  columns_->clear();

  for (std::size_t axis = 0; axis < worst.size(); ++axis) {
    rows_->addItem(QString("Rows: axis %1").arg(axis));
    columns_->addItem(QString("Columns: axis %1").arg(axis));
    QSpinBox* index = position_.emplace_back(new QSpinBox);
    index->setAccessibleName(QString("Index along axis %1").arg(axis));
    index->setPrefix(QString("Axis %1 at ").arg(axis));
    index->setRange(0, static_cast<int>(tensors_->shape[axis] - 1));
    index->setValue(static_cast<int>(worst[axis]));
    slicer_->insertWidget(slicer_->count() - 1, index);
    connect(index, &QSpinBox::valueChanged, this, &TensorDialog::show_plane);
  }
  rows_->setCurrentIndex(rows_->count() - 2);
  columns_->setCurrentIndex(rows_->count() - 1);
}

void TensorDialog::show_plane() {
  if (!tensors_) return;
  if (rows_->currentIndex() == columns_->currentIndex()) {
    (sender() == rows_ ? columns_ : rows_)
        ->setCurrentIndex((rows_->currentIndex() + 1) % rows_->count());
  }
  const auto rows = static_cast<std::size_t>(rows_->currentIndex());
  const auto columns = static_cast<std::size_t>(columns_->currentIndex());
  std::vector<std::int64_t> position;
  for (QSpinBox* index : position_) {
    index->setVisible(position.size() != rows && position.size() != columns);
    position.push_back(index->value());
  }
  const QPoint cell(position_[columns]->value(), position_[rows]->value());
  slicing_.start([=, this, tensors = tensors_](const Progress& /*progress*/) {
    return [this, cell, plane = PaintedPlane::of(tensors->plane(rows, columns, position), theme_)] {
      maps_->set_plane(plane, cell);
    };
  });
}

}  // namespace twinlens
