#include "ui/session/workbench.h"

#include <QUndoCommand>
#include <algorithm>
#include <utility>
#include "core/base/error.h"
#include "core/base/printable.h"
#include "core/report/findings.h"
#include "core/report/likeness.h"
#include "core/report/pair_table.h"
#include "ui/paint/text.h"
#include "ui/session/pictures.h"
#include "ui/session/recovery.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

// A model is written in many steps; the offer to reload waits for the last.
constexpr int milliseconds_to_settle = 400;
constexpr int milliseconds_until_kept = 300;
constexpr int most_undone = 30;

// What a what-if is held against must come from the same files: samples are not watched, and a
// saved report may be older than its models. Null if `actual` still holds.
std::shared_ptr<const Report> measured_anew(const Report* actual, const Report& supposed,
                                            bool is_reread, const Study& study, RunOptions options,
                                            const Progress& progress) {
  if (actual == nullptr || actual->samples == 0 || options.hypothesis.empty() ||
      (!is_reread && has_same_inputs(*actual, supposed))) {
    return nullptr;
  }
  options.hypothesis.clear();
  auto fresh = std::make_shared<const Report>(study.run(options, progress));
  return has_same_outputs(*actual, *fresh) ? nullptr : fresh;
}

void require_models(const Paths& files) {
  for (const fs::path& file : files) {
    if (std::error_code ignored; !exists(file, ignored)) {
      fail("{}: no such file. Put it beside the report, and open that again.", file.string());
    }
  }
}

bool loses_diagnosis(const Report& before, const Report& after) {
  return std::ranges::count_if(before.candidates, is_diagnosed) >
         std::ranges::count_if(after.candidates, is_diagnosed);
}

}  // namespace

// Trades its state for the one on show, so that undoing loses nothing that came after it.
class Workbench::Step : public QUndoCommand {
 public:
  Step(Workbench& workbench, const QString& text, State after)
      : QUndoCommand(text), workbench_(workbench), other_(std::move(after)) {}
  void undo() override { redo(); }
  void redo() override {
    workbench_.show(std::exchange(other_, {workbench_.study_, workbench_.session_.report()}));
  }

 private:
  Workbench& workbench_;
  State other_;
};

Workbench::Workbench(Session& session)
    : session_(session), model_lane_(this), export_lane_(this), save_lane_(this) {
  settling_.setSingleShot(true);
  settling_.setInterval(milliseconds_to_settle);
  connect(&watcher_, &QFileSystemWatcher::fileChanged, &settling_, qOverload<>(&QTimer::start));
  connect(&settling_, &QTimer::timeout, this, &Workbench::check_disk);
  history_.setUndoLimit(most_undone);
  safekeeping_.setSingleShot(true);
  safekeeping_.setInterval(milliseconds_until_kept);
  connect(&session, &Session::notes_changed, &safekeeping_, qOverload<>(&QTimer::start));
  connect(&safekeeping_, &QTimer::timeout, this, &Workbench::keep_safe);
}

void Workbench::check_disk() {
  if (!study_) return;
  for (const fs::path& path : study_->changed_files()) {
    watcher_.addPath(path_text(path));  // A file that is replaced loses its watch.
    emit changed_on_disk(plain(path.string()));
  }
}

void Workbench::adopt(const Opening& opening, bool watches) {
  const RunOptions& options = opening.options;
  open_ = {.files = opening.files,
           .options = {.samples = options.samples, .threads = options.threads},
           .study = opening.study};
  if (!watcher_.files().isEmpty()) watcher_.removePaths(watcher_.files());
  if (!watches) return;
  for (const fs::path& path : models()) watcher_.addPath(path_text(path));
}

void Workbench::open(const Opening& opening) {
  model_lane_.start([this, opening](const Progress& progress) -> JobLane::Delivery {
    std::shared_ptr<const Study> study;
    SavedReport saved;
    Opening behind = opening;
    behind.study.decode_picture = decode_picture;
    if (opening.files.size() == 1 && is_report_file(opening.files[0])) {
      progress.report("Reading " + opening.files[0].filename().string());
      saved = load_report(opening.files[0]);
      find_files_beside(opening.files[0], saved.report);
      take_setup(saved.report, behind);
    } else {
      study = std::make_shared<const Study>(opening.files, behind.study, progress);
      saved.report = study->structure();
    }
    Scene scene = first_scene(std::make_shared<const Report>(std::move(saved.report)),
                              saved.annotations, progress);
    return [this, study, opening, behind, scene = std::move(scene), view = saved.annotations.view] {
      if (!models().empty()) discard_unsaved();
      history_.clear();
      free_elsewhere(std::exchange(study_, study));
      adopt(behind, study != nullptr);
      actual_ = is_hypothetical(*scene.outline().report) ? nullptr : scene.outline().report;
      report_path_ = study ? fs::path() : opening.files[0];
      session_.replace(scene, view);

      emit files_changed();
      recover(behind);
    };
  });
}

