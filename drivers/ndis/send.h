/* The send path. The driver has no handlers for receives, so NDIS takes those around it. */
#pragma once

#include "objects.h"

FILTER_SEND_NET_BUFFER_LISTS IofSend;
FILTER_SEND_NET_BUFFER_LISTS_COMPLETE IofSendComplete;
FILTER_CANCEL_SEND_NET_BUFFER_LISTS IofCancelSend;
