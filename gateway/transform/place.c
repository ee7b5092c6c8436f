#include "gateway/transform/place.h"

#include <stdio.h>

#include "gateway/transform/characters.h"

enum { CHARACTERS_EACH_SIDE = 40 };

/* The part of an expression around a place. */
struct surroundings {
    char text[CHARACTERS_EACH_SIDE * 2 * 4 + sizeof "......"];
    int indent;       /* the characters of `text` before the place */
    int64_t position; /* in the whole expression, from 1 */
};

static struct surroundings surroundings_of(struct place place)
{
    struct bytes source = bytes_of(place.source);
    int64_t before = characters_count((struct bytes){ source.data, place.offset });
    int64_t skipped = before > CHARACTERS_EACH_SIDE ? before - CHARACTERS_EACH_SIDE : 0;
    struct bytes rest = characters_after(source, skipped);
    struct bytes shown = characters_first(rest, (int64_t)CHARACTERS_EACH_SIDE * 2);
    const char *opening = skipped ? "..." : "";

    struct surroundings around = { .indent = (int)strlen(opening) + (int)(before - skipped), .position = before + 1 };
    snprintf(around.text, sizeof around.text, "%s%.*s%s", opening, (int)shown.size, shown.data,
             shown.size < rest.size ? "..." : "");
    for (char *byte = around.text; *byte; byte++)
        if ((unsigned char)*byte < ' ')
            *byte = ' ';
    return around;
}

bool place_name(struct place place, struct error *err)
{
    struct surroundings around = surroundings_of(place);
    return error_set(err, "%s, at character %lld of: %s", err->text, (long long)around.position, around.text);
}

bool place_mark(struct place place, struct error *err)
{
    struct surroundings around = surroundings_of(place);
    return error_set(err, "%s, at character %lld of:\n    %s\n    %*s^", err->text, (long long)around.position,
                     around.text, around.indent, "");
}
