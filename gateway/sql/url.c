/* Turns each kind of URL into what its driver takes. */
#include <event2/http.h>
#include <libpq-fe.h>
#include <strings.h>

#include "gateway/sql/driver.h"

/* What becomes of a JDBC driver's parameter. Those that are not listed only tune that driver, and are left out. */
struct jdbc_parameter {
    const char *name;
    const char *value;   /* the only one that this entry is for; or NULL for any */
    const char *setting; /* a key, or with a `value` the whole setting; NULL if it is refused */
};

static const struct jdbc_parameter postgres_parameters[] = {
    { "user", NULL, "user" },
    { "password", NULL, "password" },
    { "ssl", "true", "sslmode=verify-full" },
    { "ssl", "", "sslmode=verify-full" },
    { "sslmode", NULL, "sslmode" },
    { "sslcert", NULL, "sslcert" },
    { "sslkey", NULL, "sslkey" },
    { "sslpassword", NULL, "sslpassword" },
    { "sslrootcert", NULL, "sslrootcert" },
    { "gssEncMode", NULL, "gssencmode" },
    { "channelBinding", NULL, "channel_binding" },
    { "kerberosServerName", NULL, "krbsrvname" },
    { "options", NULL, "options" },
    { "currentSchema", NULL, "options=-csearch_path%3D" },
    { "targetServerType", "primary", "target_session_attrs=primary" },
    { "targetServerType", "master", "target_session_attrs=primary" },
    { "targetServerType", "secondary", "target_session_attrs=standby" },
    { "targetServerType", "preferSecondary", "target_session_attrs=prefer-standby" },
    { "sslfactory" },
    { 0 },
};

/* Whatever asks for TLS gets it verified: Connector/ODBC insists on TLS in no other way. */
static const struct jdbc_parameter mysql_parameters[] = {
    { "user", NULL, "UID" },
    { "password", NULL, "PWD" },
    { "localSocket", NULL, "SOCKET" },
    { "serverSslCert", NULL, "SSLCA" },
    { "useSSL", "true", "FORCETLS=1;SSLVERIFY=1" },
    { "requireSSL", "true", "FORCETLS=1;SSLVERIFY=1" },
    { "sslMode", "disable", "FORCETLS=0" },
    { "sslMode", "disabled", "FORCETLS=0" },
    { "sslMode", "preferred", "FORCETLS=0" },
    { "sslMode", "", "FORCETLS=0" },
    { "sslMode", NULL, "FORCETLS=1;SSLVERIFY=1;SSLMODE" },
    { "trustCertificateKeyStoreUrl" },
    { "clientCertificateKeyStoreUrl" },
    { "trustStore" },
    { "keyStore" },
    { 0 },
};

typedef void add_setting_fn(struct buffer *out, const struct jdbc_parameter *parameter, const char *value);

static bool skip_prefix(const char **text, const char *prefix)
{
    bool has_it = strncasecmp(*text, prefix, strlen(prefix)) == 0;
    *text += has_it ? strlen(prefix) : 0;
    return has_it;
}

static bool translate_parameters(char *query, const struct jdbc_parameter *known, add_setting_fn *add,
                                 struct buffer *out, struct error *err)
{
    for (char *written; (written = strsep(&query, "&"));) {
        const char *name = strsep(&written, "=");
        char *value = allocated(evhttp_uridecode(written ? written : "", true, NULL));
        const struct jdbc_parameter *found = known;
        while (found->name &&
               (strcasecmp(found->name, name) != 0 || (found->value && strcasecmp(found->value, value) != 0)))
            found++;
        if (found->setting)
            add(out, found, value);
        free(value);
        if (found->name && !found->setting)
            return error_set(err, "%s only works in Java; name the certificates' PEM files instead", found->name);
    }
    return true;
}

static void add_postgres_setting(struct buffer *out, const struct jdbc_parameter *parameter, const char *value)
{
    char *encoded = allocated(evhttp_uriencode(parameter->value ? "" : value, -1, false));
    buffer_printf(out, "%s%s%s%s", strchr(buffer_text(out), '?') ? "&" : "?", parameter->setting,
                  strchr(parameter->setting, '=') ? "" : "=", encoded);
    free(encoded);
}

