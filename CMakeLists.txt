cmake_minimum_required(VERSION 3.25)
project(Twinlens VERSION 0.1.0 LANGUAGES CXX)

option(TWINLENS_TESTS "Build the tests (their fixtures need Python with torch and torchao)" ON)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Compiling a library's files in batches saves most of the time, as they share their headers. Their
# private names must therefore differ.
option(CMAKE_UNITY_BUILD "Compile files in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 32)
# Compiling a library, and running moc for it, need not wait until those that it links are built.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
set(CMAKE_AUTOGEN_ORIGIN_DEPENDS OFF)
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers -fopenmp-simd -pipe)
# In a batch, GCC takes every file for a header, and warns of its private types.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# Protobuf's package lists 90 of Abseil's libraries. Linked directly, they are searched for every
# symbol of the C++ library at start-up.
add_link_options(LINKER:--as-needed)

# For code that does no heavy work, -O1 compiles faster and runs as well.
function(optimise_lightly)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
endfunction()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(magic_enum REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(simdjson REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ONNX REQUIRED)
find_package(onnxruntime REQUIRED)
find_package(Qt6 6.5 REQUIRED COMPONENTS Widgets Svg)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Graphviz REQUIRED IMPORTED_TARGET libgvc libcgraph)
pkg_check_modules(XxHash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(Zip REQUIRED IMPORTED_TARGET libzip)

# ONNX Runtime's package file names the folder above the one that conda-forge puts its API in.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h REQUIRED
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)
target_include_directories(onnxruntime::onnxruntime INTERFACE ${ONNXRUNTIME_INCLUDE_DIR})

# LibTorch's own package file wants Protobuf, MKL and a C compiler; these two libraries are all
# that Twinlens uses.
find_path(TORCH_INCLUDE_DIR ATen/core/Tensor.h REQUIRED)
find_library(TORCH_CPU_LIBRARY torch_cpu REQUIRED)
find_library(TORCH_C10_LIBRARY c10 REQUIRED)
add_library(LibTorch INTERFACE IMPORTED)
target_include_directories(LibTorch INTERFACE ${TORCH_INCLUDE_DIR})
target_link_libraries(LibTorch INTERFACE ${TORCH_CPU_LIBRARY} ${TORCH_C10_LIBRARY})

include(GNUInstallDirs)
include(cmake/layers.cmake)
add_subdirectory(core)
add_subdirectory(ui)
add_subdirectory(app)
add_subdirectory(resources)
if(TWINLENS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
