// Paints the two small charts of a finding's card, in the window and in exports.
#pragma once

#include <QPainter>

#include "core/diagram/evidence.h"
#include "core/text/finding_summary.h"
#include "ui/paint/theme.h"

namespace twinlens {

// Paints the bars, with the marked ones in red, and the limits as dashed lines.
void paint_evidence(QPainter& painter, const Theme& theme, const Evidence& evidence,
                    const QRectF& area);

// Paints a bar that is grey up to the output's SQNR, and green for what it gains.
void paint_gain(QPainter& painter, const Theme& theme, const FindingGain& gain, const QRectF& area);

}  // namespace twinlens
