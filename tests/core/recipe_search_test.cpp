// The search for a recipe, on made-up models whose noise is known.
#include <QTest>
#include <cmath>

#include "core/repair/changes.h"
#include "core/repair/recipe_search.h"
#include "core/text/wording.h"
#include "tests/suites.h"

namespace twinlens {
namespace {

struct Layer {
  const char* name;
  double noise;  // As a share of the signal.
  std::uint64_t extra_bytes = 100;
};

// Noise that the model has beyond that of its quantized layers, given those that are in float.
using OtherNoise = std::function<double(const std::set<std::size_t>& in_float)>;

// Searches a model of 1000 bytes, in which the noise of the layers adds up.
Recipe search(
    const std::vector<Layer>& layers, double target_db,
    const OtherNoise& other = [](const auto&) { return 1e-6; }) {
  const auto output = [&](const std::set<std::size_t>& in_float) {
    double noise = other(in_float);
    for (std::size_t at = 0; at < layers.size(); ++at) {
      if (!in_float.contains(at)) noise += layers[at].noise;
    }
    return std::isnan(noise) ? Sqnr() : Sqnr{-10 * std::log10(noise)};
  };
  std::vector<LayerStep> choices;
  choices.reserve(layers.size());
  for (const Layer& layer : layers) {
    choices.push_back({layer.name, {choices.size()}, layer.extra_bytes});
  }
  return search_recipe(choices, {0, 1000, output({})}, target_db,
                       [&](const ChangeSet& base, const std::vector<ChangeSet>& variants) {
                         std::vector<Recipe::Point> outputs;
                         for (ChangeSet variant : variants) {
                           variant.float_pairs.insert(base.float_pairs.begin(),
                                                      base.float_pairs.end());
                           outputs.push_back({.output = output(variant.float_pairs)});
                         }
                         return outputs;
                       });
}

using Names = std::vector<std::string>;

}  // namespace

class RecipeSearchTest : public QObject {
  Q_OBJECT

 private slots:
  void a_model_that_reaches_the_target_needs_no_layer() {
    const Recipe recipe = search({{"a", 1e-4}, {"b", 1e-4}}, 30);
    QVERIFY(recipe.reached);
    QCOMPARE(recipe.float_modules, Names());
    QCOMPARE(recipe.result.weight_bytes, 1000);
  }

  void the_one_noisy_layer_is_chosen() {
    const Recipe recipe = search({{"a", 4e-5}, {"b", 0.1, 300}, {"c", 5.9e-5}}, 30);
    QCOMPARE(recipe.float_modules, Names{"b"});
    QCOMPARE(recipe.result.weight_bytes, 1300);
    QCOMPARE(recipe.result.output.db.value_or(0), 40.0);
  }

  void of_two_layers_that_would_do_the_smaller_is_chosen() {
    QCOMPARE(search({{"large", 7e-4, 9000}, {"small", 6e-4, 10}}, 30).float_modules,
             Names{"small"});
  }

  void a_layer_that_a_later_one_makes_needless_is_dropped() {
    const Recipe recipe = search({{"cheap", 9e-4, 1}, {"needed", 2e-3, 90'000}}, 30);
    QVERIFY(recipe.reached);
    QCOMPARE(recipe.float_modules, Names{"needed"});
  }

  void layers_that_help_only_together_are_found() {
    const Recipe recipe = search({{"a", 0}, {"b", 0}, {"c", 0}}, 30, [](const auto& in_float) {
      return in_float.contains(0) && in_float.contains(2) ? 1e-5 : 0.1;
    });
    QVERIFY(recipe.reached);
    QCOMPARE(recipe.float_modules, (Names{"a", "c"}));
  }

  void a_target_out_of_reach_gives_the_best_that_was_measured() {
    const Recipe recipe =
        search({{"a", 0.1}, {"harmless", 0}}, 30, [](const auto&) { return 0.01; });
    QVERIFY(!recipe.reached);
    QCOMPARE(recipe.float_modules, Names{"a"});
    QCOMPARE(recipe.result.output.db.value_or(0), 20.0);
  }

  void a_layer_that_cannot_run_in_float_is_left_out() {
    const Recipe recipe = search({{"broken", 8e-4}, {"b", 5e-4}}, 30, [](const auto& in_float) {
      return in_float.contains(0) ? std::nan("") : 0;
    });
    QVERIFY(recipe.reached);
    QCOMPARE(recipe.float_modules, Names{"b"});
  }

  void the_curve_rises_with_size() {
    const Recipe recipe = search({{"a", 0.001}, {"b", 0.1}, {"c", 0.01}, {"d", 0}}, 50);
    std::vector<long> dbs;
    for (const Recipe::Point& point : recipe.curve) {
      QCOMPARE(point.weight_bytes, 1000 + (100 * dbs.size()));
      dbs.push_back(std::lround(point.output.db.value_or(0)));
    }
    QCOMPARE(dbs, (std::vector<long>{10, 20, 30, 60}));
  }

  void a_later_change_overrides_an_earlier_one_of_the_same_target() {
    std::vector<Change> changes;
    add_change(changes, Requantize{"q", 4});
    add_change(changes, KeepInFloat{"q"});
    add_change(changes, Requantize{"q", {}, ValueRange{0, 6}});
    QVERIFY(changes ==
            (std::vector<Change>{KeepInFloat{"q"}, Requantize{"q", 4, ValueRange{0, 6}}}));
    QCOMPARE(changes_text(changes), "keep q in float; requantize q with 4 bits over 0 to 6");
    add_change(changes, BypassQuantizer{"q"});
    QVERIFY(changes == (std::vector<Change>{KeepInFloat{"q"}, BypassQuantizer{"q"}}));
  }
};

const bool recipe_search_suite = suite<RecipeSearchTest>();

}  // namespace twinlens

#include "recipe_search_test.moc"
