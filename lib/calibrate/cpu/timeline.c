#include "calibrate/cpu/timeline.h"

#include "base/quantile.h"

#define NSEC_PER_MSEC INT64_C(1000000)
#define MAX_PLANNED_CELLS 1000
#define MAX_RETRY_USEC HWF_SECOND
/* A sample of something shared spans this much, so that bursts of one worker at another's cost even out. */
#define SHARED_SAMPLE_NSEC (10 * NSEC_PER_MSEC)
/* Leaves room for the coordinator, which takes one worker's CPU for a few microseconds at a time. */
#define TOLERATED_LOSS 0.04
/* Where nothing is shared, noise only ever slows, so the truth lies near the top. */
#define UNSHARED_QUANTILE 0.95

int hwf_timeline_init(struct hwf_timeline *timeline, unsigned workers, int64_t duration_usec)
{
    int64_t cell_nsec = HWF_MAX(NSEC_PER_MSEC, duration_usec * HWF_NSEC_PER_USEC / MAX_PLANNED_CELLS);
    size_t planned = HWF_MAX(1, duration_usec * HWF_NSEC_PER_USEC / cell_nsec);
    size_t spare = MAX_RETRY_USEC * HWF_NSEC_PER_USEC / cell_nsec;
    size_t capacity = planned + HWF_MIN(4 * planned, spare);

    *timeline = (struct hwf_timeline){
        .workers = workers,
        .cell_nsec = cell_nsec,
        .planned = planned,
        .capacity = capacity,
        .cells = calloc(workers * capacity, sizeof *timeline->cells),
        .crowded = calloc(capacity, sizeof *timeline->crowded),
        .samples = calloc(capacity, sizeof *timeline->samples),
    };
    if (timeline->cells && timeline->crowded && timeline->samples)
        return 0;
    hwf_timeline_clear(timeline);
    return -ENOMEM;
}

void hwf_timeline_clear(struct hwf_timeline *timeline)
{
    free(timeline->cells);
    free(timeline->crowded);
    free(timeline->samples);
    *timeline = (struct hwf_timeline){0};
}

static struct hwf_cell *cell_of(const struct hwf_timeline *timeline, unsigned worker, size_t cell)
{
    return &timeline->cells[worker * timeline->capacity + cell];
}

void hwf_timeline_record(struct hwf_timeline *timeline, unsigned worker, struct hwf_slice slice)
{
    int64_t end = HWF_MIN(slice.end_nsec, (int64_t)timeline->capacity * timeline->cell_nsec);

    for (int64_t from = HWF_MAX(slice.start_nsec, 0), to; from < end; from = to) {
        int64_t index = from / timeline->cell_nsec;
        to = HWF_MIN(end, (index + 1) * timeline->cell_nsec);

        double share = (double)(to - from) / (double)(slice.end_nsec - slice.start_nsec);
        struct hwf_cell *cell = cell_of(timeline, worker, index);
        cell->work += share * slice.work;
        cell->lost_nsec += share * slice.lost_nsec;
    }
}

void hwf_timeline_mark_crowded(struct hwf_timeline *timeline, int64_t start_nsec, int64_t end_nsec)
{
    int64_t first = HWF_MAX(start_nsec, 0) / timeline->cell_nsec;

    for (int64_t cell = first; cell < (int64_t)timeline->capacity && cell * timeline->cell_nsec < end_nsec; cell++)
        timeline->crowded[cell] = true;
}

/* Judges one worker, or all by their mean: one core in hundreds that serves an interrupt does not move the figure. */
static enum hwf_grade grade(const struct hwf_timeline *timeline, size_t cell, int worker, double *ret_work)
{
    unsigned first = worker == HWF_ALL_WORKERS ? 0 : worker;
    unsigned count = worker == HWF_ALL_WORKERS ? timeline->workers : 1;
    double lost_nsec = 0;

