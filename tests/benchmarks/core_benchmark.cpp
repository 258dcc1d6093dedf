// Times parts of the core alone: with two models their matching, and otherwise the statistics.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <random>

#include <numeric>
#include "app/process.h"
#include "core/analysis/element_statistics.h"
#include "core/base/vectorised.h"
#include "core/formats/model_file.h"
#include "core/match/match.h"
#include "core/prepare/prepare.h"

namespace twinlens {
namespace {

double fastest_seconds(const std::function<void()>& work) {
  std::chrono::duration<double> fastest = std::chrono::hours(1);
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
    work();
    fastest = std::min<decltype(fastest)>(fastest, std::chrono::steady_clock::now() - start);
  }
  return fastest.count();
}

void time_matching(const char* reference, const char* candidate) {
  const Sides<PreparedModel> models{prepare(read_model(reference, nullptr, nullptr)),
                                    prepare(read_model(candidate, nullptr, nullptr))};
  const double seconds = fastest_seconds([&] { match(models[Reference], models[Candidate]); });
  fmt::print("matching {} nodes: {:.3f} s\n", models[Reference].graph().nodes.size(), seconds);
}

TWINLENS_VECTORISED float read_once(std::span<const float> a, std::span<const float> b) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t at = 0; at < a.size(); ++at) sum += a[at] + b[at];
  return sum;
}

// The least that a histogram costs: no reading, and bins that are known and never repeat.
double bare_counting_seconds(std::size_t elements) {
  std::array<std::uint8_t, 2048> bins{};
  std::iota(bins.begin(), bins.end(), 0);
  std::array<volatile std::uint32_t, 256> counts{};
  return fastest_seconds([&] {
    for (std::size_t done = 0; done < elements; done += bins.size()) {
#pragma GCC unroll 16
      for (const std::uint8_t bin : bins) counts[bin] = counts[bin] + 1;
    }
  });
}

// On activations after a ReLU and their eight-bit form, too many for any cache.
void time_statistics() {
  std::mt19937 random(std::random_device{}());
  std::normal_distribution<float> normal;
  std::vector<float> reference(std::size_t{1} << 26U);
  std::vector<float> candidate;
  double signal = 0;
  double noise = 0;
  for (float& value : reference) {
    value = std::max(normal(random), 0.0F);
    signal += std::pow(value, 2);
    noise += std::pow(
        candidate.emplace_back(std::round(value * 50) / 50) - static_cast<double>(value), 2);
  }
  volatile float kept = 0;
  const double reading = fastest_seconds([&] { kept = read_once(reference, candidate); });
  fmt::print("three bare counts for each element: {:.2f} times one reading\n",
             bare_counting_seconds(3 * reference.size()) / reading);
  for (const bool histograms : {false, true}) {
    ElementStatistics statistics(histograms);
    const double seconds =
        fastest_seconds([&] { statistics.add<float>(reference, candidate, {-1e38, -1e38}); });
    const double db = statistics.result().sqnr.value_or(Sqnr()).db.value_or(0);
    fmt::print(
        "statistics {} histograms: {:.2f} times one reading ({:.2f} ns an element), {:.1e} dB from "
        "double precision\n",
        histograms ? "with" : "without", seconds / reading,
        1e9 * seconds / static_cast<double>(reference.size()),
        db - (10 * std::log10(signal / noise)));
  }
}

}  // namespace
}  // namespace twinlens

int main(int count, char** arguments) {
  twinlens::prepare_process();
  try {
    count == 3 ? twinlens::time_matching(arguments[1], arguments[2]) : twinlens::time_statistics();
  } catch (const std::exception& problem) {
    return std::puts(problem.what());
  }
}
