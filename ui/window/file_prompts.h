// The questions that come before a file is opened, saved or exported. None blocks the window.
#pragma once

#include <QFileDialog>

#include <QWidget>
#include "ui/session/workbench.h"
#include "ui/window/export_dialog.h"

namespace twinlens {

class FilePrompts : public QObject {
 public:
  // `place` gives the part of a view that only the window knows.
  FilePrompts(QWidget& window, const Session& session, Workbench& workbench,
              std::function<View()> place);

  // Calls `then` at once, or after the user has saved or given up their notes.
  void guard_notes(const std::function<void()>& then);
  void open(const Opening& opening);
  // Sorts them by content. One model joins those that are open; several replace them.
  void drop(const Paths& files);

  void ask_open();
  void ask_candidate();

  void ask_rules();
  // `part` is the selected module or pair, if any.
  void ask_mlir(const std::string& part);
  void ask_recipe_target(bool as_python);
  void save(const std::function<void()>& then = {});
  void save_as(const std::function<void()>& then = {});
  void ask_export(std::vector<ExportChoice> choices, Subject preferred);

 private:
  QFileDialog* browse(const QString& title, QFileDialog::FileMode mode, const QString& filter,
                      const std::function<void(const Paths&)>& chosen);
  void ask_target(const QString& title, const QString& kind, const QString& suffix,
                  const std::function<void(const std::filesystem::path&)>& chosen);

  QWidget& window_;
  const Session& session_;
  Workbench& workbench_;
  std::function<View()> place_;
};

}  // namespace twinlens
