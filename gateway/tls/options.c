#include "gateway/tls/options.h"

#define AT(member) offsetof(struct tls_options, member)

const struct option_spec tls_option_specs[] = {
    { "enabled", OPTION_BOOLEAN, AT(enabled), .fallback = "true",
      .help = "`tls: true` is short for this, with the system's authorities." },
    { "ca_file", OPTION_PATH, AT(ca_file), .names_file = true,
      .help = "The authorities to trust, in place of the system's: PEM, PKCS#12 or JKS." },
    { "ca_password", OPTION_TEXT, AT(ca_password), .secret = true,
      .help = "For `ca_file`, if it differs from `password`." },
    { "certificate", OPTION_PATH, AT(certificate), .names_file = true,
      .help = "Our certificate with its chain: PEM, PKCS#12 or JKS." },
    { "key", OPTION_PATH, AT(key), .names_file = true, .help = "Its private key, if that is not in the same file." },
    { "password", OPTION_TEXT, AT(password), .secret = true, .help = "For an encrypted key or store." },
    { "server_name", OPTION_TEXT, AT(server_name),
      .help = "The name that the server's certificate must have, if it is not the host's." },
    { 0 },
};

bool tls_options_read_files(struct tls_options *options, struct arena *arena, const char **culprit, struct error *err)
{
    *culprit = "server_name";
    if (options->server_name && !*options->server_name)
        return error_set(err, "expected a host name; leave it out to use the host's");
    *culprit = "key";
    if (options->key && !options->certificate)
        return error_set(err, "a key needs its certificate");
    *culprit = "ca_file";
    const char *ca_password = options->ca_password ? options->ca_password : options->password;
    if (options->ca_file && !tls_load_trusted(options->ca_file, ca_password, arena, &options->material, err))
        return false;
    *culprit = "certificate";
    return !options->certificate ||
           tls_load_identity(options->certificate, options->key, options->password, arena, &options->material, err);
}

bool tls_options_load(struct tls_options *options, const struct section *section, const char *key, struct error *err)
{
    struct arena *arena = section_arena(section);
    const char *culprit = NULL;
    return !options->enabled || tls_options_read_files(options, arena, &culprit, err) ||
           section_error(section, arena_format(arena, "%s.%s", key, culprit), err, "%s", err->text);
}

void tls_options_keep(struct tls_options *tls, struct arena *arena)
{
    const char **texts[] = { &tls->ca_file,     &tls->ca_password, &tls->certificate,      &tls->key,
                             &tls->password,    &tls->server_name, &tls->material.trusted, &tls->material.certificate,
                             &tls->material.key };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*texts[i])
            *texts[i] = arena_copy(arena, bytes_of(*texts[i]));
}
