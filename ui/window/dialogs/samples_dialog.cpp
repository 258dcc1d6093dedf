// Asks where the samples come from, and shows what the model expects.
#include <QComboBox>
#include <QLineEdit>
#include <algorithm>
#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/dialogs/form_dialog.h"
#include "ui/window/dialogs/questions.h"

namespace twinlens {
namespace {

enum class Origin : std::uint8_t { Example, Files, Random };

// Lists the inputs that the model takes, with their types and shapes.
QString expected_inputs(const ModelInfo& model) {
  QString text = plain(model_name(model)) + " expects:";
  for (const NodeInfo& node : model.nodes) {
    if (node.metatype != Metatype::Input || node.results.empty()) continue;
    const TensorInfo& input = node.results[0];
    text += "\n    " + plain(node.name + "   " + dtype_text(input)) + ' ' + shape_label(input);
  }
  return text;
}

class SamplesDialog : public FormDialog {
 public:
  SamplesDialog(QWidget* parent, const Report& report, const OpenModels& models,
                ModelLoader& loader)
      : FormDialog(parent, "Samples"), before_(models.samples()) {
    const SampleSource& source = models.samples();
    explain(expected_inputs(report.reference));
    add("&Use:", "origin", origin_);
    add_choice(*origin_, "The reference's example inputs", Origin::Example);
    add_choice(*origin_, "Files: .pt, .npy, .npz, .safetensors or pictures", Origin::Files);
    add_choice(*origin_, "Random samples", Origin::Random);
    set_choice(*origin_, source.random_count > 0 ? Origin::Random : Origin::Files);
    path_->setObjectName("path");
    path_->setAccessibleName("Path of the samples");
    path_->setText(path_text(source.path));
    path_row_ = add_path("From:", path_, folder_for(models.files()), true);
    count_ =
        add_number("&How many:", "count",
                   source.random_count > 0 ? static_cast<double>(source.random_count) : 8, 1, 1e6);
    seed_ = add_number("&Seed:", "seed", static_cast<double>(source.seed), 0, 4e9);
    limit_ = add_number("Only the fi&rst:", "limit", static_cast<double>(source.limit), 0, 1e9);
    limit_->setSpecialValueText("All");
    add_pictures(source.pictures);
    add("Int8 &engine:", "engine", engine_)->addItem("The default", QByteArray());
    for (const std::string& engine : available_engines()) {
      engine_->addItem(plain(engine), QByteArray::fromStdString(engine));
      if (engine == models.setup().study.quantized_engine) {
        engine_->setCurrentIndex(engine_->count() - 1);
      }
    }
    engine_->setToolTip("For TorchScript models with real int8 kernels");
    connect(origin_, &QComboBox::currentIndexChanged, this, &SamplesDialog::show_what_applies);
    connect(preset_, &QComboBox::currentIndexChanged, this, &SamplesDialog::show_what_applies);
    show_what_applies();
    ask("OK", [this, &loader] {
      loader.choose_samples(scored_as_before(chosen()),
                            engine_->currentData().toByteArray().toStdString());
    });
  }

 private:
  QHBoxLayout* add_row(const QString& label, QWidget*& row) {
    auto* layout = new QHBoxLayout(row = add(label, "", new QWidget));
    layout->setContentsMargins({});
    return layout;
  }

  std::array<QDoubleSpinBox*, 3> add_colours(const QString& label,
                                             const std::array<double, 3>& values, double least) {
    QHBoxLayout* row = add_row(label, custom_rows_.emplace_back());
    std::array<QDoubleSpinBox*, 3> boxes{};
    for (std::size_t at = 0; const char* colour : {" red", " green", " blue"}) {
      QDoubleSpinBox* box = boxes.at(at) = new QDoubleSpinBox;
      box->setAccessibleName(label + colour);
      box->setDecimals(4);
      box->setRange(least, 255);
      box->setSingleStep(0.1);
      box->setValue(values.at(at++));
      row->addWidget(box);
    }
    return boxes;
  }

