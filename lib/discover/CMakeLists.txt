hwf_library(discover hwf_model Threads::Threads)

# Defines HAVE_HWLOC_NAME as 1 where hwloc's header knows EXPRESSION, else as 0.
include(CheckCSourceCompiles)
function(hwf_check_hwloc name expression)
  set(CMAKE_REQUIRED_LIBRARIES PkgConfig::hwloc)
  check_c_source_compiles("#include <hwloc.h>\nint main(void) { return sizeof(${expression}); }" HAVE_HWLOC_${name})
  target_compile_definitions(hwf_discover PUBLIC HAVE_HWLOC_${name}=$<BOOL:${HAVE_HWLOC_${name}}>)
endfunction()

hwf_check_hwloc(CPUKINDS "&hwloc_cpukinds_get_nr")
hwf_check_hwloc(INFOS "struct hwloc_infos_s")
hwf_check_hwloc(PAGE_TYPES "((hwloc_obj_t)0)->attr->numanode.page_types")
hwf_check_hwloc(OSDEV_TYPES "((hwloc_obj_t)0)->attr->osdev.types")
hwf_check_hwloc(XML_FLAG_V2 "HWLOC_TOPOLOGY_EXPORT_XML_FLAG_V2")
