# FOLDER/test_NAME.c is the program and the test FOLDER_NAME, linked with lib/FOLDER and with the C files beside it
# that are no tests.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}"
                                               BUILD_DIRECTORY="${PROJECT_BINARY_DIR}")
target_link_libraries(test_support PUBLIC hwf_model PkgConfig::cmocka)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source ${tests})
  get_filename_component(folder ${source} DIRECTORY)
  string(REGEX REPLACE "/test_(.*)\\.c$" "_\\1" name ${source})
  if(NOT TARGET ${folder}_support)
    file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.c)
    list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
    if(helpers)
      add_library(${folder}_support STATIC ${helpers})
      target_link_libraries(${folder}_support PUBLIC test_support hwf_${folder})
    else()
      add_library(${folder}_support INTERFACE)
      target_link_libraries(${folder}_support INTERFACE test_support hwf_${folder})
    endif()
  endif()
  add_executable(${name} ${source})
  # cmocka hands every test a state, which few of them need.
  target_compile_options(${name} PRIVATE -Wno-unused-parameter)
  target_link_libraries(${name} PRIVATE ${folder}_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()

target_link_libraries(calibrate_exec_probe PRIVATE probe_support)

# Two headers that give one name to two things would fail here, before some file needs both.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/*.h ${PROJECT_SOURCE_DIR}/daemon/*.h)
list(TRANSFORM headers REPLACE "(.+)" "#include \"\\1\"\n")
string(CONCAT includes ${headers})
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/all_headers.c "${includes}")
add_library(all_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/all_headers.c)
target_link_libraries(all_headers PRIVATE hwf_node)
target_include_directories(all_headers PRIVATE $<TARGET_PROPERTY:hwfactsd,INCLUDE_DIRECTORIES> $<TARGET_PROPERTY:hwfacts,INCLUDE_DIRECTORIES>)
