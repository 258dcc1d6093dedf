#include "core/engine/run_options.h"

namespace twinlens {

bool includes(Depth depth, Depth part) {
  if (depth == part) return true;
  switch (depth) {
    case Depth::Isolation:
      return includes(Depth::Sensitivity, part);
    case Depth::Sensitivity:
      return includes(Depth::Findings, part);
    case Depth::Findings:
      return includes(Depth::Quantizers, part);
    case Depth::Quantizers:
      return includes(Depth::Local, part);
    case Depth::Local:
      return includes(Depth::Accumulated, part);
    case Depth::Accumulated:
      break;
  }
  return false;
}

}  // namespace twinlens
