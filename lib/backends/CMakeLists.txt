hwf_library(backends hwf_probe Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(hwf_backends PRIVATE HWF_IN_PROBE)

# The kernels, compiled in as text.
hwf_embed(hwf_backends hwf_cl_constants kernels/constants.h)
foreach(name common fma matrix memory patterns spmv sum tensor)
  hwf_embed(hwf_backends hwf_cl_${name} kernels/opencl/${name}.cl)
endforeach()

# Runs kernels/cuda/SOURCE.ptx through the C preprocessor, with the other arguments as its options. The result is
# ptx/NAME.ptx in the build folder, where the tests assemble it, and "const char hwf_ptx_NAME[]".
file(GLOB ptx_includes CONFIGURE_DEPENDS kernels/constants.h kernels/cuda/*.inc)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/ptx)
function(hwf_ptx name source)
  set(input ${CMAKE_CURRENT_SOURCE_DIR}/kernels/cuda/${source}.ptx)
  set(output ${PROJECT_BINARY_DIR}/ptx/${name}.ptx)
  add_custom_command(OUTPUT ${output} DEPENDS ${input} ${ptx_includes} VERBATIM
    COMMAND ${CMAKE_C_COMPILER} -E -P -undef -nostdinc -x c ${ARGN} ${input} -o ${output})
  hwf_embed(hwf_backends hwf_ptx_${name} ${output})
endfunction()

hwf_ptx(sum_int32 sum -DSUM_TYPE=u32 -DSUM_BYTES=4 -DZERO=0)
hwf_ptx(sum_int64 sum -DSUM_TYPE=u64 -DSUM_BYTES=8 -DZERO=0)
hwf_ptx(sum_float32 sum -DSUM_TYPE=f32 -DSUM_BYTES=4 -DZERO=0f00000000)
hwf_ptx(sum_float64 sum -DSUM_TYPE=f64 -DSUM_BYTES=8 -DZERO=0d0000000000000000)
hwf_ptx(fp32 fma -DREAL=f32)
hwf_ptx(fp64 fma -DREAL=f64)
hwf_ptx(clock fma -DREAL=f32 -DCOUNT_CLOCK)
hwf_ptx(matrix_fp32 matrix -DREAL_BYTES=4)
hwf_ptx(matrix_fp64 matrix -DREAL_BYTES=8)
foreach(name memory patterns spmv wmma wgmma)
  hwf_ptx(${name} ${name})
endforeach()

# Where daemon/dpu installs what it builds.
set_source_files_properties(upmem/library.c PROPERTIES
  COMPILE_DEFINITIONS HWF_DPU_DIRECTORY="${CMAKE_INSTALL_FULL_LIBEXECDIR}/hwfacts")
