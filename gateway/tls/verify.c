#include "gateway/tls/verify.h"

#include <openssl/x509.h>

bool tls_expect_name(X509_VERIFY_PARAM *parameters, const char *name)
{
    if (X509_VERIFY_PARAM_set1_ip_asc(parameters, name))
        return false;
    X509_VERIFY_PARAM_set1_host(parameters, name, 0);
    return true;
}

bool tls_verify_error(long result, const char *name, const char *trust_option, struct error *err)
{
    switch (result) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
        return error_set(err, "its certificate has expired; renew it, or check this machine's clock");
    case X509_V_ERR_CERT_NOT_YET_VALID:
        return error_set(err, "its certificate is not valid yet; check this machine's clock");
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
        return error_set(err,
                         "its certificate is for another host than %s; use the name that is in the certificate, "
                         "as the host or as server_name",
                         name);
    default:
        return error_set(err, "its certificate is not trusted (%s); add its authority to %s",
                         X509_verify_cert_error_string(result), trust_option);
    }
}
