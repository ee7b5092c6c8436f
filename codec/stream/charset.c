#include "codec/stream/charset.h"

#include <errno.h>
#include <iconv.h>
#include <strings.h>

#include "codec/scalar/utf8.h"

enum { SHIFT_ROOM = 32 };

struct charset {
    char *name;
    iconv_t to_utf8, from_utf8;
    size_t unit; /* the size of a line feed */
    struct buffer mark, encoded, read_back;
};

bool charset_is_utf8(const char *name)
{
    return !name || strcasecmp(name, "UTF-8") == 0 || strcasecmp(name, "UTF8") == 0;
}

const char *charset_detect(struct bytes start)
{
    if (start.size >= 4 && (memcmp(start.data, "\xff\xfe\0\0", 4) == 0 || memcmp(start.data, "\0\0\xfe\xff", 4) == 0))
        return "UTF-32";
    if (start.size >= 2 && (memcmp(start.data, "\xff\xfe", 2) == 0 || memcmp(start.data, "\xfe\xff", 2) == 0))
        return "UTF-16";
    return NULL;
}

static bool is_open(iconv_t converter)
{
    return (intptr_t)converter != -1;
}

/* Returns 0, or the errno at which it stopped. */
static int convert(iconv_t converter, struct bytes *input, struct buffer *out)
{
    int cause;
    do {
        size_t room = 2 * input->size + SHIFT_ROOM;
        char *from = (char *)input->data, *to = buffer_reserve(out, room);
        cause = iconv(converter, &from, &input->size, &to, &room) == (size_t)-1 ? errno : 0;
        input->data = from;
        out->size = (size_t)(to - out->data);
    } while (cause == E2BIG);
    return cause;
}

/* Appends what the converter holds back, and returns it to its first state. */
static void finish(iconv_t converter, struct buffer *out)
{
    size_t room = SHIFT_ROOM;
    char *to = buffer_reserve(out, room);
    iconv(converter, NULL, NULL, &to, &room);
    out->size += SHIFT_ROOM - room;
}

/* Replaces `out` with as much as converts, as a text of its own. */
static struct bytes convert_alone(iconv_t converter, struct bytes text, struct buffer *out)
{
    out->size = 0;
    convert(converter, &text, out);
    finish(converter, out);
    return buffer_bytes(out);
}

/* iconv starts each text with the mark, so the mark is what does not double with the text. */
static void measure(struct charset *charset)
{
    size_t two = convert_alone(charset->from_utf8, bytes_of("\n\n"), &charset->mark).size;
    size_t one = convert_alone(charset->from_utf8, bytes_of("\n"), &charset->mark).size;
    charset->unit = two > one ? two - one : 1;
    charset->mark.size = one > charset->unit ? one - charset->unit : 0;
}

struct charset *charset_new(const char *name, struct error *err)
{
    struct charset *charset = NEW(struct charset);
    *charset = (struct charset){ xstrdup(name), iconv_open("UTF-8", name), iconv_open(name, "UTF-8") };
    /* To iconv, no name is the locale's encoding, and a slash asks it to drop or replace characters. */
    if (*name && !strchr(name, '/') && is_open(charset->to_utf8) && is_open(charset->from_utf8)) {
        measure(charset);
        return charset;
    }
    error_set(err, "unknown encoding %s; `iconv --list` prints the names", excerpt_of(bytes_of(name)).text);
    charset_free(charset);
    return NULL;
}

void charset_free(struct charset *charset)
{
    if (!charset)
        return;
    if (is_open(charset->to_utf8))
        iconv_close(charset->to_utf8);
    if (is_open(charset->from_utf8))
        iconv_close(charset->from_utf8);
    buffer_free(&charset->mark);
    buffer_free(&charset->encoded);
    buffer_free(&charset->read_back);
    free(charset->name);
    free(charset);
}

const char *charset_name(const struct charset *charset)
{
    return charset->name;
}

struct bytes charset_byte_order_mark(const struct charset *charset)
{
    return buffer_bytes(&charset->mark);
}

bool charset_decode(struct charset *charset, struct bytes *input, bool is_last, struct buffer *out)
{
    int cause = convert(charset->to_utf8, input, out);
    if (!cause && is_last)
        finish(charset->to_utf8, out);
    if (!cause || (cause == EINVAL && !is_last))
        return true;
    *input = bytes_after(*input, input->size < charset->unit ? input->size : charset->unit);
    buffer_append_text(out, "\xef\xbf\xbd");
    return false;
}

/* iconv drops some characters and swaps others for their like without a word, so only reading back tells. */
bool charset_encode(struct charset *charset, struct bytes text, struct buffer *out, struct error *err)
{
    if (!text.size)
        return true;
    struct bytes encoded = convert_alone(charset->from_utf8, text, &charset->encoded);
    struct bytes read_back = convert_alone(charset->to_utf8, encoded, &charset->read_back);
    if (bytes_equal(read_back, text)) {
        buffer_append(out, encoded.data + charset->mark.size, encoded.size - charset->mark.size);
        return true;
    }
    size_t same = 0;
    while (same < read_back.size && same + 1 < text.size && read_back.data[same] == text.data[same])
        same++;
    while (same && same < read_back.size && utf8_is_continuation(text.data[same]))
        same--;
    uint32_t code;
    if (!utf8_read(text.data + same, text.data + text.size, &code))
        return error_set(err, "the encoding %s cannot hold text that is not UTF-8: found %s", charset->name,
                         excerpt_of(bytes_after(text, same)).text);
    return error_set(err, "the encoding %s lacks the character U+%04X, at %s", charset->name, code,
                     excerpt_of(bytes_after(text, same)).text);
}
