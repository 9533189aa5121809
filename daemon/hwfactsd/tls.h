/* Certificates, counted by reference: a connection keeps those that it began with, across a reload. */
#pragma once

#include <gnutls/gnutls.h>

#include "node/config.h"

struct tls;

/* *RET becomes NULL where the settings ask for no TLS. */
int tls_load(const struct hwf_server_settings *settings, struct tls **ret, struct hwf_error *error);
/* Both take NULL. */
struct tls *tls_ref(struct tls *tls);
void tls_unref(struct tls *tls);
HWF_DEFINE_CLEANUP(struct tls *, tls_unref)

/* Prepares a session before its handshake. */
void tls_apply(const struct tls *tls, gnutls_session_t session);
