# Stand-ins for vendors' libraries. All C files of a folder make one library, which is named in the folder's file
# "soname" and built as tests/standins/FOLDER/SONAME below the build directory. A test puts that folder on
# LD_LIBRARY_PATH. The C files beside this list go into every library.
file(GLOB shared CONFIGURE_DEPENDS *.c)
file(GLOB soname_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */soname)
add_custom_target(standins)

foreach(soname_file ${soname_files})
  get_filename_component(folder ${soname_file} DIRECTORY)
  file(STRINGS ${soname_file} soname LIMIT_COUNT 1)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(standin_${folder} MODULE ${sources} ${shared})
  set_target_properties(standin_${folder} PROPERTIES OUTPUT_NAME ${soname} PREFIX "" SUFFIX ""
                                                     LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  target_include_directories(standin_${folder} PRIVATE .)
  # The prototypes are the vendors', and most functions need few of their arguments.
  target_compile_options(standin_${folder} PRIVATE -Wno-missing-prototypes -Wno-unused-parameter)
  target_link_libraries(standin_${folder} PRIVATE hwf_base Threads::Threads m)
  add_dependencies(standins standin_${folder})
endforeach()

add_subdirectory(dpu)

add_executable(load_programs ../cross/load_programs.c)
target_link_libraries(load_programs PRIVATE hwf_backends)
set_target_properties(load_programs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/opencl_layer)
