/* The devices that back ends can measure, and who uses them, as far as that shows without a vendor's library. */
#pragma once

#include "base/cleanup.h"
#include "base/root.h"
#include "model/facts.h"

/* A device that can be measured. What each field means stands in its row in accelerators.c. */
struct hwf_accelerator {
    char *device;
    char *backend;
    char *pci_address;
    char *vendor;
    char *model;
    char *driver_version;
    bool on_host;
    bool by_name_only;
    bool tensor_cores;
    bool tells_clock;
    bool shares_host_memory;
    struct hwf_flag busy;
    struct hwf_strings benchmarks;
    struct hwf_integer opencl_platform;
    struct hwf_integer opencl_device;
    hwloc_bitmap_t cpus;
    struct hwf_strings peers;
    struct hwf_integers opencl_peers;
    char *visible_devices;
};
HWF_DECLARE_RECORD(hwf_accelerator);

struct hwf_accelerators {
    HWF_LIST(struct hwf_accelerator) devices;
};
HWF_DECLARE_RECORD(hwf_accelerators);

/* Appends a copy, and returns it. NULL without memory. */
struct hwf_accelerator *hwf_accelerators_add(struct hwf_accelerators *list, const struct hwf_accelerator *accelerator);

/* As much of one of its peers as opening that needs. It borrows from ACCELERATOR, and is not to be cleared. */
struct hwf_accelerator hwf_accelerator_peer(const struct hwf_accelerator *accelerator, size_t index);

/* For the back ends' descriptors. */
int hwf_list_cuda(const struct hwf_facts *facts, struct hwf_accelerators *list);
int hwf_list_opencl(const struct hwf_facts *facts, struct hwf_accelerators *list);
int hwf_list_upmem(const struct hwf_facts *facts, struct hwf_accelerators *list);

/* Whether its back end has the tests of GPUs. */
bool hwf_accelerator_can_test(const struct hwf_accelerator *accelerator);

/* Like "is not here". */
const char *hwf_why_gpu_is_unlisted(const struct hwf_facts *facts, const char *address);

/* Whether it could ever be seen to be idle. KFD_ANSWERS says that hwf_kfd_has_other_users() knows. */
bool hwf_accelerator_shows_users(const struct hwf_accelerator *accelerator, bool kfd_answers);

/*
 * Whether a yielding measurement is worth starting, by sysfs and the last probe's answer; else REASON says why not.
 * A device that cannot be seen into is not idle. A sleeping one is not woken. One on the host is left to the gate of
 * the CPUs. It reads files, and the measurement looks again before it touches the device.
 */
bool hwf_accelerator_is_idle(const struct hwf_root *root, const struct hwf_accelerator *accelerator,
                             struct hwf_error *reason);

/* KFD's names for a GPU and its partitions. Where it has none, the users of every AMD GPU count. */
struct hwf_kfd_ids {
    bool looked_up;
    size_t count;
    int64_t items[8];
};

struct hwf_kfd_ids hwf_kfd_ids_of(const struct hwf_root *root, const char *pci_address);

/*
 * Whether other processes hold memory or a queue on that GPU; unknown where KFD does not say. KFD gives the host's
 * process ids, which are not ours in a container, so the caller says whether it has opened the GPU itself.
 */
struct hwf_flag hwf_kfd_gpu_has_other_users(const struct hwf_root *root, const struct hwf_kfd_ids *ids,
                                            bool holding_context);
/* The same for all AMD GPUs. */
struct hwf_flag hwf_kfd_has_other_users(const struct hwf_root *root, bool holding_context);
