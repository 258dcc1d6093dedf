// Prepares text from models and users for display, so that it is never taken as markup or as
// control characters.
#pragma once

#include <QString>
#include <string_view>

#include "core/results/model_info.h"

namespace twinlens {

// Converts text for painting and for plain-text widgets, spelling control characters as `\xNN`.
QString plain(std::string_view text, bool keep_line_breaks = false);

// Converts text for rich text and HTML: like `plain`, with markup escaped and line breaks as <br>.
QString escaped(std::string_view text);

// Makes a tooltip that shows the text literally. Qt would otherwise guess whether it is rich text.
QString tooltip(const QString& text);

// A tensor's shape with multiplication signs: "1×3×8×8". Empty if the shape is unknown.
QString shape_label(const TensorInfo& tensor);

// An operator's short name: "add_" for "aten::add_.Tensor". An unknown operator keeps its full
// name, since only the namespace may tell it from a known one.
QString operator_label(const NodeInfo& node);

// The type and shape of a layer's main weight: "int8 64×3×7×7". Empty for a node that has none,
// and for a normalisation, whose weight says little.
QString weight_label(const NodeInfo& node);

}  // namespace twinlens
