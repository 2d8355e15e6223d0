/* Stands in for the SDK's header of this name. Its routines are in kit/routines.h. */
#pragma once

#include "fltKernel.h"
