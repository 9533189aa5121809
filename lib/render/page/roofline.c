/* The most flops that code of a given arithmetic intensity can reach, on logarithmic axes. */
#include "base/cleanup.h"
#include "base/text.h"
#include "model/part.h"
#include "render/page/parts.h"

/* The intensities that the plot spans, as powers of two. */
#define MIN_EXPONENT (-4)
#define MAX_EXPONENT 8

struct roof {
    const char *label;
    struct hwf_number flops;
    struct hwf_number bytes;
};

/* Powers of ten. */
struct range {
    double low;
    double high;
};

/* In percent of the plot, which stretches while its text keeps its size. */
static double x_of(double intensity)
{
    return 100 * (log2(intensity) - MIN_EXPONENT) / (MAX_EXPONENT - MIN_EXPONENT);
}

static double y_of(struct range range, double flops)
{
    return 100 - 100 * (log10(flops) - range.low) / (range.high - range.low);
}

static double height_at(const struct roof *roof, double intensity)
{
    return fmin(roof->flops.value, roof->bytes.value * intensity);
}

static void draw_line(struct hwf_buffer *out, double x1, double y1, double x2, double y2)
{
    hwf_html(out, "<line x1='%.1f%%' y1='%.1f%%' x2='%.1f%%' y2='%.1f%%'/>", x1, y1, x2, y2);
}

static void draw_axes(struct hwf_buffer *out, struct range range)
{
    int step = 1 + (int)(range.high - range.low) / 10;

    hwf_html(out, "<g class='grid'>");
    for (int exponent = MIN_EXPONENT; exponent <= MAX_EXPONENT; exponent += 2) {
        double x = x_of(exp2(exponent));

        draw_line(out, x, 0, x, 100);
        hwf_html(out, "<text x='%.1f%%' y='100%%' dy='16' text-anchor='middle'>%s%d</text>\n", x,
                 exponent < 0 ? "1/" : "", 1 << abs(exponent));
    }
    for (int decade = range.low; decade <= range.high; decade += step) {
        double y = y_of(range, exp10(decade));

        draw_line(out, 0, y, 100, y);
        hwf_html(out, "<text x='-6' y='%.1f%%' dy='4' text-anchor='end'>%s</text>\n", y,
                 hwf_format_si(exp10(decade), "flop/s").text);
    }
    hwf_html(out, "<text x='50%%' y='100%%' dy='34' text-anchor='middle'>flops for each byte of memory</text></g>\n");
}

static void draw_roof(struct hwf_buffer *out, struct range range, const struct roof *roof, size_t color)
{
    double min = exp2(MIN_EXPONENT), max = exp2(MAX_EXPONENT);
    double ridge = fmax(min, fmin(max, roof->flops.value / roof->bytes.value));
    double top = y_of(range, height_at(roof, ridge));

    hwf_html(out, "<g class='line series%zu'>", color);
    draw_line(out, 0, y_of(range, height_at(roof, min)), x_of(ridge), top);
    draw_line(out, x_of(ridge), top, 100, top);
    hwf_html(out, "</g>\n");
}

static bool is_known(const struct roof *roof)
{
    return roof->flops.known && roof->bytes.known;
}

void hwf_page_roofline(struct hwf_buffer *out, const struct hwf_page_input *input)
{
    const struct hwf_facts *facts = input->facts;
    const char *address = facts->gpus.gpus.count > 0 ? facts->gpus.gpus.items[0].pci_address : NULL;
    struct hwf_part_text gpu = hwf_part_named(HWF_PART_GPU, address);
    struct hwf_number memory = hwf_page_value(facts, "memory_triad", "node");
    struct hwf_number gpu_memory = hwf_page_value(facts, "memory_triad", gpu.text);
    const struct roof roofs[] = {
        {"FP64 SIMD", hwf_page_value(facts, "fp64_simd", "node"), memory},
        {"FP32 SIMD", hwf_page_value(facts, "fp32_simd", "node"), memory},
        {"FP64 scalar", hwf_page_value(facts, "fp64_scalar", "node"), memory},
        {"first GPU, FP64", hwf_page_value(facts, "fp64_simd", gpu.text), gpu_memory},
        {"first GPU, FP32", hwf_page_value(facts, "fp32_simd", gpu.text), gpu_memory},
    };
    struct range range = {INFINITY, -INFINITY};

    for (size_t i = 0; i < HWF_COUNT(roofs); i++)
        if (is_known(&roofs[i])) {
            range.low = fmin(range.low, floor(log10(height_at(&roofs[i], exp2(MIN_EXPONENT)))));
            range.high = fmax(range.high, floor(log10(roofs[i].flops.value)) + 1);
        }
    if (!isfinite(range.low) || !isfinite(range.high))
        return;

    hwf_html(out, "<section id='roofline'><h2>Roofline</h2><div class='plot'><svg role='img' aria-label='Roofline'>\n");
    draw_axes(out, range);
    for (size_t i = HWF_COUNT(roofs); i-- > 0;)
        if (is_known(&roofs[i]))
            draw_roof(out, range, &roofs[i], i);
    hwf_html(out, "</svg></div><ul class='inline faint'>");
    for (size_t i = 0; i < HWF_COUNT(roofs); i++)
        if (is_known(&roofs[i]))
            hwf_html(out, "<li><span class='key series%zu'></span>%s: %s from %.1f flop/B</li>", i, roofs[i].label,
                     hwf_format_si(roofs[i].flops.value, "flop/s").text, roofs[i].flops.value / roofs[i].bytes.value);
    hwf_html(out, "</ul></section>\n");
}
