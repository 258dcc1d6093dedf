// Reads the command line, and hands it to a subcommand.
#include <CLI/CLI.hpp>
#include <cmath>

#include "app/commands.h"
#include "app/console.h"
#include "app/metric_flags.h"
#include "app/process.h"
#include "core/base/enum_names.h"
#include "core/base/error.h"
#include "core/diagram/colouring.h"

namespace twinlens {
namespace {

CLI::Validator finite_number() {
  return {[](const std::string& text) -> std::string {
            double number = 0;
            return CLI::detail::lexical_cast(text, number) && std::isfinite(number)
                       ? ""
                       : text + " is not a finite number";
          },
          ""};
}

CLI::Validator at_least(double least) {
  return (finite_number() & CLI::Range(least, 1e12)).description("");
}

// An empty path, as from an unset shell variable, would otherwise count as a flag left out.
CLI::Validator a_path() {
  return {[](const std::string& text) -> std::string {
            return text.empty() ? "the path is empty. Name a file or a folder." : "";
          },
          ""};
}

// An option that takes an enumerator's name.
template <typename Enum>
void add_choice(CLI::App& app, const char* name, Enum& value, const char* help) {
  std::vector<std::string> words;
  for (const Enum each : magic_enum::enum_values<Enum>()) words.push_back(hyphenated_name(each));
  app.add_option_function<std::string>(
         name,
         [&value](const std::string& word) { value = enum_named<Enum>(word).value_or(value); },
         help)
      ->check(CLI::IsMember(words));
}

void add_libraries(CLI::App& app, std::vector<std::filesystem::path>& libraries) {
  app.add_option("--load-library", libraries, "Custom operators; this runs the library's code")
      ->allow_extra_args(false)
      ->type_name("FILE")
      ->check(a_path());
}

void add_threads(CLI::App& app, std::size_t& threads) {
  app.add_option("--threads", threads, "How many threads to use; one for each core by default")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
}

void add_reading(CLI::App& app, Files& files) {
  app.option_defaults()->group("Reading and matching");
  app.add_option("--name", files.names, "A name for each model, in their order")
      ->allow_extra_args(false)
      ->type_name("NAME");
  app.add_option("--rules", files.rules, "Metatypes, related operators and fusions of your own")
      ->type_name("FILE")
      ->check(a_path());
  app.add_option("--pairs", files.pairs, "Use the manual pairs that this report holds")
      ->type_name("REPORT")
      ->check(a_path());
  app.add_option("--engine", files.engine, "For TorchScript's int8 kernels, such as x86 or qnnpack")
      ->type_name("NAME");
  add_libraries(app, files.libraries);
}

void add_samples(CLI::App& app, RunOptions& options) {
  app.option_defaults()->group("Samples");
  SampleSource& samples = options.samples;
  CLI::Option* inputs =
      app.add_option("--inputs", samples.path, "A folder with one sample in each file, or one file")
          ->type_name("PATH")
          ->check(a_path());
  CLI::Option* random =
      app.add_option("--random", samples.random_count, "Run on this many random samples")
          ->type_name("N")
          ->check(at_least(1))
          ->excludes(inputs);
  app.add_option("--seed", samples.seed, "For the random samples; 0 by default")
      ->type_name("N")
      ->needs(random);
  app.add_option("--limit", samples.limit, "Use only the first N samples")
      ->type_name("N")
      ->check(at_least(1));
  PicturePreprocessing& pictures = samples.pictures;
  app.add_option("--crop", pictures.crop_share,
                 "The share of a picture's shorter side to keep; 0.875 by default")
      ->type_name("SHARE")
      ->check((finite_number() & CLI::Range(0.05, 1.0)).description(""));
  app.add_option("--size", pictures.size,
                 "A picture's side, where the model leaves it free; 224 by default")
      ->type_name("PIXELS")
      ->check(CLI::Range(1, 8192).description(""));
  app.add_option("--mean", pictures.mean, "The means of red, green and blue; ImageNet's by default")
      ->type_name("R G B")
      ->check(finite_number());
  app.add_option("--std", pictures.deviation,
                 "The standard deviations of red, green and blue; ImageNet's by default")
      ->type_name("R G B")
      ->check(at_least(1e-12));
  add_choice(app, "--interpolation", pictures.interpolation,
             "How pictures are resized; bilinear by default");
  add_choice(app, "--crop-mode", pictures.crop_mode,
             "For a picture of another aspect ratio, as in timm; center by default");
  add_threads(app, options.threads);
}

void add_metrics(CLI::App& app, Files& files) {
  app.option_defaults()->group("Metrics");
  SampleSource& samples = files.options.samples;
  app.add_option("--labels", samples.labels,
                 "One label for each row of the samples: an array, or a text or CSV file")
      ->type_name("FILE")
      ->check(a_path())
      ->needs(app.get_option("--inputs"));
  CLI::Option* metric =
      app.add_option("--metric", files.metrics,
                     "In place of those that fit the outputs and labels: " + metric_names())
          ->allow_extra_args(false)
          ->type_name("NAME[:OUTPUT]");
  app.add_option("--ignore-label", samples.metrics.ignored_label,
                 "The label that counts in no metric; -100 by default")
      ->type_name("N");
  app.add_flag("--ignore-padding", samples.ignore_padding,
               "Leave padded tokens out of every layer's figures too");
  app.add_option("--only-example", files.options.example,
                 "Measure this row of the samples alone, counted from 0")
      ->type_name("N")
      ->check(at_least(0))
      ->excludes(metric);
}

void add_diagnosis(CLI::App& app, Files& files) {
  app.option_defaults()->group("Diagnosis");
  RunOptions& options = files.options;
  const auto deepen = [&](const char* name, Depth depth, const char* help) {
    app.add_flag_callback(
        name,
        [&options, depth] {
          if (includes(depth, options.depth)) options.depth = depth;
        },
        help);
  };
  const auto repeated = [&](const char* name, std::vector<std::string>& values, const char* type,
                            const char* help) {
    app.add_option(name, values, help)->allow_extra_args(false)->type_name(type);
  };
  deepen("--local", Depth::Local, "Also the error that each pair makes itself");
  deepen("--quantizers", Depth::Quantizers, "Also each quantizer's clipping, levels and channels");
  deepen("--diagnose", Depth::Findings, "Also the findings, by screening all quantizers at once");
  deepen("--sensitivity", Depth::Sensitivity, "Also bypass each quantizer in turn, which is slow");
  deepen("--isolation", Depth::Isolation, "Also each quantizer as the only active one");
  repeated("--local-module", options.modules, "PATH", "The local error of a whole module");
  app.add_option(
         "--target", options.target_db,
         "Search for layers to leave in float, to reach this output SQNR; quick with --diagnose")
      ->type_name("DB")
      ->check(finite_number());
  CLI::Option* objective =
      app.add_option("--objective", files.objective, "List the findings, judged by this metric")
          ->type_name("METRIC[:OUTPUT]")
          ->excludes("--only-example");
  app.add_option("--target-drop", files.target_drop,
                 "As --target, until this metric is worse than the reference's by at most so much")
      ->type_name("METRIC=AMOUNT")
      ->excludes(objective)
      ->excludes("--target", "--only-example");
  app.add_option("--sweep-samples", options.sweep_limit,
                 "Use at most this many samples for the findings and --target")
      ->type_name("N")
      ->check(at_least(1));
  repeated("--bypass", files.bypassed, "QUANTIZER",
           "What if this quantizer, such as fc:weight, were bypassed");
  repeated("--keep-float", files.kept_float, "MODULE", "What if this module or pair were in float");
  repeated("--bits", files.bits, "QUANTIZER=N", "What if this quantizer had N bits");
  repeated("--range", files.ranges, "QUANTIZER=LOW:HIGH", "What if this quantizer had this range");
  repeated("--smooth", files.smoothed, "QUANTIZER=CHANNEL:DIVISOR,...",
           "What if these channels were divided, and the weights that read them multiplied");
}

void add_deployments(CLI::App& app, Files& files) {
  app.option_defaults()->group(
      "Deployed runs, each a further candidate with the last model's graph");
  app.add_option("--recorded", files.recorded,
                 "The tensors that a device computed on these samples")
      ->allow_extra_args(false)
      ->type_name("PATH")
      ->check(a_path())
      ->excludes("--only-example");
  app.add_option("--runtime", files.runtime, "The ONNX file with the runtime's optimisations on")
      ->check(CLI::IsMember({"onnxruntime"}));
  app.add_option("--simulate", files.simulated, "The model with weights and results in this type")
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"float16", "bfloat16"}));
}

