// The samples of a run. Each is read from disk only when asked for.
#pragma once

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

  std::size_t size() const { return samples_.size(); }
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
  Sample read_file(std::size_t file) const;

  const Model& model_;
  SampleSource source_;
  PictureDecoder decode_;
  std::vector<std::filesystem::path> files_;
  std::vector<FileStamp> stamps_;
  std::vector<std::vector<FileRows>> samples_;  // For each sample, the rows that it is made of.
  std::optional<Sample> only_file_;  // The parsed content, if the source is a single file.
  bool has_pictures_ = false;
  std::vector<std::string> warnings_;
};

// Whether `path` is a folder, or a file whose content is tensors, arrays or an image.
bool holds_samples(const std::filesystem::path& path);

}  // namespace twinlens