// Then does what was asked for with the opening.
void Workbench::recover(Opening opening) {
  const std::vector<Pairing> pairings = opening.study.pairings;
  if (std::optional<UnsavedWork> work = recover_unsaved(models())) {
    opening.study.pairings = work->pairings;
    session_.add_notes(work->notes);
    emit recovered();
  }
  if (opening.run || opening.study.pairings != pairings) perform({opening});
}

void Workbench::keep_safe() const {
  if (session_.has_unsaved_notes()) {
    keep_unsaved(models(), {session_.scene().notes, open_.study.pairings});
  } else {
    forget_unsaved(models());
  }
}

void Workbench::discard_unsaved() {
  safekeeping_.stop();
  forget_unsaved(models());
}

// Until the task has succeeded, what is on show stays.
void Workbench::perform(const Task& task) {
  if (task.opening.files.empty()) return;
  model_lane_.start([this, task, open = task.rereads ? nullptr : study_, actual = actual_,
                     shown = session_.report()](const Progress& progress) -> JobLane::Delivery {
    const Opening& opening = task.opening;
    if (!open && !task.rereads) require_models(opening.files);
    const auto study = std::make_shared<const Study>(
        open ? open->revised(opening.study.names, opening.study.pairings, progress)
             : Study(opening.files, opening.study, progress));
    const auto delivery = [&](Report report, bool is_last) {
      return [this, task, is_last,
              state = State{study, std::make_shared<const Report>(std::move(report))}] {
        finish(task, state, is_last);
      };
    };
    if (!opening.run) {
      return delivery(task.compares_weights ? study->diff(progress) : study->structure(), true);
    }
    const Report& earlier = actual ? *actual : *shown;
    const std::size_t renewed = task.keeps_diagnosis ? none : opening.options.candidate;
    const auto with_diagnoses = [&](Report report) {
      if (task.keeps_diagnosis || renewed != none) keep_diagnoses(earlier, report, renewed);
      return report;
    };
    RunOptions options = opening.options;
    options.interim = [&](const Report& so_far) {
      model_lane_.deliver_early(progress, delivery(with_diagnoses(so_far), false));
    };
    Report report = study->run(options, progress);
    const auto fresh =
        measured_anew(actual.get(), report, open == nullptr, *study, options, progress);
    if (!fresh) report = with_diagnoses(std::move(report));
    return [this, fresh, deliver = delivery(std::move(report), true)] {
      renew_actual(fresh);
      deliver();
    };
  });
}

void Workbench::renew_actual(const std::shared_ptr<const Report>& fresh) {
  if (!fresh) return;
  actual_ = fresh;
  emit finished(
      "The models or samples have changed, so the file's own figures were measured anew.");
}

void Workbench::finish(const Task& task, const State& state, bool is_last) {
  Presentation presentation = session_.presentation();
  if (task.opening.files.size() > models().size()) presentation.candidate = models().size() - 1;

  if (task.rereads) history_.clear();
  adopt(task.opening, true);
  const bool loses = loses_diagnosis(*session_.report(), *state.report);
  if (loses) report_path_.clear();  // Save then asks where, and leaves that report whole.
  if (task.undo_as.isEmpty() && (!loses || task.rereads)) {
    show(state);
  } else {
    history_.push(new Step(*this, task.undo_as.isEmpty() ? "Run" : task.undo_as, state));
    if (loses && is_last) {
      emit finished("These figures have no diagnosis. Edit > Undo brings back the earlier ones.");
    }
  }
  session_.present(presentation);

  if (task.opening.run && is_last) emit ran();
}

void Workbench::show(const State& state) {
  free_elsewhere(std::exchange(study_, state.study));
  open_.study.pairings = state.report->pairings;
  if (!is_hypothetical(*state.report)) free_elsewhere(std::exchange(actual_, state.report));
  session_.update(state.report);
  safekeeping_.start();
  emit files_changed();
}

void Workbench::step_history(int direction) {
  model_lane_.cancel();
  history_.setIndex(history_.index() + direction);
}

Opening Workbench::as_shown() const {
  Opening opening = open_;
  const Report& report = *session_.report();
  opening.run = report.samples > 0;
  if (opening.run) opening.options.samples = report.source;
  if (std::ranges::any_of(report.candidates, has_local)) opening.options.depth = Depth::Local;
  return opening;
}

void Workbench::add_candidates(const Paths& files, const fs::path& inputs) {
  Opening opening = models().empty() ? open_ : as_shown();
  opening.run |= !inputs.empty();
  if (!inputs.empty()) opening.options.samples = {inputs};
  opening.files.insert(opening.files.end(), files.begin(), files.end());
  if (models().empty()) {
    open(opening);
  } else {
    perform({.opening = opening, .rereads = true, .keeps_diagnosis = true});
  }
}

void Workbench::reload() {
  if (!models().empty()) perform({as_shown(), true});
}

