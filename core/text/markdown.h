// A report as Markdown, for a pull request or a CI summary.
#pragma once

#include <span>
#include <string>

#include "core/results/report.h"
#include "core/view/annotations.h"

namespace twinlens {

// A user's note, and the name of the layer that it is on.
struct NamedNote {
  std::string layer;
  std::string text;
};

// GitHub-flavoured Markdown with each candidate's verdict, findings, changes and worst pairs, then
// the candidates side by side and the notes. Long lists are cut short, and say so.
std::string report_markdown(const Report& report, const Bands& bands,
                            std::span<const NamedNote> notes);

}  // namespace twinlens
