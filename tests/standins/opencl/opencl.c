/*
 * An OpenCL loader with its platforms. Platforms and devices are keyed by query, like "0x102B". An answer is a string,
 * a number of 32 bits, or an array of bytes.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "machine.h"

enum {
    DEVICE_NOT_FOUND = -1,
    INVALID_VALUE = -30,
    PLATFORM_NOT_FOUND = -1001
};
enum {
    MAX_PLATFORMS = 8,
    MAX_DEVICES = 64
};

/* A handle points in here: the first column is a platform, and the others are its devices. */
static char handles[MAX_PLATFORMS][1 + MAX_DEVICES];

static const json_t *object_of(const char *handle)
{
    size_t place = handle - handles[0];
    const json_t *platform = machine_device("opencl", place / sizeof *handles);
    size_t column = place % sizeof *handles;

    return column == 0 ? platform : json_array_get(json_object_get(platform, "devices"), column - 1);
}

int clGetPlatformIDs(uint32_t room, char **platforms, uint32_t *count)
{
    ENTER();
    for (uint32_t i = 0; i < room && i < MAX_PLATFORMS; i++)
        platforms[i] = handles[i];
    if (count)
        *count = machine_count("opencl");
    return machine_count("opencl") == 0 ? PLATFORM_NOT_FOUND : 0;
}

int clGetDeviceIDs(char *platform, uint64_t type, uint32_t room, char **devices, uint32_t *count)
{
    ENTER();
    size_t present = json_array_size(json_object_get(object_of(platform), "devices"));
    int code = (int)machine_number(object_of(platform), "error");

    for (uint32_t i = 0; i < room && i < present; i++)
        devices[i] = platform + 1 + i;
    if (count)
        *count = present;
    return code == 0 && present == 0 ? DEVICE_NOT_FOUND : code;
}

static size_t encode(const json_t *answer, char *bytes, size_t room)
{
    uint32_t number = json_integer_value(answer);

    if (machine_text(answer, bytes, room))
        return memchr(bytes, '\0', room) ? strlen(bytes) + 1 : room;
    if (json_is_integer(answer)) {
        memcpy(bytes, &number, sizeof number);
        return sizeof number;
    }
    for (size_t i = 0; i < json_array_size(answer); i++)
        bytes[i] = (char)json_integer_value(json_array_get(answer, i));
    return json_array_size(answer);
}

static int get_info(const char *handle, uint32_t query, size_t room, void *value, size_t *size)
{
    char key[16], bytes[4096];

    snprintf(key, sizeof key, "0x%04X", query);
    size_t length = encode(json_object_get(object_of(handle), key), bytes, sizeof bytes);
    if (length == 0 || (value && room < length))
        return INVALID_VALUE;
    if (value)
        memcpy(value, bytes, length);
    if (size)
        *size = length;
    return 0;
}

int clGetPlatformInfo(const char *platform, uint32_t query, size_t room, void *value, size_t *size)
{
    ENTER();
    return get_info(platform, query, room, value, size);
}

int clGetDeviceInfo(const char *device, uint32_t query, size_t room, void *value, size_t *size)
{
    ENTER();
    return get_info(device, query, room, value, size);
}
