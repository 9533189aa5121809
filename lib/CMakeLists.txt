# Makes the static library hwf_NAME of every C file in the calling folder and below it. The other arguments are what
# it links with: libraries of the system, and folders that stand before it in the list below.
function(hwf_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  add_library(hwf_${name} STATIC ${sources})
  target_link_libraries(hwf_${name} PUBLIC ${ARGN})
endfunction()

# Compiles FILE into TARGET as "const char SYMBOL[]", ended by a NUL.
function(hwf_embed target symbol file)
  get_filename_component(file ${file} ABSOLUTE)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  add_custom_command(OUTPUT ${source} DEPENDS ${file} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DINPUT=${file} -DOUTPUT=${source} -DSYMBOL=${symbol}
            -P ${PROJECT_SOURCE_DIR}/lib/embed.cmake)
  target_sources(${target} PRIVATE ${source})
endfunction()

foreach(folder base model discover store events probe backends selftest calibrate match assess fleet render node)
  add_subdirectory(${folder})
endforeach()
