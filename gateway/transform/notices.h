/* What planning has to say about names. A job plans again for every schema, so this remembers, for as long as the
 * process runs, what it has logged under each subject. With no subject it logs nothing. */
#pragma once

#include "gateway/config/unmatched.h"

MUST_CHECK bool notice_unmatched(const char *subject, const struct unmatched_rule *rule, struct name_list names,
                                 struct error *err);

/* `selector` is whose `select` leaves the columns out, such as "output topic". */
void notice_available(const char *subject, const char *selector, struct name_list names);
