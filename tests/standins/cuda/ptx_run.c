#include <math.h>

#include "base/text.h"
#include "ptx.h"

enum state {
    RUNNING,
    AT_BARRIER,
    RETURNED,
    FAULTED,
};

struct ptx_thread {
    struct ptx_launch *launch;
    char *shared;
    enum state state;
    size_t position;
    uint64_t slots[PTX_MAX_SLOTS];
};

#define ACTION(name) static void name(struct ptx_thread *thread, const struct ptx_instruction *instruction)
#define OPERAND(index) (thread->slots[instruction->operands[index]])
#define WHOLE(index) narrow(OPERAND(index), instruction->bytes)
#define REAL(index) to_real(OPERAND(index), instruction->bytes)

/* NOLINTBEGIN(bugprone-macro-parentheses): NAME is a declared name */
#define RAW_ACTION(name, value) \
    ACTION(name) \
    { \
        OPERAND(0) = (value); \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define WHOLE_ACTION(name, value) RAW_ACTION(name, narrow(value, instruction->bytes))
#define REAL_ACTION(name, value) RAW_ACTION(name, from_real(value, instruction->bytes))

union bits {
    uint64_t whole;
    float narrow;
    double wide;
};

static uint64_t narrow(uint64_t value, unsigned bytes)
{
    return bytes == 4 ? (uint32_t)value : value;
}

static double to_real(uint64_t whole, unsigned bytes)
{
    union bits bits = {whole};

    return bytes == 4 ? bits.narrow : bits.wide;
}

static uint64_t from_real(double value, unsigned bytes)
{
    union bits bits = {0};

    if (bytes == 4)
        bits.narrow = (float)value;
    else
        bits.wide = value;
    return bits.whole;
}

WHOLE_ACTION(move, OPERAND(1))
WHOLE_ACTION(add_whole, WHOLE(1) + WHOLE(2))
WHOLE_ACTION(subtract, WHOLE(1) - WHOLE(2))
WHOLE_ACTION(multiply, WHOLE(1) * WHOLE(2))
WHOLE_ACTION(multiply_add, WHOLE(1) * WHOLE(2) + WHOLE(3))
WHOLE_ACTION(divide, WHOLE(1) / WHOLE(2))
WHOLE_ACTION(modulo, WHOLE(1) % WHOLE(2))
WHOLE_ACTION(shift_right, WHOLE(1) >> WHOLE(2))
WHOLE_ACTION(mask, WHOLE(1) & WHOLE(2))
WHOLE_ACTION(set_bits, WHOLE(1) | WHOLE(2))
WHOLE_ACTION(flip_bits, WHOLE(1) ^ WHOLE(2))
RAW_ACTION(multiply_wide, WHOLE(1) * WHOLE(2))
RAW_ACTION(multiply_add_wide, WHOLE(1) * WHOLE(2) + OPERAND(3))
RAW_ACTION(is_equal, WHOLE(1) == WHOLE(2))
RAW_ACTION(is_unequal, WHOLE(1) != WHOLE(2))
RAW_ACTION(is_less, WHOLE(1) < WHOLE(2))
RAW_ACTION(is_at_most, WHOLE(1) <= WHOLE(2))
RAW_ACTION(is_more, WHOLE(1) > WHOLE(2))
RAW_ACTION(is_at_least, WHOLE(1) >= WHOLE(2))
RAW_ACTION(truncate_f32, (uint32_t)to_real(OPERAND(1), 4))
RAW_ACTION(truncate_f64, (uint32_t)to_real(OPERAND(1), 8))
REAL_ACTION(convert, (uint32_t)OPERAND(1))
REAL_ACTION(add_real, REAL(1) + REAL(2))

/* It rounds once, as the instruction does. */
ACTION(fused_multiply_add)
{
    double value =
        instruction->bytes == 4 ? fmaf((float)REAL(1), (float)REAL(2), (float)REAL(3)) : fma(REAL(1), REAL(2), REAL(3));

    OPERAND(0) = from_real(value, instruction->bytes);
    if (thread->launch->miscounts && thread->slots[SLOT_GROUP] == 1 && thread->slots[SLOT_THREAD] == 77 &&
        OPERAND(1) % 4 == 3)
        OPERAND(0) ^= 1;
}

static char *locate(struct ptx_thread *thread, const struct ptx_instruction *instruction, uint64_t address,
                    size_t bytes)
{
    char *place = NULL;

    address += instruction->offset;
    if (!instruction->is_shared)
        place = thread->launch->resolve(address, bytes);
    else if (address + bytes <= thread->launch->kernel->shared_bytes)
        place = thread->shared + address;
    if (place && (address & (bytes - 1)) == 0)
        return place;
    thread->state = FAULTED;
    return NULL;
}

ACTION(load)
{
    size_t lanes = instruction->count - 1;
    const char *place = locate(thread, instruction, OPERAND(lanes), lanes * instruction->bytes);

    for (size_t lane = 0; place && lane < lanes; lane++)
        OPERAND(lane) = instruction->bytes == 4 ? ((const uint32_t *)place)[lane] : ((const uint64_t *)place)[lane];
}

ACTION(store)
{
    size_t lanes = instruction->count - 1;
    char *place = locate(thread, instruction, OPERAND(0), lanes * instruction->bytes);

    for (size_t lane = 0; place && lane < lanes; lane++) {
        if (instruction->bytes == 4)
            ((uint32_t *)place)[lane] = OPERAND(1 + lane);
        else
            ((uint64_t *)place)[lane] = OPERAND(1 + lane);
    }
    if (place && thread->launch->flips_a_bit && !instruction->is_shared) {
        place[instruction->bytes - 2] ^= 1;
        thread->launch->flips_a_bit = false;
    }
}

/*
 * Threads run one at a time, so here each multiplies the 16 elements that it holds itself, and adds that to all of its
 * sums. That is not the instruction's layout, but our kernels claim to give one answer whatever the layout is.
 */
#define DEPTH 16

static double from_half(uint16_t bits)
{
    int exponent = bits >> 10 & 0x1F;

    return (bits >> 15 ? -1 : 1) * ldexp((bits & 0x3FF) + (exponent ? 1024 : 0), HWF_MAX(exponent, 1) - 25);
}

static void accumulate(struct ptx_thread *thread, const struct ptx_instruction *instruction, size_t values,
                       const uint32_t *left, const uint32_t *right, size_t addends)
{
    double product = 0;

    for (size_t i = 0; i < DEPTH; i++)
        product += from_half(left[i / 2] >> i % 2 * 16) * from_half(right[i / 2] >> i % 2 * 16);
    for (size_t i = 0; i < values; i++)
        OPERAND(i) = from_real(REAL(addends + i) + product, 4);
}

ACTION(warp_product)
{
    uint32_t left[DEPTH / 2], right[DEPTH / 2];

    for (size_t i = 0; i < DEPTH / 2; i++) {
        left[i] = OPERAND(8 + i);
        right[i] = OPERAND(16 + i);
    }
    accumulate(thread, instruction, 8, left, right, 24);
}

/* Follows the descriptor to the thread's own sixteen bytes of B, so that the group as a whole uses all of it. */
ACTION(warp_group_product)
{
    uint64_t descriptor = OPERAND(68), tile = thread->slots[SLOT_THREAD] / 8, row = thread->slots[SLOT_THREAD] % 8;
    uint64_t units =
        (descriptor & 0x3FFF) + tile % 2 * (descriptor >> 16 & 0x3FFF) + tile / 2 * (descriptor >> 32 & 0x3FFF) + row;
    uint32_t left[DEPTH / 2], right[DEPTH / 2];

    if (16 * units + 16 > thread->launch->kernel->shared_bytes || !OPERAND(69)) {
        thread->state = FAULTED;
        return;
    }
    for (size_t i = 0; i < DEPTH / 2; i++) {
        left[i] = OPERAND(64 + i / 2);
        right[i] = ((const uint32_t *)(thread->shared + 16 * units))[i % 4];
    }
    accumulate(thread, instruction, 64, left, right, 0);
}

ACTION(branch)
{
    thread->position = OPERAND(0);
}

ACTION(wait_for_group)
{
    thread->state = AT_BARRIER;
}

ACTION(leave)
{
    thread->state = RETURNED;
}

ACTION(do_nothing)
{
}

/* By the start of the opcode; the first that fits is taken. */
static const struct {
    const char *start;
    ptx_action *action;
} actions[] = {
    {"mov.", move},
    {"ld.param.", move},
    {"cvta.to.global.", move},
    {"cvt.u", move},
    {"add.u", add_whole},
    {"add.f", add_real},
    {"sub.u", subtract},
    {"mul.lo.u", multiply},
    {"mul.wide.u32", multiply_wide},
    {"mad.lo.u", multiply_add},
    {"mad.wide.u32", multiply_add_wide},
    {"div.u", divide},
    {"rem.u", modulo},
    {"shr.u", shift_right},
    {"and.b", mask},
    {"or.b", set_bits},
    {"xor.b", flip_bits},
    {"fma.rn.", fused_multiply_add},
    {"cvt.rn.f32.u32", convert},
    {"cvt.rn.f64.u32", convert},
    {"cvt.rzi.u32.f32", truncate_f32},
    {"cvt.rzi.u32.f64", truncate_f64},
    {"setp.eq.u", is_equal},
    {"setp.ne.u", is_unequal},
    {"setp.lt.u", is_less},
    {"setp.le.u", is_at_most},
    {"setp.gt.u", is_more},
    {"setp.ge.u", is_at_least},
    {"ld.", load},
    {"st.", store},
    {"bra", branch},
    {"bar.sync", wait_for_group},
    {"ret", leave},
    {"wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32", warp_product},
    {"wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16", warp_group_product},
    {"wgmma.fence.", do_nothing},
    {"wgmma.commit_group.", do_nothing},
    {"wgmma.wait_group.", do_nothing},
    {"fence.", do_nothing},
};

ptx_action *ptx_find_action(const char *opcode)
{
    for (size_t i = 0; i < HWF_COUNT(actions); i++)
        if (hwf_text_after(opcode, actions[i].start))
            return actions[i].action;
    return NULL;
}

static void run_to_barrier(struct ptx_thread *thread)
{
    const struct ptx_instruction *instructions = thread->launch->kernel->instructions.items;

    thread->slots[SLOT_CYCLES] += 3;
    thread->slots[SLOT_NANOSECONDS] += 2;
    for (thread->state = RUNNING; thread->state == RUNNING;) {
        const struct ptx_instruction *instruction = &instructions[thread->position++];
        if ((thread->slots[instruction->guard] != 0) != instruction->guard_negated)
            instruction->action(thread, instruction);
    }
}

static bool run_group(struct ptx_launch *launch, const uint64_t *slots, unsigned group)
{
    static struct ptx_thread threads[PTX_MAX_THREADS];
    _Alignas(16) char shared[PTX_SHARED_BYTES];

    memset(shared, 0x5a, launch->kernel->shared_bytes);
    for (unsigned i = 0; i < launch->threads; i++) {
        threads[i].launch = launch;
        threads[i].shared = shared;
        threads[i].position = 0;
        memcpy(threads[i].slots, slots, launch->kernel->slot_names.count * sizeof *slots);
        threads[i].slots[SLOT_THREAD] = i;
        threads[i].slots[SLOT_GROUP] = group;
    }
    do {
        for (unsigned i = 0; i < launch->threads; i++) {
            run_to_barrier(&threads[i]);
            /* All wait at one barrier, or none does. */
            if (threads[i].state == FAULTED || threads[i].state != threads[0].state ||
                (threads[i].state == AT_BARRIER && threads[i].position != threads[0].position))
                return false;
        }
    } while (threads[0].state == AT_BARRIER);
    return true;
}

bool ptx_run(struct ptx_launch *launch)
{
    uint64_t slots[PTX_MAX_SLOTS];

    if (launch->threads == 0 || launch->threads > PTX_MAX_THREADS || launch->kernel->shared_bytes > PTX_SHARED_BYTES)
        return false;
    memcpy(slots, launch->kernel->initial, sizeof slots);
    slots[SLOT_GROUPS] = launch->groups;
    for (size_t i = 0; i < launch->kernel->parameters; i++) {
        if (!launch->arguments[i])
            return false;
        memcpy(&slots[SLOT_FIRST_PARAMETER + i], launch->arguments[i], sizeof *slots);
    }
    for (unsigned group = 0; group < launch->groups; group++)
        if (!run_group(launch, slots, group))
            return false;
    return true;
}
