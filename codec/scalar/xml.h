/* Values of the type xml. */
#pragma once

#include "codec/base/buffer.h"
#include "codec/base/error.h"

/* Whether the document is well formed, or empty as one never assigned is. Nothing that it refers to is fetched. */
MUST_CHECK bool xml_check(struct bytes document, struct error *err);
