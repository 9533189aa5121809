/*
 * usage: inject FAULT CPU SEED DATA_BITS PROGRAM [ARGUMENT]...
 *
 * FAULT is a class of instructions.c or a row of the table below. The seed chooses the bit that flips and, unless
 * DATA_BITS is 0, so many bits that a result must have for the fault to strike. The exit status is the program's, and
 * the last line on standard error counts the flips. SIGTERM ends the program.
 */
#include <signal.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "inject.h"

#define LIST_EVERY_USEC 100000

struct injector {
    struct fault fault;
    struct ids processes;
    struct cell stuck;
};

static volatile sig_atomic_t told_to_end;

static void note_end(HWF_UNUSED int signal)
{
    told_to_end = true;
}

static bool strike_thread(struct injector *injector)
{
    const struct fault *fault = &injector->fault;
    pid_t thread = pick_thread(&injector->processes, fault->cpu);
    int signal = 0;

    if (thread == 0 || !stop_thread(thread))
        return false;
    bool flipped = fault->class ? spoil_instruction(thread, fault, &signal)
                                : cpu_of(thread) == fault->cpu && spoil_vector_register(thread, fault->bit % 16, 0);
    release_thread(thread, signal);
    return flipped;
}

static bool strike_any_cell(struct injector *injector)
{
    struct cell cell;

    return pick_cell(&injector->processes, &cell) && flip_memory(cell.process, cell.address, lrand48() % 8);
}

static bool strike_stuck_cell(struct injector *injector)
{
    struct cell *cell = &injector->stuck;
    unsigned bit = injector->fault.bit % 8;
    uint8_t byte;

    if (cell->process == 0 || !read_memory(cell->process, cell->address, &byte, 1)) {
        if (!pick_cell(&injector->processes, cell))
            cell->process = 0;
        return false;
    }
    return !(byte >> bit & 1) && flip_memory(cell->process, cell->address, bit);
}

static const struct method {
    const char *name;
    useconds_t interval_usec;
    bool (*strike)(struct injector *injector);
} methods[] = {
    {"register", 20000, strike_thread},      /* the last bit of one vector register, whatever the core is doing */
    {"memory", 1000000, strike_any_cell},    /* another bit each time */
    {"stuck-bit", 20000, strike_stuck_cell}, /* one bit that does not stay 0 */
    {NULL, 2000, strike_thread},             /* a class of instructions */
};

static void choose_bits(struct fault *fault, long data_bits)
{
    /* The last bit is the one that rounding hides best. */
    fault->bit = lrand48() % 3 == 0 ? 0 : lrand48() % 512;
    /* These lie in the mantissa of both a float and a double. */
    while (__builtin_popcountll(fault->data_mask) < HWF_MIN(data_bits, 23))
        fault->data_mask |= UINT64_C(1) << lrand48() % 23;
    fault->data = lrand48() & fault->data_mask;
}

static pid_t start(char **command)
{
    pid_t program = fork();

    if (program != 0)
        return program;
    setsid();
    execvp(command[0], command);
    perror(command[0]);
    _exit(127);
}

static int disturb(struct injector *injector, const struct method *method, pid_t program)
{
    unsigned flips = 0, since_list = LIST_EVERY_USEC;
    int status = 0;

    while (usleep(method->interval_usec), waitpid(program, &status, WNOHANG) == 0) {
        since_list += method->interval_usec;
        if (since_list >= LIST_EVERY_USEC || told_to_end) {
            list_processes(program, &injector->processes);
            since_list = 0;
        }
        if (!told_to_end)
            flips += method->strike(injector);
        else
            HWF_EACH(process, injector->processes)
                kill(*process, SIGKILL);
    }
    free(injector->processes.items);
    fprintf(stderr, "inject: %u flips\n", flips);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv)
{
    const struct method *method = methods;
    struct injector injector = {.fault.class = argc > 5 ? find_instruction_class(argv[1]) : NULL};

    while (argc > 5 && method->name && strcmp(method->name, argv[1]) != 0)
        method++;
    if (argc <= 5 || (!method->name && !injector.fault.class)) {
        fprintf(stderr, "usage: inject FAULT CPU SEED DATA_BITS PROGRAM [ARGUMENT]...\n");
        return 64;
    }
    injector.fault.cpu = strtol(argv[2], NULL, 10);
    srand48(strtol(argv[3], NULL, 10));
    choose_bits(&injector.fault, strtol(argv[4], NULL, 10));

    signal(SIGTERM, note_end);
    signal(SIGINT, note_end);
    pid_t program = start(argv + 5);
    return program < 0 ? 127 : disturb(&injector, method, program);
}
