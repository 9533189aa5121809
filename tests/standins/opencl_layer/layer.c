/*
 * A layer for the OpenCL loader ($OPENCL_LAYERS) that disguises a real device, so that PoCL runs the kernels in the
 * shape that they have on a GPU. It reads these of the machine:
 *   disguise   the bytes of each answer, by query, like "0x1000"
 *   disguises  more of those, for each device of the platform in turn
 *   linked     true where the devices have AMD's copies between each other, which loses_copies makes vanish
 *   prelude    OpenCL C to put before every program
 *   builds     a file that gets a line of JSON with the text and the options of each program, without the prelude
 *   sabotage   {what: a kernel; argument, offset: the buffer and the byte whose lowest bit is flipped
 *               after it has run}
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "machine.h"

#define LAYER_API_VERSION 100
#define INVALID_VALUE (-30)
#define DEVICE_TYPE_ALL 0xFFFFFFFF
#define DEVICE_PLATFORM 0x1031
#define DEVICE_P2P_DEVICES_AMD 0x4089
#define MEM_CONTEXT 0x1106
#define KERNEL_FUNCTION_NAME 0x1190
#define MAX_DEVICES 8
#define MAX_ARGUMENTS 16
#define MAX_TEXTS 8

/* Places in the loader's table, which is struct _cl_icd_dispatch. */
enum {
    GET_DEVICE_IDS = 2,
    GET_DEVICE_INFO = 3,
    CREATE_QUEUE = 9,
    GET_MEMORY_INFO = 20,
    CREATE_PROGRAM = 26,
    BUILD_PROGRAM = 30,
    SET_ARGUMENT = 38,
    GET_KERNEL_INFO = 39,
    READ_BUFFER = 48,
    WRITE_BUFFER = 49,
    LAUNCH = 59,
    GET_EXTENSION = 107,
    TABLE_ENTRIES,
};

typedef int32_t get_info(void *object, uint32_t query, size_t room, void *value, size_t *size);
typedef int32_t get_devices(void *platform, uint64_t type, uint32_t room, void **devices, uint32_t *count);
typedef int32_t move_data(void *queue, void *buffer, uint32_t blocking, size_t offset, size_t bytes, void *data,
                          uint32_t wait_count, void *wait_for, void *event);

static void *const *below;
#define BELOW(place, type) ((type *)below[place])

static struct queue {
    void *context;
    void *handle;
} queues[MAX_DEVICES];
static void *last_arguments[MAX_ARGUMENTS];
static json_t *last_text;

