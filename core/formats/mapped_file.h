// Memory-mapped files, whose bytes are read from disk only when they are accessed.
#pragma once

#include <cstdint>
#include <filesystem>

#include "core/graph/stored_tensor.h"

namespace twinlens {

// Maps a whole file read-only. Throws Error, naming the file, if it is unreadable or not a regular
// file.
Bytes map_file(const std::filesystem::path& path);

// How many bytes of the mapped file follow `part`; 0 if `part` is not in a mapped file.
std::size_t mapped_after(const Bytes& part);

// Frees the memory behind `part` until its next access. Does nothing if `part` is not in a mapped
// file.
void drop_pages(const Bytes& part);

// Installs a handler for SIGBUS, which would otherwise end the program when a mapped file is
// truncated or its disk disappears. A failed read then gives zeros, and `failed_reads` counts it.
void survive_failed_reads();

// How many reads of mapped files have failed so far. If the count rose during a computation, the
// computation's result is invalid.
std::size_t failed_reads();

// A file's modification time and size. If they change, the file was rewritten, and its mapped bytes
// no longer match what was parsed from them.
struct FileStamp {
  std::filesystem::file_time_type time;
  std::uintmax_t size = 0;

  bool operator==(const FileStamp&) const = default;
};

// The file's current stamp. It does not throw if the file is missing.
FileStamp stamp_of(const std::filesystem::path& path);

}  // namespace twinlens
