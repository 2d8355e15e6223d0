/*
 * Every routine that the drivers import, but for NDIS's. The cross-build makes its import libraries from this list:
 * names that start with Flt are the Filter Manager's, one is the HAL's, and the rest are the kernel's. It includes
 * nothing, so that
 * ../../abi.c can repeat it after Microsoft's headers.
 */
#pragma once

struct in_addr;
struct in6_addr;

NTSTATUS EtwRegister(const GUID *Provider, PETWENABLECALLBACK Callback, PVOID Context, REGHANDLE *Handle);
NTSTATUS EtwUnregister(REGHANDLE Handle);
NTSTATUS EtwSetInformation(REGHANDLE Handle, EVENT_INFO_CLASS Class, PVOID Information, ULONG Length);
BOOLEAN EtwProviderEnabled(REGHANDLE Handle, UCHAR Level, ULONGLONG Keyword);
NTSTATUS EtwWriteTransfer(REGHANDLE Handle, const EVENT_DESCRIPTOR *Event, const GUID *Activity, const GUID *Related,
                          ULONG Count, EVENT_DATA_DESCRIPTOR *Data);

PVOID ExAllocatePoolWithTag(POOL_TYPE Type, SIZE_T Size, ULONG Tag);
VOID ExFreePoolWithTag(PVOID Memory, ULONG Tag);
PEX_TIMER ExAllocateTimer(EXT_CALLBACK *Callback, PVOID Context, ULONG Attributes);
BOOLEAN ExSetTimer(PEX_TIMER Timer, LONGLONG DueTime, LONGLONG Period, PEXT_SET_PARAMETERS Parameters);
BOOLEAN ExDeleteTimer(PEX_TIMER Timer, BOOLEAN Cancel, BOOLEAN Wait, PEXT_DELETE_PARAMETERS Parameters);
NTSTATUS ExInitializeResourceLite(PERESOURCE Resource);
NTSTATUS ExDeleteResourceLite(PERESOURCE Resource);
BOOLEAN ExAcquireResourceSharedLite(PERESOURCE Resource, BOOLEAN Wait);
BOOLEAN ExAcquireResourceExclusiveLite(PERESOURCE Resource, BOOLEAN Wait);
VOID ExReleaseResourceLite(PERESOURCE Resource);

NTSTATUS FsRtlMupGetProviderIdFromName(const UNICODE_STRING *Name, ULONG32 *Id);
NTSTATUS FsRtlMupGetProviderInfoFromFileObject(PFILE_OBJECT File, ULONG Level, PVOID Buffer, PULONG Size);
PIRP IoGetTopLevelIrp(VOID);
BOOLEAN IoIsFileOriginRemote(PFILE_OBJECT File);
VOID IofCompleteRequest(PIRP Irp, CHAR Boost);
VOID IoReleaseCancelSpinLock(KIRQL Irql);

PMDL IoAllocateMdl(PVOID Address, ULONG Length, BOOLEAN Secondary, BOOLEAN ChargeQuota, PIRP Irp);
VOID IoBuildPartialMdl(PMDL Source, PMDL Target, PVOID Address, ULONG Length);
VOID IoFreeMdl(PMDL Mdl);
VOID MmBuildMdlForNonPagedPool(PMDL Mdl);
PVOID MmMapLockedPagesSpecifyCache(PMDL Mdl, KPROCESSOR_MODE Mode, MEMORY_CACHING_TYPE Caching, PVOID Address,
                                   ULONG BugCheckOnFailure, ULONG Priority);

VOID KeInitializeSpinLock(KSPIN_LOCK *Lock);
KIRQL KeAcquireSpinLockRaiseToDpc(KSPIN_LOCK *Lock);
VOID KeReleaseSpinLock(KSPIN_LOCK *Lock, KIRQL Irql);
VOID KeAcquireSpinLockAtDpcLevel(KSPIN_LOCK *Lock);
VOID KeReleaseSpinLockFromDpcLevel(KSPIN_LOCK *Lock);
VOID KeEnterCriticalRegion(VOID);
VOID KeLeaveCriticalRegion(VOID);
BOOLEAN KeAreAllApcsDisabled(VOID);
VOID KeInitializeEvent(KEVENT *Event, EVENT_TYPE Type, BOOLEAN State);
LONG KeSetEvent(KEVENT *Event, KPRIORITY Increment, BOOLEAN Wait);
VOID KeInitializeSemaphore(KSEMAPHORE *Semaphore, LONG Count, LONG Limit);
LONG KeReleaseSemaphore(KSEMAPHORE *Semaphore, KPRIORITY Increment, LONG Adjustment, BOOLEAN Wait);
NTSTATUS KeWaitForSingleObject(PVOID Object, KWAIT_REASON Reason, KPROCESSOR_MODE Mode, BOOLEAN Alertable,
                               PLARGE_INTEGER Timeout);