  void add_pictures(const PicturePreprocessing& recipe) {
    add("&Pictures:", "preset", preset_)
        ->addItems({"Resized, cropped and normalised as for ImageNet", "Otherwise"});
    preset_->setCurrentIndex(recipe == PicturePreprocessing() ? 0 : 1);
    custom_rows_.push_back(
        crop_ = add_number("Share to &keep:", "crop", recipe.crop_share, 0.05, 1, 3));
    custom_rows_.push_back(size_ =
                               add_number("Si&ze, if not fixed:", "size", recipe.size, 1, 8192));
    mean_ = add_colours("Mean:", recipe.mean, -255);
    deviation_ = add_colours("Deviation:", recipe.deviation, 0.0001);
    custom_rows_.push_back(add("Resizin&g:", "interpolation", interpolation_));
    add_choice(*interpolation_, "Bilinear", Interpolation::Bilinear);
    add_choice(*interpolation_, "Bicubic", Interpolation::Bicubic);
    set_choice(*interpolation_, recipe.interpolation);
    custom_rows_.push_back(add("Other &aspect ratios:", "crop_mode", crop_mode_));
    add_choice(*crop_mode_, "Crop the centre", CropMode::Center);
    add_choice(*crop_mode_, "Squash", CropMode::Squash);
    add_choice(*crop_mode_, "Add a border", CropMode::Border);
    set_choice(*crop_mode_, recipe.crop_mode);
  }

  void show_what_applies() {
    const auto origin = choice_in<Origin>(*origin_);
    for (QWidget* field : std::array<QWidget*, 3>{path_row_, limit_, preset_}) {
      form().setRowVisible(field, origin == Origin::Files);
    }
    for (QWidget* field : {count_, seed_}) form().setRowVisible(field, origin == Origin::Random);
    for (QWidget* field : custom_rows_) {
      form().setRowVisible(field, origin == Origin::Files && preset_->currentIndex() == 1);
    }
  }

  SampleSource chosen() const {
    if (choice_in<Origin>(*origin_) == Origin::Example) return {};
    if (choice_in<Origin>(*origin_) == Origin::Random) {
      return {.random_count = static_cast<std::size_t>(count_->value()),
              .seed = static_cast<std::uint64_t>(seed_->value())};
    }
    SampleSource source{.path = text_path(path_->text()),
                        .limit = static_cast<std::size_t>(limit_->value())};
    if (preset_->currentIndex() == 1) {
      source.pictures = {crop_->value(), static_cast<int>(size_->value())};
      std::ranges::transform(mean_, source.pictures.mean.begin(), &QDoubleSpinBox::value);
      std::ranges::transform(deviation_, source.pictures.deviation.begin(), &QDoubleSpinBox::value);
      source.pictures.interpolation = choice_in<Interpolation>(*interpolation_);
      source.pictures.crop_mode = choice_in<CropMode>(*crop_mode_);
    }
    return source;
  }

  // Labels belong to their samples, and so do the metrics that need them.
  SampleSource scored_as_before(SampleSource source) const {
    source.ignore_padding = before_.ignore_padding;
    if (source.path == before_.path) {
      source.labels = before_.labels;
      source.metrics = before_.metrics;
    }
    return source;
  }

  SampleSource before_;
  QComboBox* interpolation_ = new QComboBox;
  QComboBox* crop_mode_ = new QComboBox;
  QComboBox* origin_ = new QComboBox;
  QComboBox* preset_ = new QComboBox;
  QComboBox* engine_ = new QComboBox;
  QLineEdit* path_ = new QLineEdit;
  QWidget* path_row_ = nullptr;
  QDoubleSpinBox* count_;
  QDoubleSpinBox* seed_;
  QDoubleSpinBox* limit_;
  QDoubleSpinBox* crop_ = nullptr;
  QDoubleSpinBox* size_ = nullptr;
  std::array<QDoubleSpinBox*, 3> mean_{};
  std::array<QDoubleSpinBox*, 3> deviation_{};
  std::vector<QWidget*> custom_rows_;  // Shown unless pictures use the ImageNet preset.
};

}  // namespace

void ask_for_samples(QWidget* parent, const Report& report, const OpenModels& models,
                     ModelLoader& loader) {
  new SamplesDialog(parent, report, models, loader);
}

}  // namespace twinlens
