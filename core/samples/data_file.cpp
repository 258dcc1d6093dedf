#include "core/samples/data_file.h"

#include "core/base/error.h"
#include "core/base/picture_decoder.h"
#include "core/formats/array_files.h"
#include "core/formats/mapped_file.h"

namespace twinlens {
namespace {

enum class Format : std::uint8_t { Other, Torch, Npy, Npz, Safetensors };

Format format_of(const Bytes& bytes) {
  if (is_npy(bytes.view)) return Format::Npy;
  if (!ZipArchive::starts_like_zip(bytes.view)) {
    return is_safetensors(bytes.view) ? Format::Safetensors : Format::Other;
  }
  const ZipArchive archive(bytes);
  if (archive.folder_holding("data.pkl") && !archive.folder_holding("constants.pkl")) {
    return Format::Torch;
  }
  const bool is_npz = !archive.names().empty() && archive.names()[0].ends_with(".npy");
  return is_npz ? Format::Npz : Format::Other;
}

[[noreturn]] void refuse(std::string_view bytes) {
  constexpr std::string_view old_torch_magic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  if (bytes.substr(0, 32).find(old_torch_magic) != std::string_view::npos) {
    fail(
        "it is in the old torch.save format, from before PyTorch 1.6 or with "
        "_use_new_zipfile_serialization=False. Load it and save it again with torch.save.");
  }
  if (bytes.starts_with('\x80') && bytes.ends_with('.')) {
    fail("it is a plain Python pickle. Load it and save it again with torch.save.");
  }
  fail(
      "it is not a .pt, .npy, .npz, .safetensors, JPEG, PNG, WebP, BMP or TIFF file. Save a sample "
      "with torch.save(arguments, path).");
}

}  // namespace

bool holds_tensors(const Bytes& bytes) { return format_of(bytes) != Format::Other; }

SavedValue read_tensors(const Bytes& bytes) {
  const Format format = format_of(bytes);
  if (format == Format::Torch) return read_torch_save(bytes, PythonObjects::Marked);
  if (format == Format::Npy) return read_npy(bytes);
  if (format == Format::Safetensors) return read_safetensors(bytes);
  if (format == Format::Other) refuse(bytes.view);
  ZipArchive archive(bytes);
  return read_npz(archive);
}

bool holds_samples(const std::filesystem::path& path) {
  if (std::error_code ignored; is_directory(path, ignored)) return true;
  try {
    const Bytes bytes = map_file(path);
    return picture_format(bytes.view) != nullptr || holds_tensors(bytes);
  } catch (const Error&) {
    return false;
  }
}

void naming_errors(const std::string& name, const std::function<void()>& read) {
  try {
    read();
  } catch (const Damaged& damage) {
    fail("{}: is damaged: {}. Save or copy it again.", name, damage.what());
  } catch (const Error& error) {
    fail("{}: {}", name, error.what());
  } catch (const std::bad_alloc& lack) {
    fail("{}: cannot be read. {}", name, explain(lack));
  }
}

}  // namespace twinlens
