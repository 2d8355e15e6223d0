/*
 * A simulated Windows machine with one NTFS volume, for tests that run the real slave and controller. Its commands:
 *
 *   disk NS                      Sets the volume's time for 8 KB.
 *   serve ALLOWS_TAGS            Starts an SMB server, and answers with its port.
 *   mount PORT SID N             Mounts MUP, as the machine account SID at the address 10.0.0.N.
 *   start SLOT SID DEPTH PATH    Opens \\server\share\file, or a path on the volume, and keeps DEPTH requests going.
 *   count SLOT                   Answers: requests done, of those wrong, their total time in ns, and the time now.
 *   stop SLOT
 *   write SID PATH TEXT          Opens the file, writes the text at its start, and answers with the status.
 *   bad-buffer                   Sends the port a message from memory that faults, and answers with the status.
 *
 * The host may add others.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns the TCP port. `HostCommand` gets the commands that are unknown here, and says whether they succeeded. */
uint16_t SimStartMachine(bool (*HostCommand)(const char *Command));
