# Like core: one library a folder, each linking only what it may use.
function(ui_library name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
  add_library(twinlens_${name} STATIC ${sources})
  target_link_libraries(twinlens_${name} PUBLIC ${ARGN})
  check_includes(twinlens_${name})
  optimise_lightly(twinlens_${name})
endfunction()

ui_library(paint paint twinlens_diagram Qt6::Gui)
ui_library(export export twinlens_paint Qt6::Svg)
ui_library(session session twinlens_export twinlens_engine)
ui_library(window_graph window/graph twinlens_session Qt6::Widgets)
ui_library(window_dialogs window/dialogs twinlens_session Qt6::Widgets)
ui_library(window_panels window/panels twinlens_window_graph)
ui_library(window window/shell twinlens_window_panels twinlens_window_dialogs)
set_target_properties(twinlens_session twinlens_window_graph twinlens_window_dialogs
                      twinlens_window_panels PROPERTIES AUTOMOC ON)

# Parsing Qt's headers is most of the time that these files take to compile.
target_precompile_headers(twinlens_paint PRIVATE <QGuiApplication> <QPainter> <QTextLayout>
                          <filesystem> <functional> <map> <ranges> <span> <stop_token> <fmt/format.h>
                          <magic_enum/magic_enum.hpp>)
target_precompile_headers(twinlens_export REUSE_FROM twinlens_paint)
target_precompile_headers(twinlens_session REUSE_FROM twinlens_paint)
target_precompile_headers(twinlens_window_graph PRIVATE <QtWidgets> <ranges> <stop_token>
                          <fmt/format.h> <magic_enum/magic_enum.hpp>)
foreach(name IN ITEMS window_dialogs window_panels window)
  target_precompile_headers(twinlens_${name} REUSE_FROM twinlens_window_graph)
endforeach()

file(GLOB icons CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/icons/*.svg)
qt_add_resources(twinlens_window_panels icons BASE ${PROJECT_SOURCE_DIR}/resources FILES ${icons})
target_compile_definitions(twinlens_window PUBLIC TWINLENS_VERSION="${PROJECT_VERSION}")
