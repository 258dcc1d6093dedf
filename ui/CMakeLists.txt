# Like core: one library a folder, each linking only what it may use.
function(ui_library name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp ${name}/*.h)
  add_library(twinlens_${name} STATIC ${sources})
  target_link_libraries(twinlens_${name} PUBLIC ${ARGN})
endfunction()

ui_library(paint twinlens_diagram Qt6::Gui)
ui_library(export twinlens_paint Qt6::Svg)
ui_library(session twinlens_export twinlens_engine)
ui_library(window twinlens_session Qt6::Widgets)
set_target_properties(twinlens_session twinlens_window PROPERTIES AUTOMOC ON)

# Parsing Qt's headers is most of the time that these files take to compile.
target_precompile_headers(twinlens_paint PRIVATE <QGuiApplication> <QPainter> <QTextLayout>
                          <filesystem> <functional> <map> <ranges> <span> <stop_token>)
target_precompile_headers(twinlens_export REUSE_FROM twinlens_paint)
target_precompile_headers(twinlens_session REUSE_FROM twinlens_paint)
target_precompile_headers(twinlens_window PRIVATE <QtWidgets> <ranges> <stop_token>)

file(GLOB icons CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/icons/*.svg)
qt_add_resources(twinlens_window icons BASE ${PROJECT_SOURCE_DIR}/resources FILES ${icons})
target_compile_definitions(twinlens_window PUBLIC TWINLENS_VERSION="${PROJECT_VERSION}")
