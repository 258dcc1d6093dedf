#include "core/engine/what_if.h"

#include "core/analysis/sweep.h"
#include "core/base/error.h"
#include "core/repair/changes.h"
#include "core/text/wording.h"

namespace twinlens {

ChangeSet checked_changes(std::span<const Change> changes, const Study::State& study,
                          const Report& report, std::size_t candidate) {
  ChangeSet resolved;
  for (const Change& change : changes) {
    try {
      resolve_change(change, report, candidate, resolved);
      check_changes(resolved, study.sides(candidate), study.matchings[candidate]);
    } catch (const Error& error) {
      const std::string_view why = error.what();
      fail("{}: cannot {}: {}{}", report.candidates[candidate].model().path,
           changes_text({&change, 1}), why, why.ends_with('.') ? "" : ".");
    }
  }
  return resolved;
}

}  // namespace twinlens