void Workbench::use_rules(const fs::path& rules) {
  Opening opening = as_shown();
  opening.study.rules = rules;
  perform({opening, true});
}

// A name changes no figure, so nothing is run.
void Workbench::rename(const std::vector<std::string>& names) {
  model_lane_.start([this, names, shown = session_.report()](const Progress& /*progress*/) {
    const auto report = std::make_shared<Report>(*shown);
    report->reference.name = names.at(0);
    for (std::size_t at = 0; at < report->candidates.size(); ++at) {
      report->candidates[at].model.name = names.at(at + 1);
    }
    return [this, names, report] {
      open_.study.names = names;
      show({study_, report});
    };
  });
}

void Workbench::choose_samples(const SampleSource& samples, const std::string& engine) {
  model_lane_.start([this, samples, engine, study = study_,
                     stops = model_lane_.is_busy()](const Progress& progress) -> JobLane::Delivery {
    progress.report("Checking the samples");
    const std::string found =
        study ? counted(study->check_samples(samples), "sample") + " ready" : "Samples chosen";
    return [this, samples, engine, found, stops] {
      open_.options.samples = samples;
      emit files_changed();
      emit finished((stops ? "The job in hand was stopped. " : "") + plain(found) +
                    ". Press Run to measure.");
      if (engine == open_.study.quantized_engine) return;
      Opening opening = open_;
      opening.study.quantized_engine = engine;
      perform({opening, true});
    };
  });
}

void Workbench::choose_inputs(const fs::path& inputs) {
  choose_samples({.path = inputs, .pictures = samples().pictures}, open_.study.quantized_engine);
}

void Workbench::run() { diagnose({}); }

void Workbench::compare_weights() { perform({.opening = open_, .compares_weights = true}); }

void Workbench::diagnose(const RunOptions& options) {
  if (options.depth != RunOptions().depth) last_diagnosis_ = options;
  Opening opening = open_;
  opening.run = true;
  opening.options.depth = options.depth;
  opening.options.modules = options.modules;
  opening.options.target_db = options.target_db;
  opening.options.sweep_limit = options.sweep_limit;
  opening.options.candidate = session_.presentation().candidate;
  perform({opening});
}

void Workbench::suppose(const std::vector<Supposition>& suppositions) {
  Opening opening = as_shown();
  opening.run = true;
  RunOptions& options = opening.options;
  options.candidate = session_.presentation().candidate;
  options.hypothesis = session_.report()->comparison(options.candidate).hypothesis;
  for (const Supposition& each : suppositions) add_supposition(options.hypothesis, each);
  perform({.opening = opening, .keeps_diagnosis = true, .undo_as = "What If"});
}

void Workbench::stop_supposing() {
  if (!actual_ || actual_->samples == 0 || actual_->pairings != open_.study.pairings) {
    Opening opening = as_shown();
    opening.options.candidate = session_.presentation().candidate;
    perform({.opening = opening, .keeps_diagnosis = true, .undo_as = "End of What If"});
    return;
  }
  model_lane_.cancel();
  history_.push(new Step(*this, "End of What If", {study_, actual_}));
}

void Workbench::pair(const std::string& reference_node, const std::string& candidate_node) {
  const Pairing pairing{session_.presentation().candidate, reference_node, candidate_node};
  Opening opening = as_shown();
  std::erase_if(opening.study.pairings, [&](const Pairing& other) {
    return other.candidate == pairing.candidate &&
           ((!reference_node.empty() && other.reference_node == reference_node) ||
            (!candidate_node.empty() && other.candidate_node == candidate_node));
  });
  opening.study.pairings.push_back(pairing);
  perform({.opening = opening, .undo_as = "Pair"});
}

void Workbench::unpair(const std::string& reference_node, const std::string& candidate_node) {
  const std::size_t candidate = session_.presentation().candidate;
  Opening opening = as_shown();
  std::vector<Pairing>& pairings = opening.study.pairings;
  std::erase(pairings, Pairing{candidate, reference_node, candidate_node});
  pairings.insert(pairings.end(),
                  {{candidate, reference_node, ""}, {candidate, "", candidate_node}});
  perform({.opening = opening, .undo_as = "Unpair"});
}

Workbench::TensorSource Workbench::tensor_source(std::size_t pair, std::size_t result) const {
  const Outline& outline = session_.scene().outline();
  RunOptions options = open_.options;
  options.samples = outline.report->source;

  options.candidate = outline.presentation.candidate;
  options.hypothesis = outline.comparison().hypothesis;
  return [=, study = study_, opening = open_, is_reread = !study_,
          values = outline.comparison().pairs.at(pair).results.at(result).values](
             std::size_t sample, const Progress& progress) mutable {
    if (!study) study = std::make_shared<const Study>(opening.files, opening.study, progress);
    TensorPair tensors = study->tensors(options, values, sample, progress);
    if (is_reread) tensors.sample += ", through the models as they are on disk now";
    return tensors;
  };
}

}  // namespace twinlens
