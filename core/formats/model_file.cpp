#include "core/formats/model_file.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/formats/array_files.h"
#include "core/formats/mapped_file.h"
#include "core/formats/pickle.h"
#include "core/formats/pt2_archive.h"
#include "core/formats/zip_archive.h"

namespace twinlens {
namespace {

// Throws the Error for a file that is not a model. `what` says what the file is instead.
[[noreturn]] void refuse_other_format(std::string_view what,
                                      std::string_view remedy = "Save the model with:") {
  fail(
      "is {}, not a model saved by torch.export, TorchScript or ONNX. {}\n"
      "  torch.export.save(torch.export.export(model.eval(), example_inputs), \"model.pt2\")",
      what, remedy);
}

[[noreturn]] void refuse_pickle(const Pickle& pickle) {
  const auto has = [&](std::string_view text) {
    return std::ranges::count(pickle.objects, text, &Pickle::Object::text) > 0;
  };
  if (has("_modules")) {
    refuse_other_format(
        "a pickled module, which needs its Python classes",
        "Where you have those, run:\n  model = torch.load(path, weights_only=False)");
  }
  if (!pickle.objects[pickle.root].entries.empty()) {
    refuse_other_format(
        "a state_dict or a checkpoint, which holds weights and no graph",
        "Build the model in Python, then run:\n  model.load_state_dict(torch.load(path))");
  }
  refuse_other_format("a torch.save of tensors", "Give samples with --inputs. For a model:");
}

// An ONNX file starts with its IR version, a small number, and then with another of its fields.
bool starts_like_onnx(std::string_view bytes) {
  constexpr std::string_view field_tags = "\x12\x1a\x22\x28\x32\x3a\x42";
  return bytes.size() > 2 && bytes[0] == '\x08' &&
         field_tags.find(bytes[2]) != std::string_view::npos && !is_safetensors(bytes);
}

[[noreturn]] void refuse_plain_file(std::string_view bytes) {
  if (bytes.empty()) fail("is empty. Save or copy it again.");
  if (bytes.starts_with("version https://git-lfs")) {
    fail("is a Git LFS pointer, not the model itself. Fetch the model with: git lfs pull");
  }
  if (is_safetensors(bytes)) {
    refuse_other_format(
        "a safetensors checkpoint, which holds weights and no graph",
        "Build the model in Python, then run:\n  safetensors.torch.load_model(model, path)");
  }
  if (bytes.size() > 8 && bytes.substr(4, 4) == "ORTM") {
    fail("is in ONNX Runtime's own format, which Twinlens does not read. Give the .onnx file.");
  }
  if (bytes.starts_with('\x80')) refuse_other_format("a Python pickle");
  refuse_other_format("a file of another kind");
}

[[noreturn]] void refuse_archive(ZipArchive& archive) {
  const auto mentions = [&](std::string_view part) {
    return std::ranges::any_of(archive.names(), [&](const std::string& name) {
      return name.find(part) != std::string::npos;
    });
  };

  if (mentions("data/aotinductor/")) {
    refuse_other_format("an AOTInductor package of compiled code",
                        "Save the program that was compiled with:");
  }
  if (const auto folder = archive.folder_holding("data.pkl")) {
    refuse_pickle(parse_pickle(archive.read(*folder + "data.pkl").view));
  }
  if (mentions(".npy")) {
    refuse_other_format("a NumPy archive", "Give samples with --inputs. For a model:");
  }
  if (archive.folder_holding("archive_format") || archive.folder_holding(".data/version")) {
    fail(
        "holds no graph, as happens when torch.export.save fails part-way. Save it again, and "
        "look for an error from Python.");
  }
  refuse_other_format("a zip archive of something else");
}

}  // namespace

Model read_model(const std::filesystem::path& path, ScriptReader read_script,
                 OnnxReader read_onnx) {
  const Bytes bytes = map_file(path);
  try {
    if (starts_like_onnx(bytes.view)) {
      Model model = read_onnx(bytes, path);
      model.path = path.string();
      return model;
    }
    if (!ZipArchive::starts_like_zip(bytes.view)) refuse_plain_file(bytes.view);
    ZipArchive archive(bytes);
    const auto folder = find_pt2_folder(archive);
    if (!folder && !archive.folder_holding("constants.pkl")) refuse_archive(archive);
    Model model = folder ? read_pt2(archive, *folder) : read_script(archive, bytes);
    model.path = path.string();
    return model;
  } catch (const Damaged& damage) {
    fail("{}: is damaged: {}. Copy it again, or save it again.", path.string(), damage.what());
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  } catch (const std::bad_alloc& lack) {
    fail("{}: cannot be read. {}", path.string(), explain(lack));
  }
}

}  // namespace twinlens
