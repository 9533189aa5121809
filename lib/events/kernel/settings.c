#include "events/kernel/settings.h"

#include <stdio.h>

#include "base/text.h"

int hwf_xid_override_parse(const char *text, struct hwf_xid_override *ret, struct hwf_error *error)
{
    char copy[64], *rest = copy;
    int64_t number;

    bool fits = (size_t)snprintf(copy, sizeof copy, "%s", text) < sizeof copy;
    const char *digits = strsep(&rest, ":="), *severity_name = strsep(&rest, ":=/");
    if (!fits || !severity_name || hwf_text_to_integer(digits, 10, &number) < 0)
        return HWF_FAIL(error, -EINVAL,
                        "cannot read '%.80s'; write NUMBER:SEVERITY or NUMBER:SEVERITY:REMEDY without spaces, like "
                        "63:critical:reset",
                        text);
    if (number < 1 || number > HWF_XID_MAX)
        return HWF_FAIL(error, -ERANGE, "'%s' is no Xid; they run from 1 to %d", digits, HWF_XID_MAX);

    int severity = hwf_find_choice(hwf_event_severity_names, severity_name, error);
    if (severity < 0)
        return severity;
    int remedy = rest ? hwf_find_choice(hwf_remedy_names, rest, error) : HWF_REMEDY_NONE;
    if (remedy < 0)
        return remedy;
    *ret = (struct hwf_xid_override){.is_set = true, .has_remedy = rest, .severity = severity, .remedy = remedy};
    return number;
}

int hwf_xid_override_check(const char *text, struct hwf_error *error)
{
    struct hwf_xid_override override;

    int r = hwf_xid_override_parse(text, &override, error);
    return HWF_MIN(r, 0);
}
