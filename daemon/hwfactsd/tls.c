#include "tls.h"

#include <gnutls/x509.h>

#include "base/file.h"

struct tls {
    unsigned references;
    gnutls_certificate_credentials_t credentials;
    bool verifies_clients;
};

/* gnutls could read the files itself, but would not say which of them it could not read, or why. */
static int read_pem(const char *key, const char *path, struct hwf_buffer *out, struct hwf_error *error)
{
    int r = hwf_file_read(AT_FDCWD, path, HWF_CONFIG_FILE_LIMIT, out);

    return r < 0 ? HWF_FAIL(error, r, "[server] %s: cannot read %s: %s", key, path, strerror(-r)) : 0;
}

static gnutls_datum_t datum(const struct hwf_buffer *buffer)
{
    return (gnutls_datum_t){(unsigned char *)buffer->data, buffer->length};
}

static int load_identity(struct tls *tls, const struct hwf_server_settings *settings, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer certificate = {0}, key = {0};

    int r = read_pem("tls-certificate", settings->tls_certificate, &certificate, error);
    if (r >= 0)
        r = read_pem("tls-key", settings->tls_key, &key, error);
    if (r < 0)
        return r;

    gnutls_datum_t certificate_data = datum(&certificate), key_data = datum(&key);
    r = gnutls_certificate_set_x509_key_mem(tls->credentials, &certificate_data, &key_data, GNUTLS_X509_FMT_PEM);
    if (r < 0)
        return HWF_FAIL(error, -EINVAL,
                        "[server] %s and %s must be a PEM certificate and its own key, without a password: %s",
                        settings->tls_certificate, settings->tls_key, gnutls_strerror(r));
    return 0;
}

static int load_authorities(struct tls *tls, const char *path, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer authorities = {0};

    int r = read_pem("tls-client-ca", path, &authorities, error);
    if (r < 0)
        return r;

    gnutls_datum_t data = datum(&authorities);
    if (gnutls_certificate_set_x509_trust_mem(tls->credentials, &data, GNUTLS_X509_FMT_PEM) <= 0)
        return HWF_FAIL(error, -EINVAL, "[server] tls-client-ca: %s holds no PEM certificate", path);
    tls->verifies_clients = true;
    return 0;
}

int tls_load(const struct hwf_server_settings *settings, struct tls **ret, struct hwf_error *error)
{
    *ret = NULL;
    if (!settings->tls_certificate)
        return 0;

    HWF_CLEANUP(tls_unrefp) struct tls *tls = tls_ref(calloc(1, sizeof *tls));
    if (!tls || gnutls_certificate_allocate_credentials(&tls->credentials) < 0)
        return HWF_NO_MEMORY(error);

    int r = load_identity(tls, settings, error);
    if (r >= 0 && settings->tls_client_ca)
        r = load_authorities(tls, settings->tls_client_ca, error);
    if (r >= 0)
        *ret = HWF_TAKE(tls);
    return r;
}

struct tls *tls_ref(struct tls *tls)
{
    if (tls)
        tls->references++;
    return tls;
}

void tls_unref(struct tls *tls)
{
    if (!tls || --tls->references > 0)
        return;
    if (tls->credentials)
        gnutls_certificate_free_credentials(tls->credentials);
    free(tls);
}

void tls_apply(const struct tls *tls, gnutls_session_t session)
{
    /* A certificate that the same authority issued for a server's use alone does not make its holder a client. */
    static gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID, (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT, 0};

    /* The default is the system's crypto policy. Without it the session gets no certificate, and its handshake fails.
     */
    if (gnutls_set_default_priority_append(session, "-VERS-TLS1.0:-VERS-TLS1.1", NULL, 0) < 0)
        return;
    gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->credentials);
    if (tls->verifies_clients) {
        gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
        gnutls_session_set_verify_cert2(session, &purpose, 1, 0);
    }
}
