/* Checking a peer's certificate, and saying why it failed. */
#pragma once

#include <openssl/x509_vfy.h>

#include "codec/base/error.h"

/* Requires the certificate to be for `name`, a host name or an address. Returns true for a host name. */
bool tls_expect_name(X509_VERIFY_PARAM *parameters, const char *name);

/* Explains one of OpenSSL's X509_V_ERR_ results. `name` is the one expected, and `trust_option` the option that lists
 * the authorities. Returns false. */
bool tls_verify_error(long result, const char *name, const char *trust_option, struct error *err);
