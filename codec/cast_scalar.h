/* The part of cast.h that converts numbers, text and times. */
#pragma once

#include "codec/cast.h"

static inline bool cast_tightens_bound(const struct cast *cast)
{
    return cast->to->bound && (!cast->from->bound || cast->from->bound > cast->to->bound);
}

/* Chooses `cast->convert`. False if the two types are not such a pair. */
MUST_CHECK bool cast_plan_scalar(struct cast *cast);
