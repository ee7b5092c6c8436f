/* Splits an expression into tokens. */
#pragma once

#include "gateway/transform/place.h"

enum token_kind {
    TOKEN_END,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_WORD,        /* a keyword, a function, a system variable, or a name with all its dots */
    TOKEN_QUOTED_NAME, /* between backquotes */
    TOKEN_SYMBOL,
};

struct token {
    enum token_kind kind;
    struct bytes text; /* as written, with any quotes */
    struct place place;
};

/* Replaces `token` by the one after it. To start, pass a token that has only its place set. */
MUST_CHECK bool token_advance(struct token *token, struct error *err);

/* Whether the token is this symbol, or this word in any letter case. */
bool token_is(const struct token *token, const char *spelling);
