// The JSON keys of the plainer parts of a report, listed once for both writing and reading.
// An absent value or an empty text is left out.
#pragma once

#include <algorithm>
#include <concepts>
#include <nlohmann/json.hpp>
#include "core/report/report.h"

namespace twinlens {

template <typename T, typename Wanted>
concept Is = std::same_as<std::remove_const_t<T>, Wanted>;

void fields(auto& io, Is<SampleFigure> auto& x) { io("sample", x.sample)("sqnr_db", x.sqnr_db); }

void fields(auto& io, Is<Measurement> auto& x) {
  io("elements", x.elements)("masked", x.masked)("non_finite", x.non_finite);
  io("mismatched", x.mismatched)("cosine", x.cosine)("correlation", x.correlation);
  io("mean_squared_error", x.mean_squared_error)("max_error", x.max_error);
  io("agreement", x.agreement)("problem", x.problem)("worst_samples", x.worst_samples);
  io("top1_agreement", x.top1_agreement)("kl_divergence", x.kl_divergence);
}

void fields(auto& io, Is<Channels> auto& x) {
  io("count", x.count)("width", x.width)("low", x.low)("high", x.high)("sqnr_db", x.sqnr_db);
  io("outliers", x.outliers)("peak_ratio", x.peak_ratio)("typical_db", x.typical_db);
}

void fields(auto& io, Is<QuantizerInfo> auto& x) {
  io("name", x.name)("kind", x.kind)("dtype", x.dtype)("dynamic", x.is_dynamic);
  io("granularity", x.granularity)("levels", x.levels)("group", x.group);
  io("clipped_share", x.figures.clipped_share)("clipping_share", x.figures.clipping_share);
  io("levels_used", x.figures.levels_used)("channels", x.figures.channels);
  io("output_without", x.output_without)("output_without_group", x.output_without_group);
  io("output_alone", x.output_alone);
}

void fields(auto& io, Is<Difference> auto& x) { io("kind", x.kind)("text", x.text); }

void fields(auto& io, Is<Pair> auto& x) {
  io("drop_db", x.drop_db)("matched_by", x.matched_by)("confidence", x.confidence);
  io("doubt", x.doubt)("differences", x.differences);
}

void fields(auto& io, Is<Finding> auto& x) {
  io("cause", x.cause)("nodes", x.nodes)("quantizer", x.quantizer)("gain_db", x.gain_db);
  io("message", x.message)("remedy", x.remedy);
}

void fields(auto& io, Is<Supposition> auto& x) {
  io("action", x.action)("target", x.target)("bits", x.bits)("low", x.low)("high", x.high);
}

void fields(auto& io, Is<ModuleFigure> auto& x) {
  io("module", x.module)("local", x.local)("problem", x.problem);
}

void fields(auto& io, Is<Recipe::Point> auto& x) {
  io("layers", x.layers)("weight_bytes", x.weight_bytes)("output", x.output);
}

void fields(auto& io, Is<RecipeCheck> auto& x) {
  io("samples", x.samples)("before", x.before)("after", x.after);
}

void fields(auto& io, Is<Recipe> auto& x) {
  io("target_db", x.target_db)("reached", x.reached)("float_modules", x.float_modules);
  io("result", x.result)("curve", x.curve)("samples", x.samples);
  io("check", x.check)("caution", x.caution);
}

void fields(auto& io, Is<Comparison> auto& x) {
  io("unrelated", x.unrelated)("rewired_outputs", x.rewired_outputs)("findings", x.findings);
  io("sensitivity_samples", x.sensitivity_samples)("modules", x.modules)("recipe", x.recipe);
  io("swept_output", x.swept_output)("hypothesis", x.hypothesis);
}

void fields(auto& io, Is<Pairing> auto& x) {
  io("candidate", x.candidate)("reference_node", x.reference_node);
  io("candidate_node", x.candidate_node);
}

void fields(auto& io, Is<PictureRecipe> auto& x) {
  io("crop_share", x.crop_share)("size", x.size)("mean", x.mean)("deviation", x.deviation);
}

void fields(auto& io, Is<Report> auto& x) {
  io("random_samples", x.source.random_count)("seed", x.source.seed);
  io("sample_limit", x.source.limit)("pictures", x.source.pictures)("partial", x.partial);
  io("weights_compared", x.weights_compared)("quantized_engine", x.quantized_engine);
  io("rules", x.rules)("warnings", x.warnings)("pairings", x.pairings);
  io("sample_files", x.sample_files);
}

class FieldWriter {
 public:
  using Json = nlohmann::ordered_json;

  static void put(Json& json, const auto& value) {
    FieldWriter writer(json);
    fields(writer, value);
  }

  template <typename T>
  static Json json_of(const T& value) {
    Json json;
    if constexpr (std::same_as<T, Sqnr>) {
      json = {{"sqnr_db", json_of(value.db)}, {"exact", value.exact}};
    } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
      json = value;
    } else if constexpr (requires { value.has_value(); }) {
      if (value) json = json_of(*value);
    } else if constexpr (std::ranges::range<T>) {
      json = Json::array();
      for (const auto& item : value) json.push_back(json_of(item));
    } else {
      put(json = Json::object(), value);
    }
    return json;
  }

  FieldWriter& operator()(const char* key, const auto& value) {
    Json json = json_of(value);
    if (!json.is_null() && (!json.is_string() || !json.get_ref<const std::string&>().empty())) {
      (*json_)[key] = std::move(json);
    }
    return *this;
  }

 private:
  explicit FieldWriter(Json& json) : json_(&json) {}

  Json* json_;
};

// The library would cast any real number to a count, which is undefined for a huge one.
template <typename T, typename = void>
struct StrictCounts : nlohmann::adl_serializer<T> {};

template <std::integral T>
  requires(!std::same_as<T, bool>)
struct StrictCounts<T> : nlohmann::adl_serializer<T> {
  template <typename Json>
  static void from_json(const Json& json, T& value) {
    value = json.is_number_unsigned()
                ? static_cast<T>(json.template get_ref<const std::uint64_t&>())
                : static_cast<T>(json.template get_ref<const std::int64_t&>());
  }
};

// Throws nlohmann's exceptions.
class FieldReader {
 public:
  using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t,
                                    std::uint64_t, double, std::allocator, StrictCounts>;

  template <typename T>
  static void read(const Json& json, T& value) {
    if constexpr (std::same_as<T, Sqnr>) {
      FieldReader{json}("sqnr_db", value.db)("exact", value.exact);
    } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string> ||
                         std::same_as<T, std::array<double, 3>>) {
      json.get_to(value);
    } else if constexpr (requires { value.has_value(); }) {
      if (!json.is_null()) read(json, value.emplace());
    } else if constexpr (std::ranges::range<T>) {
      for (const Json& item : json.get_ref<const Json::array_t&>()) {
        read(item, value.emplace_back());
      }
    } else {
      FieldReader reader(json);
      fields(reader, value);
    }
  }

  FieldReader& operator()(const char* key, auto& value) {
    if (const auto found = json_->find(key); found != json_->end()) read(*found, value);
    return *this;
  }

 private:
  explicit FieldReader(const Json& json) : json_(&json) {}

  const Json* json_;
};

}  // namespace twinlens
