// The samples of a run. Each is read from disk only when asked for.
#pragma once

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <map>
#include "core/base/hash.h"
#include "core/base/picture_decoder.h"
#include "core/base/progress.h"
#include "core/base/sample_source.h"
#include "core/formats/mapped_file.h"
#include "core/graph/examples.h"
#include "core/samples/records.h"

namespace twinlens {

// A model's inputs for one call, with their labels.
struct Batch {
  Sample inputs;
  Examples examples;
};

// Where an example is stored.
struct ExamplePlace {
  std::string file;                // Within the samples' folder; empty if there is no file.
  std::optional<std::size_t> row;  // Absent if the file holds no other example.
  bool is_picture = false;
};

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
  // Leaves one sample, of this example alone. The batch is filled with copies of it.
  void keep_example(std::size_t example);
  // The sample's name for messages, such as "inputs.npy (batch 3)".
  std::string name(std::size_t index) const;
  // Reads one sample, and checks it against the model's inputs.
  Batch read(std::size_t index) const;
  // Throws Error if the sample's files have changed on disk. Samples are memory-mapped, so call
  // this after using one: a change would make the results invalid.
  void require_unchanged(std::size_t index) const;
  // The hash of the files that hold this sample and its labels. It decodes nothing.
  Hash hash_of_files(std::size_t index, const Progress& progress) const;
  // Whether the samples are images, judged by the first file.
  bool has_pictures() const { return !files_.empty() && files_[0].is_picture; }
  // Where the example with this number is stored.
  ExamplePlace place_of(std::size_t example) const;
  // The names of the class folders, if the labels come from those.
  const std::vector<std::string>& class_names() const { return class_names_; }
  // The file that the labels come from; empty if there is none.
  const std::filesystem::path& labels_path() const { return labels_path_; }
  // Warnings for the user, for example about files or rows that were left out.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct File {
    std::filesystem::path path;
    FileStamp stamp;
    bool is_picture = false;
    std::int64_t first_example = 0;
    std::int64_t examples = 0;
    std::size_t first_sample = none;  // The first and the last sample that hold any of its rows.
    std::size_t last_sample = 0;
  };

  // Some rows of one record. In a stack, a row is a whole batch.
  struct Part {
    std::size_t file = 0;
    std::size_t record = 0;
    std::int64_t first = 0;
    std::int64_t rows = 0;  // 0 for the whole record.
    std::int64_t first_example = 0;
    std::int64_t examples = 0;

    std::int64_t end() const { return first_example + examples; }
  };

  using SharedRecords = std::shared_ptr<const Records>;

  void add_file(const std::filesystem::path& path);
  void add_record(std::size_t file, std::size_t index, const Record& record);
  void add_rows(Part part);
  void require_room(std::int64_t more) const;
  void add_sample(const std::vector<Part>& parts);
  void end_batches();
  void find_labels(const std::filesystem::path& beside, std::span<const std::int64_t> classes);
  void read_label_file(const std::filesystem::path& path);
  bool is_full() const { return source_.limit > 0 && starts_.size() > source_.limit; }
  std::span<const Part> parts_of(std::size_t index) const;
  SharedRecords records_of(std::size_t file) const;
  Batch read_part(const Part& part) const;
  Batch read_whole(std::size_t index) const;

  const Model& model_;
  SampleSource source_;
  PictureDecoder decode_;
  std::vector<File> files_;
  std::size_t size_ = 1;
  std::vector<Part> parts_;
  std::vector<std::size_t> starts_{
      0};                       // Where each sample's parts start, and where the last's end.
  std::vector<Part> gathered_;  // While the samples are listed: a batch that is not full.
  std::int64_t gathered_rows_ = 0;
  std::int64_t examples_ = 0;
  std::int64_t labelled_examples_ = 0;  // How many have labels in their own file.
  std::optional<std::pair<std::size_t, std::int64_t>> only_example_;  // Its sample and its row.

  std::optional<StoredTensor> labels_;  // For all examples, if they are not in the sample files.
  std::filesystem::path labels_path_;
  FileStamp labels_stamp_;
  std::vector<std::string> class_names_;
  std::vector<std::string> warnings_;

  // The file that was read last. One file may hold all the samples.
  mutable std::mutex mutex_;
  mutable std::pair<std::size_t, SharedRecords> latest_{none, nullptr};
  mutable std::map<std::filesystem::path, Hash> file_hashes_;
};

}  // namespace twinlens
