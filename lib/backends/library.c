#include "backends/library.h"

#include <dlfcn.h>

#include "base/cleanup.h"
#include "base/list.h"
#include "base/text.h"

/* The loader's message starts with the file that is missing, which may be one that NAME needs. */
static bool is_not_installed(const char *name, const char *message)
{
    const char *rest = hwf_text_after(message, name);

    return hwf_text_after(rest, ": ") && strstr(rest, strerror(ENOENT));
}

/* The loader takes one name at a time, so the system's release would go before another that the user has chosen. */
static const char *name_on_library_path(const char *const *names)
{
    HWF_AUTO_STRINGS struct hwf_strings folders = {0};
    const char *path = getenv("LD_LIBRARY_PATH");

    hwf_strings_split(&folders, path ? path : "", ":");
    HWF_EACH(folder, folders)
        for (const char *const *name = names; *name; name++) {
            HWF_AUTO_FREE char *file = hwf_text_format("%s/%s", *folder, *name);

            if (file && access(file, F_OK) == 0)
                return *name;
        }
    return NULL;
}

static int open_first(const char *const *names, void **ret_library, struct hwf_error *error)
{
    int r = HWF_FAIL(error, -ENODEV, "%s is not installed", names[0]);

    for (const char *const *name = names; *name; name++) {
        *ret_library = dlopen(*name, RTLD_LAZY | RTLD_LOCAL);
        if (*ret_library)
            return 0;

        const char *message = dlerror();
        if (r == -ENODEV && !is_not_installed(*name, message))
            r = HWF_FAIL(error, -ELIBBAD, "%s does not load: %s", *name, message);
    }
    return r;
}

int hwf_library_open(const char *const *names, void **ret_library, struct hwf_error *error)
{
    const char *const chosen[] = {name_on_library_path(names), NULL};

    return open_first(chosen[0] ? chosen : names, ret_library, error);
}

int hwf_library_bind(void *library, const struct hwf_symbol *symbols, void *functions, struct hwf_error *error)
{
    for (const struct hwf_symbol *symbol = symbols; symbol->name; symbol++) {
        void *function = dlsym(library, symbol->name);

        if (!function && symbol->older_name)
            function = dlsym(library, symbol->older_name);
        if (!function && symbol->required)
            return HWF_FAIL(error, -ENOSYS, "the library lacks the function %s", symbol->name);
        memcpy((char *)functions + symbol->offset, &function, sizeof function);
    }
    return 0;
}

int hwf_library_check_count(long long count, struct hwf_error *error)
{
    if (count == 0)
        return HWF_FAIL(error, -ENODEV, "no device");
    if (count < 0 || count > HWF_DEVICE_LIMIT)
        return HWF_FAIL(error, -EBADMSG, "the library claims %lld devices, which no machine has", count);
    return (int)count;
}
