#include "gateway/tls/store.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>

#include "gateway/core/files.h"
#include "gateway/tls/jks.h"

#define MAX_FILE_SIZE (16 * MIB)

/* What the files read so far hold. Old keytool files use RC2, which only OpenSSL's legacy provider has, so they are
 * read in a library context of their own, and no connection is ever offered that provider's ciphers. */
struct store {
    const char *password;
    bool wants_key;
    STACK_OF(X509) * certificates;
    EVP_PKEY *key;
    OSSL_LIB_CTX *library, *earlier_library;
    OSSL_PROVIDER *providers[2];
};

static struct store store_open(const char *password)
{
    struct store store = { password, .certificates = allocated(sk_X509_new_null()) };
    store.library = allocated(OSSL_LIB_CTX_new());
    store.providers[0] = OSSL_PROVIDER_load(store.library, "default");
    store.providers[1] = OSSL_PROVIDER_load(store.library, "legacy");
    store.earlier_library = OSSL_LIB_CTX_set0_default(store.library);
    return store;
}

static void store_close(struct store *store)
{
    sk_X509_pop_free(store->certificates, X509_free);
    EVP_PKEY_free(store->key);
    ERR_clear_error();
    OSSL_LIB_CTX_set0_default(store->earlier_library);
    for (size_t i = 0; i < COUNT_OF(store->providers); i++)
        if (store->providers[i])
            OSSL_PROVIDER_unload(store->providers[i]);
    OSSL_LIB_CTX_free(store->library);
}

static bool refuse_password(const struct store *store, const char *what, struct error *err)
{
    if (!store->password)
        return error_set(err, "this %s needs a password", what);
    return error_set(err, "the password is wrong for this %s", what);
}

static bool add_der_certificate(struct store *store, struct bytes der)
{
    const unsigned char *data = (const unsigned char *)der.data;
    X509 *certificate = d2i_X509(NULL, &data, (long)der.size);
    return certificate && sk_X509_push(store->certificates, certificate);
}

static bool add_jks_key(struct store *store, const struct jks *jks, struct error *err)
{
    if (jks->key_count > 1)
        return error_set(err,
                         "expected one private key, found %zu; copy one into a store of its own with "
                         "keytool -importkeystore -srcalias",
                         jks->key_count);
    if (!store->password)
        return refuse_password(store, "JKS store", err);
    struct buffer plain = { 0 };
    bool ok = jks_unwrap_key(jks->wrapped_key, store->password, &plain, err);
    const unsigned char *data = (const unsigned char *)plain.data;
    if (ok)
        store->key = d2i_AutoPrivateKey(NULL, &data, (long)plain.size);
    buffer_free(&plain);
    return ok;
}

/* As in Java, certificates can be read without the password, which then goes unchecked. */
static bool add_jks(struct store *store, struct bytes file, struct error *err)
{
    struct jks jks;
    bool ok = jks_parse(file, &jks, err) &&
              (!store->password || jks_has_password(file, store->password) || refuse_password(store, "JKS store", err));
    for (size_t i = 0; ok && i < jks.certificate_count; i++)
        ok = add_der_certificate(store, jks.certificates[i]) ||
             error_set(err, "the JKS store is damaged: certificate %zu cannot be read", i + 1);
    if (ok && store->wants_key && jks.key_count)
        ok = add_jks_key(store, &jks, err);
    jks_free(&jks);
    return ok;
}

static bool add_pkcs12(struct store *store, PKCS12 *pkcs12, struct error *err)
{
    EVP_PKEY *key = NULL;
    X509 *own = NULL;
    STACK_OF(X509) *others = NULL;
    if (!PKCS12_parse(pkcs12, store->password, &key, &own, &others)) {
        if (PKCS12_mac_present(pkcs12) && PKCS12_verify_mac(pkcs12, store->password, -1))
            return error_set(err, "the password opens this PKCS#12 store, but its contents cannot be decrypted");
        return refuse_password(store, "PKCS#12 store", err);
    }
    if (own)
        sk_X509_push(store->certificates, own);
    while (sk_X509_num(others) > 0)
        sk_X509_push(store->certificates, sk_X509_shift(others));
    sk_X509_free(others);
    if (store->wants_key)
        store->key = key;
    else
        EVP_PKEY_free(key);
    return true;
}

/* OpenSSL 3.0's PEM_read_bio_PrivateKey leaks whenever it needs the password. */
static EVP_PKEY *read_pem_key(BIO *input, void *password)
{
    unsigned char *der;
    long size;
    char *kind;
    if (!PEM_bytes_read_bio(&der, &size, &kind, PEM_STRING_EVP_PKEY, input, NULL, password))
        return NULL;
    BIO *block = allocated(BIO_new_mem_buf(der, (int)size));
    EVP_PKEY *key = strcmp(kind, PEM_STRING_PKCS8) == 0 ? d2i_PKCS8PrivateKey_bio(block, NULL, NULL, password)
                                                        : d2i_PrivateKey_bio(block, NULL);
    BIO_free(block);
    OPENSSL_clear_free(der, (size_t)size);
    OPENSSL_free(kind);
    return key;
}

