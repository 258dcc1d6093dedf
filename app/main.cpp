// Reads the command line, and hands it to a subcommand.
#include <CLI/CLI.hpp>

#include "app/commands.h"
#include "app/console.h"
#include "app/process.h"
#include "app/shared_flags.h"
#include "core/base/error.h"
#include "core/diagram/colouring.h"

namespace twinlens {
namespace {

void describe(CLI::App& app, WindowCommand& command) {
  CLI::Option* files =
      app.add_option("files", command.files.models,
                     "A reference and its candidates, or a report, to open in the window")
          ->type_name("FILE")
          ->check(a_path());
  add_run(app, command.files);
  app.add_flag("--example", command.example, "Open the bundled example, and run it")
      ->excludes(files);
  add_running(app, command.files);
}

void describe(CLI::App& app, CompareCommand& command) {
  add_models(app, command.files);
  add_outcome(app, command.outcome);
  app.add_option("--shard", command.shard,
                 "Run share K of N, from 0, and write a part for `merge` to --json")
      ->type_name("K/N")
      ->needs("--json")
      ->excludes("--csv", "--recipe", "--fail-under", "--max-drop");
  add_running(app, command.files);
  app.get_option("--max-drop")->excludes("--only-example");
  app.add_option("--reproducer", command.reproducer,
                 "Write the stretch that a device gets wrong, with its inputs and results")
      ->type_name("FOLDER")
      ->check(a_path());
  app.get_option("--shard")->excludes("--recorded", "--runtime", "--simulate", "--reproducer");
  app.get_option("models")->expected(1, -1);
}

void describe(CLI::App& app, MergeCommand& command) {
  app.add_option("parts", command.parts, "What `compare --shard` wrote, in any order")
      ->required()
      ->type_name("FILE")
      ->check(a_path());
  add_outcome(app, command.outcome);
  add_libraries(app, command.libraries);
  add_threads(app, command.threads);
}

void describe(CLI::App& app, RepairCommand& command) {
  Files& files = command.files;
  add_models(app, files);
  app.get_option("models")->expected(2)->description(
      "The reference, and then the quantized candidate");
  app.add_option("-o,--output", command.output,
                 "The .pt2 or .onnx file to write, or a recipe as .py or .json")
      ->required()
      ->type_name("FILE")
      ->check(a_path());
  add_json(app, command.json);
  CLI::Option* target =
      app.add_option("--target", files.options.target_db,
                     "The output SQNR to reach; with no target, it aims for 30 dB")
          ->type_name("DB")
          ->check(finite_number());
  CLI::Option* drop =
      app.add_option("--max-drop", files.target_drop,
                     "The most by which this metric may stay worse, as in accuracy=0.01")
          ->type_name("METRIC=AMOUNT")
          ->excludes(target);
  app.add_option("--max-size", command.max_megabytes,
                 "The most that the weights may take; with no target, a tenth more than now")
      ->type_name("MB")
      ->check(at_least(0));
  app.add_option("--objective", files.objective, "Judge the steps by this metric, and not by SQNR")
      ->type_name("METRIC[:OUTPUT]")
      ->excludes(drop);
  app.add_option("--allow", command.kinds, "Only these of: " + repair_kind_names())
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("KIND,...");
  app.add_option("--sweep-samples", files.options.sweep_limit,
                 "Choose by at most this many samples, and fit to twice as many; 16 by default")
      ->type_name("N")
      ->check(at_least(2));
  add_reading(app, files);
  add_samples(app, files.options);
  add_metrics(app, files);
  app.remove_option(app.get_option("--only-example"));
}

void describe(CLI::App& app, DiffCommand& command) {
  add_models(app, command.files);
  add_json(app, command.json);
  add_reading(app, command.files);
}

void describe_subject(CLI::App& app, ExportCommand& command) {
  CLI::Option* module =
      app.add_option("--module", command.module, "Only this module or, for MLIR, this pair")
          ->type_name("PATH");
  CLI::Option* view =
      app.add_flag("--view", command.view, "Only what was on screen when the report was saved")
          ->excludes(module);
  CLI::Option* chart =
      app.add_option("--chart", command.chart, "A chart instead of the graphs")
          ->check(CLI::IsMember({"depth", "values", "error", "weights", "channels", "recipe"}))
          ->excludes(module, view);
  app.add_flag("--review", command.review,
               "Only the changes and the findings, with their neighbours")
      ->excludes(module, view, chart);
  app.add_option("--pair", command.pair, "The pair whose histogram to chart")
      ->type_name("NAME")
      ->needs(chart);
  app.add_flag("--linear", command.linear, "Count on a linear scale, not a logarithmic one")
      ->needs(chart);
  app.add_option("--candidate", command.candidate, "Which candidate to draw, from 1")
      ->type_name("N")
      ->check(CLI::Range(1, 1000).description(""))
      ->excludes(view);
  app.add_option("--expand", command.expand,
                 "Which modules to open; by default, as many as stay readable")
      ->check(CLI::IsMember({"all", "none"}))
      ->excludes(view);
  app.add_flag("--unfold-quantizers", command.unfold_quantizers,
               "Draw quantize and dequantize as nodes")
      ->excludes(view);
  app.add_flag("--show-auxiliary", command.show_auxiliary,
               "Draw shape arithmetic, assertions and no-ops such as dropout")
      ->excludes(view);
  app.add_flag("--fold-unchanged", command.fold_unchanged, "Fold stretches without a change")
      ->excludes(view);
}

void describe(CLI::App& app, ExportCommand& command) {
  app.add_option("files", command.files.models, "Models, or one report")
      ->required()
      ->type_name("FILE")
      ->check(a_path());
  add_run(app, command.files);
  CLI::Option* output = app.add_option("-o,--output", command.output,
                                       "A .png, .svg, .pdf, .html, .md, .csv, .dot or .mlir file")
                            ->type_name("FILE")
                            ->check(a_path());
  app.add_flag("--clipboard", command.clipboard, "Copy the picture instead; needs a display")
      ->excludes(output);
  describe_subject(app, command);
  std::vector<std::string> modes;
  for (const ColourMode& mode : colour_modes()) modes.push_back(colour_key(mode.key));
  app.add_option("--colour-by,--color-by", command.colour_by, "What the colours show")
      ->check(CLI::IsMember(modes));
  app.add_option("--bands", command.bands,
                 "The SQNRs under which a pair is bad, and doubtful; 10 and 20 by default")
      ->expected(2)
      ->type_name("DB")
      ->check(finite_number());
  app.add_flag("--weights-as-arguments", command.weights_as_arguments,
               "For MLIR: take the weights as arguments, instead of holding them");
  app.add_option("--theme", command.theme, "Light by default")
      ->check(CLI::IsMember({"light", "dark"}));
  app.add_option("--scale", command.scale,
                 "A PNG's pixels for each pixel of the drawing; 2 by default")
      ->check(finite_number() & CLI::Range(0.05, 16.0));
  add_running(app, command.files);
}

void describe(CLI::App& app, InspectCommand& command) {
  app.add_option("model", command.files.models, "The model")
      ->required()
      ->expected(1)
      ->type_name("FILE")
      ->check(a_path());
  add_json(app, command.json);
  app.add_flag("--graph", command.graph, "Print every node instead of a summary");
  add_reading(app, command.files);
}

int dispatch(int count, const char* const* arguments) {
  CLI::App app(
      "Twinlens shows a PyTorch or ONNX model beside its quantized or edited copies, and where "
      "they differ.",
      "twinlens");
  app.set_version_flag("--version", "Twinlens " TWINLENS_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Exit codes: 0 done, 1 past --fail-under or --max-drop, short of a repair's target, or a "
      "difference found, 2 bad usage or a bad file, 3 ran only in part.");

  WindowCommand window;
  CompareCommand compare;
  MergeCommand merge;
  RepairCommand repair;
  DiffCommand diff;
  ExportCommand picture;
  InspectCommand inspect;
  std::function<int()> chosen = [&] { return execute(window); };
  const auto add = [&](const char* name, const char* summary, auto& command) {
    CLI::App* subcommand = app.add_subcommand(name, summary);
    subcommand->option_defaults()->group("OPTIONS");
    describe(*subcommand, command);
    subcommand->callback([&] { chosen = [&] { return execute(command); }; });
  };
  describe(app, window);
  add("compare", "Run the models, and list where they differ", compare);
  add("repair", "Write a better quantized file", repair);
  add("diff", "List what changed in structure and weights; runs no samples", diff);
  add("export", "Write a picture, a table, an HTML or Markdown report, or MLIR", picture);
  add("inspect", "Describe one model", inspect);
  add("merge", "Make one report of the parts of a run in shards", merge);
  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Done : BadInput;
  }
  // The window's options, where there is no window or nothing for it to open.
  if (!app.get_subcommands().empty() || window.files.models.empty()) {
    for (const CLI::Option* option : app.get_options()) {
      if (option->count() > 0 &&
          (option->get_name() != "--example" || !app.get_subcommands().empty())) {
        fail(
            "{} is out of place. Give a subcommand first, if any, then the models and their "
            "options.",
            option->get_name());
      }
    }
  }
  return chosen();
}

}  // namespace
}  // namespace twinlens

int main(int count, char** arguments) {
  twinlens::prepare_process();
  try {
    return twinlens::dispatch(count, arguments);
  } catch (const std::exception& problem) {
    twinlens::print_message("twinlens: " + twinlens::explain(problem));
    return twinlens::BadInput;
  }
}
