#include "core/samples/samples.h"

#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "core/base/error.h"
#include "core/base/printable.h"
#include "core/formats/number_lists.h"
#include "core/samples/data_file.h"
#include "core/samples/generated_samples.h"
#include "core/samples/label_file.h"
#include "core/samples/rows.h"
#include "core/samples/sample_binding.h"
#include "core/samples/sample_folder.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_samples = 10'000'000;

// How many rows the model takes in one call.
struct BatchSize {
  std::int64_t most = 0;  // 0 if there is no limit, or no batch axis.
  bool is_fixed = false;
  std::int64_t least = 0;
};

BatchSize batch_size(const Model& model) {
  const std::optional<Dim> axis = batch_axis(model.graph);
  if (!axis) return {};
  const auto range = model.size_ranges.find(axis->symbol);
  if (range == model.size_ranges.end()) return {axis->size, axis->is_fixed()};
  return {range->second.high.value_or(0), axis->is_fixed(), range->second.low};
}

std::vector<std::size_t> numbers_from(std::int64_t first, const Sample& sample) {
  std::vector<std::size_t> numbers(
      std::min(static_cast<std::size_t>(count_examples(sample)), max_samples));
  std::iota(numbers.begin(), numbers.end(), static_cast<std::size_t>(first));
  return numbers;
}

Batch joined(const std::vector<Batch>& pieces, const std::string& name) {
  if (pieces.size() == 1) return pieces[0];
  Batch batch;
  std::vector<Sample> inputs;
  std::vector<StoredTensor> labels;
  for (const auto& [rows, examples] : pieces) {
    inputs.push_back(rows);
    if (examples.labels) labels.push_back(*examples.labels);
    std::ranges::copy(examples.numbers, std::back_inserter(batch.examples.numbers));
  }
  batch.inputs = concatenated(inputs, name);
  if (!labels.empty()) batch.examples.labels = concatenated(labels, name);
  return batch;
}

}  // namespace

SampleSet::SampleSet(const Model& model, SampleSource source, PictureDecoder decode,
                     const Progress& progress)
    : model_(model), source_(std::move(source)), decode_(std::move(decode)) {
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
  } else {
    std::error_code ignored;
    SampleFolder folder = is_directory(source_.path, ignored)
                              ? list_samples(source_.path, source_.labels)
                              : SampleFolder{{source_.path}};
    warnings_ = std::move(folder.warnings);
    // A file of labels is checked against all rows, also beyond the limit.
    const bool counts_all = !source_.labels.empty() || !folder.labels.empty();
    for (std::size_t at = 0; at < folder.files.size() && (counts_all || !is_full()); ++at) {
      progress.report("Checking the samples");
      add_file(folder.files[at]);
    }
    end_batches();
    find_labels(folder.labels, folder.classes);
    if (labels_ && labels_path_.empty()) class_names_ = std::move(folder.class_names);
  }
  if (source_.limit > 0) keep_first(source_.limit);
}

void SampleSet::add_file(const fs::path& path) {
  const std::size_t file = files_.size();
  files_.push_back(
      {path, stamp_of(path), picture_format(map_file(path).view) != nullptr, examples_});
  if (files_[file].is_picture) {
    add_rows({file, 0, 0, 0, examples_++, 1});
  } else {
    const SharedRecords records = records_of(file);
    for (const std::string& warning : records->warnings) {
      const auto says_it = [&](const std::string& earlier) { return earlier.ends_with(warning); };
      if (std::ranges::none_of(warnings_, says_it) && warnings_.size() < 8) {
        warnings_.push_back(fmt::format("{}: {}", path.string(), warning));
      }
    }
    for (std::size_t at = 0; at < records->items.size(); ++at) {
      add_record(file, at, records->items[at]);
    }
  }
  files_[file].examples = examples_ - files_[file].first_example;
}

void SampleSet::add_record(std::size_t file, std::size_t index, const Record& record) {
  std::int64_t count = count_examples(record.inputs);
  const Part whole{file, index, 0, 0, examples_, count};
  if (record.is_stack) {
    require_room(count);
    const std::int64_t each = count_examples(transform_tensors(record.inputs, without_first_axis));
    for (std::int64_t at = 0; at < count && !is_full(); ++at) {
      add_sample({Part{file, index, at, 1, examples_ + (at * each), each}});
    }
    count *= each;
  } else if (has_rows_for(record.inputs, model_.graph)) {
    add_rows(whole);
  } else {
    add_sample({whole});
  }
  examples_ += count;
  if (record.labels) labelled_examples_ += count;
}

