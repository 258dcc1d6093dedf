#include "core/samples/samples.h"

#include <fmt/format.h>

#include <algorithm>

#include <utility>
#include "core/base/error.h"
#include "core/base/printable.h"
#include "core/formats/array_files.h"
#include "core/formats/mapped_file.h"
#include "core/samples/generated_samples.h"
#include "core/samples/sample_binding.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_samples = 10'000'000;

enum class Kind : std::uint8_t { Other, Torch, Npy, Npz, Safetensors, Picture };

bool starts_like_picture(std::string_view bytes) {
  return bytes.starts_with("\xff\xd8\xff") || bytes.starts_with("\x89PNG");
}

Kind kind_of(const Bytes& bytes) {
  if (is_npy(bytes.view)) return Kind::Npy;
  if (starts_like_picture(bytes.view)) return Kind::Picture;
  if (!ZipArchive::starts_like_zip(bytes.view)) {
    return is_safetensors(bytes.view) ? Kind::Safetensors : Kind::Other;
  }
  const ZipArchive archive(bytes);
  if (archive.folder_holding("data.pkl") && !archive.folder_holding("constants.pkl")) {
    return Kind::Torch;
  }
  return !archive.names().empty() && archive.names()[0].ends_with(".npy") ? Kind::Npz : Kind::Other;
}

SavedValue read_tensors(const Bytes& bytes, Kind kind) {
  if (kind == Kind::Torch) return read_torch_save(bytes);
  if (kind == Kind::Npy) return read_npy(bytes);
  if (kind == Kind::Safetensors) return read_safetensors(bytes);
  if (kind == Kind::Other) {
    fail(
        "it is not a .pt, .npy, .npz, .safetensors, JPEG or PNG file. Save a sample with "
        "torch.save(arguments, path).");
  }
  ZipArchive archive(bytes);
  return read_npz(archive);
}

// Whether the file has a sample format's extension. In a folder, such a file is an error if it is
// unreadable, while other unreadable files are skipped.
bool is_named_like_sample(const fs::path& file) {
  constexpr auto suffixes = std::to_array<std::string_view>(
      {".pt", ".pth", ".npy", ".npz", ".safetensors", ".jpg", ".jpeg", ".png"});
  return std::ranges::count(suffixes, file.extension().string()) > 0;
}

// The model's batch dimension: the first axis, if all its tensor inputs have the same one.
std::optional<Dim> batch_axis(const Graph& graph) {
  std::optional<Dim> batch;
  for (const ValueId input : graph.inputs) {
    const auto& type = graph.values[input].type;
    if (!type) continue;
    if (type->shape.empty() || batch.value_or(type->shape[0]) != type->shape[0]) {
      return std::nullopt;
    }
    batch = type->shape[0];
  }
  return batch;
}

// The length of the first axis, if it is the same for every tensor in the sample; otherwise 0.
std::int64_t rows_of(const Sample& sample) {
  std::int64_t rows = 0;
  for (const Leaf& leaf : sample) {
    const auto* tensor = std::get_if<StoredTensor>(&leaf);
    if (tensor == nullptr) continue;
    if (tensor->sizes.empty() || !tensor->sparse_parts.empty() ||
        (rows != 0 && rows != tensor->sizes[0])) {
      return 0;
    }
    rows = tensor->sizes[0];
  }
  return rows;
}

// Whether every tensor in the sample has exactly `more` more axes than its model input.
bool ranks_differ_by(const Sample& sample, const Graph& graph, std::ptrdiff_t more) {
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const auto* tensor = std::get_if<StoredTensor>(&sample[at]);
    const auto& type = graph.values[graph.inputs[at]].type;
    if (tensor == nullptr || !type) continue;
    if (!type->has_shape || !tensor->sparse_parts.empty() ||
        std::ssize(tensor->sizes) != std::ssize(type->shape) + more) {
      return false;
    }
  }
  return true;
}

template <typename Transform>
Sample transform_tensors(Sample sample, Transform transform) {
  for (Leaf& leaf : sample) {
    if (auto* tensor = std::get_if<StoredTensor>(&leaf)) transform(*tensor);
  }
  return sample;
}

// Narrows the tensor to some of its rows, and its storage to the bytes that those span. Misaligned
// storage, as in a .npz file, is copied for each sample, so it must not be the whole file.
void select_rows(StoredTensor& tensor, std::int64_t first, std::int64_t rows) {
  tensor.sizes[0] = rows;
  if (std::ranges::count(tensor.sizes, 0) > 0) return;
  std::int64_t span = 1;
  for (std::size_t axis = 0; axis < tensor.sizes.size(); ++axis) {
    span += (tensor.sizes[axis] - 1) * tensor.strides[axis];
  }
  const std::int64_t start = std::exchange(tensor.offset, 0) + (first * tensor.strides[0]);
  const std::size_t width = element_size(tensor.dtype);
  tensor.storage.view = tensor.storage.view.substr(static_cast<std::size_t>(start) * width,
                                                   static_cast<std::size_t>(span) * width);
}