NTSTATUS KeDelayExecutionThread(KPROCESSOR_MODE Mode, BOOLEAN Alertable, PLARGE_INTEGER Interval);
KPRIORITY KeSetPriorityThread(PKTHREAD Thread, KPRIORITY Priority);
LARGE_INTEGER KeQueryPerformanceCounter(PLARGE_INTEGER Frequency);

LONG_PTR ObfReferenceObject(PVOID Object);
LONG_PTR ObfDereferenceObject(PVOID Object);
NTSTATUS PsCreateSystemThread(PHANDLE Handle, ULONG Access, OBJECT_ATTRIBUTES *Attributes, HANDLE Process,
                              PCLIENT_ID Id, KSTART_ROUTINE *Routine, PVOID Context);
NTSTATUS PsTerminateSystemThread(NTSTATUS Status);
HANDLE PsGetCurrentProcessId(VOID);
PACCESS_TOKEN PsReferencePrimaryToken(PEPROCESS Process);
VOID PsDereferencePrimaryToken(PACCESS_TOKEN Token);
NTSTATUS SeQueryInformationToken(PACCESS_TOKEN Token, TOKEN_INFORMATION_CLASS Class, PVOID *Information);

VOID RtlInitUnicodeString(PUNICODE_STRING String, const WCHAR *Text);
NTSTATUS RtlConvertSidToUnicodeString(PUNICODE_STRING String, PSID Sid, BOOLEAN Allocate);
NTSTATUS RtlUnicodeToUTF8N(PCHAR To, ULONG Capacity, PULONG Length, const WCHAR *From, ULONG FromBytes);
WCHAR RtlUpcaseUnicodeChar(WCHAR Character);
PCHAR RtlIpv4AddressToStringA(const struct in_addr *Address, PCHAR Text);
PCHAR RtlIpv6AddressToStringA(const struct in6_addr *Address, PCHAR Text);

NTSTATUS ZwOpenKey(PHANDLE Key, ACCESS_MASK Access, OBJECT_ATTRIBUTES *Attributes);
NTSTATUS ZwQueryValueKey(HANDLE Key, PUNICODE_STRING Name, KEY_VALUE_INFORMATION_CLASS Class, PVOID Information,
                         ULONG Length, PULONG Needed);
NTSTATUS ZwWaitForSingleObject(HANDLE Handle, BOOLEAN Alertable, PLARGE_INTEGER Timeout);
NTSTATUS ZwClose(HANDLE Handle);

NTSTATUS FltRegisterFilter(PDRIVER_OBJECT Driver, const FLT_REGISTRATION *Registration, PFLT_FILTER *Filter);
NTSTATUS FltStartFiltering(PFLT_FILTER Filter);
VOID FltUnregisterFilter(PFLT_FILTER Filter);
NTSTATUS FltGetVolumeName(PFLT_VOLUME Volume, PUNICODE_STRING Name, PULONG Needed);

NTSTATUS FltAllocateContext(PFLT_FILTER Filter, FLT_CONTEXT_TYPE Type, SIZE_T Size, POOL_TYPE Pool,
                            PFLT_CONTEXT *Context);
VOID FltReferenceContext(PFLT_CONTEXT Context);
VOID FltReleaseContext(PFLT_CONTEXT Context);
NTSTATUS FltSetInstanceContext(PFLT_INSTANCE Instance, FLT_SET_CONTEXT_OPERATION Operation, PFLT_CONTEXT New,
                               PFLT_CONTEXT *Old);
NTSTATUS FltGetInstanceContext(PFLT_INSTANCE Instance, PFLT_CONTEXT *Context);
NTSTATUS FltSetStreamHandleContext(PFLT_INSTANCE Instance, PFILE_OBJECT File, FLT_SET_CONTEXT_OPERATION Operation,
                                   PFLT_CONTEXT New, PFLT_CONTEXT *Old);
NTSTATUS FltGetStreamHandleContext(PFLT_INSTANCE Instance, PFILE_OBJECT File, PFLT_CONTEXT *Context);

NTSTATUS FltGetFileNameInformation(PFLT_CALLBACK_DATA Data, FLT_FILE_NAME_OPTIONS Options,
                                   PFLT_FILE_NAME_INFORMATION *Information);
NTSTATUS FltGetFileNameInformationUnsafe(PFILE_OBJECT File, PFLT_INSTANCE Instance, FLT_FILE_NAME_OPTIONS Options,
                                         PFLT_FILE_NAME_INFORMATION *Information);
