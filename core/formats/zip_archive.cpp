#include "core/formats/zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "core/base/error.h"
#include "core/base/paging.h"

namespace twinlens {
namespace {

constexpr zip_uint64_t largest_small_entry = 64 << 10;
// Deflate cannot exceed this compression ratio, so an entry that claims a higher one is damaged.
constexpr zip_uint64_t max_compression_ratio = 1040;
// Together, an archive's entries may decompress to `max_growth` times the archive's size plus
// `unpack_allowance` bytes.
constexpr zip_uint64_t max_growth = 20;
constexpr zip_uint64_t unpack_allowance = zip_uint64_t{1} << 30U;

// libzip does not say where an entry's data starts. It reads through this source, which notes the
// position of each read.
struct Source {
  std::string_view bytes;
  zip_uint64_t position = 0;
  zip_uint64_t last_read = 0;
  zip_error_t error{};
};

// The callback through which libzip reads a `Source`.
zip_int64_t source_callback(void* opaque, void* data, zip_uint64_t length,
                            zip_source_cmd_t command) {
  Source& source = *static_cast<Source*>(opaque);
  switch (command) {
    case ZIP_SOURCE_OPEN:
      source.position = 0;
      return 0;
    case ZIP_SOURCE_READ:
      length = std::min<zip_uint64_t>(length, source.bytes.size() - source.position);
      std::memcpy(data, source.bytes.data() + source.position, length);
      source.last_read = source.position;
      source.position += length;
      return static_cast<zip_int64_t>(length);
    case ZIP_SOURCE_SEEK: {
      const zip_int64_t target = zip_source_seek_compute_offset(
          source.position, source.bytes.size(), data, length, &source.error);
      if (target < 0) return -1;
      source.position = static_cast<zip_uint64_t>(target);
      return 0;
    }
    case ZIP_SOURCE_TELL:
      return static_cast<zip_int64_t>(source.position);
    case ZIP_SOURCE_STAT: {
      auto* status = static_cast<zip_stat_t*>(data);
      zip_stat_init(status);
      status->size = source.bytes.size();
      status->valid = ZIP_STAT_SIZE;
      return sizeof(zip_stat_t);
    }
    case ZIP_SOURCE_ERROR:
      return zip_error_to_data(&source.error, data, length);
    case ZIP_SOURCE_SUPPORTS:
      return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    default:
      return 0;
  }
}

// Throws Error if libzip failed for a reason other than damage.
void rethrow_unless_damaged(const zip_error_t& error) {
  const int code = zip_error_code_zip(&error);
  // zlib reports its own lack of memory as Z_MEM_ERROR.
  constexpr int zlib_out_of_memory = -4;
  if (code == ZIP_ER_MEMORY ||
      (code == ZIP_ER_ZLIB && zip_error_code_system(&error) == zlib_out_of_memory)) {
    fail("it cannot be unpacked. {}", explain(std::bad_alloc()));
  }
  if (code == ZIP_ER_COMPNOTSUPP || code == ZIP_ER_NOPASSWD || code == ZIP_ER_ENCRNOTSUPP) {
    fail(
        "it is encrypted, or compressed in a way that Twinlens does not read. Use the file as "
        "PyTorch or NumPy saved it.");
  }
}

template <auto Release>
struct Releaser {
  void operator()(auto* handle) const { Release(handle); }
};

}  // namespace

struct ZipArchive::State {
  Bytes bytes;
  Source source;
  std::unique_ptr<zip_t, Releaser<zip_discard>> archive;
  zip_uint64_t unpacked = 0;
  std::vector<std::string> names;
  std::unordered_map<std::string, zip_uint64_t> indices;
  // The entries read so far, so that tied weights share their memory.
  std::unordered_map<std::string, Bytes> entries;
  // Finding an entry reads only its header. Switching takes two system calls, so read-ahead stays
  // off from one small entry to the next.
  std::optional<ScatteredReads> headers_only;
};

ZipArchive::ZipArchive(Bytes bytes) : state_(std::make_unique<State>()) {
  state_->bytes = std::move(bytes);
  state_->source.bytes = state_->bytes.view;
  zip_source_t* source = zip_source_function_create(source_callback, &state_->source, nullptr);
  zip_error_t error{};
  state_->archive.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
  if (!state_->archive) {
    zip_source_free(source);
    rethrow_unless_damaged(error);
    fail<Damaged>("its table of contents is missing, as in a file that was cut short");
  }
  const auto count = static_cast<zip_uint64_t>(zip_get_num_entries(state_->archive.get(), 0));
  for (zip_uint64_t index = 0; index < count; ++index) {
    if (const char* name = zip_get_name(state_->archive.get(), index, ZIP_FL_ENC_RAW)) {
      state_->names.emplace_back(name);
      state_->indices.emplace(name, index);
    }
  }
}

ZipArchive::~ZipArchive() = default;

const std::vector<std::string>& ZipArchive::names() const { return state_->names; }

bool ZipArchive::contains(const std::string& name) const { return state_->indices.contains(name); }

std::optional<std::string> ZipArchive::folder_holding(std::string_view relative) const {
  for (const std::string& name : state_->names) {
    if (!name.ends_with(relative)) continue;
    std::string folder = name.substr(0, name.size() - relative.size());
    if (folder.empty() || folder.back() == '/') return folder;
  }
  return std::nullopt;
}

Bytes ZipArchive::read(const std::string& name) {
  if (const auto known = state_->entries.find(name); known != state_->entries.end()) {
    return known->second;
  }
  if (!contains(name)) fail<Damaged>("the entry {} is missing", name);
  const zip_uint64_t index = state_->indices.at(name);
  const std::string_view whole = state_->bytes.view;
  zip_stat_t status;
  if (!state_->headers_only) state_->headers_only.emplace(whole);
  const std::unique_ptr<zip_file_t, Releaser<zip_fclose>> file(
      zip_fopen_index(state_->archive.get(), index, 0));
  const auto require = [&](bool holds) {
    if (holds) return;
    rethrow_unless_damaged(file ? *zip_file_get_error(file.get())
                                : *zip_get_error(state_->archive.get()));
    fail<Damaged>("the entry {} cannot be unpacked", name);
  };
  require(file && zip_stat_index(state_->archive.get(), index, 0, &status) == 0);
  require(status.comp_method != ZIP_CM_DEFLATE ||
          status.size / max_compression_ratio <= whole.size());
  if (status.size == 0) return {nullptr, ""};

  char byte = 0;
  if (status.comp_method == ZIP_CM_STORE) {
    require(zip_fread(file.get(), &byte, 1) == 1);
    const zip_uint64_t start = state_->source.last_read;
    require(status.size <= whole.size() - start && whole[start] == byte);
    if (status.size > largest_small_entry) state_->headers_only.reset();
    return state_->entries[name] = {state_->bytes.owner, whole.substr(start, status.size)};
  }
  // An impossible size is capped, so that the sum cannot wrap around.
  if (state_->unpacked += std::min<zip_uint64_t>(status.size, ZIP_UINT64_MAX - state_->unpacked);
      state_->unpacked > unpack_allowance + (max_growth * whole.size())) {
    fail(
        "it unpacks to more than 1 GB plus {} times its size, which is the limit. Save it without "
        "compression.",
        max_growth);
  }
  state_->headers_only.reset();
  std::string content(status.size, '\0');
  require(zip_fread(file.get(), content.data(), status.size) ==
          static_cast<zip_int64_t>(status.size));
  require(zip_fread(file.get(), &byte, 1) == 0);  // Reaching the end verifies the checksum.
  return state_->entries[name] = Bytes::holding(std::move(content));
}

}  // namespace twinlens
