#include "core/samples/label_file.h"

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/index.h"
#include "core/base/number_text.h"
#include "core/base/printable.h"
#include "core/base/text_file.h"
#include "core/formats/label_table.h"
#include "core/formats/mapped_file.h"
#include "core/formats/number_lists.h"
#include "core/samples/data_file.h"
#include "core/samples/generated_samples.h"
#include "core/samples/records.h"
#include "core/samples/rows.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_text_bytes = std::size_t{256} << 20U;

// One array, the one under a key for labels, or a list of batches of them.
StoredTensor labels_in(const SavedValue& saved) {
  if (saved.kind == SavedValue::Kind::Unreadable) fail("{}", saved.problem);
  if (const auto tensor = as_tensor(saved); tensor && tensor->sparse_parts.empty()) {
    return tensor->sizes.empty() ? with_batch_axis(*tensor) : *tensor;
  }
  const auto named = std::ranges::find_if(saved.children, is_label_name, &SavedValue::key);
  if (named != saved.children.end()) return labels_in(*named);
  if (saved.children.empty() ||
      (saved.kind == SavedValue::Kind::Dict && saved.children.size() > 1)) {
    fail("it holds no array of labels. Save one array of numbers, or name it \"labels\".");
  }
  std::vector<StoredTensor> batches(saved.children.size());
  std::ranges::transform(saved.children, batches.begin(), labels_in);
  return concatenated(batches, "its labels");
}

// For each file, the row in which the column names it by its path, its name or its stem, or `none`.
std::vector<std::size_t> rows_naming(const std::vector<std::string>& column,
                                     const LabelledRows& rows) {
  std::multimap<std::string, std::size_t> by_name;
  for (std::size_t row = 0; row < column.size(); ++row) {
    std::string path = column[row];
    std::ranges::replace(path, '\\', '/');
    const fs::path name = fs::path(path).filename();
    by_name.emplace(name.string(), row);
    by_name.emplace((fs::path(path).parent_path().filename() / name).string() + '/', row);
  }
  std::vector<std::size_t> found;
  for (const fs::path& file : rows.files) {
    std::size_t& row = found.emplace_back(none);
    for (const std::string& name :
         {(file.parent_path().filename() / file.filename()).string() + '/',
          file.filename().string(), file.stem().string()}) {
      if (row == none && by_name.count(name) == 1) row = by_name.find(name)->second;
    }
  }
  return found;
}

// The table's labels in the order of the files, if one of its columns names them.
StoredTensor in_file_order(const LabelTable& table, const LabelledRows& rows) {
  for (const std::vector<std::string>& column : table.other_columns) {
    const std::vector<std::size_t> order = rows_naming(column, rows);
    const auto missing = std::ranges::find(order, none);
    // Numbers may be an index, and only by chance the names of some files.
    const bool is_index = parse_number<double>(column[0]) &&
                          (missing != order.end() || column.size() != order.size());
    if (is_index || std::ranges::count(order, none) == std::ssize(order)) continue;
    if (missing != order.end()) {
      fail("it names other files, but has no single row for {}. Give each file one row.",
           rows.files[static_cast<std::size_t>(missing - order.begin())].filename().string());
    }
    std::vector<StoredTensor> labels;
    labels.reserve(order.size());
    for (const std::size_t row : order) {
      labels.push_back(select_rows(table.labels, static_cast<std::int64_t>(row), 1));
    }
    return concatenated(labels, "its labels");
  }
  return table.labels;
}

StoredTensor fitted(const StoredTensor& labels, const LabelledRows& rows) {
  const auto fits = [&](std::int64_t count) { return count == rows.total || count == rows.used; };
  if (fits(labels.sizes[0])) return labels;
  const bool is_batched = labels.sizes.size() > 1 && labels.sizes[0] <= rows.total &&
                          labels.sizes[1] <= rows.total && fits(labels.sizes[0] * labels.sizes[1]);
  if (is_batched) return with_batches_joined(labels);
  fail("it holds {}, but the samples in {} have {}. Give one label for each row, in order.",
       counted(static_cast<std::size_t>(labels.sizes[0]), "label"), rows.source.string(),
       counted(static_cast<std::size_t>(rows.total), "row"));
}

}  // namespace

StoredTensor read_labels(const fs::path& path, const LabelledRows& rows) {
  const Bytes bytes = map_file(path);
  StoredTensor labels;
  naming_errors(path.string(), [&] {
    if (holds_tensors(bytes) || bytes.view.starts_with('\x80')) {
      labels = fitted(labels_in(read_tensors(bytes)), rows);
      return;
    }
    const std::string text = decode_text(bytes.view.substr(0, max_text_bytes), "UTF-8", "its text");
    if (bytes.view.size() > max_text_bytes || text.find('\0') != std::string::npos) {
      fail(
          "it is neither an array nor text of at most {} MB. Save the labels as CSV in UTF-8, or "
          "as .npy.",
          max_text_bytes >> 20U);
    }
    labels = fitted(in_file_order(parse_label_table(text), rows), rows);
  });
  return labels;
}

}  // namespace twinlens
