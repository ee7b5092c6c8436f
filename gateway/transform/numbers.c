#include "gateway/transform/numbers.h"

#include "codec/scalar/utf8.h"

struct value value_of_decimal(struct decimal decimal, struct arena *arena)
{
    struct decimal *kept = arena_alloc(arena, sizeof *kept);
    *kept = decimal;
    return (struct value){ .decimal = kept };
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

struct bytes without_blanks(struct bytes text)
{
    while (text.size && is_blank(text.data[0]))
        text = bytes_after(text, 1);
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

bool number_from_text(struct bytes text, struct decimal *out, struct error *err)
{
    return decimal_parse(without_blanks(text), out, err) &&
           (out->form == DECIMAL_FINITE || error_set(err, "%s is not a finite number", excerpt_of(text).text));
}
