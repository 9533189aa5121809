/* The system's pci.ids: lines of "vendor  name", each followed by lines of "<tab>device  name". */
#include <ctype.h>

#include "discover/pci/pci.h"

static const char *const paths[] = {"/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids", "/usr/share/pci.ids"};

/* The length of "10de" and of "10de:2330", the two forms of a key. */
#define VENDOR_LENGTH 4
#define PAIR_LENGTH 9

static void store_name(json_t *cache, const char *key, char *name)
{
    if (json_is_null(json_object_get(cache, key)))
        json_object_set_new(cache, key, json_string(hwf_text_trim(name)));
}

/* Replaces each null in CACHE by the name that the file has for that key. */
static void look_up(json_t *cache)
{
    HWF_AUTO_FILE FILE *file = NULL;
    char line[512], vendor[VENDOR_LENGTH + 1] = "", pair[PAIR_LENGTH + 1];

    for (size_t i = 0; !file && i < HWF_COUNT(paths); i++)
        file = fopen(paths[i], "re");
    while (file && fgets_unlocked(line, sizeof line, file)) {
        if (line[0] == '\t' && *vendor && isxdigit((unsigned char)line[1]) && strlen(line) > VENDOR_LENGTH + 1) {
            snprintf(pair, sizeof pair, "%s:%.4s", vendor, line + 1);
            store_name(cache, pair, line + 1 + VENDOR_LENGTH);
        } else if (isxdigit((unsigned char)line[0]) && strlen(line) > VENDOR_LENGTH) {
            memcpy(vendor, line, VENDOR_LENGTH);
            store_name(cache, vendor, line + VENDOR_LENGTH);
            if (!json_object_get(cache, vendor))
                *vendor = '\0';
        }
    }
}

static bool request_name(json_t *cache, const char *key)
{
    return !json_object_get(cache, key) && json_object_set_new(cache, key, json_null()) == 0;
}

static void fill(char **field, const json_t *cache, const char *key, const char *recorded)
{
    const char *name = json_string_value(json_object_get(cache, key));

    if (!*field)
        *field = hwf_text_fact(name ? name : recorded);
}

void hwf_pci_names_fill(json_t *cache, struct hwf_pci_functions *functions)
{
    char vendor[VENDOR_LENGTH + 1];
    bool any_new = false;

    HWF_EACH(function, *functions)
        if (function->device.pci_id) {
            snprintf(vendor, sizeof vendor, "%.4s", function->device.pci_id);
            any_new |= request_name(cache, vendor);
            any_new |= request_name(cache, function->device.pci_id);
        }
    if (any_new)
        look_up(cache);
    HWF_EACH(function, *functions)
        if (function->device.pci_id) {
            snprintf(vendor, sizeof vendor, "%.4s", function->device.pci_id);
            fill(&function->device.vendor, cache, vendor, function->recorded_vendor);
            fill(&function->device.model, cache, function->device.pci_id, function->recorded_model);
        }
}
