#include "ui/window/panels/rich_text.h"

#include <utility>
#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/panels/page_view.h"

namespace twinlens {
namespace {

constexpr int tiles_abreast = 3;

QString with_help(const QString& markup, std::string_view help) {
  if (help.empty()) return markup;
  return QString(R"(<span title="%1">%2</span>)").arg(tooltip(plain(help)).toHtmlEscaped(), markup);
}

}  // namespace

QString breakable(std::string_view name) {
  constexpr std::size_t always_fits = 24;
  if (name.size() <= always_fits) return escaped(name);
  return escaped(name).replace('.', QString('.') + break_mark);
}

QString RichText::muted(const QString& markup) const {
  return QString("<span style='color:%1'>%2</span>").arg(theme_.muted.name(), markup);
}

QString RichText::marked(const QString& markup) const {
  return QString("<b style='background:%1'>%2</b>").arg(theme_.tint("changed").name(), markup);
}

QString RichText::chip(const Measurement* measurement) const {
  if (headline(measurement).empty()) return {};
  const std::string_view tone = sqnr_tone(measurement, scene_.bands);
  return QString("<b style='background:%1; color:%2'>&nbsp;%3&nbsp;</b>")
      .arg(theme_.strong(tone).name(), theme_.text_on(tone).name(),
           escaped(headline(measurement)).replace(' ', "&nbsp;"));
}

QString RichText::link(Item item) const {
  return action(breakable(scene_.outline().item_info(item).name),
                item.is_group ? PageLink::Action::GoToModule : PageLink::Action::GoToBlock,
                item.index);
}

QString RichText::action(const QString& label, PageLink::Action action, std::size_t number) const {
  return QString("<a href='%1' style='color:%2; text-decoration:none'>%3</a>")
      .arg(PageLink{action, number}.address(), theme_.accent.name(), label);
}

void RichText::end_table() {
  if (tiles_ > 0) {
    for (; tiles_ % tiles_abreast != 0; ++tiles_) html_ += "<td width='33%'></td>";
    html_ += "</tr>";
  }
  tiles_ = 0;
  if (std::exchange(in_table_, false)) html_ += "</table>";
}

void RichText::title(std::string_view text) {
  html_ += "<p style='margin:0; font-size:medium'><b>" + breakable(text) + "</b></p>";
}

void RichText::heading(const QString& markup) {
  end_table();
  html_ += "<p style='margin-top:10px; margin-bottom:1px'><b>" + markup + "</b></p>";
}

void RichText::paragraph(const QString& markup) {
  if (markup.isEmpty()) return;
  end_table();
  html_ += "<p style='margin-top:3px; margin-bottom:3px'>" + markup + "</p>";
}

void RichText::tile(const FigureName& name, const QString& markup) {
  if (markup.isEmpty()) return;
  if (tiles_ == 0) {
    end_table();
    in_table_ = true;
    html_ += "<table width='100%' cellspacing='0' cellpadding='0'><tr>";
  } else if (tiles_ % tiles_abreast == 0) {
    html_ += "</tr><tr>";
  }
  ++tiles_;
  html_ += "<td width='33%' style='padding-top:2px; padding-bottom:4px'>" +
           with_help("<small>" + muted(escaped(name.title)) + "</small><br>" + markup, name.help) +
           "</td>";
}

void RichText::row(const QString& label, const QStringList& cells, std::string_view help,
                   int label_percent) {
  if (cells.join("").trimmed().isEmpty()) return;
  if (tiles_ > 0) end_table();
  if (!std::exchange(in_table_, true)) {
    html_ += "<table width='100%' cellspacing='0' cellpadding='1'>";
  }
  html_ +=
      QString("<tr><td width='%1%'>").arg(label_percent) + with_help(muted(label), help) + "</td>";
  for (const QString& cell : cells) {
    html_ += QString("<td width='%1%' colspan='%2'>")
                 .arg((100 - label_percent) / cells.size())
                 .arg(cells.size() == 1 ? 2 : 1) +
             with_help(cell, help) + "</td>";
  }
  html_ += "</tr>";
}

QString RichText::finish() {
  end_table();
  return html_;
}

}  // namespace twinlens
