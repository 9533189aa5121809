/* Serial numbers are served only to those who turn them on. */
#pragma once

#include "model/record.h"

/* Makes unknown every text in VALUE, at any depth, whose key ends in "serial_number". */
void hwf_drop_serial_numbers(const struct hwf_record *record, void *value);
