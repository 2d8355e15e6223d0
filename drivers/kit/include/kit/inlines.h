/* What the WDK has as macros, inline functions and intrinsics. */
#pragma once

#include "constants.h"
#include "filter_types.h"

#define NT_SUCCESS(Status) ((NTSTATUS)(Status) >= 0)
#define FlagOn(Flags, Which) ((Flags) & (Which))
#define UNREFERENCED_PARAMETER(Name) ((void)(Name))
#define RTL_NUMBER_OF(Array) (sizeof(Array) / sizeof((Array)[0]))
#define FIELD_OFFSET(Type, Field) offsetof(Type, Field)
#define CONTAINING_RECORD(Address, Type, Field) ((Type *)(void *)((char *)(Address)-offsetof(Type, Field)))
#define CTL_CODE(Device, Function, Method, Access) (((Device) << 16) | ((Access) << 14) | ((Function) << 2) | (Method))

#define FLT_IS_IRP_OPERATION(Data) FlagOn((Data)->Flags, FLTFL_CALLBACK_DATA_IRP_OPERATION)
#define FLT_IS_SYSTEM_BUFFER(Data) FlagOn((Data)->Flags, FLTFL_CALLBACK_DATA_SYSTEM_BUFFER)
#define SeQuerySubjectContextToken(Subject)                                                                            \
    ((Subject)->ClientToken != NULL ? (Subject)->ClientToken : (Subject)->PrimaryToken)
#define InitializeObjectAttributes(To, Name, Flags, Root, Security)                                                    \
    (*(To) = (OBJECT_ATTRIBUTES){sizeof(OBJECT_ATTRIBUTES), Root, Name, Flags, Security, NULL})

#define KeAcquireSpinLock(Lock, Irql) (*(Irql) = KeAcquireSpinLockRaiseToDpc(Lock))
#define ObReferenceObject(Object) ObfReferenceObject(Object)
#define ObDereferenceObject(Object) ObfDereferenceObject(Object)
#define ExFreePool(Memory) ExFreePoolWithTag(Memory, 0)
#define RtlCopyMemory(To, From, Length) __builtin_memcpy(To, From, Length)
#define RtlEqualMemory(One, Other, Length) (__builtin_memcmp(One, Other, Length) == 0)
#define RtlZeroMemory(To, Length) __builtin_memset(To, 0, Length)

#define IoGetCurrentIrpStackLocation(Irp) ((Irp)->Tail.Overlay.CurrentStackLocation)
#define IoMarkIrpPending(Irp) (IoGetCurrentIrpStackLocation(Irp)->Control |= SL_PENDING_RETURNED)
#define IoSetCancelRoutine(Irp, Routine) InterlockedExchange(&(Irp)->CancelRoutine, Routine)
#define IoCompleteRequest IofCompleteRequest

#define ROUND_TO_PAGES(Size) (((ULONG_PTR)(Size) + PAGE_SIZE - 1) & ~(ULONG_PTR)(PAGE_SIZE - 1))
#define MmGetMdlByteCount(Mdl) ((Mdl)->ByteCount)
#define MmGetMdlVirtualAddress(Mdl) ((PVOID)((PCHAR)(Mdl)->StartVa + (Mdl)->ByteOffset))
#define MmGetSystemAddressForMdlSafe(Mdl, Priority)                                                                    \
    (FlagOn((Mdl)->MdlFlags, MDL_MAPPED_TO_SYSTEM_VA | MDL_SOURCE_IS_NONPAGED_POOL)                                    \
         ? (Mdl)->MappedSystemVa                                                                                       \
         : MmMapLockedPagesSpecifyCache(Mdl, KernelMode, MmCached, NULL, FALSE, Priority))

#define InterlockedIncrement(At) __atomic_add_fetch(At, 1, __ATOMIC_SEQ_CST)
#define InterlockedDecrement(At) __atomic_sub_fetch(At, 1, __ATOMIC_SEQ_CST)
#define InterlockedExchange(At, Value) __atomic_exchange_n(At, Value, __ATOMIC_SEQ_CST)
#define InterlockedExchangeAdd(At, Value) __atomic_fetch_add(At, Value, __ATOMIC_SEQ_CST)
#define InterlockedOr(At, Value) __atomic_fetch_or(At, Value, __ATOMIC_SEQ_CST)
#define ReadAcquire(At) __atomic_load_n(At, __ATOMIC_ACQUIRE)
#define WriteRelease(At, Value) __atomic_store_n(At, Value, __ATOMIC_RELEASE)
#define InterlockedIncrement64 InterlockedIncrement
#define InterlockedExchange64 InterlockedExchange
#define InterlockedExchangeAdd64 InterlockedExchangeAdd
#define ReadAcquire64 ReadAcquire
#define ReadBooleanAcquire ReadAcquire
#define ReadPointerAcquire ReadAcquire
#define WriteRelease64 WriteRelease
#define WritePointerRelease WriteRelease

#ifdef _KERNEL_MODE
size_t strlen(const char *String);

ULONG64 __readcr8(VOID);

static inline KIRQL KeGetCurrentIrql(VOID) {
    return (KIRQL)__readcr8();
}

/* The processor control region holds the running thread. */
static inline PKTHREAD KeGetCurrentThread(VOID) {
    PKTHREAD Thread;
    __asm__ volatile("mov %%gs:0x188, %0" : "=r"(Thread));
    return Thread;
}
#else
#include <string.h>

KIRQL KeGetCurrentIrql(VOID);
PKTHREAD KeGetCurrentThread(VOID);
#endif

static inline VOID InitializeListHead(PLIST_ENTRY Head) {
    *Head = (LIST_ENTRY){Head, Head};
}

static inline BOOLEAN IsListEmpty(const LIST_ENTRY *Head) {
    return Head->Flink == Head;
}

/* As in the WDK, a damaged list stops the machine at once. */
static inline BOOLEAN RemoveEntryList(PLIST_ENTRY Entry) {
    LIST_ENTRY Neighbours = *Entry;
    if (Neighbours.Flink->Blink != Entry || Neighbours.Blink->Flink != Entry) {
        __builtin_trap();
    }
    Neighbours.Blink->Flink = Neighbours.Flink;
    Neighbours.Flink->Blink = Neighbours.Blink;
    return Neighbours.Flink == Neighbours.Blink;
}

static inline PLIST_ENTRY RemoveHeadList(PLIST_ENTRY Head) {
    PLIST_ENTRY First = Head->Flink;
    (VOID) RemoveEntryList(First);
    return First;
}

static inline VOID InsertHeadList(PLIST_ENTRY Head, PLIST_ENTRY Entry) {
    *Entry = (LIST_ENTRY){Head->Flink, Head};
    Entry->Flink->Blink = Entry;
    Head->Flink = Entry;
}

static inline VOID InsertTailList(PLIST_ENTRY Head, PLIST_ENTRY Entry) {
    InsertHeadList(Head->Blink, Entry);
}
