/* The operation "describe" of each back end, and what they share. Nothing that a library says is taken on trust. */
#pragma once

#include "probe/protocol.h"

int hwf_describe_nvml(struct hwf_operation *call, struct hwf_error *error);
int hwf_describe_cuda(struct hwf_operation *call, struct hwf_error *error);
int hwf_describe_hip(struct hwf_operation *call, struct hwf_error *error);
int hwf_describe_opencl(struct hwf_operation *call, struct hwf_error *error);
int hwf_check_cuda(struct hwf_operation *call, struct hwf_error *error);

#define HWF_AUTO_DESCRIPTION __attribute__((cleanup(hwf_description_clear)))

/* Room for any name. Give a library HWF_NAME_ROOM bytes of a zeroed one, so that the text ends whatever it writes. */
#define HWF_NAME_ROOM 256
struct hwf_name {
    char text[2 * HWF_NAME_ROOM];
};

/* The array of the addresses at which the caller knows GPUs of VENDOR, or NULL. */
const json_t *hwf_known_addresses(const struct hwf_operation *call, const char *vendor);

/* Appends a GPU of VENDOR. ADDRESS is empty where it is unknown. NULL without memory. */
struct hwf_gpu *hwf_description_add_gpu(struct hwf_description *description, const char *vendor, const char *address);
HWF_PRINTF(2, 3) void hwf_description_note(struct hwf_description *description, const char *format, ...);
/* Fails instead where the probe was told to stop, or where there are GPUs and none can be told from the others. */
int hwf_description_send(struct hwf_description *description, struct hwf_operation *call, struct hwf_error *error);

/* Unknown unless VALUE is a size that a GPU's memory can have. */
struct hwf_integer hwf_believable_bytes(uint64_t value);
/* VALUE times FACTOR; unknown unless that is a clock that a GPU can have. */
struct hwf_integer hwf_believable_hz(struct hwf_integer value, int64_t factor);
/* Unknown unless VALUE is from 1 to MOST. */
struct hwf_integer hwf_believable_count(struct hwf_integer value, int64_t most);

/* The limits of a kernel's launch, as CUDA and HIP both give them. */
struct hwf_launch_limits {
    struct hwf_integer clock_khz;
    struct hwf_integer compute_units;
    struct hwf_integer warp_size;
    struct hwf_integer threads_per_block;
    struct hwf_integer grid_size_x;
    struct hwf_integer shared_memory_bytes;
};
void hwf_gpu_set_launch_limits(struct hwf_gpu *gpu, const struct hwf_launch_limits *limits);

/* NVIDIA gives the clock of every kind of memory as half the rate of its transfers. */
#define HWF_NVIDIA_TRANSFERS 2

/* Sets NVIDIA's compute capability, and the architecture that goes with it. */
void hwf_gpu_set_capability(struct hwf_gpu *gpu, int64_t major, int64_t minor);
/* Sets the model, unless NAME is one that AMD's libraries give to every GPU that they do not know. */
void hwf_gpu_set_model(struct hwf_gpu *gpu, const char *name);
