/* A module's life: attach, then restart and pause in turn, then detach. Its rules outlast a pause. */
#pragma once

#include "objects.h"

FILTER_ATTACH IofAttach;
FILTER_RESTART IofRestart;
FILTER_PAUSE IofPause;
FILTER_DETACH IofDetach;
FILTER_NET_PNP_EVENT IofNetPnPEvent;
