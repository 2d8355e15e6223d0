/*
 * One machine for a test: the driver, an NTFS volume with the share \\fs1\vms, and MUP connected to that same share.
 */
#pragma once

#include "disk.h"
#include "harness.h"
#include "smb.h"

#define VM1 "S-1-5-83-1-1-2-3-4"
#define VM2 "S-1-5-83-1-5-6-7-4294967295"
#define ALICE "S-1-5-21-1-2-3-1104"
#define HV1_ACCOUNT "S-1-5-21-1-2-3-1001"
#define LOCAL_SYSTEM "S-1-5-18"
#define VOLUME "\\Device\\HarddiskVolume3"
#define SHARE_ROOT "/Device/HarddiskVolume3/Shares/vms"
#define SHARE "\\\\fs1\\vms"
/* One file, as the server and as the client open it. */
#define LOCAL_DISK "\\Shares\\vms\\sql\\data.vhdx"
#define REMOTE_DISK "\\fs1\\vms\\sql\\data.vhdx"

extern EPROCESS Vm1, Vm2, Alice, Slave;
extern PFLT_VOLUME Ntfs;
extern const UCHAR Hv1Address[4];

void Load(void);
NTSTATUS TryLoad(void);
void Unload(void);
PFLT_VOLUME MountMup(bool AllowsTags);

/* The part of StartBench that a machine with a real clock and volumes of its own needs. */
void TalkThroughPorts(void);
/* Directs the rig's messages to a stage, and to its device for the share if it has one. */
void Talk(ioflow_role Role);
NTSTATUS Connect(ioflow_role Role, ULONG Purpose, PFLT_PORT *Port);
/* The stage's events so far. Waits for half a second if there are none. */
uint32_t TakeEvents(ioflow_role Role);

/* Loads the driver, declares the share to the server stage, and limits VM1 there. */
void StartLimitedServer(void);
/* On the chosen device: 10 IOPS for VM1, and no limit for anyone else. */
void LimitVm1(void);
/* The same batch, not sent. */
void WriteLimitOnVm1(void);

SIM_FILE *OpenAs(PEPROCESS Process, PFLT_VOLUME Volume, const char *Path);

/* Starts an asynchronous request of 4 KB. */
SIM_IO *Begin(SIM_FILE *File, UCHAR Major);
SIM_IO *BeginRequest(SIM_FILE *File, SIM_REQUEST Request);
/* Uses up the file's credit, and returns the first request that is held. */
SIM_IO *BeginHeld(SIM_FILE *File, SIM_REQUEST Request);
SIM_REQUEST Transfer(UCHAR Major);
/* Waits for the request, checks its status and releases it. */
void Expect(SIM_IO *Io, NTSTATUS Status);

/* Reads until the stage has put the file's requests down to this identity, and returns that flow. */
flow_report AwaitAttribution(SIM_FILE *File, const char *Identity);
