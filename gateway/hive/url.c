#include "gateway/hive/url.h"

#include <strings.h>

#include "codec/base/ascii.h"

#define SCHEME "jdbc:hive2://"

static bool consists_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

static bool choose(const char *name, const char *value, const char *no, const char *yes, bool *out, struct error *err)
{
    *out = strcasecmp(value, yes) == 0;
    return *out || strcasecmp(value, no) == 0 || error_set(err, "%s must be %s or %s", name, no, yes);
}

static const char **text_parameter(struct hive_url *url, const char *name)
{
    const struct {
        const char *name;
        const char **text;
    } parameters[] = {
        { "httpPath", &url->http_path },
        { "user", &url->user_name },
        { "password", &url->password },
        { "sslTrustStore", &url->trust_store },
        { "trustStorePassword", &url->trust_store_password },
    };
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        if (strcasecmp(name, parameters[i].name) == 0)
            return parameters[i].text;
    return NULL;
}

static bool take_parameter(struct hive_url *url, const char *name, const char *value, struct error *err)
{
    const char **text = text_parameter(url, name);
    if (text) {
        *text = value;
        return true;
    }
    if (strcasecmp(name, "transportMode") == 0)
        return choose(name, value, "binary", "http", &url->uses_http, err);
    if (strcasecmp(name, "ssl") == 0)
        return choose(name, value, "false", "true", &url->uses_tls, err);
    if (strcasecmp(name, "auth") == 0)
        return choose(name, value, "none", "noSasl", &url->skips_sasl, err);
    if (strcasecmp(name, "principal") == 0)
        return error_set(err, "Kerberos is not supported for Hive; use an address that takes a user and a password");
    return error_set(err,
                     "the parameter %.40s is not supported; those that are: transportMode, httpPath, auth, user, "
                     "password, ssl, sslTrustStore, trustStorePassword",
                     name);
}

/* With a prefix, the pairs are settings for the session. */
static bool take_pairs(char *pairs, const char *prefix, struct arena *arena, struct hive_url *url, struct error *err)
{
    for (char *value; (value = strsep(&pairs, ";"));) {
        const char *name = strsep(&value, "=");
        if (!*name && !value)
            continue;
        if (!value)
            return error_set(err, "expected NAME=VALUE between semicolons");
        if (prefix) {
            url->settings[2 * url->setting_count] = arena_format(arena, "%s%s", prefix, name);
            url->settings[2 * url->setting_count++ + 1] = value;
        } else if (!take_parameter(url, name, value, err)) {
            return false;
        }
    }
    return true;
}

static bool take_address(char *text, struct arena *arena, struct hive_url *url, struct error *err)
{
    bool is_ipv6 = *text == '[';
    text += is_ipv6;
    url->host = strsep(&text, is_ipv6 ? "]" : ":");
    url->port = url->uses_http ? "10001" : "10000";
    if (text && (*text || !is_ipv6))
        url->port = text + (is_ipv6 && *text == ':');
    url->address = arena_format(arena, is_ipv6 ? "[%s]:%s" : "%s:%s", url->host, url->port);
    long port = consists_of(url->port, DIGITS) ? strtol(url->port, NULL, 10) : 0;
    return (consists_of(url->host, is_ipv6 ? NAME_CHARACTERS ":" : NAME_CHARACTERS) && port > 0 &&
            port <= UINT16_MAX) ||
           error_set(err, "expected one server as HOST:PORT after " SCHEME);
}

bool hive_url_parse(const char *text, struct arena *arena, struct hive_url *url, struct error *err)
{
    if (strncasecmp(text, SCHEME, strlen(SCHEME)) != 0)
        return error_set(err, "expected an address such as " SCHEME "hive.example.com:10000/default");
    *url = (struct hive_url){ .http_path = "cliservice" };
    url->settings = arena_calloc(arena, 2 * strlen(text), sizeof *url->settings);
    char *variables = arena_copy(arena, bytes_of(text + strlen(SCHEME)));
    char *settings = strsep(&variables, "#");
    char *parameters = strsep(&settings, "?");
    char *database = strsep(&parameters, ";");
    char *address = strsep(&database, "/");
    url->database = database && *database ? database : "default";
    return take_pairs(parameters, NULL, arena, url, err) && take_pairs(settings, "set:hiveconf:", arena, url, err) &&
           take_pairs(variables, "set:hivevar:", arena, url, err) && take_address(address, arena, url, err);
}
