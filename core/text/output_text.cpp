#include "core/text/output_text.h"

#include <fmt/format.h>
#include <cmath>

#include "core/results/ranking.h"
#include "core/text/wording.h"

namespace twinlens {

std::string output_label(const Structure& structure, std::size_t output) {
  const std::size_t tensors = structure.outputs.size() - structure.number_outputs;
  const std::string label = output < tensors || structure.number_outputs == 0
                                ? fmt::format("output {}", output)
                                : fmt::format("number {}", output - tensors);
  const bool has_name =
      output < structure.output_names.size() && !structure.output_names[output].empty();
  return has_name ? fmt::format("{} ({})", label, structure.output_names[output]) : label;
}

std::string place_label(const Structure& structure, const OutputPlace& place) {
  const std::string whole =
      structure.outputs.size() > 1 ? output_label(structure, place.output) : "the output";
  return place.part ? fmt::format("part {} of {}", *place.part, whole) : whole;
}

std::string part_label(const Measurement& output, std::size_t part) {
  return fmt::format("part {} ({})", part, output.parts.at(part).source);
}

std::string worst_channel_text(const Measurement& output) {
  const std::optional<ChannelFigure>& worst = output.worst_channel;
  if (!worst) return {};
  return fmt::format("channel {} of {} on axis {}: {}", worst->channel, worst->count, worst->axis,
                     decibels_text(worst->sqnr_db));
}

std::string also_equal_text(const Measurement& output) {
  return output.sqnr ? agreement_text(output) : "";
}

std::vector<std::string> output_cautions(const Structure& structure) {
  std::vector<std::string> lines;
  if (structure.unrelated) return lines;
  for (const std::size_t output : structure.rewired_outputs) {
    lines.push_back(
        fmt::format("The two models take {} from different places. Check that they return the same "
                    "things in the same order.",
                    output_label(structure, output)));
  }
  for (const InterfaceDifference& difference : structure.interface_differences) {
    if (difference.kind != InterfaceDifference::Kind::OutputName) continue;
    lines.push_back(
        fmt::format("The candidate has no key for {}, so its output \"{}\" is compared instead.",
                    output_label(structure, difference.output.value_or(0)), difference.name));
  }
  return lines;
}

std::string shortfall_text(const Comparison& comparison, std::size_t output, double threshold_db) {
  const Measurement& whole = comparison.measurements.outputs.at(output);
  const Measurement& figures = worst_part(whole);
  const std::optional<double> db = sortable_db(&figures);
  const std::string why =
      db && std::isfinite(*db) ? fmt::format("{:.2f} dB", *db) : caveat(figures);
  const std::string part =
      &figures == &whole
          ? ""
          : part_label(whole, static_cast<std::size_t>(&figures - whole.parts.data())) + " of ";
  return fmt::format("{}: {}{} does not reach {} dB: {}", model_label(comparison.model()), part,
                     output_label(comparison.structure, output), threshold_db,
                     why.empty() ? headline(&figures) : why);
}

}  // namespace twinlens
