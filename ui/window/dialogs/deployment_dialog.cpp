// Asks how a model is deployed: on a device, in ONNX Runtime, or in a 16-bit float type.
#include <array>

#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/dialogs/form_dialog.h"
#include "ui/window/dialogs/questions.h"

namespace twinlens {
namespace {

struct DeploymentChoice {
  const char* title;
  Deployment::Kind kind;
  std::optional<DType> dtype;
};

constexpr auto deployment_choices = std::to_array<DeploymentChoice>({
    {"In float16, simulated", Deployment::Kind::Simulated, DType::Float16},
    {"In bfloat16, simulated", Deployment::Kind::Simulated, DType::BFloat16},
    {"In ONNX Runtime, with its optimisations on", Deployment::Kind::Runtime},
    {"On a device, from the tensors that it recorded", Deployment::Kind::Recorded},
});

}  // namespace

void ask_for_deployment(QWidget* parent, const Outline& outline, const OpenModels& models,
                        ModelLoader& loader) {
  const Report& report = *outline.report;
  auto* dialog = new FormDialog(parent, "Check a Deployment");
  dialog->explain(
      "A file can be right, and still give wrong numbers where it is deployed. This adds a "
      "candidate "
      "that is the model as it runs there, and finds where it departs from the file. A device must "
      "have run the same samples, in order.");
  QComboBox* model = dialog->add("&Model:", "deployed_model", new QComboBox);
  model->addItem(plain(model_name(report.reference)), 0);
  for (std::size_t at = 0; at < report.candidates.size(); ++at) {
    const ModelInfo& each = report.candidates[at].model();
    if (each.deployment) continue;
    model->addItem(plain(model_name(each)), static_cast<int>(at + 1));
    if (each.path == outline.model(Candidate).path) model->setCurrentIndex(model->count() - 1);
  }
  QComboBox* kind = dialog->add("&Runs:", "deployment", new QComboBox);
  for (const DeploymentChoice& choice : deployment_choices) kind->addItem(choice.title);
  auto* dump = new QLineEdit;
  dump->setObjectName("dump");
  dump->setAccessibleName("Recorded tensors");
  dump->setPlaceholderText("What the device dumped");
  QWidget* dump_row = dialog->add_path("&Tensors:", dump, folder_for(models.files()), true);
  const auto chosen = [kind, dump] {
    const DeploymentChoice& choice =
        deployment_choices.at(static_cast<std::size_t>(kind->currentIndex()));
    const bool is_recorded = choice.kind == Deployment::Kind::Recorded;
    return Deployment{choice.kind, is_recorded ? text_path(dump->text()).string() : "",
                      choice.dtype};
  };
  QPushButton* run = dialog->ask("Run", [&loader, &models, model, chosen] {
    const auto base = static_cast<std::size_t>(model->currentData().toInt());
    if (base < models.files().size()) loader.add_deployed(base, chosen());
  });
  const auto update = [=] {
    const bool is_recorded = chosen().kind == Deployment::Kind::Recorded;
    dump_row->setEnabled(is_recorded);
    run->setEnabled(!is_recorded || !dump->text().isEmpty());
  };
  QObject::connect(kind, &QComboBox::currentIndexChanged, dialog, update);
  QObject::connect(dump, &QLineEdit::textChanged, dialog, update);
  update();
}

}  // namespace twinlens
