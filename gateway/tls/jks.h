/* Java's own key store format. It sees only bytes, and checks every length before it trusts it. */
#pragma once

#include "codec/base/buffer.h"
#include "codec/base/error.h"

/* Views into the file. */
struct jks {
    struct bytes *certificates; /* DER, of trusted entries and of keys' chains alike */
    size_t certificate_count;
    struct bytes wrapped_key; /* the last one */
    size_t key_count;
};

bool jks_has_magic(struct bytes file);

/* Call jks_free afterwards, whatever the result. */
MUST_CHECK bool jks_parse(struct bytes file, struct jks *store, struct error *err);
void jks_free(struct jks *store);

/* Whether the file's closing digest is the one that this password gives. */
bool jks_has_password(struct bytes file, const char *password);

/* Appends the key as PKCS#8. */
MUST_CHECK bool jks_unwrap_key(struct bytes wrapped, const char *password, struct buffer *key, struct error *err);