static bool add_pem(struct store *store, struct bytes file, struct error *err)
{
    /* Given no password at all, OpenSSL would ask for one on the terminal. */
    void *password = (void *)(store->password ? store->password : "");
    BIO *input = allocated(BIO_new_mem_buf(file.data, (int)file.size));
    for (X509 *certificate; (certificate = PEM_read_bio_X509_AUX(input, NULL, NULL, password));)
        sk_X509_push(store->certificates, certificate);
    bool ok = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE ||
              error_set(err, "PEM certificate %d is damaged", sk_X509_num(store->certificates) + 1);
    if (ok && store->wants_key && BIO_reset(input) > 0) {
        store->key = read_pem_key(input, password);
        if (!store->key && strstr(file.data, "ENCRYPTED"))
            ok = refuse_password(store, "encrypted key", err);
    }
    BIO_free(input);
    return ok;
}

/* `file` has a NUL behind it. */
static bool add_contents(struct store *store, struct bytes file, struct error *err)
{
    if (jks_has_magic(file))
        return add_jks(store, file, err);
    const unsigned char *data = (const unsigned char *)file.data;
    PKCS12 *pkcs12 = d2i_PKCS12(NULL, &data, (long)file.size);
    if (pkcs12) {
        bool ok = add_pkcs12(store, pkcs12, err);
        PKCS12_free(pkcs12);
        return ok;
    }
    if (strstr(file.data, "-----BEGIN "))
        return add_pem(store, file, err);
    return add_der_certificate(store, file) ||
           error_set(err, "expected PEM, DER, PKCS#12 or JKS; keytool -importkeystore converts other Java stores");
}

static bool add_file(struct store *store, const char *path, bool wants_key, struct error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && (size_t)status.st_size > MAX_FILE_SIZE)
        return error_set(err, "%s is over 16MiB, too large for certificates", path);
    store->wants_key = wants_key;
    struct buffer file = { 0 };
    bool ok =
        read_file(path, &file, err) &&
        (add_contents(store, (struct bytes){ buffer_text(&file), file.size }, err) || error_wrap(err, "%s", path));
    buffer_free(&file);
    return ok;
}

/* Any certificates beside the key are not the ones that were asked for. */
static bool add_key_file(struct store *store, const char *path, struct error *err)
{
    int count = sk_X509_num(store->certificates);
    bool ok = add_file(store, path, true, err);
    while (sk_X509_num(store->certificates) > count)
        X509_free(sk_X509_pop(store->certificates));
    return ok;
}

static BIO *start_text(void)
{
    return allocated(BIO_new(BIO_s_mem()));
}

static const char *finish_text(BIO *output, struct arena *arena)
{
    char *data = NULL;
    size_t size = (size_t)BIO_get_mem_data(output, &data);
    const char *text = arena_copy(arena, (struct bytes){ data, size });
    BIO_free(output);
    return text;
}

bool tls_load_trusted(const char *path, const char *password, struct arena *arena, struct tls_material *material,
                      struct error *err)
{
    struct store store = store_open(password);
    bool ok = add_file(&store, path, false, err) &&
              (sk_X509_num(store.certificates) > 0 || error_set(err, "%s holds no certificate", path));
    if (ok) {
        BIO *output = start_text();
        for (int i = 0; i < sk_X509_num(store.certificates); i++)
            PEM_write_bio_X509(output, sk_X509_value(store.certificates, i));
        material->trusted = finish_text(output, arena);
    }
    store_close(&store);
    return ok;
}

/* Removes and returns the certificate that issued `subject`, or without one, the key's own. NULL if there is none. */
static X509 *take_next_in_chain(struct store *store, X509 *subject)
{
    for (int i = 0; i < sk_X509_num(store->certificates); i++) {
        X509 *candidate = sk_X509_value(store->certificates, i);
        if (subject ? X509_check_issued(candidate, subject) == X509_V_OK
                    : X509_check_private_key(candidate, store->key))
            return sk_X509_delete(store->certificates, i);
    }
    return NULL;
}

/* A store may hold its certificates in any order, and others besides. */
static bool write_identity(struct store *store, struct arena *arena, struct tls_material *material)
{
    X509 *certificate = take_next_in_chain(store, NULL);
    if (!certificate)
        return false;
    BIO *output = start_text();
    while (certificate) {
        PEM_write_bio_X509(output, certificate);
        X509 *issuer = X509_self_signed(certificate, 0) == 1 ? NULL : take_next_in_chain(store, certificate);
        X509_free(certificate);
        certificate = issuer;
    }
    material->certificate = finish_text(output, arena);

    output = start_text();
    PEM_write_bio_PrivateKey(output, store->key, NULL, NULL, 0, NULL, NULL);
    material->key = finish_text(output, arena);
    return true;
}

bool tls_load_identity(const char *path, const char *key_path, const char *password, struct arena *arena,
                       struct tls_material *material, struct error *err)
{
    struct store store = store_open(password);
    bool ok = add_file(&store, path, !key_path, err) && (!key_path || add_key_file(&store, key_path, err)) &&
              (store.key || error_set(err, "%s holds no private key", key_path ? key_path : path)) &&
              (write_identity(&store, arena, material) ||
               error_set(err, "%s holds no certificate that belongs to the private key", path));
    store_close(&store);
    return ok;
}
