// The groups of flags that several subcommands take. Only main.cpp includes this, since CLI11 is
// slow to compile.
#pragma once

#include <CLI/CLI.hpp>
#include <cmath>

#include "app/commands.h"
#include "app/metric_flags.h"
#include "core/base/enum_names.h"

namespace twinlens {

inline CLI::Validator finite_number() {
  return {[](const std::string& text) -> std::string {
            double number = 0;
            return CLI::detail::lexical_cast(text, number) && std::isfinite(number)
                       ? ""
                       : text + " is not a finite number";
          },
          ""};
}

inline CLI::Validator at_least(double least) {
  return (finite_number() & CLI::Range(least, 1e12)).description("");
}

// An empty path, as from an unset shell variable, would otherwise count as a flag left out.
inline CLI::Validator a_path() {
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

inline void add_libraries(CLI::App& app, std::vector<std::filesystem::path>& libraries) {
  app.add_option("--load-library", libraries, "Custom operators; this runs the library's code")
      ->allow_extra_args(false)
      ->type_name("FILE")
      ->check(a_path());
}

inline void add_threads(CLI::App& app, std::size_t& threads) {
  app.add_option("--threads", threads, "How many threads to use; one for each core by default")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
}

inline void add_reading(CLI::App& app, Files& files) {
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

inline void add_samples(CLI::App& app, RunOptions& options) {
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

inline void add_metrics(CLI::App& app, Files& files) {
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

inline void add_diagnosis(CLI::App& app, Files& files) {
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

inline void add_deployments(CLI::App& app, Files& files) {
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

inline void add_running(CLI::App& app, Files& files) {
  add_reading(app, files);
  add_samples(app, files.options);
  add_metrics(app, files);
  add_diagnosis(app, files);
  add_deployments(app, files);
}

inline void add_run(CLI::App& app, Files& files) {
  app.add_flag("--run", files.run,
               "Run on the reference's example inputs, where --inputs is not given");
}

inline void add_models(CLI::App& app, Files& files) {
  app.add_option("models", files.models, "The reference, then one candidate or more")
      ->required()
      ->expected(2, -1)
      ->type_name("FILE")
      ->check(a_path());
}

inline void add_json(CLI::App& app, std::filesystem::path& path) {
  app.add_option("--json", path, "Write the report, which the window can open; - prints it")
      ->type_name("FILE")
      ->check(a_path());
}

inline void add_outcome(CLI::App& app, Outcome& outcome) {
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

}  // namespace twinlens
