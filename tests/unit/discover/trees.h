/* Made-up machines, and what discovery finds in them. */
#pragma once

#include "discover/scan.h"
#include "support/testing.h"

/* Writes one line into TREE. The text is "PATH=CONTENT". */
HWF_PRINTF(2, 3) void put(const char *tree, const char *format, ...);
/* Removes a file, or a folder with all in it. */
HWF_PRINTF(2, 3) void drop(const char *tree, const char *format, ...);

void put_siblings(const char *tree, int cpu, int package, const char *package_cpus, const char *core_cpus);
/* SIZE may be NULL. */
void put_cache(const char *tree, int cpu, int index, int level, const char *type, const char *size, const char *cpus);
void put_x86_cpuinfo(const char *tree, int cpus, const char *vendor, int family, int model, const char *flags);

/* Two packages of two cores with two threads, a NUMA node each. Core N has the CPUs N and N + 4. */
void put_server(const char *tree);
/* A GPU and an InfiniBand card behind a switch on node 1, an Ethernet card and a BMC on node 0, modules and EDAC. */
void put_cards(const char *tree);
/* PLACE is below sys/devices, and ends in the address. */
void put_function(const char *tree, const char *place, unsigned class, unsigned vendor, unsigned device, int node);

struct cluster {
    int cores;
    int part; /* of ARM's own; 0 for none in cpuinfo */
    int khz;
};

/* A phone whose kernel calls each cluster a package. CLUSTERS end with a zeroed one. */
void put_phone(const char *tree, const char *hardware, const struct cluster *clusters);
#define CLUSTERS(...) ((const struct cluster[]){__VA_ARGS__, {0}})

/* SYSROOT may be NULL. */
struct hwf_facts facts_of(const char *sysroot);
/* The export of SYSROOT, as a new string. */
char *xml_of(const char *sysroot);

/* EXPECTED is for json_literal(). Objects need only its keys; lists must be as long as its lists. */
void assert_facts_like(const struct hwf_facts *facts, const char *expected);
void assert_finds(const char *sysroot, const char *expected);
