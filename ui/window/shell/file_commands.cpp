// The handlers of the commands that open, save and export, and of the Help menu.
#include <QMessageBox>
#include <utility>
#include "core/text/deployment_text.h"
#include "ui/paint/text.h"
#include "ui/window/shell/command_handlers.h"

namespace twinlens {
namespace {

constexpr const char* mouse_and_keys =
    "<table cellpadding='3'>"
    "<tr><td>Select</td><td>Click, or Up and Down</td></tr>"
    "<tr><td>Open or close a module</td><td>Double-click, Enter, or Right and Left</td></tr>"
    "<tr><td>Pan</td><td>Drag, the wheel, Shift with the arrows, Page Up and Down, Home and "
    "End</td></tr>"
    "<tr><td>Zoom a graph or a chart</td><td>Ctrl with the wheel</td></tr>"
    "<tr><td>In the map of repeated blocks</td><td>The arrows select the next layer</td></tr>"
    "<tr><td>Run any command</td><td>Ctrl+F, type its name, Down, Enter</td></tr>"
    "<tr><td>In a chart</td><td>Left and Right read out, + and − zoom, Home shows "
    "all</td></tr></table>";

constexpr const char* about_text = "<h3>Twinlens " TWINLENS_VERSION
                                   "</h3>Shows a PyTorch or ONNX model beside its quantized or "
                                   "edited copies.<p>Built on LibTorch, Qt and Graphviz.";

void show_help(QWidget& window, const char* title, const char* markup) {
  auto* box = new QMessageBox(QMessageBox::NoIcon, title, markup, QMessageBox::Close, &window);
  box->setAttribute(Qt::WA_DeleteOnClose);
  box->open();
}

}  // namespace

void CommandHandlers::connect_file_commands() {
  on(commands_.open, [this] { prompts_.ask_open(); });
  on(commands_.add_candidate, [this] { prompts_.ask_candidate(); });
  on(commands_.swap_models, [this] { swap_models(); });
  on(commands_.reload, [this] { workspace_.loader.reload(); });
  on(commands_.save, [this] { prompts_.save(); });
  on(commands_.save_as, [this] { prompts_.save_as(); });
  on(commands_.quit, [this] { window_.close(); });
  connect(&workspace_.models, &OpenModels::changed, this, &CommandHandlers::remember_open_files);
}

void CommandHandlers::connect_export_commands() {
  using enum FilePrompts::RecipeFormat;
  on(commands_.export_file, [this] { prompts_.ask_export(export_choices(), Subject::Graph); });
  on(commands_.export_mlir,
     [this] { prompts_.ask_mlir(workspace_.selection.pair_or_module_name()); });
  on(commands_.export_recipe_python, [this] { prompts_.ask_recipe(Python); });
  on(commands_.export_recipe_json, [this] { prompts_.ask_recipe(Json); });
  on(commands_.export_reproducer, [this] {
    prompts_.ask_reproducer(
        first_reproducible(workspace_.session.scene().outline().comparison()).value_or(0));
  });
  for (const ChartView* chart : panels_.charts()) {
    connect(chart, &ChartView::export_wanted, this, [this, chart] {
      prompts_.ask_export(export_choices(),
                          chart->export_options().value_or(ExportOptions()).subject);
    });
    connect(chart, &ChartView::copy_wanted, this, [this, chart] {
      if (const auto options = chart->export_options()) workspace_.exporter.copy_picture(*options);
    });
  }
}

void CommandHandlers::connect_help_commands() {
  on(commands_.open_example, [this] { prompts_.open(bundled_example()); });
  on(commands_.show_keys, [this] { show_help(window_, "Mouse and Keys", mouse_and_keys); });
  on(commands_.about, [this] { show_help(window_, "About Twinlens", about_text); });
}

// Opens the models again, with the candidate on screen as the reference.
void CommandHandlers::swap_models() {
  OpenRequest swapped = workspace_.models.setup();
  const std::size_t candidate = workspace_.session.shown_candidate() + 1;
  std::swap(swapped.files[0], swapped.files.at(candidate));
  swapped.study.names.resize(swapped.files.size());
  std::swap(swapped.study.names[0], swapped.study.names[candidate]);
  swapped.study.pairings.clear();
  prompts_.open(swapped);
}

void CommandHandlers::remember_open_files() {
  const OpenModels& models = workspace_.models;
  if (models.files().empty()) return;
  OpenRequest request = OpenRequest::of({models.report_path()});
  if (models.report_path().empty()) {
    request = OpenRequest::of(without_deployments(models.setup()), models.samples().path);
    request.options.samples.labels = models.samples().labels;
  }
  if (preferences_.remember(request)) preferences_.store_in_background();
}

std::vector<ExportChoice> CommandHandlers::export_choices() const {
  const Outline& outline = workspace_.session.scene().outline();
  std::vector<ExportChoice> choices{{"The whole graph", {}},
                                    {"What is in view", graphs_.export_options()}};
  if (!outline.is_alone()) {
    choices.push_back(
        {"Only the changes and findings, for a review", {.subject = Subject::Review}});
  }
  if (const auto item = workspace_.selection.item()) {
    const std::size_t index = item->is_group ? item->index : outline.item_info(*item).parent;
    const Group& group = outline.groups[index];
    if (index != 0) {
      choices.push_back(
          {"The module " + plain(group.name), {.subject = Subject::Module, .name = group.key}});
    }
  }
  for (const ChartView* chart : panels_.charts()) {
    if (const auto options = chart->export_options();
        options && options->subject != choices.back().options.subject) {
      choices.push_back({"Chart: " + chart->chart()->title(), *options});
    }
  }
  return choices;
}

}  // namespace twinlens
