/* The reference page of every option, made from the tables that parse them. */
#pragma once

#include "codec/base/buffer.h"

/* Appends the page as Markdown. */
void reference_write(struct buffer *page);
