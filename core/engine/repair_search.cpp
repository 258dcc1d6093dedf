#include "core/engine/repair_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/base/printable.h"
#include "core/results/quantizer_names.h"
#include "core/results/ranking.h"
#include "core/text/repair_text.h"

namespace twinlens {
namespace {

constexpr double usual_growth = 1.1;
constexpr double gain_for_another_round_db = 1;

bool is_costly(RepairKind kind) { return kind == RepairKind::Bits || kind == RepairKind::Float; }

double total_gain(std::span<const Proposal> proposals) {
  double gain = 0;
  for (const Proposal& each : proposals) gain += each.gain;
  return gain;
}

// How many of the first proposals have this share of the estimated gain.
std::size_t count_for(std::span<const Proposal> proposals, double share) {
  std::size_t count = 0;
  for (double left = share * total_gain(proposals); count < proposals.size() && left > 0; ++count) {
    left -= proposals[count].gain;
  }
  return count;
}

class RepairSearch {
 public:
  RepairSearch(const RepairSearchSetup& setup, RepairProgress& so_far)
      : setup_(setup),
        repair_(so_far.repair),
        plans_(so_far.plans),
        score_(setup.trials.baseline()) {}

  void run() {
    if (allows(RepairKind::Float) && !reaches_target()) {
      // Such rounding can drown all else, so that no other step would show a gain.
      try_or_split(RepairKind::Float, setup_.fitter.propose_free_float(plans_.back(), setup_.basis),
                   0);
    }
    // Activations' errors can hide the weights', and the reverse, so a gain is worth another round.
    const bool repeats = setup_.fitter.has_activations();
    try_cheap_kinds();
    if (repeats && !reaches_target()) try_cheap_kinds();
    for (const RepairKind kind : {RepairKind::Bits, RepairKind::Float}) {
      if (spend(kind) >= gain_for_another_round_db && repeats && !reaches_target()) {
        try_cheap_kinds();
        spend(kind);
      }
    }
  }

 private:
  bool allows(RepairKind kind) const { return std::ranges::count(setup_.kinds, kind) > 0; }

  bool has_target() const {
    return repair_.target_db || (repair_.metric && repair_.metric->max_drop);
  }

  // The check is made on other samples, so the target must hold with their noise too.
  double margin_db() const {
    constexpr double standard_errors = 3;
    const double share = score_.uncertainty() / score_.total();
    return std::isfinite(share) ? 10 * std::log10(1 + (standard_errors * share)) : 0;
  }

  bool reaches_target() const {
    const RecipeMetric metric = repair_.metric.value_or(RecipeMetric());
    if (!metric.max_drop) {
      return sortable_db(score_.point.output) >=
             repair_.target_db.value_or(usual_repair_aim_db) + margin_db();
    }
    const std::optional<double> value = score_.point.metric;
    return value && metric.reference &&
           is_tolerated(drop_between(metric.kind, *metric.reference, *value), *metric.max_drop);
  }

  std::uint64_t max_bytes() const {
    const auto usual = static_cast<std::uint64_t>(
        usual_growth * static_cast<double>(repair_.curve[0].weight_bytes));
    return repair_.max_bytes.value_or(has_target() ? std::numeric_limits<std::int64_t>::max()
                                                   : usual);
  }

  double gain_since(double noise) const {
    constexpr double most_db = 140;
    return std::min(10 * std::log10(noise / score_.total()), most_db);
  }

  // Whether the estimated gain is enough to show in a trial. Where the estimates explain less noise
  // than was measured, they are only compared with each other.
  bool is_promising(std::span<const Proposal> proposals) const {
    constexpr double least_share = 0.015;
    // On fewer, the estimates miss real gains, and a trial costs little.
    constexpr std::size_t samples_for_steady_estimates = 10;
    if (repair_.fitting_samples < samples_for_steady_estimates) return !proposals.empty();
    const double measured = score_.total() * static_cast<double>(repair_.fitting_samples) /
                            static_cast<double>(repair_.choosing_samples);
    return !proposals.empty() &&
           !(total_gain(proposals) <
             least_share * std::min(measured, setup_.fitter.estimated_noise()));
  }

  // The proposals that fit into the size that is left, the most worthwhile first.
  std::vector<Proposal> ranked_proposals(RepairKind kind) const {
    if (!allows(kind)) return {};
    std::vector<Proposal> proposals = setup_.fitter.propose(kind, plans_.back(), setup_.basis);
    // A wider activation adds no byte, but it costs time.
    const double least_cost = static_cast<double>(repair_.curve[0].weight_bytes) / 1000;
    std::ranges::stable_sort(proposals, std::greater(), [&](const Proposal& each) {
      return is_costly(kind) ? each.gain / std::max(static_cast<double>(each.bytes), least_cost)
                             : each.gain;
    });
    std::int64_t room = static_cast<std::int64_t>(max_bytes()) -
                        static_cast<std::int64_t>(score_.point.weight_bytes);
    std::vector<Proposal> fitting;
    for (Proposal& each : proposals) {
      if (each.bytes > std::max<std::int64_t>(room, 0)) continue;
      room -= each.bytes;
      fitting.push_back(std::move(each));
    }
    return fitting;
  }

