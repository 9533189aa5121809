#include "match/capabilities.h"
#include "base/cleanup.h"
#include "render/show/show.h"

void hwf_show_capabilities(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    struct hwf_table table = HWF_TABLE("name", "for short", "value");
    HWF_AUTO_BUFFER struct hwf_buffer unknown = {0};
    HWF_AUTO_FREE char *features = NULL;

    hwf_screen_heading(screen, "Capabilities");
    for (const struct hwf_capability *capability = hwf_capabilities; capability->name; capability++) {
        HWF_AUTO_JSON json_t *value = capability->read(facts, capability);
        HWF_AUTO_FREE char *text = hwf_capability_format(capability, value);

        if (json_is_null(value)) {
            hwf_buffer_join(&unknown, " ", capability->name);
        } else if (json_is_array(value) && !features) {
            features = HWF_TAKE(text);
        } else {
            HWF_CELLS(&table, capability->name, capability->aliases[0], text);
        }
    }
    hwf_screen_table(screen, NULL, &table);
    hwf_screen_line(screen, HWF_TONE_PLAIN, "%s", "");
    hwf_screen_text(screen, "feature", features);
    hwf_screen_toned_field(screen, HWF_TONE_FAINT, "no value", "%s", hwf_buffer_text(&unknown));
}
