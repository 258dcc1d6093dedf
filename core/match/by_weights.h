// Recognises layers by the content of their weights, which outranks any name.
#pragma once

#include "core/match/counterparts.h"

namespace twinlens {

// The mean absolute cosine between the two weights' sampled channels, from 0 to 1. Scaling a
// channel does not change it, so folding a batch norm does not, and quantization barely does.
double similarity(const Fingerprint& a, const Fingerprint& b);

// Whether the batch norm after the layer of `unfolded` was removed, rather than folded into
// `other`. It was if `other` is much nearer to the weight without the batch norm's gains than with.
bool norm_was_dropped(const Fingerprint& unfolded, const Fingerprint& other);

// Whether a factor was moved between a layer's input and its weight, as SmoothQuant does. It was if
// the weights are much more similar once each side for which `applies` is true has been multiplied
// by its input gains.
bool was_rescaled(const Sides<const Fingerprint*>& weights, const Sides<bool>& applies);

// Matches the free layers whose weights are alike. Layers with equal weights that their module
// paths do not tell apart are left for `match_by_structure`, unless there are hundreds of them.
void match_by_weights(Counterparts& counterparts);

}  // namespace twinlens
