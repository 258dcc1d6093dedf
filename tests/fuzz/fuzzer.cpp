// libFuzzer's way in. TWINLENS_PARSER names the parser.
#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/parsers.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const parser =
      std::getenv("TWINLENS_PARSER");  // NOLINT(concurrency-mt-unsafe)
  twinlens::parses(parser, {reinterpret_cast<const char*>(data), size});
  return 0;
}
