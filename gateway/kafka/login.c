#include "gateway/kafka/login.h"

#include <errno.h>
#include <openssl/x509v3.h>
#include <pthread.h>
#include <sys/socket.h>

#include "gateway/core/kerberos.h"
#include "gateway/core/loop.h"
#include "gateway/kafka/token.h"
#include "gateway/tls/verify.h"

/* The first versions of librdkafka that can do each. */
enum { SCRAM_WITH_KAFKA_4 = 0x020601ff, SENDS_INTERMEDIATES = 0x020800ff };

struct kafka_login {
    const struct kafka_security *security;
    rd_kafka_t *handle;
    struct kafka_token_source tokens;
    struct error told;

    /* The library's threads use the rest. */
    char *server_name;
    struct kerberos *kerberos;
    pthread_mutex_t kerberos_lock;
    struct error obstacle; /* its text is empty if none is known */
    pthread_mutex_t obstacle_lock;
};

static void set_obstacle(struct kafka_login *login, const struct error *obstacle)
{
    pthread_mutex_lock(&login->obstacle_lock);
    login->obstacle = *obstacle;
    pthread_mutex_unlock(&login->obstacle_lock);
}

static bool get_obstacle(struct kafka_login *login, struct error *obstacle)
{
    pthread_mutex_lock(&login->obstacle_lock);
    bool is_known = *login->obstacle.text;
    if (is_known)
        *obstacle = login->obstacle;
    pthread_mutex_unlock(&login->obstacle_lock);
    return is_known;
}

void kafka_login_explain(struct kafka_login *login, struct error *failure)
{
    if (!failure)
        set_obstacle(login, &(struct error){ 0 });
    else if (failure->transient)
        get_obstacle(login, failure);
}

static int check_name(const char *name, const char *der, size_t size)
{
    X509 *certificate = d2i_X509(NULL, (const unsigned char **)&der, (long)size);
    bool matches = certificate && (X509_check_ip_asc(certificate, name, 0) == 1 ||
                                   X509_check_host(certificate, name, 0, 0, NULL) == 1);
    X509_free(certificate);
    return matches ? X509_V_OK : X509_V_ERR_HOSTNAME_MISMATCH;
}

/* On the library's threads, with what OpenSSL has made of each certificate in the broker's chain. */
static int verify_certificate(rd_kafka_t *handle, const char *broker, int32_t broker_id, int *result, int depth,
                              const char *der, size_t size, char *reason, size_t reason_size, void *opaque)
{
    struct kafka_login *login = *(struct kafka_login **)opaque;
    if (*result == X509_V_OK && depth == 0 && login->server_name)
        *result = check_name(login->server_name, der, size);
    if (*result == X509_V_OK)
        return 1;
    struct error err;
    tls_verify_error(*result, login->server_name ? login->server_name : broker, "tls.ca_file", &err);
    snprintf(reason, reason_size, "%s", err.text);
    error_wrap(&err, "broker %s", broker);
    set_obstacle(login, &err);
    return 0;
}

/* On the thread that will log in over this connection, so each client can be another principal. The library's
 * connect callback would not do: it runs under a lock that calls on the loop take, and the KDC may be silent. */
static int open_socket_with_ticket(int domain, int type, int protocol, void *opaque)
{
    struct kafka_login *login = *(struct kafka_login **)opaque;
    struct error err;
    pthread_mutex_lock(&login->kerberos_lock);
    bool has_ticket = kerberos_adopt(login->kerberos, &err);
    pthread_mutex_unlock(&login->kerberos_lock);
    if (has_ticket)
        return socket(domain, type | SOCK_CLOEXEC, protocol);
    set_obstacle(login, &err);
    errno = ENOKEY;
    return -1;
}

static bool set_token(struct kafka_login *login, const char *token, int64_t lifetime, struct error *err)
{
    struct pair_list pairs = login->security->sasl.extensions;
    const char **extensions = (const char **)xcalloc(2 * pairs.count + 1, sizeof *extensions);
    for (size_t i = 0; i < pairs.count; i++) {
        extensions[2 * i] = pairs.items[i].name;
        extensions[2 * i + 1] = pairs.items[i].value;
    }
    char cause[256];
    bool taken = !rd_kafka_oauthbearer_set_token(login->handle, token, wall_clock() / 1000 + lifetime, "wavegate",
                                                 extensions, 2 * pairs.count, cause, sizeof cause);
    free((void *)extensions);
    return taken || error_set(err, "the token or sasl.extensions cannot be used: %s", cause);
}

