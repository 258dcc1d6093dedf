#include "ui/window/dialogs/file_prompts.h"

#include <QCheckBox>
#include <QComboBox>
#include <QMessageBox>
#include <utility>
#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/dialogs/form_dialog.h"

namespace twinlens {

namespace fs = std::filesystem;

FilePrompts::FilePrompts(QWidget& window, Workspace& workspace, std::function<View()> view)
    : window_(window),
      session_(workspace.session),
      models_(workspace.models),
      loader_(workspace.loader),
      exporter_(workspace.exporter),
      view_(std::move(view)) {}

void FilePrompts::confirm_unsaved_work(const std::function<void()>& then) {
  if (!session_.has_unsaved_work()) {
    then();
    return;
  }
  auto* question = new QMessageBox(
      QMessageBox::Warning, "Unsaved Work",
      session_.has_unsaved_edits() ? "Save your notes and manual pairs in a report first?"
                                   : "Save the diagnosis in a report first?",
      QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, &window_);
  question->setInformativeText("What is not saved is lost.");
  question->setDefaultButton(QMessageBox::Save);
  question->setAttribute(Qt::WA_DeleteOnClose);
  connect(question, &QMessageBox::finished, this, [this, then](int answer) {
    if (answer == QMessageBox::Save) save(then);
    if (answer == QMessageBox::Discard) then();
  });
  question->open();
}

void FilePrompts::open(const OpenRequest& request) {
  confirm_unsaved_work([this, request] { loader_.open(request); });
}

void FilePrompts::drop(const Paths& files) {
  OpenRequest request;
  Paths samples;
  for (const fs::path& file : files) {
    (is_sample_file(file) ? samples : request.files).push_back(file);
  }
  // With no model to run, a torch.save file was meant as a model. Opening it explains the mistake.
  if (request.files.empty() && models_.files().empty()) {
    request.files = std::exchange(samples, {});
  }
  fs::path& inputs = request.options.samples.path;
  if (!samples.empty()) inputs = samples.size() == 1 ? samples[0] : samples[0].parent_path();
  request.run = !inputs.empty();
  if (request.files.empty()) {
    loader_.choose_inputs(inputs);
  } else if (request.files.size() == 1 && !is_report_file(request.files[0])) {
    loader_.add_candidates(request.files, inputs);
  } else {
    open(request);
  }
}

QFileDialog* FilePrompts::browse(const QString& title, QFileDialog::FileMode mode,
                                 const QString& filter,
                                 const std::function<void(const Paths&)>& chosen) {
  auto* dialog = new QFileDialog(&window_, title, folder_for(models_.files()), filter);
  dialog->setFileMode(mode);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  connect(dialog, &QDialog::accepted, this, [dialog, chosen] {
    Paths files;
    for (const QString& file : dialog->selectedFiles()) files.push_back(text_path(file));
    if (!files.empty()) chosen(files);
  });
  return dialog;
}

void FilePrompts::ask_open() {
  browse("Open a Reference and Its Candidates, or a Report", QFileDialog::ExistingFiles,
         "Models and reports (*.pt2 *.onnx *.pt *.json);;All files (*)",
         [this](const Paths& files) { open({files}); })
      ->open();
}

void FilePrompts::ask_candidate() {
  browse("Add a Candidate", QFileDialog::ExistingFiles, "Models (*.pt2 *.onnx *.pt);;All files (*)",
         [this](const Paths& files) { loader_.add_candidates(files); })
      ->open();
}

void FilePrompts::ask_rules() {
  browse("Choose a Rules File", QFileDialog::ExistingFile, "Rules (*.toml);;All files (*)",
         [this](const Paths& files) { loader_.use_rules(files[0]); })
      ->open();
}

void FilePrompts::ask_mlir(const std::string& part) {
  const Outline& outline = session_.scene().outline();
  auto* dialog = new FormDialog(&window_, "Export as MLIR");
  dialog->explain("Text in the Torch dialect, for torch-mlir and IREE.");
  QComboBox* model = dialog->add("&Model:", "mlir_model", new QComboBox);
  for (const Side side : session_.scene().sides()) {
    add_choice(*model, plain(model_name(outline.model(side))), side);
  }
  model->setCurrentIndex(model->count() - 1);
  QComboBox* subject = dialog->add("&What:", "mlir_part", new QComboBox);
  subject->addItem("The whole model");
  if (!part.empty()) subject->addItem(plain(part));
  const QCheckBox* as_arguments =
      dialog->add("", "mlir_arguments", new QCheckBox("Take the weights as &arguments"));
  dialog->ask("&Save…", [=, this, candidate = outline.presentation.candidate] {
    const MlirOptions options{candidate, choice_in<Side>(*model),
                              subject->currentIndex() == 0 ? "" : part, as_arguments->isChecked()};
    ask_target("Export as MLIR", "MLIR", "mlir",
               [this, options](const fs::path& path) { exporter_.export_mlir(path, options); });
  });
}

void FilePrompts::ask_recipe(RecipeFormat format) {
  const bool as_python = format == RecipeFormat::Python;
  ask_target("Export the Recipe", as_python ? "Python" : "Recipe", as_python ? "py" : "json",
             [this](const fs::path& path) { exporter_.export_recipe(path); });
}

void FilePrompts::ask_reproducer(std::size_t finding) {
  QFileDialog* dialog = browse(
      "Name a New Folder for the Reproducer", QFileDialog::AnyFile, {},
      [this, finding](const Paths& files) { exporter_.export_reproducer(files[0], finding); });
  dialog->setAcceptMode(QFileDialog::AcceptSave);
  dialog->selectFile("reproducer");
  dialog->open();
}

void FilePrompts::ask_target(const QString& title, const QString& kind, const QString& suffix,
                             const std::function<void(const fs::path&)>& chosen) {
  QFileDialog* dialog = browse(title, QFileDialog::AnyFile, QString("%1 (*.%2)").arg(kind, suffix),
                               [chosen](const Paths& files) { chosen(files[0]); });
  dialog->setAcceptMode(QFileDialog::AcceptSave);
  dialog->setDefaultSuffix(suffix);
  dialog->selectFile(path_text(models_.files().back().stem()) + '.' + suffix);
  dialog->open();
}

void FilePrompts::save(const std::function<void()>& then) {
  if (models_.report_path().empty()) {
    save_as(then);
  } else {
    exporter_.save(models_.report_path(), view_(), then);
  }
}

void FilePrompts::save_as(const std::function<void()>& then) {
  ask_target("Save the Report", "Twinlens report", "json",
             [this, then](const fs::path& path) { exporter_.save(path, view_(), then); });
}

void FilePrompts::ask_export(std::vector<ExportChoice> choices, Subject preferred) {
  auto* dialog = new ExportDialog(std::move(choices), preferred, &window_);
  connect(dialog, &ExportDialog::copy_wanted, this,
          [this](const ExportOptions& options) { exporter_.copy_picture(options); });
  connect(dialog, &ExportDialog::save_wanted, this,
          [this](const ExportOptions& options, const Format& format) {
            ask_target(
                "Export", format.title, format.suffix,
                [this, options](const fs::path& path) { exporter_.export_to(path, options); });
          });
  dialog->open();
}

}  // namespace twinlens
