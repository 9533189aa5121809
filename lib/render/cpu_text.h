/* CPUs in words, alike in the terminal and on the page. Both join onto an empty buffer. */
#pragma once

#include "base/buffer.h"
#include "model/topology.h"

/* The CPU's name with its maker's; nothing where both are unknown. */
void hwf_describe_cpu(const struct hwf_topology *topology, struct hwf_buffer *out);
/* As taskset takes it. Many servers deal their CPUs out to the sockets in turn, which reads like "0-78:2". */
void hwf_describe_cpus(hwloc_const_bitmap_t cpus, struct hwf_buffer *out);
