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
                     nlohmann_json::nlohmann_json)

target_compile_options(twinlens_analysis PRIVATE -fopenmp-simd)
set_source_files_properties(analysis/growing_histogram.cpp PROPERTIES
                            COMPILE_OPTIONS -fno-trapping-math)
# A fused multiply and add would round once where PyTorch rounds twice.
set_source_files_properties(runtime/quantized_kernels.cpp PROPERTIES
                            COMPILE_OPTIONS "-fopenmp-simd;-ffp-contract=off;-fno-trapping-math")
