/* PTX has no macros, so these files go through the C preprocessor when the project is built. */
#include "../constants.h"

#define TIMES_4(...) __VA_ARGS__ __VA_ARGS__ __VA_ARGS__ __VA_ARGS__
#define TIMES_64(...) TIMES_4(TIMES_4(TIMES_4(__VA_ARGS__)))

/* A row is eight registers, declared as %NAME<8>. */
#define ROW(name) %name##0, %name##1, %name##2, %name##3, %name##4, %name##5, %name##6, %name##7
#define EACH_IN_ROW(DO, name) \
    DO(%name##0) DO(%name##1) DO(%name##2) DO(%name##3) DO(%name##4) DO(%name##5) DO(%name##6) DO(%name##7)

/* One round of the tests' random numbers, on a register of 64 bits. It needs another, %mixed. */
#define MIX(value) mul.lo.u64 value, value, HWF_MIXER; shr.u64 %mixed, value, 32; xor.b64 value, value, %mixed;

/* Loads the thread's 16 bytes of a plane of the tensor kernels' factors. OFFSET is 4096 times the plane's number. */
#define LOAD_PLANE(name, first, second, third, fourth, offset) \
    ld.global.nc.v4.b32 {%name##first, %name##second, %name##third, %name##fourth}, [%factors+offset];

/* Declares the register NAME, which holds the kernel's parameter of that name. Every parameter has 64 bits. */
#define BUFFER(name) .reg .u64 %name; ld.param.u64 %name, [name]; cvta.to.global.u64 %name, %name;
#define NUMBER_64(name) .reg .u64 %name; ld.param.u64 %name, [name];
#define NUMBER_32(name) NUMBER_64(name##_64) .reg .u32 %name; cvt.u32.u64 %name, %name##_64;

/* Declares the thread's place: %local in its %group, and %index in the whole launch, which has under 2^32 threads. */
#define PLACE \
    .reg .u32 %local, %group, %index; \
    mov.u32 %local, %tid.x; \
    mov.u32 %group, %ctaid.x; \
    mad.lo.u32 %index, %group, HWF_GROUP_SIZE, %local;
