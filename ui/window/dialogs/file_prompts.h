// The questions that come before a file is opened, saved or exported.
#pragma once

#include <QFileDialog>
#include <QWidget>

#include "ui/session/workspace.h"
#include "ui/window/dialogs/export_dialog.h"

namespace twinlens {

// Asks the user for files, and hands them to the loader or the exporter. Every function returns at
// once, and the work goes on when the user has answered.
class FilePrompts : public QObject {
 public:
  // A recipe is written as Python code for torchao, or as JSON.
  enum class RecipeFormat : std::uint8_t { Python, Json };

  // `view` returns the zoom, the area and the selection to save in a report.
  FilePrompts(QWidget& window, Workspace& workspace, std::function<View()> view);

  // Calls `then` once no unsaved work can be lost: at once, or after the user has saved or
  // discarded the work. If the user cancels, `then` is never called.
  void confirm_unsaved_work(const std::function<void()>& then);
  // Opens the request, after `confirm_unsaved_work`.
  void open(const OpenRequest& request);
  // Handles dropped files, and tells samples from models by their content. One model is added as a
  // candidate. Several models, or a report, replace what is open.
  void drop(const Paths& files);

  // Asks for models or a report to open.
  void ask_open();
  // Asks for candidates to add.
  void ask_candidate();
  // Asks for a file of matching rules.
  void ask_rules();

  // Saves the report to its file, or asks for a file if it has none. Calls `then` on success.
  void save(const std::function<void()>& then = {});
  // Asks for a file, and saves the report there. Calls `then` on success.
  void save_as(const std::function<void()>& then = {});
  // Asks which of the choices to export, starting at `preferred`, and then for a file.
  void ask_export(std::vector<ExportChoice> choices, Subject preferred);
  // Asks which model to export as MLIR, and then for a file. Unless `part` is empty, the dialog
  // also offers to export only the module or pair of that name.
  void ask_mlir(const std::string& part);
  // Asks for a file, and exports the recipe there.
  void ask_recipe(RecipeFormat format);
  // Asks for a new folder, and writes this finding's reproducer there.
  void ask_reproducer(std::size_t finding);

 private:
  QFileDialog* browse(const QString& title, QFileDialog::FileMode mode, const QString& filter,
                      const std::function<void(const Paths&)>& chosen);
  void ask_target(const QString& title, const QString& kind, const QString& suffix,
                  const std::function<void(const std::filesystem::path&)>& chosen);

  QWidget& window_;
  const Session& session_;
  const OpenModels& models_;
  ModelLoader& loader_;
  Exporter& exporter_;
  std::function<View()> view_;
};

}  // namespace twinlens