// Splits a record's rows into batches. Where the batch is fixed, those that are left over wait for
// the rows of later records.
void SampleSet::add_rows(Part part) {
  const std::int64_t rows = part.examples;
  const auto [most, is_fixed, least] = batch_size(model_);
  if (most <= 0 || rows == most || (rows < most && !is_fixed)) {
    add_sample({part});
    return;
  }
  require_room(rows / most);
  for (; part.first < rows && !is_full(); part.first += part.rows) {
    const std::int64_t left = rows - part.first;
    part.rows = std::min(left, most - gathered_rows_);
    // The last batch must not be smaller than the model allows.
    if (left > most && left >= 2 * least) part.rows = std::min(part.rows, left - least);
    part.examples = part.rows;
    gathered_.push_back(part);
    part.first_example += part.rows;
    gathered_rows_ += part.rows;
    if (gathered_rows_ == most || !is_fixed) {
      add_sample(std::exchange(gathered_, {}));
      gathered_rows_ = 0;
    }
  }
}

void SampleSet::require_room(std::int64_t more) const {
  const std::size_t wanted = starts_.size() - 1 + static_cast<std::size_t>(more);
  if (std::min(wanted, source_.limit > 0 ? source_.limit : none) > max_samples) {
    fail("{}: holds more than {} samples, which is the limit. Save fewer, or give --limit.",
         source_.path.string(), max_samples);
  }
}

void SampleSet::add_sample(const std::vector<Part>& parts) {
  require_room(1);
  for (const Part& part : parts) {
    File& file = files_[part.file];
    file.last_sample = starts_.size() - 1;
    file.first_sample = std::min(file.first_sample, file.last_sample);
    parts_.push_back(part);
  }
  starts_.push_back(parts_.size());
}

void SampleSet::end_batches() {
  if (starts_.size() == 1) {
    add_sample(gathered_);  // Reading this short batch reports its shape.
  } else if (gathered_rows_ > 0 && !is_full()) {
    warnings_.push_back(fmt::format(
        "{}: left out the last {}, since the model takes batches of exactly {}. Export it with a "
        "dynamic batch to use all.",
        source_.path.string(), counted(static_cast<std::size_t>(gathered_rows_), "row"),
        batch_size(model_).most));
  }
  size_ = std::min(starts_.size() - 1, source_.limit > 0 ? source_.limit : none);
}

// A file that merely lies beside the samples may be something else, such as the classes' names.
void SampleSet::find_labels(const fs::path& beside, std::span<const std::int64_t> classes) {
  if (const fs::path& path = source_.labels.empty() ? beside : source_.labels; !path.empty()) {
    try {
      read_label_file(path);
      return;
    } catch (const Error& error) {
      if (!source_.labels.empty()) throw;
      warnings_.push_back(fmt::format("{} The file is left out.", error.what()));
    }
  }
  if (labelled_examples_ == 0 && !classes.empty()) {
    std::vector<double> labels;
    for (std::size_t at = 0; at < files_.size(); ++at) {
      labels.insert(labels.end(), static_cast<std::size_t>(files_[at].examples),
                    static_cast<double>(classes[at]));
    }
    labels_ = tensor_of(labels, {examples_}, true);
  } else if (labelled_examples_ > 0 && labelled_examples_ < examples_) {
    warnings_.push_back(
        fmt::format("{}: only {} of its {} rows have labels, so no metric uses them. Label all.",
                    source_.path.string(), labelled_examples_, examples_));
  }
}

void SampleSet::read_label_file(const fs::path& path) {
  std::vector<fs::path> files;
  for (const File& file : files_) {
    if (file.examples == 1) files.push_back(file.path);
  }
  if (files.size() < files_.size()) files.clear();
  std::int64_t used = 0;
  for (std::size_t at = 0; at < starts_[size_]; ++at) used = std::max(used, parts_[at].end());
  labels_stamp_ = stamp_of(path);
  labels_ = read_labels(path, {source_.path, examples_, used, files});
  labels_path_ = path;
}

std::span<const SampleSet::Part> SampleSet::parts_of(std::size_t index) const {
  if (files_.empty()) return {};
  if (only_example_) index = only_example_->first;
  return std::span(parts_).subspan(starts_.at(index), starts_.at(index + 1) - starts_[index]);
}

void SampleSet::keep_example(std::size_t example) {
  const auto wanted = static_cast<std::int64_t>(example);
  for (std::size_t index = 0; index < size_; ++index) {
    const auto holds_it = [&](const Part& part) {
      return part.first_example <= wanted && wanted < part.end();
    };
    if (!files_.empty() && std::ranges::none_of(parts_of(index), holds_it)) continue;
    const std::vector<std::size_t> numbers = read(index).examples.numbers;
    if (const auto row = std::ranges::find(numbers, example); row != numbers.end()) {
      only_example_ = {index, row - numbers.begin()};
      size_ = 1;
      return;
    }
  }
  fail("The samples have no example {}. Choose one that a run on them has listed.", example);
}

