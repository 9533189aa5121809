hwf_library(base PkgConfig::hwloc PkgConfig::jansson PkgConfig::systemd Threads::Threads ${UNISTRING} m)
configure_file(build.h.in ${PROJECT_BINARY_DIR}/generated/base/build.h)
target_include_directories(hwf_base PUBLIC ${PROJECT_SOURCE_DIR}/lib ${PROJECT_BINARY_DIR}/generated)
