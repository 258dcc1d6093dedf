find_package(Qt6 REQUIRED COMPONENTS Test)
find_package(Python REQUIRED COMPONENTS Interpreter)

# Models made by the real quantizer, for the tests in C++. Those in Python make their own.
set(fixtures ${PROJECT_BINARY_DIR}/fixtures)
add_custom_command(
  OUTPUT ${fixtures}/expected.json
  COMMAND Python::Interpreter -B -m fixtures.make_fixtures ${fixtures}
  DEPENDS fixtures/make_fixtures.py fixtures/networks.py fixtures/recipes.py fixtures/truth.py
          fixtures/faults.py fixtures/onnx_files.py fixtures/devices.py fixtures/schemes.py
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_target(fixtures DEPENDS ${fixtures}/expected.json)

add_subdirectory(fuzz)

# One program holds every suite, since linking takes longer than most of them run.
file(GLOB suites CONFIGURE_DEPENDS core/*_test.cpp ui/*_test.cpp)
add_executable(twinlens_tests suites.cpp core/text_parser.cpp ui/driver.cpp ../app/process.cpp
               ${suites})
target_link_libraries(twinlens_tests PRIVATE twinlens_window twinlens_analysis twinlens_prepare
                      twinlens_parsers Qt6::Test)
target_compile_definitions(twinlens_tests PRIVATE FIXTURES="${fixtures}"
                           SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds")
target_compile_options(twinlens_tests PRIVATE -O0)
target_precompile_headers(twinlens_tests PRIVATE <QTest> <QtWidgets> <ranges> <stop_token>
                          <fmt/format.h>)
set_target_properties(twinlens_tests PROPERTIES AUTOMOC ON
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(twinlens_tests example)
foreach(file IN LISTS suites)
  get_filename_component(suite ${file} NAME_WE)
  add_test(NAME ${suite} COMMAND twinlens_tests ${suite})
endforeach()

foreach(name IN ITEMS custom_operators simulated_gpu)
  add_library(${name} MODULE fixtures/${name}.cpp)
  target_link_libraries(${name} PRIVATE LibTorch)
  # Python loads it, and has no sanitizer.
  target_compile_options(${name} PRIVATE -O0 -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${fixtures})
endforeach()

add_test(NAME command_line COMMAND Python::Interpreter -B -m pytest -q -p no:cacheprovider -n auto command
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
# These have a process of their own, since the simulated GPU changes PyTorch for good.
add_test(NAME gpu COMMAND Python::Interpreter -B -m pytest -q -p no:cacheprovider gpu
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(command_line gpu PROPERTIES ENVIRONMENT TWINLENS=$<TARGET_FILE:twinlens>)

add_executable(twinlens_window_benchmark benchmarks/window_benchmark.cpp ../app/process.cpp)
target_link_libraries(twinlens_window_benchmark PRIVATE twinlens_window)
optimise_lightly(twinlens_window_benchmark)
target_precompile_headers(twinlens_window_benchmark REUSE_FROM twinlens_window_graph)
set_target_properties(twinlens_window_benchmark PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_executable(twinlens_core_benchmark benchmarks/core_benchmark.cpp ../app/process.cpp)
target_link_libraries(twinlens_core_benchmark PRIVATE twinlens_analysis twinlens_prepare
                      twinlens_formats)
set_target_properties(twinlens_core_benchmark PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
