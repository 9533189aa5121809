# The parts of `hwfacts reduce --device pim` that need UPMEM's SDK. They are built where its compiler is on the PATH.
find_program(DPU_COMPILER dpu-upmem-dpurte-clang HINTS ENV UPMEM_HOME PATH_SUFFIXES bin)
if(NOT DPU_COMPILER)
  return()
endif()
message(STATUS "Found the UPMEM SDK: ${DPU_COMPILER}")

# 16 tasklets is the most that every generation of DPU has.
set(program ${PROJECT_BINARY_DIR}/bin/hwfacts-reduce.dpu)
add_custom_command(OUTPUT ${program} DEPENDS reduce.c ${PROJECT_SOURCE_DIR}/lib/backends/upmem/protocol.h VERBATIM
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/bin
  COMMAND ${DPU_COMPILER} -O2 -DNR_TASKLETS=16 -I${PROJECT_SOURCE_DIR}/lib -o ${program}
          ${CMAKE_CURRENT_SOURCE_DIR}/reduce.c)
add_custom_target(dpu_program ALL DEPENDS ${program})
install(FILES ${program} DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/hwfacts)

# Only some editions of the SDK have the probe for energy.
get_filename_component(sdk ${DPU_COMPILER} DIRECTORY)
find_path(DPU_PROBE_INCLUDE dpu_probe.h HINTS ${sdk}/../include PATH_SUFFIXES dpu)
find_library(DPU_LIBRARY dpu HINTS ${sdk}/../lib)
if(DPU_PROBE_INCLUDE AND DPU_LIBRARY)
  add_library(hwfacts-dpu-energy MODULE energy.c)
  set_target_properties(hwfacts-dpu-energy PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_include_directories(hwfacts-dpu-energy PRIVATE ${PROJECT_SOURCE_DIR}/lib)
  target_include_directories(hwfacts-dpu-energy SYSTEM PRIVATE ${DPU_PROBE_INCLUDE})
  target_link_libraries(hwfacts-dpu-energy PRIVATE ${DPU_LIBRARY})
  install(TARGETS hwfacts-dpu-energy DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/hwfacts)
endif()