static const char *postgres_setting(const PQconninfoOption *settings, const char *keyword, const char *fallback)
{
    while (strcmp(settings->keyword, keyword) != 0)
        settings++;
    return settings->val ? settings->val : fallback;
}

/* The database's name is shown in messages, so a password must not pass for a part of it. */
static bool has_plain_database(const char *url)
{
    const char *host = strstr(url, "//");
    const char *name = host ? host + 2 + strcspn(host + 2, "/?") : url;
    return strcspn(name, "@;") >= strcspn(name, "?");
}

static bool use_postgres(struct sql_options *options, const char *url, struct arena *arena, struct error *err)
{
    PQconninfoOption *settings = PQconninfoParse(url, NULL);
    /* Half a password would pass for the port, the host or the database. */
    const char *port = settings ? postgres_setting(settings, "port", "5432") : "";
    const char *host = settings ? postgres_setting(settings, "host", "") : "";
    bool is_valid = settings && !port[strspn(port, "0123456789,")] && !strchr(host, '@') && has_plain_database(url);
    options->driver = &sql_postgres_driver;
    options->address = arena_copy(arena, bytes_of(url));
    if (is_valid)
        options->label = arena_format(arena, "postgresql://%s:%s/%s", host, port,
                                      options->database ? options->database : postgres_setting(settings, "dbname", ""));
    PQconninfoFree(settings);
    return is_valid ||
           error_set(err, "expected postgresql://USER@HOST:PORT/DATABASE?NAME=VALUE, with libpq's names and "
                          "with special characters as %%XX");
}

static bool use_jdbc_postgres(struct sql_options *options, char *rest, struct arena *arena, struct error *err)
{
    const char *place = strsep(&rest, "?");
    struct buffer url = { 0 };
    buffer_printf(&url, "postgresql:%s%s", *place == '/' ? "" : "//localhost/", place);
    bool is_valid = translate_parameters(rest, postgres_parameters, add_postgres_setting, &url, err) &&
                    use_postgres(options, buffer_text(&url), arena, err);
    buffer_free(&url);
    return is_valid;
}

static bool use_sqlite(struct sql_options *options, const char *path, const char *folder, struct arena *arena,
                       struct error *err)
{
    skip_prefix(&path, "file:");
    skip_prefix(&path, "//");
    if (!*path || *path == ':')
        return error_set(err, "expected the path of a file after sqlite:");
    options->driver = &sql_sqlite_driver;
    options->address = *path == '/' ? path : arena_format(arena, "%s/%s", folder, path);
    options->label = arena_format(arena, "sqlite:%s", options->address);
    return true;
}

/* Appends ";key={value}" to an ODBC connection string, unless the value is NULL. */
static void odbc_add_setting(struct buffer *settings, const char *key, const char *value)
{
    if (!value)
        return;
    buffer_printf(settings, "%s%s={", settings->size && settings->data[settings->size - 1] != ';' ? ";" : "", key);
    for (; *value; value++)
        buffer_append(settings, *value == '}' ? "}}" : value, *value == '}' ? 2 : 1);
    buffer_append_byte(settings, '}');
}

/* The size of the setting at the start of a connection string. Between braces a semicolon ends nothing. */
static size_t odbc_setting_size(const char *text)
{
    const char *at = text + strcspn(text, "=;");
    if (at[0] == '=' && at[1 + strspn(at + 1, " ")] == '{')
        while (*at && (at[0] != '}' || at[1] == '}'))
            at += *at == '}' ? 2 : 1;
    return (size_t)(at - text) + strcspn(at, ";");
}

static bool has_key(const char *setting, const char *const *keys)
{
    setting += strspn(setting, " ");
    size_t size = strcspn(setting, "= ;");
    while (*keys && (strlen(*keys) != size || strncasecmp(*keys, setting, size) != 0))
        keys++;
    return *keys;
}

