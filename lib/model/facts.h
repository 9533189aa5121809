/* All that is known of one machine. What each field means stands in its row in facts.c. */
#pragma once

#include "model/calibration.h"
#include "model/devices.h"
#include "model/events.h"
#include "model/gpus.h"
#include "model/health.h"
#include "model/opencl.h"
#include "model/pim.h"
#include "model/test.h"
#include "model/topology.h"

struct hwf_facts {
    struct hwf_topology topology;
    struct hwf_gpus gpus;
    struct hwf_opencl opencl;
    struct hwf_pim pim;
    struct hwf_devices devices;
    struct hwf_calibration calibration;
    struct hwf_health health;
    struct hwf_test test;
    struct hwf_events event_totals;
};
HWF_DECLARE_RECORD(hwf_facts);

#define HWF_AUTO_FACTS __attribute__((cleanup(hwf_facts_clear)))

/* Of every document that a route or a command gives. */
#define HWF_SCHEMA_VERSION 1
