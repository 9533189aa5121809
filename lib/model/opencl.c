#include "model/opencl.h"

HWF_DEFINE_RECORD(hwf_opencl_device, "OpenclDevice") = {
    HWF_FIELD(hwf_opencl_device, index, "Its place in the platform: the D of opencl:P.D."),
    HWF_FIELD(hwf_opencl_device, name, "Its name."),
    HWF_FIELD(hwf_opencl_device, type, "cpu, gpu or accelerator."),
    HWF_FIELD(hwf_opencl_device, vendor, "Its vendor."),
    HWF_FIELD(hwf_opencl_device, device_version, "The OpenCL version that it supports."),
    HWF_FIELD(hwf_opencl_device, driver_version, "Its driver's version."),
    HWF_FIELD(hwf_opencl_device, board_name, "The product's name, on AMD."),
    HWF_FIELD(hwf_opencl_device, pci_address, "Like 0000:3b:00.0."),
    HWF_FIELD(hwf_opencl_device, compute_units, "Its compute units."),
    HWF_FIELD(hwf_opencl_device, max_clock_hz, "Its highest clock."),
    HWF_FIELD(hwf_opencl_device, memory_bytes, "Its global memory, as far as OpenCL may use it."),
    HWF_FIELD(hwf_opencl_device, local_memory_bytes, "The local memory of a work group."),
    HWF_FIELD(hwf_opencl_device, max_work_group_size, "The most work items in a group."),
    HWF_FIELD(hwf_opencl_device, fp64, "Whether it has double precision."),
    {0},
};

HWF_DEFINE_RECORD(hwf_opencl_platform, "OpenclPlatform") = {
    HWF_FIELD(hwf_opencl_platform, index, "Its place in the loader's order: the P of opencl:P.D."),
    HWF_FIELD(hwf_opencl_platform, name, "Its name."),
    HWF_FIELD(hwf_opencl_platform, vendor, "Its vendor."),
    HWF_FIELD(hwf_opencl_platform, version, "Its version."),
    HWF_RECORDS(hwf_opencl_platform, devices, hwf_opencl_device, "In the platform's order."),
    {0},
};

HWF_DEFINE_RECORD(hwf_opencl, "Opencl") = {
    HWF_RECORDS(hwf_opencl, platforms, hwf_opencl_platform, "In the loader's order."),
    {0},
};
