# The fault injector decodes x86 instructions. Without it, its tests skip.
find_library(ZYDIS Zydis)
if(ZYDIS AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_executable(inject main.c instructions.c processes.c)
  set_target_properties(inject PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(inject PRIVATE hwf_base ${ZYDIS})
endif()
