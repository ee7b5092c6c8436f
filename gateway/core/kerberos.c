#include "gateway/core/kerberos.h"

#include <gssapi/gssapi_ext.h>
#include <gssapi/gssapi_krb5.h>

#include "codec/scalar/base64.h"

struct kerberos {
    char *keytab;
    char *principal;
    char *cache;
};

struct kerberos *kerberos_new(const char *keytab, const char *principal)
{
    struct kerberos *kerberos = NEW(struct kerberos);
    *kerberos = (struct kerberos){ xformat("FILE:%s", keytab), principal ? xstrdup(principal) : NULL,
                                   xformat("MEMORY:wavegate-%p", (void *)kerberos) };
    return kerberos;
}

void kerberos_forget_tickets(struct kerberos *kerberos)
{
    krb5_context context;
    krb5_ccache cache;
    if (krb5_init_context(&context) != 0)
        return;
    if (krb5_cc_resolve(context, kerberos->cache, &cache) == 0)
        krb5_cc_destroy(context, cache);
    krb5_free_context(context);
}

void kerberos_free(struct kerberos *kerberos)
{
    if (!kerberos)
        return;
    kerberos_forget_tickets(kerberos);
    free(kerberos->keytab);
    free(kerberos->principal);
    free(kerberos->cache);
    free(kerberos);
}

/* The mechanism's own status says more than GSSAPI's, if there is one. */
static bool succeeded(OM_uint32 major, OM_uint32 minor, struct error *err)
{
    if (!GSS_ERROR(major))
        return true;
    OM_uint32 ignored;
    OM_uint32 more = 0;
    gss_buffer_desc text = GSS_C_EMPTY_BUFFER;
    gss_display_status(&ignored, minor ? minor : major, minor ? GSS_C_MECH_CODE : GSS_C_GSS_CODE, GSS_C_NO_OID, &more,
                       &text);
    error_transient(err, "%.*s", (int)text.length, text.value ? (const char *)text.value : "");
    gss_release_buffer(&ignored, &text);
    return false;
}

static bool import_name(const char *text, gss_OID type, gss_name_t *name, struct error *err)
{
    OM_uint32 minor;
    OM_uint32 major = gss_import_name(&minor, &(gss_buffer_desc){ strlen(text), (void *)text }, type, name);
    return succeeded(major, minor, err);
}

/* The library gets a new ticket from the keytab once half the life of the one in the cache has passed. */
static bool log_in(const struct kerberos *kerberos, gss_cred_id_t *credentials, struct error *err)
{
    gss_key_value_element_desc places[] = { { "client_keytab", kerberos->keytab }, { "ccache", kerberos->cache } };
    gss_name_t name = GSS_C_NO_NAME;
    OM_uint32 minor;
    OM_uint32 seconds_left; /* unless asked for it, the library puts the login off */
    bool ok = !kerberos->principal || import_name(kerberos->principal, GSS_KRB5_NT_PRINCIPAL_NAME, &name, err);
    if (ok) {
        OM_uint32 major = gss_acquire_cred_from(&minor, name, GSS_C_INDEFINITE, gss_mech_set_krb5, GSS_C_INITIATE,
                                                &(gss_key_value_set_desc){ COUNT_OF(places), places }, credentials,
                                                NULL, &seconds_left);
        ok = succeeded(major, minor, err);
    }
    gss_release_name(&minor, &name);
    return ok || error_wrap(err, "cannot log in to Kerberos with %s", strchr(kerberos->keytab, ':') + 1);
}

/* A bare Kerberos token, as Hadoop's own client sends it. */
bool kerberos_adopt(struct kerberos *kerberos, struct error *err)
{
    gss_cred_id_t credentials = GSS_C_NO_CREDENTIAL;
    OM_uint32 minor;
    if (!log_in(kerberos, &credentials, err))
        return false;
    gss_release_cred(&minor, &credentials);
    OM_uint32 major = gss_krb5_ccache_name(&minor, kerberos->cache, NULL);
    return succeeded(major, minor, err);
}

static bool make_token(gss_cred_id_t credentials, const char *service, gss_buffer_t token, struct error *err)
{
    gss_name_t name = GSS_C_NO_NAME;
    gss_ctx_id_t context = GSS_C_NO_CONTEXT;
    OM_uint32 minor;
    bool ok = import_name(service, GSS_C_NT_HOSTBASED_SERVICE, &name, err);
    if (ok) {
        OM_uint32 major =
            gss_init_sec_context(&minor, credentials, &context, name, (gss_OID)gss_mech_krb5, GSS_C_MUTUAL_FLAG, 0,
                                 GSS_C_NO_CHANNEL_BINDINGS, GSS_C_NO_BUFFER, NULL, token, NULL, NULL);
        ok = succeeded(major, minor, err);
    }
    gss_delete_sec_context(&minor, &context, GSS_C_NO_BUFFER);
    gss_release_name(&minor, &name);
    return ok || error_wrap(err, "cannot get a Kerberos ticket for %s", service);
}

bool kerberos_authorize(struct kerberos *kerberos, const char *host, struct buffer *header, struct error *err)
{
    gss_cred_id_t credentials = GSS_C_NO_CREDENTIAL;
    gss_buffer_desc token = GSS_C_EMPTY_BUFFER;
    char *service = xformat("HTTP@%s", host);
    bool ok = log_in(kerberos, &credentials, err) && make_token(credentials, service, &token, err);
    if (ok) {
        buffer_append_text(header, "Authorization: Negotiate ");
        base64_print((struct bytes){ token.value, token.length }, buffer_reserve(header, base64_size(token.length)));
        header->size += base64_size(token.length);
    }
    OM_uint32 ignored;
    gss_release_buffer(&ignored, &token);
    gss_release_cred(&ignored, &credentials);
    free(service);
    if (!ok)
        kerberos_forget_tickets(kerberos);
    return ok;
}
