add_library(twinlens_parsers STATIC parsers.cpp json_mutation.cpp)
target_link_libraries(twinlens_parsers PUBLIC twinlens_onnx twinlens_match twinlens_diagram
                      twinlens_report)
target_compile_definitions(twinlens_parsers PRIVATE SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")

add_library(twinlens_fuzzer OBJECT fuzzer.cpp)
target_link_libraries(twinlens_fuzzer PUBLIC twinlens_parsers)
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(twinlens_fuzz $<TARGET_OBJECTS:twinlens_fuzzer>)
  target_link_libraries(twinlens_fuzz PRIVATE twinlens_parsers -fsanitize=fuzzer)
endif()
