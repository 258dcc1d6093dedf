#include "core/runtime/library.h"

#include <dlfcn.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <mutex>
#include <string_view>
#include "core/base/error.h"
#include "core/base/printable.h"

namespace twinlens {
namespace {

// A model may only compute. So aten:: and quantized:: are allowed, except for these operators,
// which access files, the terminal, other threads or autograd. Other namespaces access the network
// or the profiler, and most of prim:: runs other code, so only `harmless_primitives` are allowed
// there.
constexpr auto refused =
    std::to_array<std::string_view>({"aten::from_file", "aten::save", "aten::_print", "aten::warn",
                                     "aten::wait", "aten::backward", "aten::set_grad_enabled"});
constexpr auto harmless_primitives =
    std::to_array<std::string_view>({"NumToTensor", "TupleIndex", "abs", "data", "device", "dtype",
                                     "is_cpu", "is_cuda", "is_nested", "is_quantized", "is_sparse",
                                     "layout", "max", "min", "requires_grad", "shape", "type"});

// The operators that `load_library` added. The list is global because LibTorch's dispatcher is.
struct UserOperators {
  std::mutex mutex;
  std::unordered_set<std::string> names;
};

UserOperators& user_operators() {
  static UserOperators operators;
  return operators;
}

}  // namespace

bool is_operator_allowed(const std::string& op) {
  if (op.starts_with("aten::") || op.starts_with("quantized::")) {
    return std::ranges::count(refused, op) == 0;
  }
  if (op.starts_with("prim::")) return std::ranges::count(harmless_primitives, op.substr(6)) > 0;
  const std::scoped_lock lock(user_operators().mutex);
  return user_operators().names.contains(op);
}

void deregister_save_operator() {
  static std::once_flag once;
  std::call_once(once, [] {
    for (const auto& op : std::vector(torch::jit::getAllOperatorsFor(c10::Symbol::aten("save")))) {
      torch::jit::deregisterOperator(op->schema());
    }
  });
}

void load_library(const std::filesystem::path& path) {
  const std::vector<c10::OperatorName> names = c10::Dispatcher::singleton().getAllOpNames();
  const std::unordered_set<c10::OperatorName> before(names.begin(), names.end());
  const std::scoped_lock lock(user_operators().mutex);
  if (::dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) {
    fail(
        "{}: cannot be loaded ({}). Build it against the LibTorch that Twinlens uses, without "
        "Python.",
        path.string(),
        ::dlerror());  // NOLINT(concurrency-mt-unsafe): glibc keeps one for each thread.
  }
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    if (!before.contains(name)) user_operators().names.insert(name.name);
  }
}

std::vector<std::string> quantized_engines() {
  std::vector<std::string> names;
  for (const at::QEngine engine : at::Context::supportedQEngines()) {
    names.push_back(lower_case(c10::toString(engine)));
  }
  return names;
}

std::string use_quantized_engine(const std::string& name) {
  static const at::QEngine usual = at::globalContext().qEngine();
  const std::vector<std::string> names = quantized_engines();
  const std::vector<at::QEngine>& engines = at::Context::supportedQEngines();
  for (std::size_t at = 0; at < names.size(); ++at) {
    if (name.empty() ? engines[at] != usual : names[at] != name) continue;
    at::globalContext().setQEngine(engines[at]);
    return names[at];
  }
  fail(R"(This LibTorch has no quantized engine "{}". Choose one such as "{}".)", name,
       names.back());
}

std::size_t kernel_threads() { return static_cast<std::size_t>(at::get_num_threads()); }

void use_kernel_threads(std::size_t count) {
  // A thread's first call initialises its count from the last count that any thread set. Trigger
  // that first, or it could later overwrite the count set here.
  at::get_num_threads();
  at::set_num_threads(static_cast<int>(count));
}

}  // namespace twinlens
