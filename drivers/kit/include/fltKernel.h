/*
 * Stands in for the WDK's header of this name where there is no WDK: in the cross-build and in the simulated kernel.
 * It declares only what the drivers and their tests use. ../abi.c pins it to Microsoft's.
 */
#pragma once

#include "kit/annotations.h"
#include "kit/constants.h"
#include "kit/filter_types.h"
#include "kit/inlines.h"
#include "kit/routines.h"
