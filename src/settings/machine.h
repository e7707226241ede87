/* From the machine settings to the machine. Nothing else decides threads, precision or products. */
#ifndef SETTINGS_MACHINE_H
#define SETTINGS_MACHINE_H

#include "kernels/machine.h"
#include "settings/settings.h"

/* For training, where precision auto follows the CPU and the shape, and never a timing. A precision that
 * the hardware lacks gets a note, and fp32. */
Status machine_for_training(const Settings *settings, const Notes *notes, Machine *machine, Error *error);

/* For all other work, where auto is fp32. It follows the machine settings given in `asked`, which may be
 * NULL, and never those that a model was trained with. */
Status machine_for_use(const Settings *asked, const Notes *notes, Machine *machine, Error *error);

#endif
