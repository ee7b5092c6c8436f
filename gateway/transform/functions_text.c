/* Joining, cutting, trimming and mapping text. */
#include <locale.h>
#include <wctype.h>

#include "gateway/transform/characters.h"
#include "gateway/transform/functions.h"

static bool evaluate_join(const struct expression *call, struct evaluation *row, struct value *out)
{
    /* The parts may use `row->text` themselves, so none is appended until all are known. */
    struct value *parts = arena_alloc(row->arena, call->count * sizeof *parts);
    size_t size = 0;
    for (size_t i = 0; i < call->count; i++) {
        if (!evaluate(call->arguments[i], row, out))
            return false;
        if (value_is_null(out))
            return true;
        parts[i] = *out;
        size += out->size;
    }
    if (!evaluation_check_text(row, size))
        return place_name(call->place, row->err);
    for (size_t i = 0; i < call->count; i++)
        buffer_append(&row->text, parts[i].data, parts[i].size);
    return evaluation_take_text(row, out) || place_name(call->place, row->err);
}

static bool apply_len(const struct expression *call, const struct value *arguments, struct evaluation *row,
                      struct value *out)
{
    return return_integer(out, characters_count(value_bytes(&arguments[0])));
}

static bool apply_left(const struct expression *call, const struct value *arguments, struct evaluation *row,
                       struct value *out)
{
    return return_text(out, characters_first(value_bytes(&arguments[0]), arguments[1].integer));
}

static bool apply_right(const struct expression *call, const struct value *arguments, struct evaluation *row,
                        struct value *out)
{
    struct bytes text = value_bytes(&arguments[0]);
    int64_t wanted = arguments[1].integer > 0 ? arguments[1].integer : 0;
    return return_text(out, characters_after(text, characters_count(text) - wanted));
}

static bool apply_substring(const struct expression *call, const struct value *arguments, struct evaluation *row,
                            struct value *out)
{
    if (call->count == 2)
        return apply_right(call, arguments, row, out);
    int64_t skipped = arguments[1].integer > 1 ? arguments[1].integer - 1 : 0;
    return return_text(out,
                       characters_first(characters_after(value_bytes(&arguments[0]), skipped), arguments[2].integer));
}

static bool apply_pad(const struct expression *call, const struct value *arguments, struct evaluation *row,
                      struct value *out)
{
    struct bytes text = value_bytes(&arguments[0]), pad = value_bytes(&arguments[1]);
    if (!pad.size || arguments[2].integer <= 0)
        return return_text(out, text);
    size_t count = (size_t)arguments[2].integer;
    if (!evaluation_check_text(row, count) || !evaluation_check_text(row, text.size + count * pad.size))
        return false;
    buffer_append(&row->text, text.data, text.size);
    while (count--)
        buffer_append(&row->text, pad.data, pad.size);
    return evaluation_take_text(row, out);
}

enum { TRIM_FRONT = 1, TRIM_BACK = 2, TRIM_SQUEEZE = 4, TRIM_INSIDE = 8, TRIM_LINE_ENDS_TOO = 16 };
enum { TRIM_ENDS = TRIM_FRONT | TRIM_BACK };

static bool is_trimmed(const struct expression *call, const struct value *arguments, struct bytes character)
{
    if (call->count > 1)
        return bytes_equal(character, characters_first(value_bytes(&arguments[1]), 1));
    char byte = character.data[0];
    return byte == ' ' || byte == '\t' || (call->variant & TRIM_LINE_ENDS_TOO && byte >= '\n' && byte <= '\r');
}

static struct bytes trim_ends(const struct expression *call, const struct value *arguments)
{
    struct bytes text = value_bytes(&arguments[0]);
    while (call->variant & TRIM_FRONT && text.size && is_trimmed(call, arguments, characters_first(text, 1)))
        character_take(&text);
    size_t kept = 0;
    for (struct bytes rest = text; rest.size;)
        if (!is_trimmed(call, arguments, character_take(&rest)) || !(call->variant & TRIM_BACK))
            kept = text.size - rest.size;
    return (struct bytes){ text.data, kept };
}

static bool apply_trim(const struct expression *call, const struct value *arguments, struct evaluation *row,
                       struct value *out)
{
    struct bytes text = trim_ends(call, arguments);
    if (!(call->variant & (TRIM_SQUEEZE | TRIM_INSIDE)))
        return return_text(out, text);
    for (bool in_run = false; text.size;) {
        struct bytes character = character_take(&text);
        bool trimmed = is_trimmed(call, arguments, character);
        if (!trimmed || (call->variant & TRIM_SQUEEZE && !in_run))
            buffer_append(&row->text, character.data, character.size);
        in_run = trimmed;
    }
    return evaluation_take_text(row, out);
}

