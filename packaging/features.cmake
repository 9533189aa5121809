# What old toolchains and libraries lack. Each is asked by compiling, since distributions backport single features.
include(CheckCSourceCompiles)
include(CheckSymbolExists)

# Defines HWF_NO_NAME, which leaves out the benchmark kernels that need what SOURCE uses, unless SOURCE builds.
function(hwf_check_instructions name source)
  check_c_source_compiles("${source}\nint main(void) { return 0; }" HAVE_${name})
  if(NOT HAVE_${name})
    message(STATUS "This compiler or assembler lacks ${name}; the benchmarks that need it are left out")
    add_compile_definitions(HWF_NO_${name})
  endif()
endfunction()

check_symbol_exists(__x86_64__ "" IS_X86_64)
check_symbol_exists(__aarch64__ "" IS_AARCH64)
if(IS_X86_64)
  hwf_check_instructions(AVX_VNNI [[__asm__("{vex} vpdpbusd %ymm0, %ymm1, %ymm2");]])
  hwf_check_instructions(AVX512_BF16 [[__asm__("vdpbf16ps %zmm0, %zmm1, %zmm2");]])
elseif(IS_AARCH64)
  hwf_check_instructions(ARM_EXTENSIONS [[
    #include <arm_sve.h>
    __attribute__((target("arch=armv8.2-a+sve+bf16+dotprod"))) unsigned long lanes(void)
    {
        __asm__("bfdot z0.s, z1.h, z2.h");
        __asm__("sdot v0.4s, v1.16b, v2.16b");
        return svcntd();
    }]])
endif()

# No event source here has a second owner, so dropping the reference disables it as well.
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::systemd)
check_symbol_exists(sd_event_source_disable_unref systemd/sd-event.h HAVE_DISABLE_UNREF)
unset(CMAKE_REQUIRED_LIBRARIES)
if(NOT HAVE_DISABLE_UNREF)
  add_compile_definitions(sd_event_source_disable_unref=sd_event_source_unref)
endif()
