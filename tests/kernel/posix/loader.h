/* Loads the driver, built as a shared library, and unloads it: its code is gone afterwards, and its data new each time.
 */
#pragma once

#include "io.h"

NTSTATUS SimLoadDriver(const char *Path);
void SimUnloadDriver(void);
