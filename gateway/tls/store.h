/* Certificates and keys from a file in PEM, DER, PKCS#12 or JKS, told apart by content, as PEM text in memory. */
#pragma once

#include "codec/base/arena.h"
#include "codec/base/error.h"

/* NUL-terminated PEM, which OpenSSL, libcurl and librdkafka all take. Each is NULL if it was not configured. */
struct tls_material {
    const char *trusted;     /* NULL: the system's authorities */
    const char *certificate; /* our own, then its issuers */
    const char *key;         /* not encrypted */
};

/* Each fills its part of `material` from `arena`. A password may be NULL. Errors name the file. */
MUST_CHECK bool tls_load_trusted(const char *path, const char *password, struct arena *arena,
                                 struct tls_material *material, struct error *err);

/* `key_path` is NULL if the key is in the certificate's file. */
MUST_CHECK bool tls_load_identity(const char *path, const char *key_path, const char *password, struct arena *arena,
                                  struct tls_material *material, struct error *err);
