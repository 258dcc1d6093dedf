#include "core/base/text_file.h"

#include <unicode/ucnv.h>

#include <array>

#include "core/base/error.h"

namespace twinlens {

std::string decode_text(std::string_view bytes, const char* encoding, const std::string& path) {
  if (bytes.empty()) return {};
  UErrorCode status = U_ZERO_ERROR;
  std::int32_t mark_size = 0;
  const char* marked = ucnv_detectUnicodeSignature(
      std::to_address(bytes.begin()), static_cast<std::int32_t>(bytes.size()), &mark_size, &status);
  const icu::LocalUConverterPointer from(ucnv_open(marked != nullptr ? marked : "UTF-8", &status));
  const icu::LocalUConverterPointer to(ucnv_open(encoding, &status));
  ucnv_setSubstChars(to.getAlias(), "?", 1, &status);

  std::string text(3 * bytes.size(), '\0');  // A stray byte becomes a character of three.
  char* written = text.data();
  const char* read = std::to_address(bytes.begin() + mark_size);
  std::array<UChar, 256> pivot{};
  UChar* pivot_read = pivot.data();
  UChar* pivot_written = pivot.data();
  // Without a flush, half a character at the end is left out. `echo >>` leaves one in UTF-16.
  ucnv_convertEx(to.getAlias(), from.getAlias(), &written, text.data() + text.size(), &read,
                 std::to_address(bytes.end()), pivot.data(), &pivot_read, &pivot_written,
                 pivot.data() + pivot.size(), /*reset=*/1, /*flush=*/0, &status);
  if (U_FAILURE(status) != 0) fail("{}: cannot be read as text. Save it as UTF-8.", path);
  text.resize(static_cast<std::size_t>(written - text.data()));
  return text;
}

}  // namespace twinlens
