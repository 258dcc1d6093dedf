# One library a folder. Each links only what it may use, so dependencies point one way.
function(core_library name)
  cmake_parse_arguments(arg "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp ${name}/*.h)
  add_library(twinlens_${name} STATIC ${sources})
  target_include_directories(twinlens_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(twinlens_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

core_library(base PUBLIC fmt::fmt magic_enum::magic_enum)
core_library(graph PUBLIC twinlens_base)
core_library(ops PUBLIC twinlens_graph PRIVATE tomlplusplus::tomlplusplus ICU::uc)
core_library(formats PUBLIC twinlens_graph PRIVATE simdjson::simdjson PkgConfig::Zip)
core_library(runtime PUBLIC twinlens_ops PRIVATE LibTorch ${CMAKE_DL_LIBS})
core_library(torchscript PUBLIC twinlens_formats PRIVATE twinlens_runtime LibTorch)
core_library(samples PUBLIC twinlens_formats PRIVATE twinlens_runtime LibTorch)
core_library(prepare PUBLIC twinlens_ops PRIVATE twinlens_runtime LibTorch)
core_library(match PUBLIC twinlens_ops)
core_library(mlir PUBLIC twinlens_ops PRIVATE twinlens_runtime)
core_library(report PUBLIC twinlens_base PRIVATE nlohmann_json::nlohmann_json)
core_library(analysis PUBLIC twinlens_match twinlens_report PRIVATE twinlens_runtime LibTorch)
core_library(layout PUBLIC twinlens_base PRIVATE PkgConfig::Graphviz Threads::Threads)
core_library(diagram PUBLIC twinlens_layout twinlens_report)
core_library(engine PUBLIC twinlens_report
             PRIVATE twinlens_samples twinlens_torchscript twinlens_prepare twinlens_analysis
                     twinlens_mlir twinlens_runtime)

target_compile_options(twinlens_analysis PRIVATE -fopenmp-simd)
set_source_files_properties(analysis/bins.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
# A fused multiply and add would round once where PyTorch rounds twice.
set_source_files_properties(runtime/quantized_kernels.cpp PROPERTIES
                            COMPILE_OPTIONS "-fopenmp-simd;-ffp-contract=off;-fno-trapping-math")
