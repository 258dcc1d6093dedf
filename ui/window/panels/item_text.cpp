#include "ui/window/panels/item_text.h"

#include <QLocale>

#include "core/text/deployment_text.h"
#include "core/text/difference_text.h"
#include "core/text/output_text.h"
#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/graph/item_summary.h"
#include "ui/window/panels/rich_text.h"

namespace twinlens {
namespace {

void add_main_figure(RichText& page, const Measurement& measurement) {
  page.tile(measurement.is_discrete() ? figure::agreement : figure::sqnr, page.chip(&measurement));
}

void add_other_figures(RichText& page, const Measurement& measurement) {
  page.tile(figure::agreement, escaped(also_equal_text(measurement)));
  page.tile(figure::cosine, escaped(cosine_text(measurement.cosine)));
  page.tile(figure::mse, escaped(error_text(measurement.mean_squared_error)));
  page.tile(figure::max_error, escaped(error_text(measurement.max_error)));
  if (measurement.top1_agreement) {
    page.tile(figure::top1, escaped(percent_text(*measurement.top1_agreement)));
  }
  page.tile(figure::kl, escaped(error_text(measurement.kl_divergence)));
}

// The parts of an output, its worst channel, and what a reader must know about the figures.
void add_remarks(RichText& page, const Measurement& measurement) {
  for (std::size_t part = 0; part < measurement.parts.size(); ++part) {
    page.row(escaped(part_label(measurement, part)), {page.chip(&measurement.parts[part])},
             figure::sqnr.help);
  }
  page.row(escaped(figure::worst_channel.title), {escaped(worst_channel_text(measurement))},
           figure::worst_channel.help);
  if (const std::string more = caveat(measurement); !more.empty()) {
    page.paragraph(page.marked(escaped(more)));
  }
}

// Lists the pair's differences, apart from those that its quantizers, operators and weight SQNR
// show.
void add_edits(RichText& page, const Outline& outline, const Pair& pair) {
  for (const Difference& difference : pair.differences) {
    const DifferenceKind kind = kind_of(difference);
    const bool has_figure = std::holds_alternative<WeightsDiffer>(difference) && pair.weight;
    if (kind == DifferenceKind::Quantized || kind == DifferenceKind::Fused || has_figure) continue;
    page.paragraph(page.marked(escaped(difference_text(
        difference, pair, {&outline.model(Reference), &outline.model(Candidate)}))));
  }
}

void add_pair(RichText& page, const Outline& outline, std::size_t block,
              const Measurement& result) {
  const Pair& pair = *outline.pair(block);
  const PairMeasurements& figures = outline.pair_figures(block);
  add_main_figure(page, result);
  if (figures.device) page.tile(figure::device_sqnr, escaped(sqnr_text(*figures.device)));
  if (figures.headroom) {
    page.tile(figure::headroom, escaped(headroom_text(*figures.headroom)));
    page.tile(figure::peak, escaped(error_text(figures.headroom->peak)));
  }
  page.tile(figure::local_sqnr, page.chip(if_any(figures.local)));
  page.tile(figure::weight_sqnr, page.chip(if_any(pair.weight)));
  add_other_figures(page, result);
  page.tile(figure::drop, escaped(drop_text(figures.drop_db)));
  if (outline.is_alone() && result.histogram) {
    page.tile(figure::elements,
              QLocale(QLocale::English).toString(static_cast<qulonglong>(result.elements)));
  }
  add_remarks(page, result);
  for (const auto& [name, other] : {std::pair(figure::local_sqnr, if_any(figures.local)),
                                    {figure::weight_sqnr, if_any(pair.weight)}}) {
    if (other != nullptr) page.row(escaped(name.title), {escaped(caveat(*other))}, name.help);
  }
  if (figures.is_doubtful) {
    page.paragraph(page.marked("Doubtful match: " + escaped(doubt_text(figures))));
  }
  add_edits(page, outline, pair);
}

void add_group(RichText& page, const Outline& outline, const Group& group) {
  const auto add = [&](const QString& label, std::size_t block, std::string_view help) {
    if (block != none) {
      page.row(label,
               {(page.chip(outline.measurement(block)) + ' ').trimmed() + ' ' +
                page.link({false, block})},
               help);
    }
  };
  add("Output", group.output, figure::sqnr.help);
  add(escaped(figure::worst_inside.title), group.worst, figure::worst_inside.help);
  if (!outline.is_alone()) {
    page.row("Largest change", {escaped(status_name(group.status))}, figure::change.help);
  }
  for (const ModuleFigure& module : outline.comparison().measurements.modules) {
    if (module.module == group.name) {
      page.row(escaped(figure::local_sqnr.title),
               {escaped(module.local.sqnr ? sqnr_text(*module.local.sqnr) : caveat(module.local))},
               figure::local_sqnr.help);
    }
  }
}

}  // namespace

void add_figures(RichText& page, const Measurement& measurement) {
  add_main_figure(page, measurement);
  add_other_figures(page, measurement);
  add_remarks(page, measurement);
}

QString figures_page(const Scene& scene, Item item, std::size_t result) {
  const Outline& outline = scene.outline();
  RichText page(scene);
  page.title(outline.item_info(item).name);
  page.paragraph(page.muted(escaped(kind_text(outline, item))));
  const Measurement* measurement =
      item.is_group ? nullptr : outline.measurement(item.index, result);
  const Measurement unmeasured;
  if (item.is_group) {
    add_group(page, outline, outline.groups[item.index]);
  } else if (outline.pair(item.index) != nullptr) {
    add_pair(page, outline, item.index, measurement != nullptr ? *measurement : unmeasured);
  } else if (measurement != nullptr) {
    add_figures(page, *measurement);
  }
  return page.finish();
}

}  // namespace twinlens
