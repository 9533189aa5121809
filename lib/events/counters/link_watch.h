/* Hears from the kernel when a network port changes, of which udev says nothing. */
#pragma once

#include <systemd/sd-event.h>

struct hwf_link_watch;

/* CHANGED is called soon after a change: at once for the first twenty in a row, and from then on once a minute. */
int hwf_link_watch_new(sd_event *event, void (*changed)(void *userdata), void *userdata, struct hwf_link_watch **ret);
void hwf_link_watch_free(struct hwf_link_watch *watch);

/* Has the kernel drop rtnetlink's messages about virtual interfaces before they reach the socket FD. */
int hwf_link_watch_filter(int fd);
