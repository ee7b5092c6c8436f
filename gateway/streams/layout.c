#include "gateway/streams/layout.h"

#include <stdio.h>
#include <strings.h>

#include "codec/spl_text/faults.h"
#include "codec/stream/charset.h"
#include "gateway/streams/spl_schema.h"

/* The name that Streams' own JSON operators give it. */
static const char json_tuple[] = "tuple<rstring jsonString>";

static const struct format *const codecs[] = { &format_spl_bin, &format_spl_csv, &format_spl_txt,
                                               &format_line,    &format_block,   &format_json };

static const char *operator_format(enum link_format kind)
{
    return link_format_names[kind == LINK_FORMAT_JSON ? LINK_FORMAT_LINE : kind];
}

static void set_kind(struct link_layout *layout, enum link_format kind)
{
    layout->kind = kind;
    layout->format = codecs[kind];
}

struct link_layout layout_as_configured(const struct link_options *options, struct schema *schema)
{
    const struct wire_options *wire = &options->wire;
    struct link_layout layout = {
        .options = { .punctuations = wire->punctuations,
                     .delay_field = wire->has_delay_field,
                     .unquoted_strings = !wire->quote_strings,
                     .for_streams = true,
                     .separator = wire->separator[0],
                     .block_size = (size_t)wire->block_size },
        .packing = wire->packing,
        .schema = schema,
    };
    set_kind(&layout, wire->format);
    if (wire->eol_marker)
        snprintf(layout.options.eol_marker, sizeof layout.options.eol_marker, "%s", wire->eol_marker);
    return layout;
}

struct wire_format layout_as_offer(const struct link_layout *layout)
{
    struct error never;
    struct wire_format offer = {
        .punctuations = layout->kind == LINK_FORMAT_BIN && layout->options.punctuations,
        .delay_field = layout->options.delay_field,
        .schema = layout->kind == LINK_FORMAT_JSON ? schema_parse(bytes_of(json_tuple), &never)
                                                   : schema_retain(layout->schema),
    };
    snprintf(offer.format, sizeof offer.format, "%s", operator_format(layout->kind));
    if (layout->packing.compression)
        snprintf(offer.compression, sizeof offer.compression, "%s", compression_names[layout->packing.compression]);
    if (layout->packing.encoding)
        snprintf(offer.encoding, sizeof offer.encoding, "%s", layout->packing.encoding);
    return offer;
}

static bool check_spl_types(const struct schema *schema, struct error *err)
{
    if (type_check_spl(schema->tuple, err))
        return true;
    struct error ignored;
    struct schema *nearest = spl_schema_for(schema, &ignored);
    if (nearest && !schema_equal(nearest, schema))
        error_set(
            err, "the schema has types that SPL lacks (date, time, datetime or decimal(p,s)); the nearest in SPL is %s",
            nearest->text);
    schema_release(nearest);
    return false;
}

static bool codec_can_carry(const struct link_layout *layout, bool sends, struct error *err)
{
    struct encoder *encoder = sends ? encoder_new(layout->format, layout->schema, &layout->options, err) : NULL;
    struct decoder *decoder = sends ? NULL : decoder_new(layout->format, layout->schema, &layout->options, err);
    bool is_planned = encoder || decoder;
    encoder_free(encoder);
    decoder_release(decoder);
    return is_planned;
}

bool layout_check(const struct link_layout *layout, const struct link_options *options, struct error *err)
{
    if (layout->schema && layout->kind != LINK_FORMAT_JSON && !check_spl_types(layout->schema, err))
        return false;
    if (options->sends && !spl_text_check_streams_can_read(layout->format, layout->schema, &layout->options, err))
        return false;
    if (!options->sends && layout->kind == LINK_FORMAT_BLOCK && !layout->options.block_size)
        return error_set(err, "format block marks no ends, so it needs block_size");
    return packing_check(&layout->packing, layout->format, err) &&
           (!layout->schema || codec_can_carry(layout, options->sends, err));
}

