/* Sets of values that are kept for the life of the process, so that equal ones share an address. */
#ifndef FERRY_OMPT_INTERN_H
#define FERRY_OMPT_INTERN_H

#include <ferry/ompt.h>

const char *intern_text(const char *text);
/* Its strings must be interned already. */
const struct ferry_ompt_place *intern_place(struct ferry_ompt_place place);
void intern_after_fork(void);

#endif
