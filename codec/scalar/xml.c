#include "codec/scalar/xml.h"

#include <expat.h>

static void pass_over(void *context, const char *text, int size)
{
}

bool xml_check(struct bytes document, struct error *err)
{
    if (!document.size)
        return true;
    XML_Parser parser = allocated(XML_ParserCreate(NULL));
    XML_SetDefaultHandler(parser, pass_over); /* which keeps entities from being expanded */
    XML_Parse(parser, document.data, (int)document.size, XML_TRUE);
    enum XML_Error fault = XML_GetErrorCode(parser);
    bool good = fault == XML_ERROR_NONE || fault == XML_ERROR_UNKNOWN_ENCODING; /* Streams knows more encodings */
    if (!good)
        error_set(err, "the xml is not well formed: %s at line %lu, column %lu", XML_ErrorString(fault),
                  XML_GetCurrentLineNumber(parser), XML_GetCurrentColumnNumber(parser) + 1);
    XML_ParserFree(parser);
    return good;
}
