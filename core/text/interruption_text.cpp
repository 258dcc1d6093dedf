#include "core/text/interruption_text.h"

#include <fmt/format.h>

#include "core/base/printable.h"

namespace twinlens {

std::string interrupted_samples_text(std::size_t done, std::size_t planned) {
  return fmt::format(
      "The run was interrupted, so its figures are those of the first {} of {}. Run it again for "
      "all.",
      done, counted(planned, "sample"));
}

std::string interrupted_diagnosis_text(const std::string& model, std::size_t swept) {
  return fmt::format(
      "{}: the diagnosis was interrupted{}. Findings may be missing, and there is no recipe. Run "
      "it "
      "again for those.",
      model, swept == 0 ? "" : ", with sensitivity measured on " + counted(swept, "sample"));
}

}  // namespace twinlens