bool layout_can_offer(const struct link_layout *layout, const struct link_options *options, struct error *err)
{
    return !options->listens || !options->confirm_wire_format || layout->kind == LINK_FORMAT_JSON ||
           handshake_can_offer(layout->schema, err);
}

static int find_word(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++)
        if (strcmp(words[i], word) == 0)
            return i;
    return -1;
}

static bool take_format(const struct wire_options *wire, const struct wire_format *offer, struct link_layout *layout,
                        struct error *err)
{
    if (wire->format_is_fixed)
        return strcmp(offer->format, operator_format(wire->format)) == 0 ||
               error_set(err, "expected format %s, but the operator has format: %s", operator_format(wire->format),
                         offer->format);
    int kind = find_word(link_format_names, offer->format);
    if (kind < 0 || kind == LINK_FORMAT_JSON)
        return error_set(err, "the operator has the unknown format %s", offer->format);
    set_kind(layout, (enum link_format)kind);
    return true;
}

static bool take_packing(const struct wire_options *wire, const struct wire_format *offer, struct packing *packing,
                         struct error *err)
{
    const char *compression = offer->compression[0] ? offer->compression : compression_names[COMPRESSION_NONE];
    int found = find_word(compression_names, compression);
    if (found < 0)
        return error_set(err, "the operator has the unknown compression %s", compression);
    if (wire->compression_is_fixed && found != (int)packing->compression)
        return error_set(err, "expected compression %s, but the operator has compression: %s",
                         compression_names[packing->compression], compression);

    const char *encoding = offer->encoding[0] ? offer->encoding : "UTF-8", *wanted = packing->encoding;
    if (wanted && strcasecmp(wanted, encoding) != 0 && !(charset_is_utf8(wanted) && charset_is_utf8(encoding)))
        return error_set(err, "expected encoding %s, but the operator has encoding: %s", wanted, encoding);
    *packing = (struct packing){ (enum compression)found, offer->encoding[0] ? offer->encoding : NULL };
    return true;
}

static const char *boolean_word(bool value)
{
    return value ? "true" : "false";
}

/* An offer of csv or txt never says whether it has punctuations. */
static bool take_framing(const struct wire_options *wire, const struct wire_format *offer, struct link_layout *layout,
                         struct error *err)
{
    bool punctuations = layout->kind == LINK_FORMAT_BIN
                            ? offer->punctuations
                            : link_format_has_tuples(layout->kind) && wire->punctuations_fixed_by && wire->punctuations;
    if (wire->punctuations_fixed_by && punctuations != wire->punctuations)
        return error_set(err,
                         "the configuration has %s, but the operator's writePunctuations or readPunctuations is %s",
                         wire->punctuations_fixed_by, boolean_word(punctuations));
    if (wire->delay_field_is_fixed && offer->delay_field != wire->has_delay_field)
        return error_set(err, "the configuration has has_delay_field: %s, but the operator's hasDelayField is %s",
                         boolean_word(wire->has_delay_field), boolean_word(offer->delay_field));
    layout->options.punctuations = punctuations;
    layout->options.delay_field = offer->delay_field;
    return true;
}

/* With json the operator sees only lines, and its schema says nothing of what they hold. */
static bool take_schema(const struct wire_format *offer, struct link_layout *layout, struct error *err)
{
    if (layout->kind == LINK_FORMAT_JSON)
        return true;
    if (layout->schema && !schema_equal(offer->schema, layout->schema))
        return error_set(err,
                         "the operator's schema is not the configured one (correct schema, or remove it to take the "
                         "operator's): expected %.280s, found %.280s",
                         layout->schema->text, offer->schema->text);
    layout->schema = offer->schema;
    return true;
}

bool layout_from_offer(const struct link_options *options, struct schema *schema, const struct wire_format *offer,
                       struct link_layout *layout, struct error *err)
{
    const struct wire_options *wire = &options->wire;
    *layout = layout_as_configured(options, schema);
    return take_format(wire, offer, layout, err) && take_packing(wire, offer, &layout->packing, err) &&
           take_framing(wire, offer, layout, err) && take_schema(offer, layout, err) &&
           layout_check(layout, options, err);
}