void add_running(CLI::App& app, Files& files) {
  add_reading(app, files);
  add_samples(app, files.options);
  add_metrics(app, files);
  add_diagnosis(app, files);
  add_deployments(app, files);
}

void add_run(CLI::App& app, Files& files) {
  app.add_flag("--run", files.run,
               "Run on the reference's example inputs, where --inputs is not given");
}

void add_models(CLI::App& app, Files& files) {
  app.add_option("models", files.models, "The reference, then one candidate or more")
      ->required()
      ->expected(2, -1)
      ->type_name("FILE")
      ->check(a_path());
}

void add_json(CLI::App& app, std::filesystem::path& path) {
  app.add_option("--json", path, "Write the report, which the window can open; - prints it")
      ->type_name("FILE")
      ->check(a_path());
}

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

void add_outcome(CLI::App& app, Outcome& outcome) {
  add_json(app, outcome.json);
  app.add_option("--csv", outcome.csv, "Write the table of pairs; - prints it")
      ->type_name("FILE")
      ->check(a_path());
  app.add_option("--recipe", outcome.recipes,
                 "Write what --target or --simulate found, as .json or .py")
      ->allow_extra_args(false)
      ->type_name("FILE")
      ->check(a_path());
  app.add_option("--fail-under", outcome.fail_under, "Exit with 1 if an output's SQNR is lower")
      ->type_name("DB")
      ->check(finite_number());
  app.add_option("--max-drop", outcome.max_drops,
                 "Exit with 1 if this metric gets worse by more, as in accuracy=0.01")
      ->allow_extra_args(false)
      ->type_name("METRIC=AMOUNT");
  app.add_flag("--all", outcome.all, "List every pair and quantizer, not only the worst");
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
