/* A VM's identity in rules: the SID that Hyper-V makes from its id, and that the minifilter finds on its files. */
#pragma once

#include "objects.h"

/* Leaves `Sid` empty unless the name is a GUID, with or without braces. */
VOID IofVmSid(_In_ const UNICODE_STRING *VmName, _Out_writes_z_(IOF_VM_SID_CHARS) CHAR *Sid);