static void on_token(void *context, const char *token, int64_t lifetime, const struct error *failure)
{
    struct kafka_login *login = context;
    struct error err = failure ? *failure : (struct error){ 0 };
    if (failure || !set_token(login, token, lifetime, &err))
        rd_kafka_oauthbearer_set_token_failure(login->handle, err.text); /* so that it asks again */
    set_obstacle(login, &err);
}

void kafka_login_renew_token(struct kafka_login *login, rd_kafka_t *handle)
{
    login->handle = handle;
    kafka_token_fetch(&login->tokens);
}

static const char *login_advice(const struct kafka_sasl_options *sasl)
{
    if (sasl->mechanism == SASL_GSSAPI)
        return "check sasl.keytab and sasl.service_name, and that libsasl2-modules-gssapi-mit is installed";
    if (sasl->mechanism == SASL_OAUTHBEARER)
        return "check the token's issuer, audience and scope";
    return sasl->mechanism ? "check sasl.mechanism, sasl.user_name and sasl.password" : "check the SASL properties";
}

static void describe_refused_login(const struct kafka_sasl_options *sasl, const char *text, struct error *err)
{
    bool is_scram = sasl->mechanism == SASL_SCRAM_SHA_256 || sasl->mechanism == SASL_SCRAM_SHA_512;
    if (is_scram && rd_kafka_version() < SCRAM_WITH_KAFKA_4)
        error_set(err,
                  "the login is refused (%s). The linked librdkafka %s cannot do SCRAM with Kafka 4 or later, whatever "
                  "the password: that takes 2.6.1, and docs/kafka-security.md says how to use it. With an older "
                  "broker, %s",
                  text, rd_kafka_version_str(), login_advice(sasl));
    else
        error_set(err, "the login is refused (%s); %s", text, login_advice(sasl));
}

static void describe_refused_certificate(const struct tls_options *tls, const char *text, struct error *err)
{
    if (!tls->certificate)
        error_set(err, "the broker ends the TLS handshake (%s); it may want a tls.certificate", text);
    else
        error_set(err, "the broker does not accept tls.certificate (%s)%s", text,
                  rd_kafka_version() < SENDS_INTERMEDIATES ? "; librdkafka before 2.8.0 sends no intermediate authority"
                                                           : "");
}

/* The library gives a connection that breaks in mid-login the same codes as a refusal, so only the text tells. */
const char *kafka_login_note_error(struct kafka_login *login, rd_kafka_resp_err_t code, const char *text)
{
    bool is_outage = strstr(text, "Local: ") || strstr(text, "Failed to acquire");
    if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION && !is_outage)
        describe_refused_login(&login->security->sasl, text, &login->told);
    else if (strstr(text, " alert ") && !strstr(text, "internal error"))
        describe_refused_certificate(&login->security->tls, text, &login->told);
    else
        return get_obstacle(login, &login->told) ? login->told.text : text;
    set_obstacle(login, &login->told);
    return login->told.text;
}

struct kafka_login *kafka_login_new(const struct kafka_security *security, rd_kafka_conf_t *conf)
{
    struct kafka_login *login = NEW(struct kafka_login);
    *login =
        (struct kafka_login){ security, .tokens = { &security->sasl, on_token, login },
                              .kerberos_lock = PTHREAD_MUTEX_INITIALIZER, .obstacle_lock = PTHREAD_MUTEX_INITIALIZER };
    if (security->tls.enabled) {
        login->server_name = security->tls.server_name ? xstrdup(security->tls.server_name) : NULL;
        rd_kafka_conf_set_ssl_cert_verify_cb(conf, verify_certificate);
    }
    if (security->sasl.mechanism == SASL_GSSAPI) {
        login->kerberos = kerberos_new(security->sasl.keytab, security->sasl.principal);
        rd_kafka_conf_set_socket_cb(conf, open_socket_with_ticket);
    }
    return login;
}

void kafka_login_close(struct kafka_login *login)
{
    kafka_token_close(&login->tokens);
}

void kafka_login_free(struct kafka_login *login)
{
    kerberos_free(login->kerberos);
    free(login->server_name);
    free(login);
}
