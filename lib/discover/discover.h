/* From the running machine, or a recording of one, to facts. No vendor library is loaded, and no device is opened. */
#pragma once

#include "base/buffer.h"
#include "base/root.h"
#include "model/facts.h"

struct hwf_machine;

/*
 * Replaces the inherited HWLOC_* variables by ours, so that hwloc loads no plugin and prints nothing when it reads or
 * writes XML. It changes the environment, so a program calls it before any thread starts.
 */
int hwf_hwloc_prepare(void);

/* SYSROOT is a tree with proc/ and sys/, a file of hwloc XML, or NULL for the running machine. */
int hwf_machine_open(const char *sysroot, struct hwf_machine **ret, struct hwf_error *error);
void hwf_machine_free(struct hwf_machine *machine);
HWF_DEFINE_CLEANUP(struct hwf_machine *, hwf_machine_free)

/* NULL for hwloc XML. It lives as long as the machine. */
const struct hwf_root *hwf_machine_root(const struct hwf_machine *machine);

/* Whether later scans read the serial numbers of the chassis, modules, drives and cards. At first they do not. */
void hwf_machine_want_serial_numbers(struct hwf_machine *machine, bool wanted);

/*
 * Reads the machine, and fills topology, devices, gpus.gpus and pim of zeroed FACTS. Any thread may call it. What is
 * there and cannot be read is unknown. It fails as a whole where descriptors or memory ran out.
 */
int hwf_discover(struct hwf_machine *machine, struct hwf_facts *facts, struct hwf_error *error);

/* Appends XML that lstopo loads, of the machine as hwf_discover() last saw it. Any thread; it reads no file. */
int hwf_machine_export_xml(const struct hwf_machine *machine, struct hwf_buffer *out, struct hwf_error *error);
