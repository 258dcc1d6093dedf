file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
add_executable(twinlens ${sources})
target_link_libraries(twinlens PRIVATE twinlens_window CLI11::CLI11)
# This compiles last, with the other cores idle, and it only reads the arguments.
target_compile_options(twinlens PRIVATE $<$<CONFIG:Release>:-Og>)
target_precompile_headers(twinlens REUSE_FROM twinlens_window_graph)
set_target_properties(twinlens PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The program looks for its example in ../share, as it would once installed.
add_custom_target(example
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/share/twinlens
  COMMAND ${CMAKE_COMMAND} -E create_symlink ${PROJECT_SOURCE_DIR}/resources/example
          ${PROJECT_BINARY_DIR}/share/twinlens/example)
add_dependencies(twinlens example)

# An installed program finds its libraries where the built one did.
set_target_properties(twinlens PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS twinlens)
