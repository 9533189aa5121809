/* The capabilities as schedulers get them: whole numbers in handy units, and measured figures that hold still. */
#include <ctype.h>

#include "match/values.h"
#include "render/export/formats.h"

/* Earlier results within this much of the latest are taken for the same speed, measured with other noise. */
#define NOISE 0.1

static const double label_units[] = {
    [HWF_CAPABILITY_COUNT] = 1,       [HWF_CAPABILITY_SIZE] = HWF_GIB, [HWF_CAPABILITY_FLOPS] = 1e9,
    [HWF_CAPABILITY_BANDWIDTH] = 1e9, [HWF_CAPABILITY_BIT_RATE] = 1e9, [HWF_CAPABILITY_FREQUENCY] = 1e6,
    [HWF_CAPABILITY_LATENCY] = 1e-9,
};

/*
 * Rounding alone would flap for a node that sits on the edge of a step. Its worst recent result stays on one side,
 * while a real change of speed puts the earlier results beyond NOISE, and shows at once.
 */
static double worst_recent(const struct hwf_facts *facts, const struct hwf_capability *capability, double latest)
{
    const char *device = hwf_text_after(capability->name, "gpu_") ? "gpu:" : "node";
    double (*worse)(double, double) = capability->type == HWF_CAPABILITY_LATENCY ? fmax : fmin;
    double worst = latest;

    HWF_EACH(series, facts->calibration.history) {
        if (!hwf_text_equal(series->name, capability->benchmark) || !hwf_text_after(series->device, device) ||
            series->kind.known || series->peer)
            continue;
        HWF_EACH(sample, series->samples)
            if (sample->value.known && fabs(sample->value.value - latest) <= NOISE * latest)
                worst = worse(worst, sample->value.value);
    }
    return worst;
}

/* Twenty steps to a decade, about 12% apart. Below 10, every whole number is a step. */
static double round_to_step(double value, bool upward)
{
    static const double steps[] = {10, 11, 12, 14, 16, 18, 20, 22, 25, 28, 32, 36, 40, 45, 50, 56, 63, 70, 80, 90, 100};
    double decade = 1;
    size_t i = 0;

    if (value < steps[0])
        return upward ? ceil(value) : floor(value);
    while (value >= 100 * decade)
        decade *= 10;
    while (steps[i + 1] * decade <= value)
        i++;
    return steps[i + (upward && steps[i] * decade < value)] * decade;
}

/* Never promises more than the node has: rates and sizes are rounded down, and latency up. */
static json_t *number_label(const struct hwf_facts *facts, const struct hwf_capability *capability, double value)
{
    double unit = label_units[capability->type], amount = value / unit;

    if (!(amount >= 0 && amount < 1e15))
        return json_null();
    if (capability->benchmark)
        amount =
            round_to_step(worst_recent(facts, capability, value) / unit, capability->type == HWF_CAPABILITY_LATENCY);
    return json_integer((json_int_t)amount);
}

json_t *hwf_labels(const struct hwf_export_input *input)
{
    HWF_AUTO_JSON json_t *labels = json_object();

    if (input->settings->name && json_object_set_new(labels, "name", json_string(input->settings->name)) < 0)
        return NULL;
    for (const struct hwf_capability *capability = hwf_capabilities; capability->name; capability++) {
        if (!capability->label)
            continue;
        HWF_AUTO_JSON json_t *value = capability->read(input->facts, capability);
        HWF_AUTO_JSON json_t *label = json_is_number(value)
                                          ? number_label(input->facts, capability, json_number_value(value))
                                          : json_incref(value);

        if (!json_is_null(label) && json_object_set(labels, capability->label, label) < 0)
            return NULL;
    }
    return HWF_TAKE(labels);
}

bool hwf_labels_contain(const json_t *words, const char *word)
{
    for (size_t i = 0; i < json_array_size(words); i++)
        if (hwf_text_equal(json_string_value(json_array_get(words, i)), word))
            return true;
    return false;
}

char *hwf_label_text(const char *text, char joiner, const char *kept)
{
    struct hwf_buffer out = {0};
    char gap = '\0';

    while (*text) {
        size_t mark = hwf_trade_mark_length(text);
        char letter = *text;

        text += mark > 0 ? mark : 1;
        if (isascii(letter) && isalnum(letter)) {
            if (gap && out.length > 0)
                hwf_buffer_write(&out, &gap, 1);
            hwf_buffer_write(&out, &letter, 1);
            gap = '\0';
        } else if (letter == '+' && !gap && out.length > 0) {
            hwf_buffer_add(&out, "plus");
        } else {
            gap = !gap && strchr(kept, letter) ? letter : joiner;
        }
    }
    return hwf_buffer_take(&out);
}
