// What is open in the window.
#pragma once

#include <QFileSystemWatcher>
#include <QObject>
#include <QTimer>

#include "ui/session/open_request.h"

namespace twinlens {

// The models that are open, the options that they were opened with, and the report file that they
// were saved to. It watches the model files for changes. It starts no job; `ModelLoader` does.
class OpenModels : public QObject {
  Q_OBJECT

 public:
  OpenModels();

  // The model files, with the reference first. Empty before anything is opened.
  const Paths& files() const { return setup_.files; }
  // The samples that the next run will use.
  const SampleSource& samples() const { return setup_.options.samples; }
  // A request that would open the same models with the same options, without running them.
  const OpenRequest& setup() const { return setup_; }
  // A request that would measure `report` again: on its samples if it has any, and with local
  // errors if it has those. The rest of a diagnosis, and any what-if, are left out.
  OpenRequest request_to_repeat(const Report& report) const;
  // The models in memory. Null for a saved report whose models have not been read.
  const std::shared_ptr<const Study>& study() const { return study_; }
  // The report file that was last saved or opened. Empty if there is none.
  const std::filesystem::path& report_path() const { return report_path_; }

  // Switches to other models. `study` is null if they are known only from the saved report.
  void replace(std::shared_ptr<const Study> study, const OpenRequest& request,
               const std::filesystem::path& report_path);
  // Records the study and the manual pairs that the report on screen came from.
  void set_study(std::shared_ptr<const Study> study, const std::vector<Pairing>& pairings);
  // Chooses the samples for the next run.
  void set_samples(const SampleSource& samples);
  // Records where the report has been saved.
  void set_report_path(const std::filesystem::path& path);

  // The next three prepare for a `set_study`, and leave it to that call to emit `changed`.

  // Records the files and options of a job that has succeeded.
  void set_setup(const OpenRequest& request);
  // Records the names that the user has given to the models.
  void set_names(const std::vector<std::string>& names) { setup_.study.names = names; }
  // Makes the next Save ask for a file, so that the saved report is not overwritten.
  void forget_report_path() { report_path_.clear(); }

 signals:
  // The models, their options, the samples or the report path have changed.
  void changed();
  // A model file has been written since it was read. `file` is its path, for display.
  void changed_on_disk(const QString& file);

 private:
  void watch(const Paths& paths);
  void check_disk();

  std::shared_ptr<const Study> study_;
  OpenRequest setup_;
  std::filesystem::path report_path_;
  QFileSystemWatcher watcher_;
  QTimer write_delay_;
};

}  // namespace twinlens
