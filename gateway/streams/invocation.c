#include "gateway/streams/invocation.h"

#include <inttypes.h>

#include "codec/base/ascii.h"
#include "gateway/streams/layout.h"
#include "gateway/streams/output_options.h"
#include "gateway/streams/source_options.h"

/* "bad-prices" becomes BadPrices. */
static void add_name(const char *name, struct buffer *out)
{
    for (bool starts_word = true; *name; name++) {
        bool is_kept = is_letter(*name) || is_digit(*name);
        if (is_kept)
            buffer_append_byte(out, starts_word && is_letter(*name) ? (char)(*name & ~0x20) : *name);
        starts_word = !is_kept;
    }
}

static void add_parameter(const char *name, const char *value, const char *remark, struct buffer *out)
{
    buffer_printf(out, "        %s: %s;%s%s\n", name, value, remark ? " // " : "", remark ? remark : "");
}

static void add_string(const char *name, const char *text, const char *remark, struct buffer *out)
{
    static const char *const escapes[] = {
        ['\t'] = "\\t", ['\n'] = "\\n", ['\r'] = "\\r", ['"'] = "\\\"", ['\\'] = "\\\\"
    };
    struct buffer literal = { 0 };
    buffer_append_byte(&literal, '"');
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < COUNT_OF(escapes) && escapes[*c])
            buffer_append_text(&literal, escapes[*c]);
        else
            buffer_printf(&literal, *c < ' ' ? "\\u%04x" : "%c", *c);
    }
    buffer_append_byte(&literal, '"');
    add_parameter(name, buffer_text(&literal), remark, out);
    buffer_free(&literal);
}

static void add_endpoint(const struct link_options *link, struct buffer *out)
{
    const char *host = link->address.host;
    add_parameter("role", link->listens ? "client" : "server", NULL, out);
    if (link->name.connection_name) {
        add_string("name", link->name.connection_name, NULL, out);
        return;
    }
    if (link->listens && (strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0))
        add_string("address", "GATEWAY-HOST", "the machine that runs wavegate", out);
    else if (link->listens)
        add_string("address", host, NULL, out);
    buffer_printf(out, "        port: %du;\n", (int)link->address.port);
}

static void add_format(const struct link_options *link, struct buffer *out)
{
    const struct wire_options *wire = &link->wire;
    add_parameter("format", link_format_names[wire->format == LINK_FORMAT_JSON ? LINK_FORMAT_LINE : wire->format],
                  wire->format == LINK_FORMAT_JSON ? "one JSON object in each" : NULL, out);
    if (wire->punctuations)
        add_parameter(link->sends ? "readPunctuations" : "writePunctuations", "true", NULL, out);
    if (link->confirm_wire_format)
        add_parameter("confirmWireFormat", "true", NULL, out);
    if (wire->has_delay_field)
        add_parameter("hasDelayField", "true", NULL, out);
    if (wire->packing.compression)
        add_parameter("compression", compression_names[wire->packing.compression], NULL, out);
    if (wire->packing.encoding)
        add_string("encoding", wire->packing.encoding, NULL, out);
    if (wire->separator[0] != ',')
        add_string("separator", wire->separator, NULL, out);
    if (wire->eol_marker)
        add_string("eolMarker", wire->eol_marker, NULL, out);
    if (!link->sends && !wire->quote_strings)
        add_parameter("quoteStrings", "false", NULL, out);
    if (link->sends && wire->format == LINK_FORMAT_BLOCK)
        buffer_printf(out, "        blockSize: %" PRId64 "u;\n", wire->block_size ? wire->block_size : 4096);
}

static void add_tls(const struct link_options *link, struct buffer *out)
{
    const struct tls_options *tls = &link->tls;
    if (!tls->enabled)
        return;
    add_string("sslProtocol", "TLSv1.2", "the lowest allowed", out);
    if (!link->listens || tls->ca_file)
        add_string("sslCertificateFile", "operator.pem", "the operator's chain and key", out);
    if (tls->certificate)
        add_string("sslCertificateAuthorityFile", "authority.pem", "who issued the gateway's certificate", out);
    if (tls->certificate && !link->listens)
        add_string("sslAuthenticateClient", "require", NULL, out);
}

static void add_parameters(const struct link_options *link, struct buffer *out)
{
    buffer_append_text(out, "{\n    param\n");
    add_endpoint(link, out);
    add_format(link, out);
    add_tls(link, out);
    add_parameter("reconnectionPolicy", "InfiniteRetry", NULL, out);
    if (link->sends) {
        add_parameter("parsing", "permissive", "or a connection that ends in mid-tuple stops the operator", out);
    } else {
        add_parameter("retryFailedSends", "true", "wait for the gateway, instead of discarding tuples", out);
        add_parameter("flush", "1u", "or a slow stream waits for 4 KiB; raise it for a fast one", out);
    }
    buffer_append_text(out, "}\n");
}

/* Appends the operator's tuple type, or else `unknown`. */
static void add_type(const struct link_options *link, struct schema *schema, const char *unknown, struct buffer *out)
{
    struct link_layout layout = layout_as_configured(link, schema);
    struct wire_format offer = layout_as_offer(&layout);
    buffer_append_text(out, offer.schema ? offer.schema->text : unknown);
    schema_release(offer.schema);
}

void invocation_for_source(const struct job_config *job, struct buffer *out)
{
    const struct streams_source_options *options = job->source.options;
    buffer_printf(out, "%s// The source of job %s. The type of Input: ", out->size ? "\n" : "", job->name);
    add_type(&options->link, job->source.schema, "any, as the handshake tells it", out);
    buffer_append_text(out, "\n() as To");
    add_name(job->name, out);
    buffer_append_text(out, " = TCPSink(Input)\n");
    add_parameters(&options->link, out);
}

static struct schema *tuple_schema(const struct output_config *output)
{
    const struct streams_output_options *options = output->options;
    struct error ignored;
    if (options->schema || !output->schema)
        return schema_retain(options->schema);
    return streams_output_schema_for(options, output->schema, &ignored);
}

void invocation_for_output(const struct job_config *job, const struct output_config *output, struct buffer *out)
{
    const struct streams_output_options *options = output->options;
    struct schema *schema = tuple_schema(output);
    buffer_printf(out, "%s// Output %s of job %s.%s\nstream<", out->size ? "\n" : "", output->name, job->name,
                  schema ? "" : " Its columns are not known before it runs.");
    add_type(&options->link, schema, "RowType", out);
    buffer_append_text(out, "> From");
    add_name(job->name, out);
    add_name(output->name, out);
    buffer_append_text(out, " = TCPSource()\n");
    add_parameters(&options->link, out);
    schema_release(schema);
}