static bool use_odbc(struct sql_options *options, const char *text, struct arena *arena)
{
    static const char *const place_keys[] = { "DSN",      "SERVER", "HOSTNAME", "PORT", "SOCKET",
                                              "DATABASE", "DB",     "DBQ",      NULL };
    static const char *const user_keys[] = { "UID", "USER", NULL };
    static const char *const password_keys[] = { "PWD", "PASSWORD", NULL };
    struct buffer settings = { 0 };
    struct buffer label = { 0 };
    for (size_t size; *text; text += size + (text[size] == ';')) {
        size = odbc_setting_size(text);
        if (has_key(text, place_keys))
            buffer_printf(&label, "%s%.*s", label.size ? ";" : "", (int)size, text);
        if (size && !(options->user_name && has_key(text, user_keys)) &&
            !(options->password && has_key(text, password_keys)))
            buffer_printf(&settings, "%s%.*s;", memchr(text, '=', size) ? "" : "DSN=", (int)size, text);
    }
    odbc_add_setting(&settings, "UID", options->user_name);
    odbc_add_setting(&settings, "PWD", options->password);
    options->driver = &sql_odbc_driver;
    options->address = arena_copy(arena, buffer_bytes(&settings));
    options->label = arena_format(arena, "odbc:%s", buffer_text(&label));
    buffer_free(&settings);
    buffer_free(&label);
    return true;
}

static void add_mysql_setting(struct buffer *out, const struct jdbc_parameter *parameter, const char *value)
{
    if (parameter->value)
        buffer_printf(out, ";%s", parameter->setting);
    else
        odbc_add_setting(out, parameter->setting, value);
}

static bool use_jdbc_mysql(struct sql_options *options, char *rest, struct arena *arena, struct error *err)
{
    const char *url = strsep(&rest, "?");
    struct evhttp_uri *place = evhttp_uri_parse_with_flags(url, EVHTTP_URI_NONCONFORMANT);
    struct buffer settings = { 0 };
    bool is_valid =
        (place && evhttp_uri_get_host(place) && !evhttp_uri_get_userinfo(place) && has_plain_database(url)) ||
        error_set(err, "expected jdbc:mariadb://HOST:PORT/DATABASE?user=NAME, with one host");
    if (is_valid) {
        const char *path = evhttp_uri_get_path(place);
        int port = evhttp_uri_get_port(place);
        buffer_printf(&settings, "DRIVER={MariaDB Unicode};PORT=%d", port < 0 ? 3306 : port);
        odbc_add_setting(&settings, "SERVER", evhttp_uri_get_host(place));
        odbc_add_setting(&settings, "DATABASE", *path && path[1] ? path + 1 : NULL);
        is_valid = translate_parameters(rest, mysql_parameters, add_mysql_setting, &settings, err) &&
                   use_odbc(options, buffer_text(&settings), arena);
    }
    if (place)
        evhttp_uri_free(place);
    buffer_free(&settings);
    return is_valid;
}

bool sql_url_parse(struct sql_options *options, const char *folder, struct arena *arena, struct error *err)
{
    const char *rest = options->url;
    bool is_jdbc = skip_prefix(&rest, "jdbc:");
    if (skip_prefix(&rest, "odbc:"))
        return use_odbc(options, rest, arena);
    if (skip_prefix(&rest, "sqlite:"))
        return use_sqlite(options, arena_copy(arena, (struct bytes){ rest, strcspn(rest, is_jdbc ? "?" : "") }), folder,
                          arena, err);
    if (skip_prefix(&rest, "postgresql:") || skip_prefix(&rest, "postgres:"))
        return is_jdbc ? use_jdbc_postgres(options, arena_copy(arena, bytes_of(rest)), arena, err)
                       : use_postgres(options, arena_format(arena, "postgresql:%s", rest), arena, err);
    if (skip_prefix(&rest, "mariadb:") || skip_prefix(&rest, "mysql:"))
        return use_jdbc_mysql(options, arena_copy(arena, bytes_of(rest)), arena, err);
    return error_set(err,
                     "expected postgresql://..., sqlite:PATH, odbc:CONNECTION-STRING, or a jdbc: URL for PostgreSQL, "
                     "SQLite, MariaDB or MySQL; other databases go through odbc:");
}
