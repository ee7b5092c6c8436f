#include "gateway/registry/options.h"

#include <strings.h>

#define AT(member) offsetof(struct registry_options, member)

#define URL_OPTION                                                                                                  \
    {                                                                                                               \
        "url", OPTION_TEXT, AT(url),                                                                                \
            .help =                                                                                                 \
                "Such as `https://registry:8081`. Of several, with commas between, the next is tried on a failure." \
    }

static const struct option_spec access_specs[] = {
    { "user_name", OPTION_TEXT, AT(user_name), .help = "For basic authentication." },
    { "password", OPTION_TEXT, AT(password), .secret = true, .help = "Likewise." },
    TLS_OPTION(AT(tls), "For an https URL, if the system's authorities will not do or a client certificate is needed."),
    { 0 },
};

const struct option_spec registry_source_option_specs[] = {
    URL_OPTION,
    { NULL, OPTION_GROUP, 0, .group = access_specs },
    { 0 },
};

const struct option_spec registry_output_option_specs[] = {
    URL_OPTION,
    { NULL, OPTION_GROUP, 0, .group = access_specs },
    { "subject", OPTION_TEXT, AT(subject), .help = "The default is the topic's name and `-value`." },
    { "register", OPTION_BOOLEAN, AT(registers), .fallback = "true",
      .help = "Register the schema of the rows. With false, rows are written by the subject's latest version." },
    { 0 },
};

static bool starts_with(const char *url, const char *scheme)
{
    return strncasecmp(url, scheme, strlen(scheme)) == 0 && url[strlen(scheme)];
}

/* The URL is not quoted, as it may hold a password. */
static const char *url_fault(const char *url, const struct registry_options *options)
{
    if (!starts_with(url, "https://") && !starts_with(url, "http://"))
        return "expected a URL that starts with http:// or https://";
    if (strchr(url, '@'))
        return "credentials belong in user_name and password";
    if (strpbrk(url, "?#"))
        return "expected a URL with no query or fragment";
    return options->tls.enabled && starts_with(url, "http://") ? "tls is set, so the URL must start with https://"
                                                               : NULL;
}

static struct text_list split_urls(const char *text, struct arena *arena)
{
    struct text_list urls = { (const char **)arena_calloc(arena, strlen(text) + 1, sizeof *urls.items) };
    char *rest = arena_copy(arena, bytes_of(text));
    for (const char *url; (url = strsep(&rest, ", "));)
        if (*url)
            urls.items[urls.count++] = url;
    return urls;
}

static bool check_connection(struct registry_options *options, const struct section *section, struct error *err)
{
    for (size_t i = 0; i < options->urls.count; i++) {
        const char *fault = url_fault(options->urls.items[i], options);
        if (fault)
            return section_error(section, "schema_registry.url", err, "%s", fault);
    }
    if (options->password && !options->user_name)
        return section_error(section, "schema_registry.password", err, "needs user_name");
    return tls_options_load(&options->tls, section, "schema_registry.tls", err);
}

bool registry_options_check(struct registry_options *options, const struct format **format, const char *topic,
                            const struct section *section, struct error *err)
{
    if (!section_has(section, "schema_registry"))
        return *format != &format_avro ||
               section_error(section, "format", err, "an Avro message names its schema by id, so set schema_registry");
    if (section_has(section, "format") && *format != &format_avro)
        return section_error(section, "schema_registry", err, "applies only to avro, and format is %s",
                             (*format)->name);
    *format = &format_avro;
    options->urls = split_urls(options->url ? options->url : "", section_arena(section));
    if (!options->urls.count)
        return section_error(section, "schema_registry", err, "needs a url");
    if (!options->subject)
        options->subject = arena_format(section_arena(section), "%s-value", topic);
    if (!*options->subject)
        return section_error(section, "schema_registry.subject", err, "cannot be empty");
    return check_connection(options, section, err);
}
