// Lets one program run any suite, by the name of its file.
#pragma once

#include <QObject>
#include <filesystem>
#include <functional>
#include <memory>
#include <source_location>

namespace twinlens {

using SuiteMaker = std::unique_ptr<QObject> (*)();
bool add_suite(const char* file, SuiteMaker make) noexcept;

template <typename Suite>
bool suite(std::source_location where = std::source_location::current()) noexcept {
  return add_suite(where.file_name(),
                   []() -> std::unique_ptr<QObject> { return std::make_unique<Suite>(); });
}

// A file that tests/fixtures/make_fixtures.py wrote.
std::filesystem::path fixture(const std::filesystem::path& name);
// One of PyTorch's own figures for those files, by its keys: "residual/layers/stem.0/sqnr_db".
double expected(const QString& keys);

}  // namespace twinlens
