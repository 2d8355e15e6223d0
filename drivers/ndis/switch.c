#include "switch.h"

#include "oid.h"
#include "queue.h"
#include "source.h"
#include "stage.h"
#include "trace.h"
#include "vm.h"

_Use_decl_annotations_
VOID IofSwitchDetect(IOF_MODULE *Module) {
    const NDIS_OBJECT_HEADER Header =
        IOF_OBJECT_HEADER(NDIS_OBJECT_TYPE_SWITCH_OPTIONAL_HANDLERS, NDIS_SWITCH_OPTIONAL_HANDLERS_REVISION_1,
                          NDIS_SIZEOF_SWITCH_OPTIONAL_HANDLERS_REVISION_1);
    NDIS_SWITCH_CONTEXT Switch = NULL;
    Module->SwitchHandlers.Header = Header;
    if (NdisFGetOptionalSwitchHandlers(Module->Filter, &Switch, &Module->SwitchHandlers) == NDIS_STATUS_SUCCESS) {
        Module->Switch = Switch;
    }
}

static UNICODE_STRING IofStringOf(_In_ IF_COUNTED_STRING *Counted) {
    USHORT Length = Counted->Length <= sizeof Counted->String ? Counted->Length : 0;
    UNICODE_STRING String = {Length, Length, Counted->String};
    return String;
}

_IRQL_requires_max_(DISPATCH_LEVEL)
static VOID IofAddNic(_Inout_ IOF_MODULE *Module, _In_ NDIS_SWITCH_NIC_PARAMETERS *Nic) {
    CHAR Vm[IOF_VM_SID_CHARS] = "";
    if (Nic->NicType == NdisSwitchNicTypeSynthetic || Nic->NicType == NdisSwitchNicTypeEmulated) {
        UNICODE_STRING Name = IofStringOf(&Nic->VmName);
        IofVmSid(&Name, Vm);
        IofTrace(Vm[0] != '\0' ? IofInformation : IofWarning, "VmConnected",
                 Vm[0] != '\0' ? STATUS_SUCCESS : STATUS_INVALID_PARAMETER, IofText(Vm), IofShareOf(Module));
    }
    if (IofSourceAdd(Module, Nic->PortId, Nic->NicType == NdisSwitchNicTypeExternal, Vm) != NDIS_STATUS_SUCCESS) {
        WriteRelease(&Module->NeedsSurvey, TRUE);
    }
}

/* The answer may be older than a notification that has come meanwhile, so it only fills in ports that are unknown. */
_Use_decl_annotations_
VOID IofSwitchSurvey(IOF_MODULE *Module) {
    const NDIS_OBJECT_HEADER Header = IOF_OBJECT_HEADER(NDIS_OBJECT_TYPE_DEFAULT, NDIS_SWITCH_NIC_ARRAY_REVISION_1,
                                                        NDIS_SIZEOF_NDIS_SWITCH_NIC_ARRAY_REVISION_1);
    PVOID Answer = NULL;
    ULONG Length = 0;
    NDIS_STATUS Status = IofOidQuery(Module, OID_SWITCH_NIC_ARRAY, Header, &Answer, &Length);
    if (Answer == NULL) {
        IofTraceStatus(IofError, "SurveyFailed", Status);
        WriteRelease(&Module->NeedsSurvey, TRUE);
        return;
    }
    NDIS_SWITCH_NIC_ARRAY *Nics = Answer;
    BOOLEAN Fits = Nics->ElementSize >= NDIS_SIZEOF_NDIS_SWITCH_NIC_PARAMETERS_REVISION_1 &&
                   Nics->FirstElementOffset + (ULONG64)Nics->NumElements * Nics->ElementSize <= Length;
    for (ULONG Index = 0; Fits && Index < Nics->NumElements; Index++) {
        NDIS_SWITCH_NIC_PARAMETERS *Nic = NDIS_SWITCH_NIC_AT_ARRAY_INDEX(Nics, Index);
        if (Nic->NicState == NdisSwitchNicStateCreated || Nic->NicState == NdisSwitchNicStateConnected) {
            IofAddNic(Module, Nic);
        }
    }
    IofFree(Answer);
}

_Use_decl_annotations_
VOID IofSwitchRetrySurvey(IOF_MODULE *Module) {
    if (!ReadAcquire(&Module->NeedsSurvey)) {
        return;
    }
    /* A pause waits for it, so that no request is made of a switch that is being detached from. */
    IofQueueLock(Module);
    BOOLEAN Due = Module->Running && Module->NowNs >= Module->NextSurveyNs;
    if (Due) {
        Module->NextSurveyNs = Module->NowNs + IOF_SECOND_NS;
        InterlockedIncrement(&Module->Busy);
    }
    IofQueueUnlock(Module);
    if (Due) {
        WriteRelease(&Module->NeedsSurvey, FALSE);
        IofSwitchSurvey(Module);
        InterlockedDecrement(&Module->Busy);
    }
}

_Use_decl_annotations_
NDIS_STATUS IofSwitchDescribe(IOF_MODULE *Module) {
    const NDIS_OBJECT_HEADER Header = IOF_OBJECT_HEADER(NDIS_OBJECT_TYPE_DEFAULT, NDIS_SWITCH_PARAMETERS_REVISION_1,
                                                        NDIS_SIZEOF_NDIS_SWITCH_PARAMETERS_REVISION_1);
    PVOID Answer = NULL;
    ULONG Length = 0;
    NDIS_STATUS Status = IofOidQuery(Module, OID_SWITCH_PARAMETERS, Header, &Answer, &Length);
    if (Answer != NULL) {
        NDIS_SWITCH_PARAMETERS *Parameters = Answer;
        UNICODE_STRING Name = IofStringOf(&Parameters->SwitchName);
        UNICODE_STRING FriendlyName = IofStringOf(&Parameters->SwitchFriendlyName);
        Status = IofStageNameDevice(Module, &Name, &FriendlyName);
        if (Parameters->IsActive) {
            IofSwitchSurvey(Module);
        }
        IofFree(Answer);
    }
    return Status;
}

_Use_decl_annotations_
NDIS_STATUS IofOidRequest(NDIS_HANDLE Context, PNDIS_OID_REQUEST Request) {
    IOF_MODULE *Module = Context;
    NDIS_OID Oid = Request->DATA.SET_INFORMATION.Oid;
    NDIS_SWITCH_NIC_PARAMETERS *Nic = Request->DATA.SET_INFORMATION.InformationBuffer;
    /* The NICs after a port's first are the members of an external team, which come and go while it stays. */
    if (Module->Switch != NULL && Request->RequestType == NdisRequestSetInformation &&
        (Oid == OID_SWITCH_NIC_CONNECT || Oid == OID_SWITCH_NIC_DISCONNECT || Oid == OID_SWITCH_NIC_DELETE) &&
        Request->DATA.SET_INFORMATION.InformationBufferLength >= NDIS_SIZEOF_NDIS_SWITCH_NIC_PARAMETERS_REVISION_1 &&
        Nic->NicIndex == 0) {
        IofSourceRetire(Module, Nic->PortId);
        if (Oid == OID_SWITCH_NIC_CONNECT) {
            IofAddNic(Module, Nic);
        }
    }
    return IofOidForward(Module, Request);
}
