/* A TCP connection that keeps a window of large sends going, and would fill a link of 500 Mbps. */
#pragma once

#include "network.h"

#define SENDER_PAYLOAD (44 * SIM_MSS)

typedef struct SENDER SENDER;

typedef struct SENDER_COUNTS {
    unsigned long long Sent;
    unsigned long long Failed;
    unsigned long long TotalNs;
    int Dscp; /* Of the last that was sent. */
} SENDER_COUNTS;

SENDER *SenderStart(SIM_ADAPTER *Adapter, NDIS_SWITCH_PORT_ID Port, USHORT ToPort);
SENDER_COUNTS SenderCounts(SENDER *Sender);

/* Waits for its packets, and frees the sender. */
void SenderStop(SENDER *Sender);
