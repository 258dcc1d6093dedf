#include "ui/window/panels/item_text.h"

#include <QLocale>

#include "core/base/printable.h"
#include "core/diagnose/sample_size.h"
#include "core/repair/changes.h"
#include "core/text/difference_text.h"
#include "core/text/finding_text.h"
#include "core/text/output_text.h"
#include "core/text/recipe_text.h"
#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/graph/item_summary.h"
#include "ui/window/panels/rich_text.h"

namespace twinlens {
namespace {

constexpr std::size_t most_outputs = 8;

using Action = PageLink::Action;

void add_parts(RichText& page, const Measurement& output) {
  for (std::size_t part = 0; part < output.parts.size(); ++part) {
    page.row(escaped(part_label(output, part)), {page.chip(&output.parts[part])});
  }
}

void add_figures(RichText& page, const Measurement* measurement) {
  if (measurement == nullptr) return;
  page.row(measurement->agreement && !measurement->sqnr ? "Agreement" : "SQNR",
           {page.chip(measurement)});
  add_parts(page, *measurement);
  page.row("Worst channel", {escaped(worst_channel_text(*measurement))});
  page.row("Agreement", {escaped(also_equal_text(*measurement))});
  page.row("Cosine", {escaped(cosine_text(measurement->cosine))});
  page.row("MSE", {escaped(error_text(measurement->mean_squared_error))});
  page.row("Max error", {escaped(error_text(measurement->max_error))});
  page.row("As logits", {escaped(task_text(*measurement))});
}

void add_sqnr(RichText& page, const QString& label, const std::optional<Measurement>& measurement) {
  if (measurement) {
    page.row(label, {page.chip(&*measurement) + ' ' + escaped(caveat(*measurement))});
  }
}

// Lists the pair's differences, apart from those that its quantizers, operators and weight SQNR
// show.
void add_edits(RichText& page, const Outline& outline, const Pair& pair) {
  for (const Difference& difference : pair.differences) {
    const DifferenceKind kind = kind_of(difference);
    const bool has_figure = std::holds_alternative<WeightsDiffer>(difference) && pair.weight;
    if (kind == DifferenceKind::Quantized || kind == DifferenceKind::Fused || has_figure) continue;
    page.paragraph("≠ " +
                   escaped(difference_text(
                       difference, pair, {&outline.model(Reference), &outline.model(Candidate)})));
  }
}

void add_block(RichText& page, const Outline& outline, std::size_t block, std::size_t result) {
  const Measurement* measurement = outline.measurement(block, result);
  add_figures(page, measurement);
  if (const Pair* pair = outline.pair(block)) {
    const PairMeasurements& figures = outline.pair_figures(block);
    add_sqnr(page, "Local SQNR", figures.local);
    page.row("Drop here", {escaped(drop_text(figures.drop_db))});
    add_sqnr(page, "Weight SQNR", pair->weight);
    if (figures.is_doubtful) {
      page.paragraph(page.marked("Doubtful match: " + escaped(doubt_text(figures))));
    }
    add_edits(page, outline, *pair);
  }
  if (measurement == nullptr) return;
  if (outline.is_alone()) {
    page.row("Elements",
             {QLocale(QLocale::English).toString(static_cast<qulonglong>(measurement->elements))});
  }
  if (const std::string more = caveat(*measurement); !more.empty()) {
    page.paragraph(page.marked(escaped(more)));
  }
}

void add_group(RichText& page, const Outline& outline, const Group& group) {
  const auto add = [&](const QString& label, std::size_t block) {
    if (block != none) {
      page.row(label, {(page.chip(outline.measurement(block)) + ' ').trimmed() + ' ' +
                       page.link({false, block})});
    }
  };
  add("Output", group.output);
  add("Worst inside", group.worst);
  if (!outline.is_alone()) page.row("Most severe change", {escaped(status_name(group.status))});
  for (const ModuleFigure& module : outline.comparison().measurements.modules) {
    if (module.module == group.name) {
      page.row("Local SQNR",
               {escaped(module.local.sqnr ? sqnr_text(*module.local.sqnr) : caveat(module.local))});
    }
  }
}

std::optional<std::size_t> block_of(const Outline& outline, const Finding& finding) {
  if (finding.nodes.empty()) return std::nullopt;
  return outline.find_block({outline.presentation.candidate, finding.nodes[0]});
}

void add_finding(RichText& page, const Outline& outline, std::size_t index) {
  const Finding& finding = outline.comparison().diagnosis.findings[index];
  const std::optional<std::size_t> block = block_of(outline, finding);
  QString links = block ? "Show " + page.link({false, *block}) : QString();
  if (finding.fix) {
    links += (block ? " · " : "") + page.action("Try the fix", Action::TryFix, index);
  }
  const bool fix_bypasses =
      finding.fix && std::holds_alternative<BypassQuantizer>(finding.fix->changes.at(0));
  if (finding.quantizer && finding.members.size() < 2 && !fix_bypasses) {
    links += (links.isEmpty() ? "" : " · ") +
             page.action("What if it were bypassed", Action::Bypass, *finding.quantizer) + ' ' +
             page.muted(
                 '(' + escaped(outline.model(Candidate).quantizers[*finding.quantizer].name) + ')');
    const std::vector<const Pair*> layers =
        layers_behind(outline.comparison().structure, *finding.quantizer);
    if (!layers.empty()) {
      const bool is_own = layers.size() == 1 && block && layers[0] == outline.pair(*block);
      const char* subject =
          layers.size() > 1 ? "the layers that read it" : "the layer that reads it";
      links +=
          " · " +
          page.action(QString("What if %1 were in float").arg(is_own ? "the whole layer" : subject),
                      Action::KeepReadersInFloat, *finding.quantizer);
    }
  }
  page.paragraph(QString("<b>%1.</b> ").arg(index + 1) +
                 escaped(finding_message(finding, outline.comparison().structure)) + "<br>" +
                 page.muted(escaped(finding_remedy(finding, outline.comparison().structure))) +
                 ' ' + links);
}

QString recipe_actions(const RichText& page) {
  return page.action("Try it", Action::TryRecipe) + " · " +
         page.action("Export as Python…", Action::ExportRecipeAsPython) + " · " +
         page.action("as JSON…", Action::ExportRecipeAsJson);
}

void add_recipe(RichText& page, const Recipe& recipe) {
  QStringList modules;
  for (const std::string& module : recipe.float_modules) modules << escaped(module);
  page.heading(QString("<a name='%1'>Recipe</a>").arg(recipe_anchor));
  page.paragraph(escaped(recipe_summary(recipe)));
  if (modules.isEmpty()) return;
  page.paragraph("In float: " + modules.join(", "));
  page.paragraph(recipe_actions(page));
}

void add_where_to_look(RichText& page, const Outline& outline) {
  if (outline.is_alone()) return;
  const Comparison& comparison = outline.comparison();
  page.heading("Where to look");
  if (!comparison.is_what_if() && !comparison.diagnosis.findings.empty() &&
      comparison.diagnosis.findings[0].gain_db) {
    if (const auto block = block_of(outline, comparison.diagnosis.findings[0])) {
      page.paragraph("The output loses most at " + page.link({false, *block}) + '.');
    }
  }
  const std::size_t first = outline.cache.first_divergent_pair;
  if (first != none) {
    const QString replaced =
        escaped(replaced_text(outline.model(Reference), comparison.structure, first));
    const QString link = page.link({false, outline.block_of_pair[first]});
    page.paragraph("The models first differ " +
                   (replaced.isEmpty() ? "at " + link + ", with "
                                       : replaced + ". After that, " + link + " has ") +
                   page.chip(worst_result(comparison.measurements.of_pair(first))));
  }
  if (const std::size_t steepest = outline.cache.steepest_drop_pair;
      steepest != none && steepest != first) {
    const PairMeasurements& pair = comparison.measurements.of_pair(steepest);
    page.paragraph((first == none ? "The SQNR drops most at " : "After that, it drops most at ") +
                   page.link({false, outline.block_of_pair[steepest]}) + ": by " +
                   escaped(drop_text(pair.drop_db)) + ", to " + page.chip(worst_result(pair)));
  }
  page.paragraph(
      page.action(escaped(counted(outline.cache.changes, "change")), Action::ShowChanges) +
      (outline.report->weights_compared ? "" : page.muted(", with the weights only sampled")));
}

void add_overview(RichText& page, const Outline& outline) {
  const Comparison& comparison = outline.comparison();
  const bool has_run = outline.report->samples > 0;
  page.title(model_name(outline.model(outline.is_alone() ? Reference : Candidate)));
  const QString against =
      outline.is_alone() ? "" : "against " + escaped(model_name(outline.model(Reference))) + ", ";
  page.paragraph(
      page.muted(against + (has_run ? "on " : "") + escaped(samples_text(*outline.report))));
  for (std::size_t at = 0; at < std::min(comparison.structure.outputs.size(), most_outputs); ++at) {
    const Measurement* output = comparison.measurements.of_output(at);
    page.row(page.link({false, outline.output_block(at)}), {page.chip(output)});
    if (output != nullptr && &worst_part(*output) != output) {
      page.row("its worst part",
               {page.chip(&worst_part(*output)) + ' ' + escaped(worst_part(*output).source)});
    }
  }
  if (comparison.structure.outputs.size() > most_outputs) {
    page.row("worst output", {page.chip(worst_output(comparison))});
  }
  for (const std::string& caution : output_cautions(comparison.structure)) {
    page.paragraph(page.marked(escaped(caution)));
  }
  add_where_to_look(page, outline);
  if (has_run && !outline.is_alone()) {
    page.paragraph(
        comparison.diagnosis.sensitivity.samples == 0
            ? page.action("Find the cause…", Action::Diagnose)
            : page.action(escaped(counted(comparison.diagnosis.findings.size(), "finding")),
                          Action::ShowFindings));
  }
  if (!has_run) {
    page.paragraph(outline.is_alone() ? "Press Run for its histograms."
                                      : "Press Run to measure the error.");
  }
}

}  // namespace

QString figures_page(const Scene& scene, std::optional<Item> item, std::size_t result) {
  const Outline& outline = scene.outline();
  RichText page(scene);
  if (!item) {
    add_overview(page, outline);
    return page.finish();
  }
  page.title(outline.item_info(*item).name);
  page.paragraph(page.muted(escaped(kind_text(outline, *item))));
  if (item->is_group) {
    add_group(page, outline, outline.groups[item->index]);
  } else {
    add_block(page, outline, item->index, result);
  }
  return page.finish();
}

QString findings_page(const Scene& scene) {
  const Outline& outline = scene.outline();
  const Comparison& comparison = outline.comparison();
  RichText page(scene);
  if (outline.is_alone()) return page.muted("Add a candidate to compare this model with.");
  if (comparison.is_what_if() && comparison.diagnosis.took_extra_runs()) {
    page.paragraph(page.marked(kept_diagnosis_text));
  }
  const std::string chance = chance_text(
      too_few_values(*outline.report, comparison, comparison.diagnosis.sensitivity.samples));
  if (const std::string basis = sweep_text(*outline.report, comparison); !basis.empty()) {
    page.paragraph(page.muted(escaped(basis)) +
                   (chance.empty() ? "" : ' ' + page.marked(escaped(chance))));
  }
  for (std::size_t at = 0; at < comparison.diagnosis.findings.size(); ++at) {
    add_finding(page, outline, at);
  }
  if (comparison.is_what_if()) {
    page.paragraph(page.muted("A what-if is on show.") + ' ' +
                   page.action("Back to the file's figures", Action::EndWhatIf));
  } else if (comparison.diagnosis.sensitivity.samples == 0) {
    page.paragraph(
        page.action("Diagnose…", Action::Diagnose) + ' ' +
        page.muted(
            "bypasses each quantizer in turn, to find which one costs the output most, and why."));
  } else if (comparison.diagnosis.findings.empty()) {
    page.paragraph(escaped(no_finding_text(comparison)));
  }
  if (comparison.diagnosis.recipe) add_recipe(page, *comparison.diagnosis.recipe);
  return page.finish();
}

QString recipe_links(const Scene& scene) {
  const std::optional<Recipe>& recipe = scene.outline().comparison().diagnosis.recipe;
  if (!recipe || recipe->float_modules.empty()) return {};
  const RichText page(scene);
  return page.action("Read it", Action::ShowRecipe) + " · " + recipe_actions(page);
}

}  // namespace twinlens
