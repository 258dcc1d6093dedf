// The links in the panels' pages.
#pragma once

#include <QString>
#include <cstdint>
#include <optional>

namespace twinlens {

// What a click on a link asks the window to do.
struct PageLink {
  // Each comment says what `number` is for that action. The other actions ignore it.
  enum class Action : std::uint8_t {
    GoToBlock,           // A block of the outline.
    GoToModule,          // A group of the outline.
    Bypass,              // A quantizer of the candidate.
    Requantize,          // A quantizer of the candidate.
    KeepReadersInFloat,  // A quantizer of the candidate.
    TryFix,              // A finding.
    ShowTensors,         // A sample.
    ExportReproducer,    // A finding.
    EndWhatIf,
    Diagnose,
    Repair,
    ShowChanges,
    ShowExamples,
    ChooseMetrics,
    ShowCandidates,
    ShowRecipe,
    TryRecipe,
    ExportRecipeAsPython,
    ExportRecipeAsJson,
  };

  Action action;
  std::size_t number = 0;

  // The link as the `href` of an anchor, since rich text can hold only a string.
  QString address() const;
  // The link that `address` made this string from, if there is one.
  static std::optional<PageLink> from_address(const QString& address);
};

}  // namespace twinlens
