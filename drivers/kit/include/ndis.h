/* Stands in for the WDK's header of this name, at NDIS 6.30. ../ndis_abi.c pins it to Microsoft's. */
#pragma once

#include "ntifs.h"

#include "kit/ndis_constants.h"
#include "kit/ndis_types.h"

#include "kit/ndis_routines.h"
