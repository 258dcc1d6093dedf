#include "core/formats/model_file.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/formats/mapped_file.h"
#include "core/formats/pt2_archive.h"
#include "core/formats/zip_archive.h"

namespace twinlens {
namespace {

[[noreturn]] void refuse_foreign(std::string_view what) {
  fail(
      "is {}, not a model saved by torch.export. Save the model with:\n"
      "  torch.export.save(torch.export.export(model.eval(), example_inputs), \"model.pt2\")",
      what);
}

[[noreturn]] void refuse_plain_file(std::string_view bytes) {
  if (bytes.empty()) fail("is empty. Save or copy it again.");
  if (bytes.starts_with("version https://git-lfs")) {
    fail("is a Git LFS pointer, not the model itself. Fetch the model with: git lfs pull");
  }
  if (bytes.size() > 9 && bytes.substr(4, 6) == std::string_view("\0\0\0\0{\"", 6)) {
    refuse_foreign("a safetensors checkpoint, which holds weights and no graph");
  }
  if (bytes.size() > 2 && bytes[0] == '\x08' && (bytes[2] == '\x12' || bytes[2] == '\x3a')) {
    refuse_foreign("an ONNX file");
  }
  if (bytes.starts_with('\x80')) refuse_foreign("a Python pickle");
  refuse_foreign("a file of another kind");
}

[[noreturn]] void refuse_archive(const ZipArchive& archive) {
  const auto mentions = [&](std::string_view part) {
    return std::ranges::any_of(archive.names(), [&](const std::string& name) {
      return name.find(part) != std::string::npos;
    });
  };
  if (archive.folder_holding("serialized_exported_program.json")) {
    fail("was saved by PyTorch 2.7 or earlier. Export it again with PyTorch 2.9 or later.");
  }
  if (mentions("data/aotinductor/")) refuse_foreign("an AOTInductor package of compiled code");
  if (archive.folder_holding("constants.pkl")) refuse_foreign("a TorchScript file");
  if (archive.folder_holding("data.pkl")) {
    refuse_foreign("a torch.save file (a state_dict, a pickled module or a sample)");
  }
  if (archive.folder_holding("archive_format") || archive.folder_holding(".data/version")) {
    fail(
        "holds no graph, as happens when torch.export.save fails part-way. Save it again, and "
        "look for an error from Python.");
  }
  refuse_foreign("a zip archive of something else");
}

}  // namespace

Model read_model(const std::filesystem::path& path) {
  const Bytes bytes = map_file(path);
  try {
    if (!ZipArchive::starts_like_zip(bytes.view)) refuse_plain_file(bytes.view);
    ZipArchive archive(bytes);
    const auto folder = archive.folder_holding("models/model.json");
    if (!folder) refuse_archive(archive);
    Model model = read_pt2(archive, *folder);
    model.path = path.string();
    return model;
  } catch (const Damaged& damage) {
    fail("{}: is damaged: {}. Copy it again, or save it again with torch.export.save.",
         path.string(), damage.what());
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

bool is_torch_save(const std::filesystem::path& path) {
  try {
    const Bytes bytes = map_file(path);
    if (!ZipArchive::starts_like_zip(bytes.view)) return false;
    const ZipArchive archive(bytes);
    return archive.folder_holding("data.pkl") && !archive.folder_holding("constants.pkl");
  } catch (const Error&) {
    return false;
  }
}

}  // namespace twinlens
