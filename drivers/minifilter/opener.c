#include "opener.h"

#include "platform.h"

#include <ip2string.h>

/* GUID_ECP_SRV_OPEN and GUID_ECP_CSV_DOWN_LEVEL_OPEN, which would otherwise come from a library of the WDK. */
static const GUID IofSrvOpen = {0xbebfaebc, 0xaabf, 0x489d, {0x9d, 0x2c, 0xe9, 0xe3, 0x61, 0x10, 0x28, 0x53}};
static const GUID IofCsvDownLevelOpen = {0x4248be44, 0x647f, 0x488f, {0x8b, 0xe5, 0xa0, 0x8a, 0xaf, 0x70, 0xf0, 0x28}};

/* AF_INET and AF_INET6, and where the address is in a SOCKADDR_IN and in a SOCKADDR_IN6. */
enum { IofIpv4 = 2, IofIpv6 = 23, IofIpv4Offset = 4, IofIpv6Offset = 8 };

/* NULL if the create has no such parameter, or has it from user mode, where anyone can make one up. */
_IRQL_requires_max_(APC_LEVEL)
static PVOID IofFindEcp(_In_ PFLT_CALLBACK_DATA Data, _In_ const GUID *Type, _In_ ULONG LeastSize) {
    PECP_LIST List = NULL;
    PVOID Ecp = NULL;
    ULONG Size = 0;
    BOOLEAN Found = NT_SUCCESS(FltGetEcpListFromCallbackData(IofDriver.Filter, Data, &List)) && List != NULL &&
                    NT_SUCCESS(FltFindExtraCreateParameter(IofDriver.Filter, List, Type, &Ecp, &Size));
    return Found && Size >= LeastSize && !FltIsEcpFromUserMode(IofDriver.Filter, Ecp) ? Ecp : NULL;
}

_Use_decl_annotations_
BOOLEAN IofIsCsvDownLevelOpen(PFLT_CALLBACK_DATA Data) {
    return IofFindEcp(Data, &IofCsvDownLevelOpen, 0) != NULL;
}

_IRQL_requires_(PASSIVE_LEVEL)
static VOID IofSetAccount(_In_ PACCESS_TOKEN Token, _Inout_ IOF_OPENER *Opener) {
    PTOKEN_USER User = NULL;
    if (!NT_SUCCESS(SeQueryInformationToken(Token, TokenUser, (PVOID *)&User))) {
        return;
    }
    WCHAR Buffer[IOF_SID_CHARS];
    UNICODE_STRING Sid = {0, sizeof Buffer, Buffer};
    ULONG Length = 0;
    if (NT_SUCCESS(RtlConvertSidToUnicodeString(&Sid, User->User.Sid, FALSE))) {
        (VOID) RtlUnicodeToUTF8N(Opener->Account, IOF_SID_CHARS - 1, &Length, Sid.Buffer, Sid.Length);
    }
    ExFreePool(User);
}

_IRQL_requires_(PASSIVE_LEVEL)
static VOID IofSetAddress(_In_ const VOID *SocketAddress, _Inout_ IOF_OPENER *Opener) {
    const UCHAR *Bytes = SocketAddress;
    USHORT Family = *(const USHORT *)SocketAddress;
    if (Family == IofIpv4) {
        (VOID) RtlIpv4AddressToStringA((const struct in_addr *)(Bytes + IofIpv4Offset), Opener->Address);
    } else if (Family == IofIpv6) {
        (VOID) RtlIpv6AddressToStringA((const struct in6_addr *)(Bytes + IofIpv6Offset), Opener->Address);
    }
}

_Use_decl_annotations_
VOID IofOpenerOfCreate(PFLT_CALLBACK_DATA Data, IOF_OPENER *Opener) {
    /* Hyper-V's worker process runs as its VM, and the SMB server impersonates its client. */
    PACCESS_STATE Access = Data->Iopb->Parameters.Create.SecurityContext->AccessState;
    if (Access != NULL) {
        IofSetAccount(SeQuerySubjectContextToken(&Access->SubjectSecurityContext), Opener);
    }
    /* Not every create by the SMB server has this, and it has grown over the releases. */
    const SRV_OPEN_ECP_CONTEXT *Server =
        IofFindEcp(Data, &IofSrvOpen, (ULONG)FIELD_OFFSET(SRV_OPEN_ECP_CONTEXT, OplockBlockState));
    Opener->Remote = Server != NULL;
    if (Server != NULL && Server->SocketAddress != NULL) {
        IofSetAddress(Server->SocketAddress, Opener);
    }
}

_Use_decl_annotations_
VOID IofOpenerOfProcess(PEPROCESS Process, IOF_OPENER *Opener) {

    if (Process != NULL) {
        PACCESS_TOKEN Token = PsReferencePrimaryToken(Process);
        IofSetAccount(Token, Opener);
        PsDereferencePrimaryToken(Token);
    }
}