ExamplePlace SampleSet::place_of(std::size_t example) const {
  if (files_.empty()) return {};
  const auto number = static_cast<std::int64_t>(example);
  const File& file = *std::prev(std::ranges::upper_bound(files_, number, {}, &File::first_example));
  const fs::path name =
      file.path == source_.path ? file.path.filename() : file.path.lexically_relative(source_.path);
  return {
      name.string(),
      file.examples > 1 ? std::optional<std::size_t>(number - file.first_example) : std::nullopt,
      file.is_picture};
}

std::string SampleSet::name(std::size_t index) const {
  const std::span<const Part> parts = parts_of(index);
  if (only_example_) index = only_example_->first;
  if (source_.random_count > 0) return fmt::format("random sample {}", index + 1);
  if (parts.empty()) return model_.path + " (its example inputs)";
  const File& file = files_[parts[0].file];
  const char* more = parts.back().file != parts[0].file ? " (and the next)" : "";
  if (file.first_sample == file.last_sample) return file.path.string() + more;
  return fmt::format("{} (batch {}){}", file.path.string(), index - file.first_sample + 1, more);
}

SampleSet::SharedRecords SampleSet::records_of(std::size_t file) const {
  if (const std::scoped_lock lock(mutex_); latest_.first == file) return latest_.second;
  const fs::path& path = files_[file].path;
  const Bytes bytes = map_file(path);
  const auto records = std::make_shared<Records>();
  naming_errors(path.string(), [&] {
    if (files_[file].is_picture) {
      records->items = {{picture_sample(decode_(bytes.view), source_.pictures, model_)}};
    } else {
      *records = find_records(read_tensors(bytes), model_, path == source_.path);
    }
  });
  const std::scoped_lock lock(mutex_);
  latest_ = {file, records};
  return records;
}

void SampleSet::require_unchanged(std::size_t index) const {
  const auto require = [](const fs::path& path, const FileStamp& stamp) {
    if (stamp_of(path) == stamp) return;
    fail("{}: has changed on disk during the run. Run again once it is saved.", path.string());
  };
  for (const Part& part : parts_of(index)) require(files_[part.file].path, files_[part.file].stamp);
  if (!labels_path_.empty()) require(labels_path_, labels_stamp_);
}

Hash SampleSet::hash_of_files(std::size_t index, const Progress& progress) const {
  const std::scoped_lock lock(mutex_);
  Hash hash = Hash().with(index);
  const auto add = [&](const fs::path& path) {
    if (!file_hashes_.contains(path)) file_hashes_[path] = hash_of_file(path, {progress.stop});
    hash = hash.with(file_hashes_[path].value);
  };
  for (const Part& part : parts_of(index)) add(files_[part.file].path);
  if (!labels_path_.empty()) add(labels_path_);
  return hash;
}

Batch SampleSet::read_part(const Part& part) const {
  const SharedRecords records = records_of(part.file);
  const Record& record = records->items.at(part.record);
  const auto narrowed = [&](StoredTensor tensor) {
    if (part.rows > 0) tensor = select_rows(std::move(tensor), part.first, part.rows);
    return record.is_stack ? without_first_axis(std::move(tensor)) : tensor;
  };
  Batch batch{transform_tensors(record.inputs, narrowed)};
  batch.examples.numbers = numbers_from(part.first_example, batch.inputs);
  if (labels_) {
    batch.examples.labels = select_rows(*labels_, part.first_example, part.examples);
  } else if (record.labels && labelled_examples_ == examples_) {
    batch.examples.labels = narrowed(*record.labels);
  }
  return batch;
}

Batch SampleSet::read_whole(std::size_t index) const {
  if (!files_.empty()) {
    require_unchanged(index);
    std::vector<Batch> pieces;
    for (const Part& part : parts_of(index)) pieces.push_back(read_part(part));
    return joined(pieces, name(index));
  }
  Batch batch;
  if (source_.random_count > 0) {
    batch.inputs = random_sample(model_, source_.seed, index);
  } else {
    naming_errors(name(index), [&] {
      batch.inputs = bind_in_order(read_torch_save(model_.example_inputs), model_);
    });
  }
  batch.examples.numbers =
      numbers_from(static_cast<std::int64_t>(index) * count_examples(batch.inputs), batch.inputs);
  return batch;
}

Batch SampleSet::read(std::size_t index) const {
  Batch batch = read_whole(only_example_ ? only_example_->first : index);
  if (const std::int64_t rows = rows_of(batch.inputs); only_example_ && rows > 0) {
    const std::int64_t row = only_example_->second;
    const Sample alone = transform_tensors(
        batch.inputs, [&](StoredTensor tensor) { return select_rows(std::move(tensor), row, 1); });
    batch = {concatenated(std::vector(static_cast<std::size_t>(rows), alone), name(index))};
  }
  batch.inputs = with_lossless_casts(std::move(batch.inputs), model_);
  check_sample(batch.inputs, model_, name(index));
  return batch;
}

}  // namespace twinlens
