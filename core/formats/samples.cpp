#include "core/formats/samples.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/printable.h"
#include "core/formats/mapped_file.h"
#include "core/formats/sample_binding.h"
#include "core/formats/torch_save.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

// How many of the model's fixed batches the sample holds; 1 unless every tensor agrees.
std::size_t batches_in(const Sample& sample, const Graph& graph) {
  std::int64_t count = 0;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const auto* tensor = std::get_if<StoredTensor>(&sample[at]);
    const auto& type = graph.values[graph.inputs[at]].type;
    if (tensor == nullptr || !type) continue;
    if (type->shape.empty() || tensor->sizes.size() != type->shape.size()) return 1;
    const std::int64_t batch = type->shape[0].is_fixed() ? type->shape[0].size : 0;
    if (batch <= 0 || tensor->sizes[0] % batch != 0) return 1;
    if (count != 0 && count != tensor->sizes[0] / batch) return 1;
    count = tensor->sizes[0] / batch;
  }
  return static_cast<std::size_t>(std::max<std::int64_t>(count, 1));
}

Sample batch_of(Sample sample, std::size_t index, std::size_t count) {
  for (Leaf& leaf : sample) {
    auto* tensor = std::get_if<StoredTensor>(&leaf);
    if (tensor == nullptr || tensor->sizes.empty()) continue;
    tensor->sizes[0] /= static_cast<std::int64_t>(count);
    tensor->offset += static_cast<std::int64_t>(index) * tensor->sizes[0] * tensor->strides[0];
  }
  return sample;
}

}  // namespace

SampleSet::SampleSet(const Model& reference, const fs::path& path) : reference_(reference) {
  std::error_code ignored;
  if (path.empty()) {
    if (reference.example_inputs.view.empty()) {
      fail(
          "{}: holds no example inputs. Give samples: a folder of .pt files, each a torch.save "
          "of the arguments of one forward call.",
          reference.path);
    }
  } else if (fs::is_directory(path, ignored)) {
    list_folder(path);
  } else {
    files_ = {path};
    Sample whole = read_whole(0);
    count_ = batches_in(whole, reference.graph);
    if (count_ > 1) stacked_ = std::move(whole);
  }
}

void SampleSet::list_folder(const fs::path& folder) {
  std::error_code problem;
  std::vector<std::string> skipped;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, problem)) {
    const fs::path& file = entry.path();
    if (file.filename().string().starts_with('.')) continue;
    if (file.extension() == ".pt" || file.extension() == ".pth") {
      files_.push_back(file);
    } else {
      skipped.push_back(file.filename().string());
    }
  }
  if (problem) {
    fail("{}: cannot be read ({}). Check its permissions.", folder.string(), problem.message());
  }
  if (files_.empty()) {
    fail("{}: holds no .pt file. Save each sample there with torch.save(arguments, \"000.pt\").",
         folder.string());
  }
  if (!skipped.empty()) {
    warnings_.push_back(fmt::format("{}: left out {} not named *.pt, such as {}.", folder.string(),
                                    counted(skipped.size(), "file"), std::ranges::min(skipped)));
  }
  std::ranges::sort(files_);
  count_ = files_.size();
}

std::string SampleSet::name(std::size_t index) const {
  if (files_.empty()) return reference_.path + " (its example inputs)";
  if (stacked_) return fmt::format("{} (batch {})", files_[0].string(), index);
  return files_[index].string();
}

Sample SampleSet::read_whole(std::size_t file) const {
  const Bytes bytes = files_.empty() ? reference_.example_inputs : map_file(files_[file]);
  try {
    const Saved saved = read_torch_save(bytes);
    return files_.empty() ? bind_in_order(saved, reference_) : bind_sample(saved, reference_);
  } catch (const Damaged& damage) {
    fail("{}: is damaged: {}. Save or copy it again.", name(file), damage.what());
  } catch (const Error& error) {
    fail("{}: {}", name(file), error.what());
  }
}

Sample SampleSet::read(std::size_t index) const {
  Sample sample = stacked_ ? batch_of(*stacked_, index, count_) : read_whole(index);
  check_sample(sample, reference_, name(index));
  return sample;
}

}  // namespace twinlens
