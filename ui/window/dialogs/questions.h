// The small dialogs. Each function opens one and returns at once. If the user accepts the dialog,
// the answer goes to the function's last argument.
#pragma once

#include <QWidget>
#include "core/diagram/outline.h"
#include "core/results/ranking.h"
#include "ui/session/manual_pairs.h"
#include "ui/session/model_loader.h"
#include "ui/session/what_ifs.h"

namespace twinlens {

// Asks below which SQNR a figure is coloured as doubtful, and below which as bad.
void ask_for_bands(QWidget* parent, const Bands& bands,
                   const std::function<void(const Bands&)>& chosen);
// Asks for the names to show for the models.
void ask_for_names(QWidget* parent, const Report& report, ModelLoader& loader);
// Asks how thorough a diagnosis should be. Unless `module` is empty, the dialog also offers to
// measure the local error of that module as a whole. With `wants_recipe`, it starts with the search
// for a recipe turned on.
void ask_for_diagnosis(QWidget* parent, const Outline& outline, const std::string& module,
                       bool wants_recipe, AnalysisRunner& analysis);
// Asks for other bits or another range to try for the quantizer, which the user knows as `label`.
void ask_for_requantization(QWidget* parent, const QuantizerInfo& quantizer,
                            const std::string& label, WhatIfs& what_ifs);
// Asks which two nodes to pair. The lists start at the operators of `block`, unless it is `none`.
void ask_for_pairing(QWidget* parent, const std::shared_ptr<const Outline>& outline,
                     std::size_t block, ManualPairs& pairs);
// Asks where the labels come from and which metrics to measure, and runs the models.
void ask_for_metrics(QWidget* parent, const Comparison& comparison, const OpenModels& models,
                     AnalysisRunner& analysis);
// Asks which model to check as it is deployed, and how. The list starts at the candidate on screen.
void ask_for_deployment(QWidget* parent, const Outline& outline, const OpenModels& models,
                        ModelLoader& loader);
// Asks where the samples come from, how pictures are prepared, and which int8 engine to use.
void ask_for_samples(QWidget* parent, const Report& report, const OpenModels& models,
                     ModelLoader& loader);

}  // namespace twinlens
