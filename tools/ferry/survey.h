#ifndef FERRY_TOOLS_SURVEY_H
#define FERRY_TOOLS_SURVEY_H

#include <jansson.h>

/* Asks the core about its plugins and, unless `program` is NULL, about that program's images.
 * The answer is what `ferry devices --json` prints; docs/commands.md describes it. */
json_t *survey_make(const char *program);

#endif
