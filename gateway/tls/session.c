#include "gateway/tls/session.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "gateway/tls/verify.h"

struct tls_session {
    SSL *ssl;
    char *expected_name; /* or NULL */
    bool was_asked_for_certificate;
    enum tls_result ending; /* TLS_CLOSED and TLS_FAILED are for good */
    struct error fault;
};

static const char *take_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return reason ? reason : "unknown failure";
}

static BIO *open_pem(const char *pem)
{
    return allocated(BIO_new_mem_buf(pem, -1));
}

static void trust(SSL_CTX *context, const char *pem)
{
    BIO *input = open_pem(pem);
    for (X509 *certificate; (certificate = PEM_read_bio_X509(input, NULL, NULL, NULL)); X509_free(certificate))
        X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate);
    BIO_free(input);
    ERR_clear_error();
}

static bool identify(SSL_CTX *context, const struct tls_material *material)
{
    BIO *chain = open_pem(material->certificate), *key_text = open_pem(material->key);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(key_text, NULL, NULL, NULL);
    X509 *certificate = PEM_read_bio_X509(chain, NULL, NULL, NULL);
    bool ok = SSL_CTX_use_certificate(context, certificate) && SSL_CTX_use_PrivateKey(context, key);
    while (X509_free(certificate), ok && (certificate = PEM_read_bio_X509(chain, NULL, NULL, NULL)))
        ok = SSL_CTX_add1_chain_cert(context, certificate);
    EVP_PKEY_free(key);
    BIO_free(chain);
    BIO_free(key_text);
    return ok;
}

static SSL *ssl_new(const struct tls_material *material, bool is_server, struct error *err)
{
    SSL_CTX *context = allocated(SSL_CTX_new(is_server ? TLS_server_method() : TLS_client_method()));
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    /* A client that only sends would leave tickets unread, and its kernel would then answer its close with a reset. */
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    if (material->trusted)
        trust(context, material->trusted);
    else if (!is_server)
        SSL_CTX_set_default_verify_paths(context);
    if (material->trusted || !is_server)
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);

    bool ok = !material->certificate || identify(context, material) ||
              error_set(err, "OpenSSL cannot use the certificate: %s", take_reason());
    SSL *ssl = ok ? allocated(SSL_new(context)) : NULL;
    SSL_CTX_free(context);
    return ssl;
}

static int note_certificate_request(SSL *ssl, void *context)
{
    struct tls_session *session = context;
    session->was_asked_for_certificate = true;
    return 1;
}

struct tls_session *tls_session_new(const struct tls_options *options, const char *host, struct error *err)
{
    SSL *ssl = ssl_new(&options->material, !host, err);
    if (!ssl)
        return NULL;
    const char *name = options->server_name ? options->server_name : host;
    struct tls_session *session = NEW(struct tls_session);
    *session = (struct tls_session){ ssl, name ? xstrdup(name) : NULL };
    SSL_set_bio(ssl, allocated(BIO_new(BIO_s_mem())), allocated(BIO_new(BIO_s_mem())));
    if (name && tls_expect_name(SSL_get0_param(ssl), name) && host)
        SSL_set_tlsext_host_name(ssl, name);
    if (host) {
        SSL_set_cert_cb(ssl, note_certificate_request, session);
        SSL_set_connect_state(ssl);
    } else {
        SSL_set_accept_state(ssl);
    }
    return session;
}

void tls_session_free(struct tls_session *session)
{
    if (!session)
        return;
    SSL_free(session->ssl);
    free(session->expected_name);
    free(session);
}

void tls_session_feed(struct tls_session *session, struct bytes records)
{
    BIO_write(SSL_get_rbio(session->ssl), records.data, (int)records.size);
}

void tls_session_take_records(struct tls_session *session, struct buffer *out)
{
    BIO *records = SSL_get_wbio(session->ssl);
    size_t size = BIO_ctrl_pending(records);
    if (size && BIO_read_ex(records, buffer_reserve(out, size), size, &size))
        out->size += size;
}

static bool explain(const struct tls_session *session, struct error *err)
{
    int code = ERR_GET_REASON(ERR_peek_error());
    const char *reason = take_reason();
    switch (code) {
    case SSL_R_CERTIFICATE_VERIFY_FAILED:
        return tls_verify_error(SSL_get_verify_result(session->ssl), session->expected_name, "tls.ca_file", err);
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
        return error_set(err, "it has no client certificate, which a listener with tls.ca_file demands");
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
        return error_set(err, "it demands a client certificate; set tls.certificate");
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE ... SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN:
        return error_set(err, "it does not accept our tls.certificate (%s)", reason);
    case SSL_R_WRONG_VERSION_NUMBER:
        return error_transient(err, "it sent something other than TLS; set the operator's sslProtocol, or remove tls");
    default:
        if (code == SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE && session->was_asked_for_certificate)
            return error_set(err, "it demands a client certificate that it accepts; see tls.certificate (%s)", reason);
        return error_transient(err, "TLS failed: %s", reason);
    }
}

/* `status` is what an OpenSSL call returned. */
static enum tls_result judge(struct tls_session *session, int status, struct error *err)
{
    int kind = SSL_get_error(session->ssl, status);
    if (!session->ending && (kind == SSL_ERROR_NONE || kind == SSL_ERROR_WANT_READ))
        return kind == SSL_ERROR_NONE ? TLS_DONE : TLS_HUNGRY;
    if (!session->ending && kind == SSL_ERROR_ZERO_RETURN) {
        session->ending = TLS_CLOSED;
        error_transient(&session->fault, "the peer closed the connection");
    } else if (!session->ending) {
        session->ending = TLS_FAILED;
        explain(session, &session->fault);
    }
    *err = session->fault;
    return session->ending;
}

enum tls_result tls_session_negotiate(struct tls_session *session, struct error *err)
{
    ERR_clear_error();
    return judge(session, SSL_do_handshake(session->ssl), err);
}

bool tls_session_awaits_verdict(const struct tls_session *session)
{
    return session->was_asked_for_certificate && SSL_version(session->ssl) >= TLS1_3_VERSION;
}

enum tls_result tls_session_read(struct tls_session *session, struct buffer *out, struct error *err)
{
    ERR_clear_error();
    int count;
    while ((count = SSL_read(session->ssl, buffer_reserve(out, SSL3_RT_MAX_PLAIN_LENGTH), SSL3_RT_MAX_PLAIN_LENGTH)) >
           0)
        out->size += (size_t)count;
    return judge(session, count, err);
}

bool tls_session_write(struct tls_session *session, struct bytes data, struct error *err)
{
    ERR_clear_error();
    return !data.size || judge(session, SSL_write(session->ssl, data.data, (int)data.size), err) == TLS_DONE;
}

void tls_session_say_goodbye(struct tls_session *session)
{
    if (session->ending != TLS_FAILED)
        SSL_shutdown(session->ssl);
    ERR_clear_error();
}