  // A kind is tried again only once the others have made the model quieter.
  void try_cheap_kinds() {
    for (const RepairKind kind : setup_.kinds) {
      const auto tried = noise_after_.find(kind);
      if (is_costly(kind) ||
          (tried != noise_after_.end() && gain_since(tried->second) < gain_for_another_round_db)) {
        continue;
      }
      const std::vector<Proposal> proposals = ranked_proposals(kind);
      std::span rest(proposals);
      // The few that promise most go first. If they help, the others are tried on a quieter model.
      for (const double share : {0.6, 0.75, 1.0}) {
        const std::size_t count = share == 1 ? rest.size() : count_for(rest, share);
        // A bias errs alike at every pixel, so its estimate can be far too low.
        if (kind == RepairKind::Bias || is_promising(rest.first(count))) {
          try_or_split(kind, rest.first(count), share == 1 ? 0 : 2);
        }
        rest = rest.subspan(count);
      }
      noise_after_[kind] = score_.total();
    }
  }

  // Takes about half of the estimated noise away at a time. Returns the gain.
  double spend(RepairKind kind) {
    constexpr int most_steps = 10;
    const double before = score_.total();
    const std::vector<Proposal> proposals =
        reaches_target() ? std::vector<Proposal>() : ranked_proposals(kind);
    std::span rest(proposals);
    // A gain that is too small to tell from chance may show together with the next ones.
    std::size_t waiting = 0;
    for (int step = 1; is_promising(rest.subspan(waiting)) && !reaches_target(); ++step) {
      const std::size_t count =
          step == most_steps ? rest.size() : waiting + count_for(rest.subspan(waiting), 0.5);
      const std::size_t steps = plans_.size();
      try_or_split(kind, rest.first(count), 0);
      waiting = plans_.size() == steps ? count : 0;
      if (waiting == 0) rest = rest.subspan(count);
    }
    return gain_since(before);
  }

  std::optional<TrialScore> score_of(const Plan& plan, RepairKind kind, std::size_t places) {
    const std::string stage =
        fmt::format("Trying {} at {}", kind_phrase(kind), counted(places, "place"));
    setup_.basis.progress.report(stage);
    try {
      return setup_.trials.score([&] { return setup_.fitter.file_for(plan); }, score_,
                                 std::max(max_bytes(), score_.point.weight_bytes), stage);
    } catch (const FailedTrial& failure) {
      if (std::ranges::count(repair_.failed_steps, kind, &UnusedKind::kind) == 0) {
        repair_.failed_steps.push_back({kind, failure.what()});
      }
      return std::nullopt;
    }
  }

  void try_or_split(RepairKind kind, std::span<const Proposal> proposals, int splits) {
    if (proposals.empty()) return;
    const Plan plan = Fitter::with(plans_.back(), proposals);
    const std::optional<TrialScore> score = score_of(plan, kind, proposals.size());
    if (score && score->beats(score_)) {
      accept(kind, proposals, plan, *score);
    } else if (splits > 0 && proposals.size() > 1) {
      const std::size_t middle = proposals.size() / 2;
      for (const auto half : {proposals.first(middle), proposals.subspan(middle)}) {
        if (is_promising(half)) try_or_split(kind, half, splits - 1);
      }
    }
  }

  void accept(RepairKind kind, std::span<const Proposal> proposals, const Plan& plan,
              const TrialScore& score) {
    const TrialScore before = std::exchange(score_, score);
    RepairStep step{.kind = kind,
                    .gain_db = gain_since(before.total()),
                    .bytes = static_cast<std::int64_t>(score.point.weight_bytes) -
                             static_cast<std::int64_t>(before.point.weight_bytes)};
    const ModelInfo& model = setup_.structure.model;
    for (const Proposal& proposal : proposals) {
      for (const std::size_t index : proposal.quantizers) {
        step.nodes.push_back(model.nodes[model.quantizers[index].nodes[0]].name);
        step.places.push_back(names_[index]);
        changed_.insert(index);
      }
    }
    repair_.steps.push_back(std::move(step));
    repair_.curve.emplace_back(score.point).layers = changed_.size();
    plans_.push_back(plan);
    if (setup_.stepped) setup_.stepped(repair_);
  }

  const RepairSearchSetup& setup_;
  Repair& repair_;
  std::vector<Plan>& plans_;
  TrialScore score_;
  std::map<RepairKind, double> noise_after_;  // Each cheap kind's last try.
  std::vector<std::string> names_ =
      quantizer_names(setup_.structure.model, setup_.structure, Candidate);
  std::set<std::size_t> changed_;
};

}  // namespace

void search_repair(const RepairSearchSetup& setup, RepairProgress& so_far) {
  RepairSearch(setup, so_far).run();
}

}  // namespace twinlens
