/* The machine for work other than training. */
#ifndef API_MACHINE_H
#define API_MACHINE_H

#include "model/model.h"

/* Follows the machine settings given in `asked`, which may be NULL, and never those that a model was
 * trained with. */
Status machine_for_use(const Settings *asked, const Notes *notes, Machine *machine, Error *error);

#endif
