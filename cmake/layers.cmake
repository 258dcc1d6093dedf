# Keeps dependencies pointing one way. Every library can see the whole source tree, and static
# libraries are only resolved in the program, so neither the compiler nor the linker would object to
# an include that points the wrong way.

# Fails the library's build if one of its files includes a header from a folder that it does not
# link, directly or through another library's public links.
function(check_includes target)
  get_target_property(open ${target} LINK_LIBRARIES)
  list(APPEND open ${target})
  set(allowed "")
  while(open)
    list(POP_FRONT open library)
    if(library MATCHES "^twinlens_" AND NOT library IN_LIST allowed)
      list(APPEND allowed ${library})
      get_target_property(links ${library} INTERFACE_LINK_LIBRARIES)
      list(APPEND open ${links})
    endif()
  endwhile()
  set(folders "")
  foreach(library IN LISTS allowed)
    get_target_property(files ${library} SOURCES)
    foreach(file IN LISTS files)
      cmake_path(GET file PARENT_PATH folder)
      cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      list(APPEND folders ${folder})
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES folders)
  get_target_property(files ${target} SOURCES)
  add_custom_command(
    TARGET ${target} PRE_LINK VERBATIM
    COMMAND ${CMAKE_COMMAND} "-DTARGET=${target}" "-DFILES=${files}" "-DFOLDERS=${folders}" -P
            ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_includes.cmake)
endfunction()