    *ret_work = 0;
    for (unsigned i = first; i < first + count; i++) {
        *ret_work += cell_of(timeline, i, cell)->work;
        lost_nsec += cell_of(timeline, i, cell)->lost_nsec;
    }
    if (lost_nsec > TOLERATED_LOSS * count * timeline->cell_nsec)
        return HWF_GRADE_STOLEN;
    return timeline->crowded[cell] ? HWF_GRADE_CROWDED : HWF_GRADE_CLEAN;
}

enum hwf_grade hwf_timeline_grade(const struct hwf_timeline *timeline, size_t cell)
{
    double work;

    return grade(timeline, cell, HWF_ALL_WORKERS, &work);
}

double hwf_timeline_lost_share(const struct hwf_timeline *timeline, size_t end)
{
    double lost_nsec = 0;

    for (unsigned worker = 0; worker < timeline->workers; worker++)
        for (size_t cell = 0; cell < end; cell++)
            lost_nsec += cell_of(timeline, worker, cell)->lost_nsec;
    return lost_nsec / ((double)timeline->workers * end * timeline->cell_nsec);
}

static bool is_shared(const struct hwf_benchmark *benchmark)
{
    return benchmark->level > HWF_LEVEL_L1 || benchmark->work == HWF_WORK_HANDOFF;
}

size_t hwf_timeline_min_cells(const struct hwf_timeline *timeline, const struct hwf_benchmark *benchmark)
{
    return timeline->planned / (is_shared(benchmark) ? 4 : 10);
}

/* Fills the timeline's samples with rates, each over CELLS_PER_SAMPLE selected cells. Returns how many there are. */
static size_t take_samples(struct hwf_timeline *timeline, struct hwf_selection selection, int worker,
                           size_t cells_per_sample)
{
    const double cell_seconds = timeline->cell_nsec * 1e-9;
    size_t count = 0, cells = 0;
    double sum = 0, work;

    for (size_t cell = 0; cell < selection.end; cell++) {
        if (grade(timeline, cell, worker, &work) > selection.worst)
            continue;
        sum += work;
        if (++cells < cells_per_sample)
            continue;
        timeline->samples[count++] = sum / (cells * cell_seconds);
        sum = 0;
        cells = 0;
    }
    if (count == 0 && cells > 0)
        timeline->samples[count++] = sum / (cells * cell_seconds);
    return count;
}

/* A worker that never had its core to itself is judged by the time that it did have, or its core would look broken. */
static size_t take_net_sample(struct hwf_timeline *timeline, size_t end, unsigned worker)
{
    double work = 0, nsec = 0;

    for (size_t cell = 0; cell < end; cell++) {
        work += cell_of(timeline, worker, cell)->work;
        nsec += timeline->cell_nsec - cell_of(timeline, worker, cell)->lost_nsec;
    }
    if (nsec <= 0)
        return 0;
    timeline->samples[0] = work / (nsec * 1e-9);
    return 1;
}

struct hwf_rate hwf_timeline_figure(struct hwf_timeline *timeline, const struct hwf_benchmark *benchmark,
                                    struct hwf_selection selection, int worker)
{
    bool typical = selection.sustained || is_shared(benchmark);
    size_t cells_per_sample = typical ? (SHARED_SAMPLE_NSEC + timeline->cell_nsec - 1) / timeline->cell_nsec : 1;
    double *rates = timeline->samples;

    size_t count = take_samples(timeline, selection, worker, cells_per_sample);
    if (count == 0 && worker != HWF_ALL_WORKERS)
        count = take_net_sample(timeline, selection.end, worker);

    double median = count > 0 ? hwf_quantile(rates, count, 0.5) : 0;
    if (median <= 0)
        return (struct hwf_rate){.value = NAN, .spread = NAN, .samples = count};

    double rate = typical ? median : hwf_quantile(rates, count, UNSHARED_QUANTILE);
    if (benchmark->combine != HWF_COMBINE_SUM && worker == HWF_ALL_WORKERS)
        rate /= timeline->workers;
    return (struct hwf_rate){
        .value = benchmark->combine == HWF_COMBINE_TIME ? 1 / rate : rate,
        .spread = hwf_spread(rates, count),
        .samples = count,
    };
}
