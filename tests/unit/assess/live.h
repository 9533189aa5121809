/* The life of a simulated node under a health checker, with a judge of each verdict who knows what is broken. */
#pragma once

#include "assess/health.h"
#include "live_node.h"
#include "support/testing.h"

#define BOOT_SECONDS 300

/*
 * What a happening changes, and what a fault needs unchanged to be found. Memory that is added while a module is lost
 * hides the loss from anyone, so such a life would prove nothing.
 */
enum aspect {
    CPU_LAYOUT = 1 << 0,
    MEMORY_SIZE = 1 << 1,
    GPU_LINKS = 1 << 2,
    PORTS = 1 << 3,
    /* These only until the fault is found. */
    SPEED = 1 << 4,
    /* These only while it is there. */
    MEASURING = 1 << 5,
    PLACES = 1 << 6,
    GUESTS = 1 << 7,
};

enum victim {
    A_GPU,
    A_GPU_AND_ITS_PEERS, /* a link of a mesh has two ends */
    THE_SWITCH_OF_A_GPU,
    ALL_GPUS,
    A_FABRIC_CARD,
    THE_CPUS,
    A_CORE,
    A_MODULE,
    THE_NODE,
};

enum showing {
    AT_ONCE,
    AFTER_BOOT, /* it comes with a boot */
    UNDER_LOAD,
    WHEN_REPEATED,
    WHEN_MEASURED,
};

enum repair {
    MEND = 1 << 0,
    REPLACE = 1 << 1,
    CLEAR = 1 << 2,
};

struct life;

struct fault {
    const char *name;
    const char *codes; /* of which one must be found */
    enum victim victim;
    enum showing shows;
    void (*plant)(struct life *life);
    unsigned repairs;
    unsigned makes; /* a bit for each make of GPU that can have it; 0 for any */
    unsigned aspects;
    bool passes; /* it leaves no trace that a node without state could find */
};
extern const struct fault faults[];
extern const size_t fault_count;

enum phase {
    HEALTHY,
    HIDDEN,    /* broken, and not found yet */
    FOUND,     /* and so drained */
    FORGOTTEN, /* drained, and the state was lost since */
    REPAIRED,  /* and not shown to work yet */
};

struct life {
    struct node node;
    uint64_t dice;
    bool has_reference, reference_is_foreign;
    bool uses_files; /* else one checker lives as long as the state does, which is ten times as fast */
    int boot_of_baseline;

    const struct fault *fault; /* NULL in a harmless life */
    struct part *part;         /* the victim, where it is a GPU or a card */
    int module, core;
    enum phase phase;
    char *drained_for; /* the scheduler's reason; NULL in service */

    const char *directory;
    struct loop *loop;
    struct hwf_store *store;
    struct hwf_health_settings settings;
    struct hwf_health_checker *checker;
    bool read_a_file, has_verdict;
    struct hwf_facts facts; /* as last judged */
    struct hwf_readings readings;

    unsigned looks;
    bool tells_story;
    struct hwf_buffer story, last_verdict;
    char complaint[160]; /* the first wrong verdict; empty for none */
};

/* DIRECTORY is empty. The node and the dice are set. */
void life_begin(struct life *life, const char *directory, struct loop *loop);
void life_end(struct life *life);

HWF_PRINTF(2, 3) void tell(struct life *life, const char *format, ...);
HWF_PRINTF(2, 3) void complain(struct life *life, const char *format, ...);

void let_time_pass(struct life *life, int seconds);
/* Has the checker judge the node as it is, and judges the verdict. */
void look(struct life *life);
/* The same after a while, which during a boot is short. */
void look_later(struct life *life);
void finish_boot(struct life *life);
void reboot(struct life *life);
void restart_daemon(struct life *life);
void lose_state(struct life *life);
void set_reference_away(struct life *life, bool away);
void run_job(struct life *life);
void calibrate(struct life *life, int times, double share);
void clear_findings(struct life *life);
void replace_part(struct life *life, struct part *part);
void replace_module(struct life *life, int module);

/* In live_judge.c. */
void judge_verdict(struct life *life);
void expect_found(struct life *life);
void expect_ended(struct life *life, bool resumed);

/* In live_happenings.c. */
void first_boot(struct life *life);
void let_something_happen(struct life *life);

/* In live_faults.c. Choosing gives false where the node has no part that can have the fault. */
bool choose_victim(struct life *life);
void plant_fault(struct life *life);
void reveal_fault(struct life *life);
void repair_fault(struct life *life);
