#include "codec/stream/charset.h"
#include "codec/stream/packing.h"

struct packer {
    struct charset *charset;
    struct compressor *compressor;
    struct buffer gathered; /* for the compressor */
    bool has_begun;
};

bool packing_check(const struct packing *packing, const struct format *format, struct error *err)
{
    if (charset_is_utf8(packing->encoding))
        return true;
    if (!format->is_text)
        return error_set(err, "an encoding applies only to text, which %s is not", format->name);
    struct charset *charset = charset_new(packing->encoding, err);
    bool is_known = charset != NULL;
    charset_free(charset);
    return is_known;
}

struct packer *packer_new(const struct packing *packing, struct error *err)
{
    struct charset *charset = NULL;
    if (!charset_is_utf8(packing->encoding) && !(charset = charset_new(packing->encoding, err)))
        return NULL;
    struct packer *packer = NEW(struct packer);
    *packer = (struct packer){ charset, packing->compression ? compressor_new(packing->compression) : NULL };
    return packer;
}

void packer_free(struct packer *packer)
{
    if (!packer)
        return;
    charset_free(packer->charset);
    compressor_free(packer->compressor);
    buffer_free(&packer->gathered);
    free(packer);
}

bool packer_is_idle(const struct packer *packer)
{
    return !packer->charset && !packer->compressor;
}

static bool append_encoded(struct packer *packer, struct bytes record, struct buffer *out, struct error *err)
{
    size_t before = out->size;
    struct bytes mark = charset_byte_order_mark(packer->charset);
    if (!packer->has_begun)
        buffer_append(out, mark.data, mark.size);
    if (!charset_encode(packer->charset, record, out, err)) {
        out->size = before;
        return false;
    }
    packer->has_begun = true;
    return true;
}

static void compress_gathered(struct packer *packer, enum compress_action action, struct buffer *out)
{
    if (packer->compressor)
        compressor_write(packer->compressor, buffer_bytes(&packer->gathered), action, out);
    packer->gathered.size = 0;
}

bool packer_write(struct packer *packer, struct bytes record, struct buffer *out, struct error *err)
{
    struct buffer *encoded = packer->compressor ? &packer->gathered : out;
    if (!packer->charset)
        buffer_append(encoded, record.data, record.size);
    else if (record.size && !append_encoded(packer, record, encoded, err))
        return false;
    if (packer->gathered.size >= PACKING_STEP)
        compress_gathered(packer, COMPRESS_CONTINUE, out);
    return true;
}

void packer_flush(struct packer *packer, struct buffer *out)
{
    compress_gathered(packer, COMPRESS_FLUSH, out);
}

void packer_end_member(struct packer *packer, struct buffer *out)
{
    compress_gathered(packer, COMPRESS_END_MEMBER, out);
}