static bool plan_trim(struct compiler *compiler, struct expression *call)
{
    static const char *const letters[] = { "L", "T", "B", "R", "A", "F", "E", "D", NULL };
    static const int modes[] = {
        TRIM_FRONT,  TRIM_BACK,  TRIM_ENDS, TRIM_ENDS | TRIM_SQUEEZE,
        TRIM_INSIDE, TRIM_FRONT, TRIM_BACK, TRIM_ENDS | TRIM_SQUEEZE,
    };
    enum { FIRST_FOR_BLANKS = 5 };
    int choice;
    if (call->count < 3)
        return true;
    if (!setting_choice(call->arguments[2], letters, &choice, compiler->err))
        return false;
    call->variant = modes[choice];
    call->count = choice >= FIRST_FOR_BLANKS ? 1 : 2;
    return true;
}

/* Unicode's own rules for letters, whatever the environment says. */
static locale_t unicode_locale(void)
{
    static locale_t locale;
    if (!locale)
        locale = allocated(newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL));
    return locale;
}

enum letter_case { LOWER_CASE, UPPER_CASE };

static bool apply_case(const struct expression *call, const struct value *arguments, struct evaluation *row,
                       struct value *out)
{
    locale_t locale = unicode_locale();
    for (struct bytes text = value_bytes(&arguments[0]); text.size;) {
        struct bytes character = character_take(&text);
        wint_t code = character_code(character);
        wint_t changed = call->variant == UPPER_CASE ? towupper_l(code, locale) : towlower_l(code, locale);
        if (changed == code) {
            buffer_append(&row->text, character.data, character.size);
        } else {
            char *end = utf8_write(changed, buffer_reserve(&row->text, UTF8_MAX));
            row->text.size = (size_t)(end - row->text.data);
        }
    }
    return evaluation_take_text(row, out);
}

static bool apply_alpha(const struct expression *call, const struct value *arguments, struct evaluation *row,
                        struct value *out)
{
    struct bytes text = value_bytes(&arguments[0]);
    bool letters = text.size > 0;
    while (letters && text.size)
        letters = iswalpha_l(character_code(character_take(&text)), unicode_locale());
    return return_boolean(out, letters);
}

const struct function text_functions[] = {
    { ":", { A_TEXT }, TYPE_RSTRING, .evaluate = evaluate_join, .repeats = true },
    { "s[start, length]", { A_TEXT, AN_INTEGER, AN_INTEGER }, TYPE_RSTRING, apply_substring, .optional_parameters = 1 },
    { "Len", { A_TEXT }, TYPE_INT64, apply_len },
    { "Left", { A_TEXT, AN_INTEGER }, TYPE_RSTRING, apply_left },
    { "Right", { A_TEXT, AN_INTEGER }, TYPE_RSTRING, apply_right },
    { "PadString", { A_TEXT, A_TEXT, AN_INTEGER }, TYPE_RSTRING, apply_pad },
    { "Trim",
      { A_TEXT, A_TEXT, A_SETTING },
      TYPE_RSTRING,
      apply_trim,
      .plan = plan_trim,
      .variant = TRIM_ENDS | TRIM_SQUEEZE,
      .optional_parameters = 2 },
    { "TrimF", { A_TEXT }, TYPE_RSTRING, apply_trim, .variant = TRIM_FRONT },
    { "TrimB", { A_TEXT }, TYPE_RSTRING, apply_trim, .variant = TRIM_BACK },
    { "TrimLeadingTrailing", { A_TEXT }, TYPE_RSTRING, apply_trim, .variant = TRIM_ENDS },
    { "StripWhiteSpace", { A_TEXT }, TYPE_RSTRING, apply_trim, .variant = TRIM_INSIDE | TRIM_LINE_ENDS_TOO },
    { "UpCase", { A_TEXT }, TYPE_RSTRING, apply_case, .variant = UPPER_CASE },
    { "DownCase", { A_TEXT }, TYPE_RSTRING, apply_case, .variant = LOWER_CASE },
    { "Alpha", { A_TEXT }, TYPE_BOOLEAN, apply_alpha },
    { 0 },
};
