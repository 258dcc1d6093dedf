#include "ui/export/export.h"

#include <QApplication>
#include <QClipboard>
#include <map>

#include "app/commands.h"
#include "app/console.h"
#include "app/process.h"
#include "app/qt_start.h"
#include "core/base/error.h"
#include "core/base/output_path.h"
#include "core/base/printable.h"
#include "core/engine/study.h"
#include "ui/session/open_request.h"

namespace twinlens {
namespace {

// A picture has more room than a window.
constexpr std::size_t items_at_first = 150;

// The bytes that start every file of a binary format. Empty for a text format.
std::string_view signature_of(const Format& format) {
  if (format.kind == Format::Kind::Png) return "\x89PNG";
  return format.kind == Format::Kind::Pdf ? "%PDF" : "";
}

SavedReport results_for(const ExportCommand& command, const Progress& progress) {
  const Files& files = command.files;
  const bool runs = files.runs();
  if (files.models.size() == 1 && is_report_file(files.models[0])) {
    if (runs) {
      fail("{}: is a report, which cannot be run. Name the models instead.",
           files.models[0].string());
    }
    return load_report(files.models[0]);
  }
  const Study study(files.paths(), files.study_options(), progress);
  // A reviewer must not be told that a layer is unchanged when its weights were only sampled.
  const bool is_for_review =
      command.review ||
      (!command.clipboard && format_of(command.output).kind == Format::Kind::Markdown);
  if (!runs) return {is_for_review ? study.diff(progress) : study.structure()};
  RunOptions options = files.run_options();
  options.is_interrupted = poll_interrupt;
  return {study.run(options, progress)};
}

// The saved view, if there is one, with the command's choices laid over it.
View view_for(const ExportCommand& command, const SavedReport& saved) {
  if (command.view && !saved.annotations.view) {
    fail("{}: holds no view. Save a report from the window, or leave out --view.",
         command.files.models[0].string());
  }
  if (command.candidate > saved.report.candidates.size()) {
    fail("--candidate {} was asked for, but there {} {}.", command.candidate,
         saved.report.candidates.size() == 1 ? "is" : "are",
         counted(saved.report.candidates.size(), "candidate"));
  }
  View view = saved.annotations.view.value_or(View());
  if (command.candidate > 0) view.presentation.candidate = command.candidate - 1;
  view.presentation.unfold_quantizers |= command.unfold_quantizers;
  view.presentation.show_auxiliary |= command.show_auxiliary;
  view.presentation.fold_unchanged |= command.fold_unchanged;
  if (!command.colour_by.empty()) view.colour_by = colouring_named(command.colour_by);
  if (!command.bands.empty()) view.bands = {command.bands[0], command.bands[1]};
  if (view.bands.bad >= view.bands.doubtful) {
    fail("--bands takes the lower limit first, as in --bands 10 20.");
  }
  return view;
}

Scene scene_for(const ExportCommand& command, SavedReport saved, const View& view,
                const Progress& progress) {
  const Diagram diagram =
      Diagram::of(std::make_shared<const Report>(std::move(saved.report)), view.presentation);
  const Outline& outline = *diagram.outline;
  Expansion expansion = saved.annotations.view ? expansion_from_keys(outline, view.expanded)
                                               : expansion_by_levels(outline, items_at_first);
  if (command.expand == "none") expansion = expansion_from_keys(outline, {});
  Scene scene{.diagram = diagram.drawn(std::move(expansion), progress),
              .bands = view.bands,
              .notes = std::move(saved.annotations.notes),
              .dark = command.theme == "dark"};
  const ColourBy colouring = view.colour_by.value_or(ColourBy::Metatype);
  scene.set_colour_mode(colouring);
  scene.number_notes();
  if (!scene.colouring->mode().applies_to(outline)) {
    if (colouring == ColourBy::Headroom) {
      fail(
          "--colour-by headroom needs a simulated candidate. Add --simulate, and with several "
          "candidates choose it with --candidate.");
    }
    fail("--colour-by {} needs figures. Give two models, and {}.", colour_key(colouring),
         colouring == ColourBy::Local ? "add --local" : "samples with --inputs, or add --run");
  }
  return scene;
}

ExportOptions options_for(const ExportCommand& command, const View& view) {
  ExportOptions options{.name = command.module.value_or(command.pair),
                        .view = view.area,
                        .expand_all = command.expand == "all",
                        .scale = command.scale,
                        .logarithmic = !command.linear};
  if (command.module) options.subject = Subject::Module;
  if (command.view) options.subject = Subject::View;
  if (command.review) options.subject = Subject::Review;
  const std::map<std::string, Subject> charts{
      {"depth", Subject::Depth},     {"values", Subject::Values},     {"error", Subject::Error},
      {"weights", Subject::Weights}, {"channels", Subject::Channels}, {"recipe", Subject::Recipe}};
  if (!command.chart.empty()) options.subject = charts.at(command.chart);
  if (is_pair_chart(options.subject) && command.pair.empty()) {
    fail("--chart {} is of one pair. Name it with --pair.", command.chart);
  }
  return options;
}

void export_mlir(const ExportCommand& command) {
  const Files& files = command.files;
  if (!files.deployments().empty()) {
    fail(
        "MLIR holds a model as its file defines it. Leave out --recorded, --runtime and "
        "--simulate.");
  }
  if (command.candidate >= files.models.size()) {
    fail("--candidate {} was asked for, but there is no such candidate.", command.candidate);
  }
  if (is_report_file(files.models[0])) {
    fail("{}: is a report, which holds no weights. Name the model instead.",
         files.models[0].string());
  }
  files.check_outputs({command.output});
  const Progress progress = console_progress();
  Study(files.models, files.study_options(), progress)
      .write_mlir(command.output,
                  {std::max<std::size_t>(command.candidate, 1) - 1, Candidate,
                   command.module.value_or(""), command.weights_as_arguments},
                  progress);
  print_result(printable("Wrote " + command.output.string()) + '\n');
}

// On X11 and Wayland a clipboard is empty once its owner has gone.
void hold_on_clipboard(const QImage& image) {
  QClipboard* clipboard = QApplication::clipboard();
  clipboard->setImage(image);
  if (!clipboard->ownsClipboard()) return;
  stop_polling_interrupt();
  print_message(
      "The picture is on the clipboard until something else is copied, or you press Ctrl-C.");
  QObject::connect(clipboard, &QClipboard::dataChanged, clipboard, [clipboard] {
    if (!clipboard->ownsClipboard()) QApplication::quit();
  });
  QApplication::exec();
}

}  // namespace

int execute(const ExportCommand& command) {
  if (command.output.extension() == ".mlir") {
    export_mlir(command);
    return Done;
  }
  if (!command.clipboard) {
    if (command.output.empty()) {
      fail("Say where the picture goes, with --output FILE or --clipboard.");
    }
    command.files.check_outputs({command.output}, signature_of(format_of(command.output)));
  }
  const auto application = start_qt(command.clipboard);
  const Progress progress = console_progress();
  SavedReport saved = results_for(command, progress);
  check_not_an_input(command.output, inputs_of(saved.report));
  print_warnings(saved.report);
  const bool partial = saved.report.partial;
  const View view = view_for(command, saved);
  const ExportOptions options = options_for(command, view);
  const Scene scene = scene_for(command, std::move(saved), view, progress);
  if (command.clipboard) {
    hold_on_clipboard(export_image(scene, options, progress));
  } else {
    export_file(scene, options, command.output, progress);
    print_result(printable("Wrote " + command.output.string()) + '\n');
  }
  return partial ? RanInPart : Done;
}

}  // namespace twinlens
