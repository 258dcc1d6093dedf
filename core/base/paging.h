// Hints to the operating system about how memory will be used (madvise).
#pragma once

#include <string_view>

namespace twinlens {

// Frees the memory behind `bytes`; the next access reads them from disk again. Use it only on a
// memory-mapped file, since any other memory would be zeroed.
void release_pages(std::string_view bytes);

// Asks for huge pages behind a large buffer that is about to be filled, which saves page faults.
void prefer_large_pages(const void* start, std::size_t size);

// Turns off read-ahead for a part of a memory-mapped file while this object lives. Accessing a byte
// then reads one page from disk, where it could otherwise read megabytes.
class ScatteredReads {
 public:
  explicit ScatteredReads(std::string_view bytes);
  ~ScatteredReads();
  ScatteredReads(const ScatteredReads&) = delete;
  ScatteredReads& operator=(const ScatteredReads&) = delete;

 private:
  std::string_view bytes_;
};

}  // namespace twinlens
