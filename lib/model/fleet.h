/* What is known of many nodes. What each field means stands in its row in fleet.c. */
#pragma once

#include "model/health.h"
#include "model/test.h"

struct hwf_fleet_firmware {
    char *class;
    char *firmware;
    char *version;
    struct hwf_integer nodes;
    char *hosts;
};
HWF_DECLARE_RECORD(hwf_fleet_firmware);

struct hwf_fleet_class {
    char *class;
    struct hwf_integer nodes;
    char *hosts;
    char *compared_with;
    bool uncompared;
};
HWF_DECLARE_RECORD(hwf_fleet_class);

struct hwf_fleet_node {
    char *instance;
    char *class;
};
HWF_DECLARE_RECORD(hwf_fleet_node);

struct hwf_outlier {
    char *instance;
    char *class;
    char *part;
    char *aspect;
    char *kind;
    struct hwf_number ratio;
    char *benchmark;
    struct hwf_number actual;
    struct hwf_number expected;
};
HWF_DECLARE_RECORD(hwf_outlier);

struct hwf_fleet_finding {
    char *instance;
    char *class;
    char *code;
    char *severity;
    char *subject;
};
HWF_DECLARE_RECORD(hwf_fleet_finding);

/* The first four are those of enum hwf_status. */
enum hwf_node_status {
    HWF_NODE_UNKNOWN,
    HWF_NODE_OK,
    HWF_NODE_WARNING,
    HWF_NODE_CRITICAL,
    HWF_NODE_UNREACHABLE,
};
extern const char *const hwf_node_status_names[];

struct hwf_fleet_problem {
    char *code;
    enum hwf_status severity;
    char *subject;
    char *message;
};
HWF_DECLARE_RECORD(hwf_fleet_problem);

struct hwf_fleet_problems {
    HWF_LIST_MEMBERS(struct hwf_fleet_problem);
};

struct hwf_fleet_figure {
    char *name;
    char *device;
    struct hwf_number value;
    char *unit;
    struct hwf_number peak;
    struct hwf_number class_ratio;
};
HWF_DECLARE_RECORD(hwf_fleet_figure);

struct hwf_fleet_test {
    char *name;
    enum hwf_verdict verdict;
    int64_t parts;
    char *subject;
    char *message;
};
HWF_DECLARE_RECORD(hwf_fleet_test);

struct hwf_fleet_member {
    char *name;
    enum hwf_node_status status;
    char *instance;
    char *address;
    char *class;
    struct hwf_flag measured;
    char *description;
    char *serial_number;
    struct hwf_fleet_problems problems;
    HWF_LIST(struct hwf_advice) advice;
    HWF_LIST(struct hwf_fleet_figure) figures;
    enum hwf_verdict test_verdict;
    struct hwf_time tested_at;
    struct hwf_number test_seconds;
    HWF_LIST(struct hwf_fleet_test) tests;
};
HWF_DECLARE_RECORD(hwf_fleet_member);

struct hwf_fleet_group {
    char *hosts;
    int64_t nodes;
    char *code;
    char *severity;
    char *subjects;
    char *message;
};
HWF_DECLARE_RECORD(hwf_fleet_group);

struct hwf_fleet_groups {
    HWF_LIST_MEMBERS(struct hwf_fleet_group);
};

struct hwf_difference_value {
    char *value;
    char *hosts;
    int64_t nodes;
};
HWF_DECLARE_RECORD(hwf_difference_value);

struct hwf_difference {
    char *class;
    char *topic;
    char *name;
    struct hwf_strings subjects;
    HWF_LIST(struct hwf_difference_value) values;
};
HWF_DECLARE_RECORD(hwf_difference);

struct hwf_fleet {
    HWF_LIST(struct hwf_fleet_class) classes;
    HWF_LIST(struct hwf_fleet_node) uncompared;
    HWF_LIST(struct hwf_fleet_firmware) mixed_firmware;
    HWF_LIST(struct hwf_outlier) outliers;
    HWF_LIST(struct hwf_fleet_finding) findings;
    struct hwf_strings unreachable;
    struct hwf_strings unmeasured;
    struct hwf_strings warnings;
    struct hwf_fleet_groups summary;
    struct hwf_fleet_groups problems;
    struct hwf_fleet_groups advice;
    HWF_LIST(struct hwf_difference) differences;
    HWF_LIST(struct hwf_fleet_member) nodes;
};
HWF_DECLARE_RECORD(hwf_fleet);
