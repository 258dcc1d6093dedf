# One library a folder. Each links only what it may use, so dependencies point one way.
function(core_library name)
  cmake_parse_arguments(arg "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp ${name}/*.h)
  add_library(twinlens_${name} STATIC ${sources})
  target_include_directories(twinlens_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(twinlens_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  check_includes(twinlens_${name})
endfunction()

core_library(base PUBLIC fmt::fmt magic_enum::magic_enum PRIVATE PkgConfig::XxHash ICU::uc)
core_library(graph PUBLIC twinlens_base)
core_library(ops PUBLIC twinlens_graph PRIVATE tomlplusplus::tomlplusplus)
core_library(formats PUBLIC twinlens_graph PRIVATE simdjson::simdjson PkgConfig::Zip)
core_library(runtime PUBLIC twinlens_ops
             PRIVATE LibTorch onnxruntime::onnxruntime ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf
                     ${CMAKE_DL_LIBS})
core_library(onnx PUBLIC twinlens_formats
             PRIVATE twinlens_ops ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
core_library(torchscript PUBLIC twinlens_formats PRIVATE twinlens_runtime LibTorch)
core_library(samples PUBLIC twinlens_formats PRIVATE twinlens_runtime LibTorch)
core_library(prepare PUBLIC twinlens_ops PRIVATE twinlens_runtime LibTorch)
core_library(match PUBLIC twinlens_ops)
core_library(mlir PUBLIC twinlens_ops PRIVATE twinlens_runtime)
core_library(results PUBLIC twinlens_graph)
core_library(analysis PUBLIC twinlens_match twinlens_results PRIVATE twinlens_runtime LibTorch)
core_library(rewrite PUBLIC twinlens_ops twinlens_results
             PRIVATE twinlens_onnx twinlens_runtime LibTorch PkgConfig::Zip nlohmann_json::nlohmann_json
                     ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
core_library(fitting PUBLIC twinlens_analysis PRIVATE twinlens_rewrite twinlens_runtime LibTorch)
core_library(device PUBLIC twinlens_analysis
             PRIVATE twinlens_samples twinlens_onnx twinlens_mlir twinlens_runtime LibTorch
                     nlohmann_json::nlohmann_json absl::strings onnxruntime::onnxruntime ONNX::onnx
                     ONNX::onnx_proto protobuf::libprotobuf)
core_library(diagnose PUBLIC twinlens_results)
core_library(repair PUBLIC twinlens_diagnose)
core_library(view PUBLIC twinlens_base)
core_library(text PUBLIC twinlens_diagnose twinlens_view)
core_library(report PUBLIC twinlens_results twinlens_view
             PRIVATE twinlens_text nlohmann_json::nlohmann_json)
core_library(layout PUBLIC twinlens_base PRIVATE PkgConfig::Graphviz Threads::Threads)
core_library(diagram PUBLIC twinlens_layout twinlens_view twinlens_text twinlens_repair)
core_library(engine PUBLIC twinlens_report
             PRIVATE twinlens_samples twinlens_torchscript twinlens_prepare twinlens_analysis
                     twinlens_repair twinlens_text twinlens_mlir twinlens_runtime twinlens_onnx
                     twinlens_fitting twinlens_device
                     nlohmann_json::nlohmann_json)

set(light view text mlir diagnose repair report engine)
list(TRANSFORM light PREPEND twinlens_)
optimise_lightly(${light} twinlens_rewrite)

# Parsing the libraries' headers would be half the time that a file takes to compile.
set(common_headers <algorithm> <array> <cmath> <filesystem> <functional> <map> <memory> <mutex>
    <numeric> <optional> <ranges> <set> <span> <stop_token> <string> <unordered_map>
    <unordered_set> <variant> <vector> <fmt/format.h> <fmt/ranges.h> <magic_enum/magic_enum.hpp>)
target_precompile_headers(twinlens_base PRIVATE ${common_headers})
foreach(name IN ITEMS graph ops formats runtime onnx match results layout diagram)
  target_precompile_headers(twinlens_${name} REUSE_FROM twinlens_base)
endforeach()
list(POP_FRONT light first)
target_precompile_headers(${first} PRIVATE ${common_headers})
foreach(target IN LISTS light)
  target_precompile_headers(${target} REUSE_FROM ${first})
endforeach()
target_precompile_headers(twinlens_prepare PRIVATE ${common_headers} <ATen/core/Tensor.h>
                          <ATen/core/ivalue.h>)
foreach(name IN ITEMS torchscript samples analysis fitting device)
  target_precompile_headers(twinlens_${name} REUSE_FROM twinlens_prepare)
endforeach()

# Its names for metatypes would hide types in the files after it.
set_source_files_properties(ops/operator_table.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(analysis/growing_histogram.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_OPTIONS -fno-trapping-math)
# A fused multiply and add would round once where PyTorch rounds twice.
set_source_files_properties(runtime/quantized_kernels.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_OPTIONS "-ffp-contract=off;-fno-trapping-math")
