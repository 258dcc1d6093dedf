# Run by layers.cmake. Fails if one of FILES includes a header of the project from outside FOLDERS.
cmake_minimum_required(VERSION 3.25)

foreach(file IN LISTS FILES)
  file(STRINGS ${file} includes REGEX "^#include \"(core|ui|app)/")
  foreach(line IN LISTS includes)
    string(REGEX REPLACE "^#include \"(.*)/[^/]*$" "\\1" folder "${line}")
    if(NOT folder IN_LIST FOLDERS)
      message(SEND_ERROR "${file} includes a header from ${folder}, which ${TARGET} does not link. "
                         "Move the code to a later layer; docs/architecture.md lists them.")
    endif()
  endforeach()
endforeach()