// Whether the sample has the shapes of the model's inputs, except for the length of the first axis.
bool has_rows_for(const Sample& sample, const Graph& graph) {
  if (rows_of(sample) == 0 || !ranks_differ_by(sample, graph, 0)) return false;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const auto* tensor = std::get_if<StoredTensor>(&sample[at]);
    const auto& type = graph.values[graph.inputs[at]].type;
    for (std::size_t axis = 1; tensor != nullptr && type && axis < type->shape.size(); ++axis) {
      if (type->shape[axis].is_fixed() && type->shape[axis].size != tensor->sizes[axis]) {
        return false;
      }
    }
  }
  return true;
}

std::string short_batch_warning(const fs::path& path, std::int64_t rows, std::int64_t batch) {
  return fmt::format(
      "{}: left out the last {}, since the model takes batches of exactly {}. Export it with a "
      "dynamic batch to use all.",
      path.string(), counted(static_cast<std::size_t>(rows), "row"), batch);
}

}  // namespace

bool holds_samples(const fs::path& path) {
  std::error_code ignored;
  try {
    return fs::is_directory(path, ignored) || kind_of(map_file(path)) != Kind::Other;
  } catch (const Error&) {
    return false;
  }
}

SampleSet::SampleSet(const Model& model, SampleSource source, PictureDecoder decode,
                     const Progress& progress)
    : model_(model), source_(std::move(source)), decode_(std::move(decode)) {
  std::error_code ignored;
  if (source_.random_count > 0) {
    size_ = source_.random_count;
    warnings_.emplace_back(
        "The samples are random. Quantizers are calibrated for real data, so these figures may be "
        "far from real ones.");
  } else if (source_.path.empty()) {
    if (model.example_inputs.view.empty()) {
      fail(
          "{}: holds no example inputs. Give samples: a folder of .pt files, each a torch.save of "
          "the arguments of one forward call.",
          model.path);
    }
  } else if (fs::is_directory(source_.path, ignored)) {
    list_folder();
    batch_folder(progress);
    size_ = folder_samples_.size();
  } else {
    files_ = {source_.path};
    stamps_ = {stamp_of(source_.path)};
    split_file();
  }
  if (source_.limit > 0) keep_first(source_.limit);
  has_pictures_ = !files_.empty() && starts_like_picture(map_file(files_[0]).view);
  if (!folder_samples_.empty() && !has_pictures_) read_file(0, &warnings_);
}

void SampleSet::list_folder() {
  const std::string folder = source_.path.string();
  std::error_code problem;
  std::vector<std::string> skipped;
  for (const fs::directory_entry& entry : fs::directory_iterator(source_.path, problem)) {
    const fs::path& file = entry.path();
    if (file.filename().string().starts_with('.')) continue;
    std::error_code ignored;
    if (!entry.is_directory(ignored) && (is_named_like_sample(file) || holds_samples(file))) {
      files_.push_back(file);
    } else {
      skipped.push_back(file.filename().string());
    }
  }
  if (problem) fail("{}: cannot be read ({}). Check its permissions.", folder, problem.message());
  if (files_.empty()) {
    fail(
        "{}: holds no sample, and its subfolders are not read. Save each one there with "
        "torch.save(arguments, \"000.pt\").",
        folder);
  }
  if (!skipped.empty()) {
    warnings_.push_back(fmt::format("{}: left out {} with no sample, such as {}.", folder,
                                    counted(skipped.size(), "file"), std::ranges::min(skipped)));
  }
  std::ranges::sort(files_);
  for (const fs::path& file : files_) stamps_.push_back(stamp_of(file));
}

// Splits a single file into samples. The file may stack samples along an extra first axis, or hold
// more rows than the model's batch.
void SampleSet::split_file() {
  const Sample& whole = only_file_.emplace(read_file(0, &warnings_));
  const std::int64_t rows = rows_of(whole);
  const std::optional<Dim> axis = batch_axis(model_.graph);
  std::int64_t step = 0;
  if (ranks_differ_by(whole, model_.graph, 1)) {
    step = 1;
  } else if (axis && has_rows_for(whole, model_.graph)) {
    const auto range = model_.size_ranges.find(axis->symbol);
    step = range != model_.size_ranges.end() ? range->second.high.value_or(0) : axis->size;
  }
  if (step <= 0 || rows < step) return;
  rows_per_sample_ = step;
  size_ = static_cast<std::size_t>(rows / step);
  if (source_.limit > 0 && source_.limit <= size_) {
    size_ = source_.limit;
  } else if (rows % step != 0 && axis && axis->is_fixed()) {
    warnings_.push_back(short_batch_warning(source_.path, rows % step, step));
  } else if (rows % step != 0) {
    ++size_;
  }
  if (size_ > max_samples) {
    fail("{}: holds more than {} samples, which is the limit. Save fewer, or give --limit.",
         source_.path.string(), max_samples);
  }
}

