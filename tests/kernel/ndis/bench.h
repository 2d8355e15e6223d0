/* One machine for a test: the driver on an adapter and on a switch, which has two VMs, the host and the wire. */
#pragma once

#include "devices.h"
#include "harness.h"
#include "network.h"

#define DEVICE "\\DosDevices\\IOFlowNet"
#define IOCTL_CALL 0x12e400U
#define IOCTL_EVENTS 0x12e404U

#define VM1_ID "5D9E9825-1973-4B27-9AF1-BA77940A4066"
#define VM1 "S-1-5-83-1-1570674725-1260853619-2008740250-1715473044"
#define VM2_ID "{00000000-ffff-ffff-0a00-000001000000}"
#define VM2 "S-1-5-83-1-0-4294967295-10-1"

#define LIMIT_BYTES 100000
#define MARKED_PORT 9000

enum { ExternalPort = 1, HostPort = 2, Vm1Port = 11, Vm2Port = 75 };

extern SIM_ADAPTER Ethernet, Switch;
extern const ioflow_mark Expedited;

/* The rig's messages then go to the switch. */
void Load(void);
NTSTATUS TryLoad(void);
void Unload(void);
/* Closes the handle that the rig's messages use. The next one opens another. */
void HangUp(void);

/* In a batch: a queue for the packets that go to a port. */
void AddPortPolicy(USHORT Port, service_call Service);
/* On the chosen device: LIMIT_BYTES a second for a VM, or for all if that is NULL. */
void Limit(const char *Vm);
/* On the chosen device: marks what goes to MARKED_PORT. */
void Mark(ioflow_mark Marks);

SIM_PACKET *Begin(SIM_ADAPTER *Adapter, SIM_SEND Send);
/* Uses up the sender's credit on the chosen device, and returns the first packet that is held. */
SIM_PACKET *BeginHeld(SIM_ADAPTER *Adapter, SIM_SEND Send);
/* Waits for the packet to come back, and checks its status. */
SIM_PACKET *Await(SIM_PACKET *Packet, NDIS_STATUS Status);
/* The same, and frees it. */
void Expect(SIM_PACKET *Packet, NDIS_STATUS Status);
/* Sends a packet that must pass, and returns its DSCP at the miniport. */
int DscpOf(SIM_ADAPTER *Adapter, SIM_SEND Send);

/* By the chosen device. */
uint32_t HeldCount(void);
