#include "gateway/hdfs/options.h"

#include <curl/curl.h>
#include <pwd.h>
#include <unistd.h>

#define API_PREFIX "/webhdfs/v1"

static const struct option_spec kerberos_specs[] = {
    { "keytab", OPTION_PATH, offsetof(struct hdfs_kerberos_options, keytab), .names_file = true,
      .help = "The keytab. It is read again whenever a ticket is renewed." },
    { "principal", OPTION_TEXT, offsetof(struct hdfs_kerberos_options, principal),
      .help = "Who to log in as. The default is the keytab's first principal." },
    { 0 },
};

const struct option_spec hdfs_option_specs[] = {
    { "url", OPTION_LIST, offsetof(struct hdfs_options, urls), .required = true,
      .help = "The web address of each NameNode, such as http://namenode:9870. The active one is found." },
    { "user_name", OPTION_TEXT, offsetof(struct hdfs_options, user_name),
      .help = "For simple authentication. The default is the user that wavegate runs as." },
    { "kerberos", OPTION_GROUP, offsetof(struct hdfs_options, kerberos), .group = kerberos_specs,
      .help = "Authenticate with Kerberos." },
    TLS_OPTION(offsetof(struct hdfs_options, tls), "For https addresses: whom to trust, and a client certificate."),
    { 0 },
};

/* "" if the URL lacks the part. */
static const char *url_part(CURLU *url, CURLUPart part, struct arena *arena)
{
    char *text = NULL;
    curl_url_get(url, part, &text, 0);
    const char *copy = arena_copy(arena, bytes_of(text ? text : ""));
    curl_free(text);
    return copy;
}

static const char *http_scheme(const char *scheme)
{
    if (strcmp(scheme, "http") == 0 || strcmp(scheme, "webhdfs") == 0)
        return "http";
    return strcmp(scheme, "https") == 0 || strcmp(scheme, "swebhdfs") == 0 ? "https" : NULL;
}

static const char *api_prefix(const char *path, struct arena *arena)
{
    const char *api = strstr(path, API_PREFIX);
    size_t size = api ? (size_t)(api - path) : strlen(path);
    while (size && path[size - 1] == '/')
        size--;
    return arena_format(arena, "%.*s" API_PREFIX, (int)size, path);
}

static bool parse_url(const char *text, struct arena *arena, struct name_node *node)
{
    CURLU *url = allocated(curl_url());
    bool ok = curl_url_set(url, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK;
    const char *scheme = http_scheme(url_part(url, CURLUPART_SCHEME, arena));
    const char *port = url_part(url, CURLUPART_PORT, arena);
    ok = ok && scheme && !*url_part(url, CURLUPART_USER, arena) && !*url_part(url, CURLUPART_QUERY, arena);
    if (ok) {
        node->host = url_part(url, CURLUPART_HOST, arena);
        node->origin = arena_format(arena, "%s://%s%s%s", scheme, node->host, *port ? ":" : "", port);
        node->prefix = api_prefix(url_part(url, CURLUPART_PATH, arena), arena);
    }
    curl_url_cleanup(url);
    return ok;
}

static bool check_urls(struct hdfs_options *options, const struct section *section, struct error *err)
{
    struct arena *arena = section_arena(section);
    options->name_nodes = arena_calloc(arena, options->urls.count + 1, sizeof *options->name_nodes);
    for (size_t i = 0; i < options->urls.count; i++) {
        struct name_node *node = &options->name_nodes[i];
        if (!parse_url(options->urls.items[i], arena, node))
            return section_error(
                section, "url", err,
                "expected a NameNode's web address with no user or query, such as http://namenode:9870 "
                "or https://namenode:9871; hdfs:// and its port 8020 are another protocol");
        if (options->tls.enabled && !has_prefix(node->origin, "https:"))
            return section_error(section, "tls", err, "is set, but %s is not an https address", node->origin);
    }
    return options->urls.count || section_error(section, "url", err, "cannot be empty");
}

static bool check_login(struct hdfs_options *options, const struct section *section, struct error *err)
{
    const char *keytab = options->kerberos.keytab;
    if (!keytab && section_has(section, "kerberos"))
        return section_error(section, "kerberos", err, "needs a keytab");
    if (keytab && options->user_name)
        return section_error(section, "user_name", err, "cannot be set with kerberos, whose principal is the user");
    if (keytab && access(keytab, R_OK) != 0)
        return error_errno(err, "cannot read %s", keytab) ||
               section_error(section, "kerberos.keytab", err, "%s", err->text);
    if (keytab || options->user_name)
        return true;
    const struct passwd *user = getpwuid(geteuid());
    options->user_name = user ? arena_copy(section_arena(section), bytes_of(user->pw_name)) : NULL;
    return user || section_error(section, "user_name", err, "is needed, since the user that wavegate runs as has none");
}

bool hdfs_options_check(struct hdfs_options *options, const struct section *section, struct error *err)
{
    return check_urls(options, section, err) && check_login(options, section, err) &&
           tls_options_load(&options->tls, section, "tls", err);
}

bool hdfs_path_check(const char *path, const struct section *section, const char *key, struct error *err)
{
    if (!path)
        return true;
    char *padded = xformat("/%s/", path);
    bool is_valid =
        *path && !strchr(path, ':') && !strstr(path, "//") && !strstr(padded, "/./") && !strstr(padded, "/../");
    free(padded);
    return is_valid || section_error(section, key, err,
                                     "expected a path in HDFS such as /data/trades, with no scheme or colon and no "
                                     "empty, . or .. part; found \"%s\"",
                                     path);
}
