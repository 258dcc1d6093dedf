// The pages about findings and recipes.
#include "core/diagnose/sample_size.h"
#include "core/text/deployment_text.h"
#include "core/text/finding_text.h"
#include "core/text/recipe_text.h"
#include "core/text/repair_text.h"
#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/panels/item_text.h"
#include "ui/window/panels/rich_text.h"

namespace twinlens {
namespace {

using Action = PageLink::Action;

QString recipe_actions(const RichText& page) {
  return page.action("Try it", Action::TryRecipe) + " · " +
         page.action("Export as Python…", Action::ExportRecipeAsPython) + " · " +
         page.action("as JSON…", Action::ExportRecipeAsJson);
}

void add_recipe(RichText& page, const Recipe& recipe) {
  QStringList modules;
  for (const std::string& module : recipe_layers(recipe)) modules << breakable(module);
  page.heading("Recipe");
  page.paragraph(escaped(recipe_summary(recipe)));
  if (modules.isEmpty()) return;
  page.paragraph(recipe_actions(page));
  page.paragraph(page.muted(modules.join("<br>")));
}

// Links to the what-ifs on a single quantizer that its fix does not try already.
void add_other_what_ifs(RichText& page, const Outline& outline, std::size_t index) {
  const Finding& finding = outline.comparison().diagnosis.findings[index];
  const bool fix_bypasses =
      finding.fix && std::holds_alternative<BypassQuantizer>(finding.fix->changes.at(0));
  if (!finding.quantizer || finding.members.size() > 1 || fix_bypasses) return;
  page.paragraph(page.action("What if it were bypassed?", Action::Bypass, *finding.quantizer));
  const std::vector<const Pair*> layers =
      layers_behind(outline.comparison().structure, *finding.quantizer);
  if (layers.empty()) return;
  const bool is_own =
      layers.size() == 1 && layers[0] == outline.pair(outline.cache.finding_blocks[index]);
  const char* readers = layers.size() > 1 ? "the layers that read it" : "the layer that reads it";
  page.paragraph(
      page.action(QString("What if %1 were in float?").arg(is_own ? "the whole layer" : readers),
                  Action::KeepReadersInFloat, *finding.quantizer));
}

}  // namespace

QString finding_page(const Scene& scene, std::size_t index) {
  const Comparison& comparison = scene.outline().comparison();
  const Finding& finding = comparison.diagnosis.findings[index];
  RichText page(scene);
  page.paragraph(escaped(finding_message(finding, comparison.structure)));
  page.paragraph(escaped(fix_outcome(finding, comparison.structure)));
  add_other_what_ifs(page, scene.outline(), index);
  return page.finish();
}

QString findings_page(const Scene& scene) {
  const Outline& outline = scene.outline();
  const Comparison& comparison = outline.comparison();
  const Diagnosis& diagnosis = comparison.diagnosis;
  RichText page(scene);
  if (outline.is_alone()) return page.muted("Add a candidate to compare this model with.");
  if (comparison.is_what_if()) {
    if (diagnosis.took_extra_runs()) page.paragraph(page.marked(kept_diagnosis_text));
    page.paragraph(page.action("End the what-if", Action::EndWhatIf));
  } else if (comparison.model().deployment && outline.report->samples > 0) {
    page.paragraph(escaped(deployment_summary(comparison)));
    for (const std::string& note :
         dump_notes(comparison.measurements.device.value_or(DeviceCheck()))) {
      page.paragraph(page.muted(escaped(note)));
    }
  } else if (is_device(comparison.model())) {
    page.paragraph(page.muted("Run the models to check the device against its file."));
  } else if (diagnosis.sensitivity.samples == 0) {
    page.paragraph(
        page.muted("A diagnosis finds the quantizers that harm the output, and says why.") + ' ' +
        page.action("Diagnose…", Action::Diagnose));
  } else if (diagnosis.findings.empty()) {
    page.paragraph(escaped(no_finding_text(comparison)));
  }
  if (const std::string basis = sweep_text(*outline.report, comparison); !basis.empty()) {
    const std::string chance =
        chance_text(too_few_values(*outline.report, comparison, diagnosis.sensitivity.samples));
    page.paragraph(page.muted(escaped(basis)) +
                   (chance.empty() ? "" : ' ' + page.marked(escaped(chance))));
  }
  if (comparison.repair) {
    page.paragraph("<b>" + escaped(repair_headline(*comparison.repair)) + ".</b>");
    for (const std::string& note : repair_notes(*comparison.repair)) page.paragraph(escaped(note));
  }
  if (diagnosis.recipe) add_recipe(page, *diagnosis.recipe);
  return page.finish();
}

QString recipe_links(const Scene& scene) {
  const std::optional<Recipe>& recipe = scene.outline().comparison().diagnosis.recipe;
  if (!recipe || recipe->empty()) return {};
  const RichText page(scene);
  return page.action("Read it", Action::ShowRecipe) + " · " + recipe_actions(page);
}

}  // namespace twinlens
