#include "codec/bin/skip.h"

/* Stops at a size that is beyond any limit and still safe to add to. */
static size_t advance(size_t at, uint64_t size)
{
    const uint64_t absurd = UINT64_C(1) << 62;
    return at + (size < absurd ? size : absurd);
}

static size_t skip_members(const struct bin_step *step, size_t count, struct bytes input, size_t at)
{
    for (; count && at + count * step->unit <= input.size; count--) {
        at = bin_skip(step->inner, input, at);
        if (at > input.size)
            return at;
    }
    return advance(at, count * step->unit);
}

static size_t skip_sized(const struct bin_step *step, struct bytes input, size_t at)
{
    size_t start = at + bin_size_width(input.data + at);
    if (start > input.size)
        return start;
    uint32_t size = 0;
    bin_load_size(input.data + at, &size);
    return step->kind == STEP_MEMBERS ? skip_members(step, size, input, start) : advance(start, size * step->unit);
}

static size_t skip_blob(struct bytes input, size_t at)
{
    size_t start = at + sizeof(uint64_t);
    return start > input.size ? start : advance(start, bin_load(input.data + at, sizeof(uint64_t)));
}

size_t bin_skip_step(const struct bin_step *step, struct bytes input, size_t at)
{
    switch (step->kind) {
    case STEP_OPTIONAL:
        return input.data[at] ? bin_skip(step->inner, input, at + 1) : at + 1;
    case STEP_BLOB:
        return skip_blob(input, at);
    case STEP_SLOTS:
        return skip_members(step, step->slots, input, at);
    default:
        return skip_sized(step, input, at);
    }
}
