#include "ui/window/item_text.h"

#include <QLocale>

#include "core/base/printable.h"
#include "ui/paint/text.h"
#include "ui/window/rich_text.h"

namespace twinlens {
namespace {

constexpr std::size_t most_outputs = 8;

// "convolution, quantized"
std::string kind_text(const Outline& outline, Item item) {
  const Change change = outline.member(item).change;
  if (item.is_group) {
    const Group& group = outline.groups[item.index];
    return (group.type.empty() ? "modules" : group.type) + ", " +
           std::to_string(group.end - group.begin) + " inside";
  }
  const Block& block = outline.blocks[item.index];
  if (block.kind == Block::Kind::Unmatched) {
    return block.metatype + ", only in the " +
           side_name(change == Change::Added ? Candidate : Reference);
  }
  const Pair* pair = outline.pair(item.index);
  if (pair == nullptr || outline.is_alone()) return block.metatype;
  return block.metatype + ", " +
         std::string(change == Change::Weights ? "weights differ" : change_name(change));
}

void add_figures(RichText& page, const Measurement* measurement) {
  if (measurement == nullptr) return;
  page.row(measurement->agreement ? "Agreement" : "SQNR", {page.chip(measurement)});
  page.row("Cosine", {escaped(cosine_text(measurement->cosine))});
  page.row("MSE", {escaped(error_text(measurement->mean_squared_error))});
  page.row("Max error", {escaped(error_text(measurement->max_error))});
}

void add_block(RichText& page, const Outline& outline, std::size_t block, std::size_t result) {
  const std::span<const Result> results = outline.results(block);
  const Measurement* measurement = result < results.size() ? results[result].measured() : nullptr;
  add_figures(page, measurement);
  if (const Pair* pair = outline.pair(block)) {
    page.row("Drop here", {escaped(drop_text(pair->drop_db))});
    if (pair->weight) {
      page.row("Weight SQNR", {page.chip(&*pair->weight) + ' ' + escaped(caveat(*pair->weight))});
    }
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
  if (!outline.is_alone()) page.row("Gravest change", {escaped(change_name(group.change))});
}

void add_overview(RichText& page, const Outline& outline) {
  const Comparison& comparison = outline.comparison();
  const bool has_run = outline.report->samples > 0;
  page.title(file_name(outline.model(outline.is_alone() ? Reference : Candidate).path));
  const QString against =
      outline.is_alone() ? ""
                         : "against " + escaped(file_name(outline.model(Reference).path)) + ", ";
  page.paragraph(
      page.muted(against + (has_run ? "on " : "") + escaped(samples_text(*outline.report))));
  for (std::size_t at = 0; at < std::min(comparison.outputs.size(), most_outputs); ++at) {
    page.row(page.link({false, outline.output_block(at)}),
             {page.chip(comparison.outputs[at].measured())});
  }
  if (comparison.outputs.size() > most_outputs) {
    page.row("worst output", {page.chip(worst_result(comparison.outputs))});
  }
  if (const std::size_t steepest = steepest_drop(comparison); steepest != none) {
    const Pair& pair = comparison.pairs[steepest];
    page.heading("Where to look");
    page.paragraph("The SQNR drops most at " + page.link({false, outline.block_of_pair[steepest]}) +
                   ": by " + escaped(drop_text(pair.drop_db)) + ", to " +
                   page.chip(worst_result(pair)));
  }
  if (!has_run) {
    page.paragraph(outline.is_alone() ? "Press Run for its histograms."
                                      : "Press Run to measure the error.");
  }
}

}  // namespace

QString item_summary(const Scene& scene, Item item) {
  const Outline& outline = scene.outline();
  QStringList lines{plain(outline.member(item).name), plain(kind_text(outline, item)),
                    plain(headline(outline.measurement(outline.output_of(item))))};
  if (!item.is_group) lines << plain(scene.note_on(item.index), true);
  lines.removeAll(QString());
  return lines.join('\n');
}

QString figures_page(const Scene& scene, std::optional<Item> item, std::size_t result) {
  const Outline& outline = scene.outline();
  RichText page(scene);
  if (!item) {
    add_overview(page, outline);
    return page.finish();
  }
  page.title(outline.member(*item).name);
  page.paragraph(page.muted(escaped(kind_text(outline, *item))));
  if (item->is_group) {
    add_group(page, outline, outline.groups[item->index]);
  } else {
    add_block(page, outline, item->index, result);
  }
  return page.finish();
}

}  // namespace twinlens
