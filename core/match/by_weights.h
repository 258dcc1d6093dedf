// Recognises layers by the content of their weights, which outranks any name.
#pragma once

#include "core/match/counterparts.h"

namespace twinlens {

// From 0 to 1. Scaling a channel changes nothing, so neither do folding and, nearly, quantization.
double similarity(const Fingerprint& a, const Fingerprint& b);

// Whether `other` is nearer to `unfolded` as it stands than with its batch norm folded in: if so,
// the batch norm was removed, not folded.
bool norm_was_dropped(const Fingerprint& unfolded, const Fingerprint& other);

// Whether the two are much nearer with each one's input gains applied, where `applies`.
bool was_rescaled(const Sides<const Fingerprint*>& weights, const Sides<bool>& applies);

// Leaves alone the layers that equal weights cannot tell apart.
void match_by_weights(Counterparts& counterparts);

}  // namespace twinlens
