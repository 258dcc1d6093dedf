#include "core/engine/hypotheses.h"

#include "core/analysis/sweep.h"
#include "core/base/error.h"
#include "core/report/wording.h"

namespace twinlens {

Intervention intervention_for(const std::vector<Supposition>& hypothesis, const Study::State& study,
                              const Report& report, std::size_t candidate) {
  Intervention intervention;
  for (const Supposition& supposition : hypothesis) {
    try {
      suppose(supposition, report, candidate, intervention);
      const std::string obstacle =
          obstacle_to(intervention, study.sides(candidate), study.matchings[candidate]);
      if (!obstacle.empty()) fail("{}", obstacle);
    } catch (const Error& error) {
      const std::string_view why = error.what();
      fail("{}: cannot {}: {}{}", report.candidates[candidate].model.path,
           hypothesis_text({&supposition, 1}), why, why.ends_with('.') ? "" : ".");
    }
  }
  return intervention;
}

}  // namespace twinlens
