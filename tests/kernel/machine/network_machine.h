/*
 * A simulated Windows machine with the adapter "Ethernet" and the switch "Tenants", for tests that run the real slave
 * and controller. Its commands:
 *
 *   connect PORT VM_ID        Connects a VM to the switch.
 *   send SLOT PORT TO_PORT    Starts a sender to 10.0.1.1, at a port of the switch or, for 0, on the adapter.
 *   count SLOT                Answers: large sends done, and failed; their total time in ns; the time now; their DSCP.
 *   stop SLOT
 */
#pragma once

#include "server.h"

void SimAddNetwork(void);
bool SimRunNetworkCommand(char *Line, char *Answer, size_t Capacity);
