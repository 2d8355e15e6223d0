/*
 * What SMB does to requests, though not its protocol: they cross a TCP connection, and come out on the server from
 * System, impersonating the client. Every share is the folder of that name under \Shares.
 */
#pragma once

#include "io.h"

/* Returns the port. With `AllowsTags` false it refuses private control codes, as a server does by default. */
uint16_t SimServeSmb(PFLT_VOLUME Volume, bool AllowsTags);

/* Mounts MUP. VMs and SYSTEM reach the server as the machine's account, and anyone else as themselves. */
PFLT_VOLUME SimMountMup(uint16_t Port, const char *MachineSid, const UCHAR Address[4]);

/* Opens the file anew at the server, with no create on the client: a transparent reconnect. It must be idle. */
void SimReconnect(SIM_FILE *File);