static uint32_t list_devices(void *device, void **devices)
{
    void *platform = NULL;
    uint32_t count = 0;

    BELOW(GET_DEVICE_INFO, get_info)(device, DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    BELOW(GET_DEVICE_IDS, get_devices)(platform, DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count);
    return count;
}

static int32_t disguise(void *device, uint32_t query, size_t room, void *value, size_t *size)
{
    void *devices[MAX_DEVICES] = {0};
    uint32_t count = list_devices(device, devices), index = 0;
    char key[16];

    ENTER();
    if (query == DEVICE_P2P_DEVICES_AMD && json_is_true(machine_get("linked")) && value && room >= sizeof devices) {
        memcpy(value, devices, sizeof devices);
        return 0;
    }
    while (index + 1 < count && devices[index] != device)
        index++;
    snprintf(key, sizeof key, "0x%04X", query);
    const json_t *bytes = json_object_get(machine_device("disguises", index), key);
    if (!bytes && !(bytes = json_object_get(machine_get("disguise"), key)))
        return BELOW(GET_DEVICE_INFO, get_info)(device, query, room, value, size);
    if (value && room < json_array_size(bytes))
        return INVALID_VALUE;
    for (size_t i = 0; value && i < json_array_size(bytes); i++)
        ((uint8_t *)value)[i] = json_integer_value(json_array_get(bytes, i));
    if (size)
        *size = json_array_size(bytes);
    return 0;
}

static void *create_queue(void *context, void *device, uint64_t properties, int32_t *code)
{
    static size_t made;
    void *handle = BELOW(CREATE_QUEUE, __typeof__(create_queue))(context, device, properties, code);

    queues[made++ % MAX_DEVICES] = (struct queue){.context = context, .handle = handle};
    return handle;
}

/* Reads or writes through the newest queue of the buffer's own context. */
static int32_t move(int place, void *buffer, size_t offset, size_t bytes, void *data)
{
    void *context = NULL;

    BELOW(GET_MEMORY_INFO, get_info)(buffer, MEM_CONTEXT, sizeof context, &context, NULL);
    for (size_t i = MAX_DEVICES; i-- > 0;)
        if (queues[i].context == context)
            return BELOW(place, move_data)(queues[i].handle, buffer, true, offset, bytes, data, 0, NULL, NULL);
    return INVALID_VALUE;
}

static void sabotage(const char *what, void *const *buffers)
{
    const json_t *plan = machine_get("sabotage");
    uint8_t byte = 0;

    if (!hwf_text_equal(json_string_value(json_object_get(plan, "what")), what))
        return;

    void *buffer = buffers[machine_number(plan, "argument")];
    move(READ_BUFFER, buffer, machine_number(plan, "offset"), 1, &byte);
    byte ^= 1;
    move(WRITE_BUFFER, buffer, machine_number(plan, "offset"), 1, &byte);
}

static void *create_program(void *context, uint32_t count, const char **texts, const size_t *lengths, int32_t *code)
{
    const char *prelude = json_string_value(machine_get("prelude")), *all[1 + MAX_TEXTS] = {prelude ? prelude : " "};
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    if (lengths || count > MAX_TEXTS)
        abort();
    for (uint32_t i = 0; i < count; i++)
        hwf_buffer_add(&text, all[1 + i] = texts[i]);
    json_decref(last_text);
    last_text = json_string(hwf_buffer_text(&text));
    return BELOW(CREATE_PROGRAM, __typeof__(create_program))(context, count + 1, all, NULL, code);
}

static int32_t build_program(void *program, uint32_t count, void *devices, const char *options, void *notify,
                             void *data)
{
    const char *path = json_string_value(machine_get("builds"));
    HWF_AUTO_FILE FILE *file = path ? fopen(path, "ae") : NULL;

    if (file) {
        json_t *line = json_pack("{s:O, s:s}", "text", last_text, "options", options);

        json_dumpf(line, file, JSON_COMPACT);
        fputc('\n', file);
        json_decref(line);
    }
    int32_t code = machine_enter("clBuildProgram");
    if (code != 0)
        return code;
    return BELOW(BUILD_PROGRAM, __typeof__(build_program))(program, count, devices, options, notify, data);
}

static int32_t set_argument(void *kernel, uint32_t index, size_t bytes, const void *value)
{
    if (index < MAX_ARGUMENTS && bytes == sizeof(void *))
        memcpy(&last_arguments[index], value, bytes);
    return BELOW(SET_ARGUMENT, __typeof__(set_argument))(kernel, index, bytes, value);
}

/* The name of the kernel goes into the log. */
static int32_t launch(void *queue, void *kernel, uint32_t dimensions, void *offsets, void *threads, void *group_sizes,
                      uint32_t wait_count, void *wait_for, void *event)
{
    char name[64] = "";

    BELOW(GET_KERNEL_INFO, get_info)(kernel, KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    int32_t code = machine_enter(name);
    if (code == 0)
        code = BELOW(LAUNCH, __typeof__(launch))(queue, kernel, dimensions, offsets, threads, group_sizes, wait_count,
                                                 wait_for, event);
    sabotage(name, last_arguments);
    return code;
}

static int32_t copy_to_peer(void *queue, void *from, void *to, size_t from_offset, size_t to_offset, size_t bytes,
                            uint32_t wait_count, void *wait_for, void *event)
{
    HWF_AUTO_FREE void *data = malloc(bytes);

    int32_t code = move(READ_BUFFER, from, from_offset, bytes, data);
    if (code == 0 && !json_is_true(machine_get("loses_copies")))
        code = move(WRITE_BUFFER, to, to_offset, bytes, data);
    return code;
}

static void *get_extension(void *platform, const char *name)
{
    if (hwf_text_equal(name, "clEnqueueCopyBufferP2PAMD"))
        return copy_to_peer;
    return BELOW(GET_EXTENSION, __typeof__(get_extension))(platform, name);
}

int32_t clGetLayerInfo(uint32_t query, size_t room, void *value, size_t *size)
{
    const uint32_t version = LAYER_API_VERSION;

    if (value && room < sizeof version)
        return INVALID_VALUE;
    if (value)
        memcpy(value, &version, sizeof version);
    if (size)
        *size = sizeof version;
    return 0;
}

int32_t clInitLayer(uint32_t entries, void *const *target, uint32_t *ret_entries, void *const **ret_table)
{
    static void *const table[TABLE_ENTRIES] = {
        [GET_DEVICE_INFO] = disguise,    [CREATE_QUEUE] = create_queue, [CREATE_PROGRAM] = create_program,
        [BUILD_PROGRAM] = build_program, [SET_ARGUMENT] = set_argument, [LAUNCH] = launch,
        [GET_EXTENSION] = get_extension,
    };

    below = target;
    *ret_entries = TABLE_ENTRIES;
    *ret_table = table;
    return 0;
}
