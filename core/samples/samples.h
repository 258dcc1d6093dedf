// The samples of a run. Each is read from disk only when asked for.
#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "core/base/picture_decoder.h"
#include "core/base/progress.h"
#include "core/base/sample_source.h"
#include "core/formats/mapped_file.h"
#include "core/graph/model.h"

namespace twinlens {

// The list of samples that a `SampleSource` describes. The model must outlive the set. Methods
// throw Error, naming the file, the cause and the remedy.
class SampleSet {
 public:
  // Lists the samples. Files are split or combined to fit the batch size of `model`.
  SampleSet(const Model& model, SampleSource source, PictureDecoder decode,
            const Progress& progress);

  std::size_t size() const { return size_; }
  // Leaves out all but the first `count` samples.
  void keep_first(std::size_t count) { size_ = std::min(size_, count); }
  // The sample's name for messages, such as "inputs.npy (batch 3)".
  std::string name(std::size_t index) const;
  // Reads one sample, and checks it against the model's inputs.
  Sample read(std::size_t index) const;
  // Throws Error if the sample's files have changed on disk. Samples are memory-mapped, so call
  // this after using one: a change would make the results invalid.
  void require_unchanged(std::size_t index) const;
  // Whether the samples are images, judged by the first file.
  bool has_pictures() const { return has_pictures_; }
  // Warnings for the user, for example about files or rows that were left out.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  // A range of rows, along the first axis, of the tensors in one file.
  struct FileRows {
    std::size_t file = 0;  // An index into `files_`.
    std::int64_t first = 0;
    std::int64_t rows = 0;  // 0 for the whole file.
  };

  void list_folder();
  void split_file();
  void batch_folder(const Progress& progress);
  // The rows that a sample is made of. Empty for a random sample.
  std::vector<FileRows> parts_of(std::size_t index) const;
  // Reads a whole file. A warning about the file is added to `warnings`, if that is given.
  Sample read_file(std::size_t file, std::vector<std::string>* warnings = nullptr) const;

  const Model& model_;
  SampleSource source_;
  PictureDecoder decode_;
  std::vector<std::filesystem::path> files_;
  std::vector<FileStamp> stamps_;
  std::size_t size_ = 1;
  std::vector<std::vector<FileRows>> folder_samples_;  // For a folder, the parts of each sample.
  std::int64_t rows_per_sample_ = 0;  // If the source is a single file that is split; otherwise 0.
  std::optional<Sample> only_file_;   // The parsed content, if the source is a single file.
  bool has_pictures_ = false;
  std::vector<std::string> warnings_;
};

// Whether `path` is a folder, or a file whose content is tensors, arrays or an image.
bool holds_samples(const std::filesystem::path& path);

}  // namespace twinlens