// Makes one sample of each file, except that files with fewer rows than the model's fixed batch
// size are combined into batches.
void SampleSet::batch_folder(const Progress& progress) {
  const std::int64_t batch = batch_axis(model_.graph).value_or(Dim()).size;
  std::vector<FileRows> gathered;
  std::int64_t held = 0;
  for (std::size_t file = 0;
       file < files_.size() && (source_.limit == 0 || folder_samples_.size() < source_.limit);
       ++file) {
    progress.report("Checking the samples");
    const Sample sample = batch > 1 ? read_file(file) : Sample();
    const std::int64_t rows =
        batch > 1 && has_rows_for(sample, model_.graph) ? rows_of(sample) : batch;
    if (rows >= batch) {
      folder_samples_.push_back({{file}});
      continue;
    }
    for (std::int64_t first = 0; first < rows;) {
      const std::int64_t taken = std::min(rows - first, batch - held);
      gathered.push_back({file, first, taken});
      first += taken;
      held = (held + taken) % batch;
      if (held == 0) folder_samples_.push_back(std::exchange(gathered, {}));
    }
  }
  if (held == 0) return;
  if (folder_samples_.empty()) {
    folder_samples_.push_back(
        gathered);  // Keep the short batch: reading it reports the wrong shape.
  } else {
    warnings_.push_back(short_batch_warning(source_.path, held, batch));
  }
}

std::vector<SampleSet::FileRows> SampleSet::parts_of(std::size_t index) const {
  if (source_.random_count > 0) return {};
  if (!folder_samples_.empty()) return folder_samples_.at(index);
  if (!only_file_ || rows_per_sample_ == 0) return {FileRows()};
  const std::int64_t first = static_cast<std::int64_t>(index) * rows_per_sample_;
  return {{0, first, std::min(rows_per_sample_, rows_of(*only_file_) - first)}};
}

std::string SampleSet::name(std::size_t index) const {
  if (source_.random_count > 0) return fmt::format("random sample {}", index + 1);
  if (files_.empty()) return model_.path + " (its example inputs)";
  if (rows_per_sample_ > 0) {
    return fmt::format("{} (batch {})", files_[0].string(), index + 1);
  }
  const std::vector<FileRows> parts = parts_of(index);
  return files_[parts[0].file].string() + (parts.size() > 1 ? " (and the next)" : "");
}

Sample SampleSet::read_file(std::size_t file, std::vector<std::string>* warnings) const {
  if (only_file_) return *only_file_;
  const Bytes bytes = files_.empty() ? model_.example_inputs : map_file(files_[file]);
  const std::string title = files_.empty() ? name(0) : files_[file].string();
  try {
    if (files_.empty()) return bind_in_order(read_torch_save(bytes), model_);
    const Kind kind = kind_of(bytes);
    if (kind == Kind::Picture) return picture_sample(decode_(bytes.view), source_.pictures, model_);
    const SavedValue saved = read_tensors(bytes, kind);
    if (const auto warning = binding_warning(saved, model_); warning && warnings != nullptr) {
      warnings->push_back(title + ": " + *warning);
    }
    Sample sample = bind_sample(saved, model_);
    if (!ranks_differ_by(sample, model_.graph, -1)) return sample;
    // The tensors have one axis too few, so try adding a batch axis.
    const Sample batched = transform_tensors(sample, [](StoredTensor& tensor) {
      tensor.sizes.insert(tensor.sizes.begin(), 1);
      tensor.strides.insert(tensor.strides.begin(), 0);
    });
    return has_rows_for(batched, model_.graph) ? batched : sample;
  } catch (const Damaged& damage) {
    fail("{}: is damaged: {}. Save or copy it again.", title, damage.what());
  } catch (const Error& error) {
    fail("{}: {}", title, error.what());
  } catch (const std::bad_alloc& lack) {
    fail("{}: cannot be read. {}", title, explain(lack));
  }
}

void SampleSet::require_unchanged(std::size_t index) const {
  if (files_.empty()) return;
  for (const FileRows& part : parts_of(index)) {
    if (stamp_of(files_[part.file]) != stamps_[part.file]) {
      fail("{}: has changed on disk during the run. Run again once it is saved.",
           files_[part.file].string());
    }
  }
}

Sample SampleSet::read(std::size_t index) const {
  std::vector<Sample> pieces;
  if (source_.random_count > 0) pieces.push_back(random_sample(model_, source_.seed, index));
  for (const FileRows& part : parts_of(index)) {
    const Sample whole = read_file(part.file);
    const bool is_stack = ranks_differ_by(whole, model_.graph, 1);
    pieces.push_back(part.rows == 0 ? whole : transform_tensors(whole, [&](StoredTensor& tensor) {
      select_rows(tensor, part.first, part.rows);
      if (!is_stack) return;
      tensor.sizes.erase(tensor.sizes.begin());
      tensor.strides.erase(tensor.strides.begin());
    }));
  }
  const Sample sample = pieces.size() == 1 ? pieces[0] : concatenated(pieces, name(index));
  check_sample(sample, model_, name(index));
  return sample;
}

}  // namespace twinlens
