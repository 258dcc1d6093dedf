// Reads the command line, and hands it to a subcommand.
#include <CLI/CLI.hpp>
#include <cmath>

#include "app/commands.h"
#include "app/console.h"
#include "core/base/error.h"
#include "core/diagram/shading.h"

namespace twinlens {
namespace {

CLI::Validator finite_number() {
  return {[](const std::string& text) -> std::string {
            double number = 0;
            return CLI::detail::lexical_cast(text, number) && std::isfinite(number)
                       ? ""
                       : text + " is no finite number";
          },
          ""};
}

CLI::Option* add_inputs(CLI::App& app, Files& files) {
  return app
      .add_option("--inputs", files.inputs, "Samples: a folder with one in each file, or one file")
      ->type_name("PATH");
}

CLI::Option* add_run(CLI::App& app, Files& files) {
  return app.add_flag("--run", files.run,
                      "Run on the reference's example inputs, where --inputs is not given");
}

void describe(CLI::App& app, WindowCommand& command) {
  CLI::Option* files =
      app.add_option("files", command.files.models,
                     "A reference and its candidates, or a report, to open in the window")
          ->type_name("FILE");
  add_inputs(app, command.files)->needs(files);
  add_run(app, command.files)->needs(files);
  app.add_flag("--example", command.example, "Open the bundled example, and run it")
      ->excludes(files);
}

void describe(CLI::App& app, CompareCommand& command) {
  app.add_option("models", command.files.models, "The reference, then one candidate or more")
      ->required()
      ->expected(2, -1)
      ->type_name("FILE");
  add_inputs(app, command.files);
  app.add_option("--json", command.json, "Write the report, which the window can open")
      ->type_name("FILE");
  app.add_option("--csv", command.csv, "Write the table of pairs")->type_name("FILE");
  app.add_option("--fail-under", command.fail_under, "Exit with 1 if an output's SQNR is lower")
      ->type_name("DB")
      ->check(finite_number());
  app.add_flag("--all", command.all, "List every pair, not only the worst");
}

void describe_subject(CLI::App& app, ExportCommand& command) {
  CLI::Option* module =
      app.add_option("--module", command.module, "Only this module")->type_name("PATH");
  CLI::Option* view =
      app.add_flag("--view", command.view, "Only what was on screen when the report was saved")
          ->excludes(module);
  CLI::Option* chart = app.add_option("--chart", command.chart, "A chart instead of the graphs")
                           ->check(CLI::IsMember({"depth", "values", "error", "weights"}))
                           ->excludes(module, view);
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
                 "Which modules to open; by default, as many as read well")
      ->check(CLI::IsMember({"all", "none"}))
      ->excludes(view);
  app.add_flag("--unfold-quantizers", command.unfold_quantizers,
               "Draw quantize and dequantize as nodes")
      ->excludes(view);
  app.add_flag("--show-auxiliary", command.show_auxiliary, "Draw shape arithmetic and assertions")
      ->excludes(view);
}

void describe(CLI::App& app, ExportCommand& command) {
  app.add_option("files", command.files.models, "Models, or one report")
      ->required()
      ->type_name("FILE");
  add_inputs(app, command.files);
  add_run(app, command.files);
  CLI::Option* output =
      app.add_option("-o,--output", command.output, "A .png, .svg, .pdf, .html, .csv or .dot file")
          ->type_name("FILE");
  app.add_flag("--clipboard", command.clipboard, "Copy the picture instead; needs a display")
      ->excludes(output);
  describe_subject(app, command);
  std::vector<std::string> modes;
  for (const ColourMode& mode : colour_modes()) modes.emplace_back(mode.key);
  app.add_option("--colour-by,--color-by", command.colour_by, "What the colours show")
      ->check(CLI::IsMember(modes));
  app.add_option("--bands", command.bands,
                 "The SQNRs under which a pair is bad, and doubtful; 10 and 20 by default")
      ->expected(2)
      ->type_name("DB")
      ->check(finite_number());
  app.add_option("--theme", command.theme, "Light by default")
      ->check(CLI::IsMember({"light", "dark"}));
  app.add_option("--scale", command.scale,
                 "A PNG's pixels for each pixel of the drawing; 2 by default")
      ->check(finite_number() & CLI::Range(0.05, 16.0));
}

void describe(CLI::App& app, InspectCommand& command) {
  app.add_option("model", command.model, "The model")->required()->type_name("FILE");
  app.add_option("--json", command.json, "Write its graph as a report")->type_name("FILE");
  app.add_flag("--graph", command.graph, "Print every node instead of a summary");
}

int dispatch(int count, const char* const* arguments) {
  CLI::App app(
      "Twinlens shows a PyTorch model beside its quantized or edited copies, and where they "
      "differ.",
      "twinlens");
  app.set_version_flag("--version", "Twinlens " TWINLENS_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Exit codes: 0 done, 1 below --fail-under, 2 bad usage or a bad file, 3 ran only in part.");

  WindowCommand window;
  CompareCommand compare;
  ExportCommand picture;
  InspectCommand inspect;
  std::function<int()> chosen = [&] { return execute(window); };
  const auto add = [&](const char* name, const char* summary, auto& command) {
    CLI::App* subcommand = app.add_subcommand(name, summary);
    describe(*subcommand, command);
    subcommand->callback([&] { chosen = [&] { return execute(command); }; });
    for (const char* option : {"files", "--inputs", "--run", "--example"}) {
      subcommand->excludes(app.get_option(option));
    }
  };
  describe(app, window);
  add("compare", "Run the models, and list where they differ", compare);
  add("export", "Write a picture, a table or an HTML report", picture);
  add("inspect", "Describe one model", inspect);
  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Done : BadInput;
  }
  return chosen();
}

}  // namespace
}  // namespace twinlens

int main(int count, char** arguments) {
  try {
    return twinlens::dispatch(count, arguments);
  } catch (const std::exception& problem) {
    twinlens::print_message("twinlens: " + twinlens::explain(problem));
    return twinlens::BadInput;
  }
}
