/* Processes and their tokens, what a thread is in the midst of, and the system's worker threads. */
#include <stdlib.h>

#include "executive.h"

typedef struct DEFERRED {
    void (*Routine)(void *);
    void *Context;
} DEFERRED;

/* A token's user, with room for the longest SID. */
typedef struct USER_AND_SID {
    TOKEN_USER User;
    UCHAR Revision;
    UCHAR Count;
    UCHAR Authority[6];
    ULONG SubAuthorities[15];
} USER_AND_SID;

EPROCESS SimSystem = {4, "S-1-5-18", true};

PEPROCESS SimCurrentProcess(void) {
    return SimThread()->Process != NULL ? SimThread()->Process : &SimSystem;
}

HANDLE PsGetCurrentProcessId(VOID) {
    return (HANDLE)(ULONG_PTR)SimCurrentProcess()->Id;
}

PIRP IoGetTopLevelIrp(VOID) {
    return SimThread()->TopLevelIrp;
}

PACCESS_TOKEN PsReferencePrimaryToken(PEPROCESS Process) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    SimCount(SimObjectReference, 1);
    return Process;
}

VOID PsDereferencePrimaryToken(PACCESS_TOKEN Token) {
    SIM_AT_MOST(APC_LEVEL);
    SimCount(SimObjectReference, -1);
}

NTSTATUS SeQueryInformationToken(PACCESS_TOKEN Token, TOKEN_INFORMATION_CLASS Class, PVOID *Information) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    SimRequire(Class == TokenUser, "only a token's user is simulated");
    USER_AND_SID *Result = ExAllocatePoolWithTag(NonPagedPoolNx, sizeof *Result, 1);
    if (Result == NULL) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    *Result = (USER_AND_SID){.User.User.Sid = &Result->Revision, .Revision = 1};
    char *Next = NULL;
    Result->Authority[5] = (UCHAR)strtoul(((PEPROCESS)Token)->Sid + strlen("S-1-"), &Next, 10);
    while (*Next == '-') {
        Result->SubAuthorities[Result->Count++] = (ULONG)strtoul(Next + 1, &Next, 10);
    }
    *Information = Result;
    return STATUS_SUCCESS;
}

static void RunDeferred(void *Context) {
    DEFERRED Work = *(DEFERRED *)Context;
    free(Context);
    Work.Routine(Work.Context);
}

void SimDefer(void (*Routine)(void *), void *Context) {
    DEFERRED *Work = SimAllocate(sizeof *Work);
    *Work = (DEFERRED){Routine, Context};
    host_start_thread(RunDeferred, Work);
}

UNICODE_STRING SimUnicode(const char *Text) {
    WCHAR *Buffer = SimAllocate((strlen(Text) + 1) * sizeof(WCHAR));
    size_t Count = 0;
    for (const UCHAR *Byte = (const UCHAR *)Text; *Byte != 0; Byte++) {
        if ((*Byte & 0xc0) == 0x80) {
            Buffer[Count - 1] = (WCHAR)(Buffer[Count - 1] << 6 | (*Byte & 0x3f));
        } else {
            Buffer[Count++] = (WCHAR)(*Byte & (*Byte < 0x80 ? 0x7f : *Byte < 0xe0 ? 0x1f : 0x0f));
        }
    }
    return (UNICODE_STRING){(USHORT)(Count * sizeof(WCHAR)), (USHORT)(Count * sizeof(WCHAR)), Buffer};
}

bool SimUnicodeIs(const UNICODE_STRING *String, const char *Text) {
    UNICODE_STRING Other = SimUnicode(Text);
    bool Same = Other.Length == String->Length && memcmp(Other.Buffer, String->Buffer, Other.Length) == 0;
    free(Other.Buffer);
    return Same;
}
