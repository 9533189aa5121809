/* Has the first OpenCL device load every program, so that the layer records each with the options that it gets. */
#include "backends/device.h"

int main(void)
{
    const struct hwf_accelerator accelerator = {
        .backend = "opencl", .opencl_platform = hwf_integer(0), .opencl_device = hwf_integer(0)};
    HWF_CLEANUP(hwf_accel_freep) struct hwf_accel_device *device = NULL;
    struct hwf_error error;

    if (hwf_accel_open(&accelerator, &device, &error) < 0 || hwf_accel_attach(device, &error) < 0) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    for (enum hwf_program program = 0; program < HWF_PROGRAM_COUNT; program++)
        hwf_accel_load(device, program, &error);
    return EXIT_SUCCESS;
}