NTSTATUS FltParseFileNameInformation(PFLT_FILE_NAME_INFORMATION Information);
VOID FltReleaseFileNameInformation(PFLT_FILE_NAME_INFORMATION Information);
NTSTATUS FltGetEcpListFromCallbackData(PFLT_FILTER Filter, PFLT_CALLBACK_DATA Data, PECP_LIST *List);
NTSTATUS FltFindExtraCreateParameter(PFLT_FILTER Filter, PECP_LIST List, const GUID *Type, PVOID *Ecp, ULONG *Size);
BOOLEAN FltIsEcpFromUserMode(PFLT_FILTER Filter, PVOID Ecp);

BOOLEAN FltIsOperationSynchronous(PFLT_CALLBACK_DATA Data);
PEPROCESS FltGetRequestorProcess(PFLT_CALLBACK_DATA Data);
ULONG FltGetRequestorProcessId(PFLT_CALLBACK_DATA Data);
NTSTATUS FltLockUserBuffer(PFLT_CALLBACK_DATA Data);
VOID FltSetCallbackDataDirty(PFLT_CALLBACK_DATA Data);
VOID FltCancelFileOpen(PFLT_INSTANCE Instance, PFILE_OBJECT File);
NTSTATUS FltCancellableWaitForSingleObject(PVOID Object, PLARGE_INTEGER Timeout, PFLT_CALLBACK_DATA Data);
VOID FltCompletePendedPreOperation(PFLT_CALLBACK_DATA Data, FLT_PREOP_CALLBACK_STATUS Status, PVOID Context);
NTSTATUS FltFsControlFile(PFLT_INSTANCE Instance, PFILE_OBJECT File, ULONG Code, PVOID Input, ULONG InputLength,
                          PVOID Output, ULONG OutputLength, PULONG Returned);
NTSTATUS FltReadFile(PFLT_INSTANCE Instance, PFILE_OBJECT File, PLARGE_INTEGER Offset, ULONG Length, PVOID Buffer,
                     FLT_IO_OPERATION_FLAGS Flags, PULONG Read, PFLT_COMPLETED_ASYNC_IO_CALLBACK Callback,
                     PVOID Context);
NTSTATUS FltQueryInformationFile(PFLT_INSTANCE Instance, PFILE_OBJECT File, PVOID Information, ULONG Length,
                                 FILE_INFORMATION_CLASS Class, PULONG Returned);

NTSTATUS FltCbdqInitialize(PFLT_INSTANCE Instance, PFLT_CALLBACK_DATA_QUEUE Queue,
                           PFLT_CALLBACK_DATA_QUEUE_INSERT_IO Insert, PFLT_CALLBACK_DATA_QUEUE_REMOVE_IO Remove,
                           PFLT_CALLBACK_DATA_QUEUE_PEEK_NEXT_IO Peek, PFLT_CALLBACK_DATA_QUEUE_ACQUIRE Acquire,
                           PFLT_CALLBACK_DATA_QUEUE_RELEASE Release,
                           PFLT_CALLBACK_DATA_QUEUE_COMPLETE_CANCELED_IO Cancelled);
VOID FltCbdqDisable(PFLT_CALLBACK_DATA_QUEUE Queue);
NTSTATUS FltCbdqInsertIo(PFLT_CALLBACK_DATA_QUEUE Queue, PFLT_CALLBACK_DATA Data,
                         PFLT_CALLBACK_DATA_QUEUE_IO_CONTEXT Context, PVOID InsertContext);
PFLT_CALLBACK_DATA FltCbdqRemoveNextIo(PFLT_CALLBACK_DATA_QUEUE Queue, PVOID PeekContext);

PFLT_GENERIC_WORKITEM FltAllocateGenericWorkItem(VOID);
VOID FltFreeGenericWorkItem(PFLT_GENERIC_WORKITEM Item);
NTSTATUS FltQueueGenericWorkItem(PFLT_GENERIC_WORKITEM Item, PVOID Object, PFLT_GENERIC_WORKITEM_ROUTINE Routine,
                                 WORK_QUEUE_TYPE Type, PVOID Context);

NTSTATUS FltBuildDefaultSecurityDescriptor(PSECURITY_DESCRIPTOR *Descriptor, ACCESS_MASK Access);
VOID FltFreeSecurityDescriptor(PSECURITY_DESCRIPTOR Descriptor);
NTSTATUS FltCreateCommunicationPort(PFLT_FILTER Filter, PFLT_PORT *Server, OBJECT_ATTRIBUTES *Attributes, PVOID Cookie,
                                    PFLT_CONNECT_NOTIFY Connect, PFLT_DISCONNECT_NOTIFY Disconnect,
                                    PFLT_MESSAGE_NOTIFY Message, LONG Limit);
VOID FltCloseCommunicationPort(PFLT_PORT Server);
VOID FltCloseClientPort(PFLT_FILTER Filter, PFLT_PORT *Client);
