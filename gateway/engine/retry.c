#include "gateway/engine/retry.h"

#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#include "gateway/core/log.h"
#include "gateway/core/loop.h"

static const int64_t first_delay = 100;
static const int64_t longest_delay = 5 * SECOND;
static const int64_t repeat_log_after = 60 * SECOND;

void retry_later(struct retry *retry, const char *subject, const struct error *cause)
{
    uint32_t hash = XXH32(cause->text, strlen(cause->text), 0);
    if (hash != retry->cause_hash || loop_now() >= retry->quiet_until) {
        log_warning(subject, "%s; trying again", cause->text);
        retry->quiet_until = loop_now() + repeat_log_after;
    }
    retry->cause_hash = hash;
    retry->delay = retry->delay ? MIN(retry->delay * 2, longest_delay) : first_delay;
    retry->at = loop_now() + retry->delay;
}

void retry_succeeded(struct retry *retry, const char *subject)
{
    if (retry->delay)
        log_info(subject, "working again");
    *retry = (struct retry){ 0 };
}
