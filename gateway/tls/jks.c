#include "gateway/tls/jks.h"

#include <openssl/asn1.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <openssl/x509.h>

enum { VERSION = 2, TAG_KEY = 1, TAG_TRUSTED = 2, TIME_SIZE = 8, DIGEST_SIZE = SHA_DIGEST_LENGTH };

static const struct bytes magic = { "\xfe\xed\xfe\xed", 4 };

/* Reading past the end yields nothing, and leaves a mark. */
struct cursor {
    struct bytes rest;
    bool overran;
};

static struct bytes take(struct cursor *cursor, size_t size)
{
    cursor->overran |= size > cursor->rest.size;
    struct bytes taken = { cursor->rest.data, cursor->overran ? 0 : size };
    cursor->rest = bytes_after(cursor->rest, taken.size);
    return taken;
}

static uint32_t take_number(struct cursor *cursor, size_t width)
{
    struct bytes bytes = take(cursor, width);
    uint32_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | (uint8_t)bytes.data[i];
    return number;
}

static struct bytes take_counted(struct cursor *cursor, size_t width)
{
    return take(cursor, take_number(cursor, width));
}

static void take_certificate(struct cursor *cursor, struct jks *store)
{
    take_counted(cursor, 2); /* its type, "X.509" */
    size_t count = store->certificate_count++;
    if ((count & (count - 1)) == 0)
        store->certificates = xrealloc(store->certificates, 2 * count + 1, sizeof *store->certificates);
    store->certificates[count] = take_counted(cursor, 4);
}

static bool take_entry(struct cursor *cursor, struct jks *store, struct error *err)
{
    uint32_t tag = take_number(cursor, 4);
    take_counted(cursor, 2); /* its alias */
    take(cursor, TIME_SIZE);
    uint32_t certificates = 1;
    if (tag == TAG_KEY) {
        store->wrapped_key = take_counted(cursor, 4);
        store->key_count++;
        certificates = take_number(cursor, 4);
    } else if (tag != TAG_TRUSTED && !cursor->overran) {
        return error_set(err, "the JKS store is damaged: it has an entry of the unknown kind %u", tag);
    }
    for (; certificates && !cursor->overran; certificates--)
        take_certificate(cursor, store);
    return true;
}

bool jks_has_magic(struct bytes file)
{
    return bytes_equal(take(&(struct cursor){ file }, magic.size), magic);
}

bool jks_parse(struct bytes file, struct jks *store, struct error *err)
{
    *store = (struct jks){ 0 };
    struct cursor cursor = { file };
    take(&cursor, magic.size);
    uint32_t version = take_number(&cursor, 4);
    if (version != VERSION && !cursor.overran)
        return error_set(err, "expected a JKS store of version %d, found version %u", VERSION, version);
    for (uint32_t entries = take_number(&cursor, 4); entries && !cursor.overran; entries--)
        if (!take_entry(&cursor, store, err))
            return false;
    take(&cursor, DIGEST_SIZE);
    return (!cursor.overran && !cursor.rest.size) ||
           error_set(err, "the JKS store is damaged: it is %s than its entries", cursor.overran ? "shorter" : "longer");
}

void jks_free(struct jks *store)
{
    free(store->certificates);
    *store = (struct jks){ 0 };
}

/* SHA-1 over the password in UTF-16BE, and then two runs of bytes. */
static void digest_with(const char *password, struct bytes first, struct bytes second, char digest[DIGEST_SIZE])
{
    EVP_MD_CTX *context = allocated(EVP_MD_CTX_new());
    EVP_DigestInit(context, EVP_sha1());
    ASN1_STRING *wide = NULL;
    if (ASN1_mbstring_copy(&wide, (const unsigned char *)password, -1, MBSTRING_UTF8, B_ASN1_BMPSTRING) > 0)
        EVP_DigestUpdate(context, ASN1_STRING_get0_data(wide), (size_t)ASN1_STRING_length(wide));
    ASN1_STRING_clear_free(wide);
    EVP_DigestUpdate(context, first.data, first.size);
    EVP_DigestUpdate(context, second.data, second.size);
    EVP_DigestFinal(context, (unsigned char *)digest, NULL);
    EVP_MD_CTX_free(context);
}

bool jks_has_password(struct bytes file, const char *password)
{
    if (file.size < DIGEST_SIZE)
        return false;
    struct bytes body = { file.data, file.size - DIGEST_SIZE };
    char digest[DIGEST_SIZE];
    digest_with(password, bytes_of("Mighty Aphrodite"), body, digest);
    return memcmp(digest, body.data + body.size, DIGEST_SIZE) == 0;
}

/* `sealed` is a salt, the key under a chain of digests, and a digest of the plain key. */
static bool unseal(struct bytes sealed, const char *password, struct buffer *key)
{
    size_t size = sealed.size - 2 * DIGEST_SIZE;
    char *plain = buffer_reserve(key, size);
    char digest[DIGEST_SIZE];
    memcpy(digest, sealed.data, DIGEST_SIZE);
    for (size_t i = 0; i < size; i++) {
        if (i % DIGEST_SIZE == 0)
            digest_with(password, (struct bytes){ digest, DIGEST_SIZE }, bytes_of(""), digest);
        plain[i] = sealed.data[DIGEST_SIZE + i] ^ digest[i % DIGEST_SIZE];
    }
    key->size += size;
    digest_with(password, (struct bytes){ plain, size }, bytes_of(""), digest);
    return memcmp(digest, sealed.data + DIGEST_SIZE + size, DIGEST_SIZE) == 0;
}

bool jks_unwrap_key(struct bytes wrapped, const char *password, struct buffer *key, struct error *err)
{
    const unsigned char *der = (const unsigned char *)wrapped.data;
    X509_SIG *envelope = d2i_X509_SIG(NULL, &der, (long)wrapped.size);
    struct bytes sealed = { 0 };
    if (envelope) {
        const ASN1_OCTET_STRING *contents = NULL;
        X509_SIG_get0(envelope, NULL, &contents);
        sealed = (struct bytes){ (const char *)ASN1_STRING_get0_data(contents), (size_t)ASN1_STRING_length(contents) };
    }
    bool ok = sealed.size > 2 * DIGEST_SIZE || error_set(err, "the JKS store is damaged: its key cannot be read");
    ok = ok && (unseal(sealed, password, key) ||
                error_set(err, "the password is wrong for the key in this JKS store; the key and the store must have "
                               "the same one (keytool -keypasswd)"));
    X509_SIG_free(envelope);
    return ok;
}
