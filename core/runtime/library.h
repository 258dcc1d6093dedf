// LibTorch's settings for the whole process, and which of its operators a model may use.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace twinlens {

// Loads a shared library of custom operators, which runs its initialisers, and lets models use the
// operators that it registers. Throws Error.
void load_library(const std::filesystem::path& path);

// Whether a model may call this LibTorch operator, such as "aten::add". Operators that access
// files, the network or the terminal are refused.
bool is_operator_allowed(const std::string& op);

// Removes aten::save, which writes files, from TorchScript's operators. A check of the source code
// alone would miss a call through an alias of `torch`.
void deregister_save_operator();

// The names of the available backends for TorchScript's quantized operators, such as "x86" and
// "qnnpack".
std::vector<std::string> quantized_engines();

// Selects the named backend for the whole process, or the default backend if `name` is empty.
// Returns the backend's name. Throws Error if there is no such backend.
std::string use_quantized_engine(const std::string& name);

// How many threads LibTorch uses within each operator that the calling thread runs.
std::size_t kernel_threads();

// Sets how many threads LibTorch uses within each operator that the calling thread runs.
void use_kernel_threads(std::size_t count);

}  // namespace twinlens
