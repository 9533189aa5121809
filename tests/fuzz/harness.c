#include "harness.h"

#include <unistr.h>

#include "base/clock.h"
#include "base/json.h"
#include "render/page/page.h"

char *fuzz_text(const uint8_t *data, size_t size)
{
    return strndup((const char *)data, size);
}

void fuzz_write(const char *path, const void *data, size_t size)
{
    HWF_AUTO_FILE FILE *file = fopen(path, "we");

    REQUIRE(file && fwrite(data, 1, size, file) == size);
}

static struct hwf_node *start_node(const char *state_directory)
{
    static sd_event *event;
    HWF_CLEANUP(hwf_config_source_clear) struct hwf_config_source source = {.file = "/dev/null", .sysroot = "tree"};
    HWF_CLEANUP(hwf_config_clear) struct hwf_config config = {0};
    struct hwf_node *node = NULL;

    REQUIRE(event || sd_event_new(&event) >= 0);
    if (state_directory)
        hwf_config_source_add(&source, (struct hwf_config_flag){"state-dir", "node", "state-dir", state_directory});
    REQUIRE(hwf_config_load(&source, &config, NULL) == 0);
    /* No single file, however damaged, may cost the whole machine. */
    REQUIRE(hwf_node_new(&(struct hwf_node_setup){.event = event, .sysroot = "tree"}, &config, &node, NULL) == 0);
    return node;
}

struct hwf_node *fuzz_node(void)
{
    static struct hwf_node *node;

    if (!node)
        node = start_node(NULL);
    return node;
}

static void render_exports(struct hwf_export_input input, struct hwf_buffer *out)
{
    for (const struct hwf_export *format = hwf_exports; format->name; format++) {
        HWF_AUTO_STRINGS struct hwf_strings notes = {0};
        struct hwf_error error;

        if (input.write_xml || strcmp(format->name, "hwloc") != 0)
            format->write(&input, out, &notes, &error);
    }
}

static void render(struct hwf_export_input input)
{
    HWF_CLEANUP(hwf_metrics_clear) struct hwf_metrics metrics = {0};
    HWF_AUTO_JSON json_t *document = hwf_section_document(NULL, input.facts);
    struct hwf_screen screen = {.columns = 60, .now = input.now};

    hwf_section_show(NULL, input.facts, &screen);
    for (const struct hwf_section *section = hwf_sections; section->name; section++)
        hwf_section_show(section, input.facts, &screen);
    REQUIRE(!strchr(hwf_buffer_text(&screen.text), '\033'));

    HWF_AUTO_BUFFER struct hwf_buffer out = screen.text;
    hwf_json_write(&out, document);
    hwf_section_metrics(NULL, input.facts, &metrics);
    hwf_metrics_write_text(&metrics, &out);
    hwf_render_page(&(struct hwf_page_input){.facts = input.facts}, &out);
    render_exports(input, &out);
    REQUIRE(!out.failed && !u8_check((const uint8_t *)out.data, out.length));
}

void fuzz_start_and_render(const char *state_directory)
{
    HWF_CLEANUP(hwf_node_freep) struct hwf_node *node = start_node(state_directory);

    render(hwf_node_export_input(node));
}

void fuzz_render(const struct hwf_facts *facts)
{
    render((struct hwf_export_input){facts, &hwf_node_config(fuzz_node())->export, hwf_time_now()});
}
