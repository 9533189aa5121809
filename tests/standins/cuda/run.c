/*
 * The part of the CUDA driver API that runs kernels. Beyond describe.c, it reads these of the machine:
 *   in a device  free: bytes, instead of its memory; newest_ptx: like 78 for 7.8; isolated: true for no peer access;
 *                context_error: the code that taking a context gives; largest_block: bytes
 *   sabotage     {what: a kernel or a copying function, how: "flip" a bit, "skip" it or, for a kernel, "fault" or
 *                 "miscount", after: so many good calls, times: so many bad ones if not all, device: its index}
 *   stuck_bit    {block_bytes, offset}: the lowest bit of that byte stays set in every block of that size
 * What is left when a context goes shows in the log as a call of "leaked".
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "machine.h"
#include "ptx.h"

enum {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    INVALID_CONTEXT = 201,
    INVALID_PTX = 218,
    PTX_TOO_NEW = 222,
    NOT_FOUND = 500,
    ILLEGAL_ADDRESS = 700,
};

#define MAX_DEVICES 8
#define MAX_BLOCKS 64
/* Far from any pointer of the host, and from one block to the next. */
#define ADDRESS_BITS 40

static struct context {
    size_t used_bytes;
    int holdings;
    bool faulted;
    unsigned peers;
} contexts[MAX_DEVICES], *current;

static struct block {
    struct context *owner;
    char *data;
    size_t bytes;
} blocks[MAX_BLOCKS];

#define ENTER_CONTEXT() \
    ENTER(); \
    if (!current) \
        return INVALID_CONTEXT; \
    if (current->faulted) \
    return ILLEGAL_ADDRESS

static const json_t *current_device(void)
{
    return machine_device("cuda", current - contexts);
}

static size_t free_bytes(void)
{
    long long claimed = machine_number(current_device(), "free");

    return (claimed ? claimed : machine_number(current_device(), "memory")) - current->used_bytes;
}

static void *resolve(uint64_t address, size_t bytes)
{
    uint64_t index = (address >> ADDRESS_BITS) - 1, offset = address % (UINT64_C(1) << ADDRESS_BITS);

    if (index >= MAX_BLOCKS || !blocks[index].data || offset + bytes > blocks[index].bytes)
        return NULL;
    if (blocks[index].owner != current && !(current->peers & 1U << (blocks[index].owner - contexts)))
        return NULL;
    return blocks[index].data + offset;
}

/* How this call of WHAT is to go wrong, or NULL. */
static const char *sabotage(const char *what)
{
    static long long calls;
    const json_t *plan = machine_get("sabotage");

    if (!hwf_text_equal(json_string_value(json_object_get(plan, "what")), what) ||
        (json_object_get(plan, "device") && machine_number(plan, "device") != current - contexts))
        return NULL;

    long long bad_calls = calls++ - machine_number(plan, "after"), times = machine_number(plan, "times");
    if (bad_calls < 0 || (times > 0 && bad_calls >= times))
        return NULL;
    return json_string_value(json_object_get(plan, "how"));
}

static int copy(const char *function, char *to, const void *from, size_t bytes)
{
    static size_t flips; /* each in another place, so that a copy there and back does not undo it */
    const char *how = sabotage(function);

    if (!to || !from)
        return INVALID_VALUE;
    if (!hwf_text_equal(how, "skip"))
        memcpy(to, from, bytes);
    if (hwf_text_equal(how, "flip"))
        to[(bytes / 2 + flips++) % bytes] ^= 1;
    return 0;
}

int cuDevicePrimaryCtxRetain(struct context **context, int device)
{
    ENTER();
    *context = &contexts[device % MAX_DEVICES];
    return (int)machine_number(machine_device("cuda", device), "context_error");
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
    ENTER();
    if (contexts[device % MAX_DEVICES].holdings != 0)
        machine_enter("leaked");
    contexts[device % MAX_DEVICES] = (struct context){0};
    return 0;
}

int cuCtxSetCurrent(struct context *context)
{
    current = context;
    return 0;
}

int cuCtxSynchronize(void)
{
    ENTER_CONTEXT();
    return 0;
}

int cuMemGetInfo_v2(size_t *ret_free, size_t *ret_total)
{
    ENTER_CONTEXT();
    *ret_free = free_bytes();
    *ret_total = machine_number(current_device(), "memory");
    return 0;
}

int cuMemAlloc_v2(unsigned long long *address, size_t bytes)
{
    ENTER_CONTEXT();
    size_t largest = machine_number(current_device(), "largest_block");

    for (size_t i = 0; i < MAX_BLOCKS && bytes <= free_bytes() && (!largest || bytes <= largest); i++) {
        if (blocks[i].data)
            continue;
        blocks[i] = (struct block){current, malloc(bytes), bytes};
        if (!blocks[i].data)
            break;
        memset(blocks[i].data, 0xa5, bytes);
        current->used_bytes += bytes;
        current->holdings++;
        *address = (i + 1ULL) << ADDRESS_BITS;
        return 0;
    }
    return OUT_OF_MEMORY;
}

