/* Stands in for the WDK's header of this name. */
#pragma once

#include "fltKernel.h"