int cuMemFree_v2(unsigned long long address)
{
    ENTER_CONTEXT();
    if (!resolve(address, 1))
        return INVALID_VALUE;

    struct block *block = &blocks[(address >> ADDRESS_BITS) - 1];
    block->owner->used_bytes -= block->bytes;
    block->owner->holdings--;
    free(block->data);
    *block = (struct block){0};
    return 0;
}

int cuMemAllocHost_v2(void **memory, size_t bytes)
{
    ENTER_CONTEXT();
    current->holdings++;
    return (*memory = malloc(bytes)) ? 0 : OUT_OF_MEMORY;
}

int cuMemFreeHost(void *memory)
{
    ENTER_CONTEXT();
    current->holdings--;
    free(memory);
    return 0;
}

int cuMemcpyHtoD_v2(unsigned long long to, const void *from, size_t bytes)
{
    ENTER_CONTEXT();
    return copy(__func__, resolve(to, bytes), from, bytes);
}

int cuMemcpyDtoH_v2(void *to, unsigned long long from, size_t bytes)
{
    ENTER_CONTEXT();
    return copy(__func__, to, resolve(from, bytes), bytes);
}

int cuMemcpyAsync(unsigned long long to, unsigned long long from, size_t bytes, void *stream)
{
    ENTER_CONTEXT();
    return copy(__func__, resolve(to, bytes), resolve(from, bytes), bytes);
}

int cuDeviceCanAccessPeer(int *can, int device, int peer)
{
    ENTER();
    *can = !json_is_true(json_object_get(machine_device("cuda", peer), "isolated"));
    return 0;
}

int cuCtxEnablePeerAccess(const struct context *peer, unsigned flags)
{
    ENTER_CONTEXT();
    current->peers |= 1U << (peer - contexts);
    return 0;
}

/* A target that ends in "a" is for that capability alone. */
static int judge_header(const char *text)
{
    const json_t *attributes = json_object_get(current_device(), "attributes");
    long long capability = 10 * machine_number(attributes, "75") + machine_number(attributes, "76");
    long long newest = machine_number(current_device(), "newest_ptx");
    char *rest;

    long major = strtol(strstr(text, ".version") + strlen(".version"), &rest, 10);
    if (newest && 10 * major + strtol(rest + 1, NULL, 10) > newest)
        return PTX_TOO_NEW;
    long target = strtol(strstr(text, "sm_") + strlen("sm_"), &rest, 10);
    return target > capability || (*rest == 'a' && target != capability) ? INVALID_PTX : 0;
}

int cuModuleLoadDataEx(struct ptx_module **ret, const char *text, unsigned count, const int *options, void **values)
{
    struct ptx_module module = {0};

    ENTER_CONTEXT();
    if (count != 2 || options[0] != 5 || options[1] != 6)
        return INVALID_VALUE;
    int code = judge_header(text);
    if (code != 0) {
        snprintf(values[0], (size_t)values[1], "unsupported version or target");
        return code;
    }
    if (!ptx_parse(text, &module, values[0], (size_t)values[1]))
        return INVALID_PTX;
    *ret = malloc(sizeof module);
    **ret = module;
    current->holdings++;
    return 0;
}

int cuModuleUnload(struct ptx_module *module)
{
    ENTER_CONTEXT();
    current->holdings--;
    ptx_clear(module);
    free(module);
    return 0;
}

int cuModuleGetFunction(const struct ptx_kernel **ret, const struct ptx_module *module, const char *name)
{
    HWF_EACH(kernel, module->kernels)
        if (hwf_text_equal(kernel->name, name)) {
            *ret = kernel;
            return 0;
        }
    return NOT_FOUND;
}

static void stick_bit(void)
{
    const json_t *stuck = machine_get("stuck_bit");

    for (size_t i = 0; json_is_object(stuck) && i < MAX_BLOCKS; i++)
        if ((long long)blocks[i].bytes == machine_number(stuck, "block_bytes"))
            blocks[i].data[machine_number(stuck, "offset")] |= 1;
}

/* As on a GPU, a kernel's fault shows only at the next call. */
int cuLaunchKernel(const struct ptx_kernel *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **arguments,
                   void **extra)
{
    ENTER_CONTEXT();
    if (grid_x == 0 || grid_y * grid_z * block_y * block_z != 1)
        return INVALID_VALUE;

    const char *how = sabotage(kernel->name);
    struct ptx_launch launch = {
        kernel, arguments, grid_x, block_x, resolve, hwf_text_equal(how, "flip"), hwf_text_equal(how, "miscount")};
    stick_bit();
    if (!hwf_text_equal(how, "skip"))
        current->faulted = hwf_text_equal(how, "fault") || !ptx_run(&launch);
    return 0;
}
