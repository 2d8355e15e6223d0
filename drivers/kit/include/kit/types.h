/* The executive's types, for x64. Bytes that nothing here reads are named Unused, or left off a system object's end. */
#pragma once

#include <stddef.h>

#include "annotations.h"

#define VOID void

#ifdef _WIN32
typedef long LONG;
typedef unsigned long ULONG;
#else
typedef int LONG;
typedef unsigned int ULONG;
#endif
typedef char CHAR, *PCHAR, KPROCESSOR_MODE;
typedef unsigned char UCHAR, *PUCHAR, BOOLEAN, *PBOOLEAN, KIRQL, *PKIRQL;
typedef unsigned short USHORT, WCHAR;
typedef unsigned int ULONG32, UINT, UINT32;
typedef long long LONGLONG, LONG64, LONG_PTR;
typedef unsigned long long ULONGLONG, ULONG64, ULONG_PTR, KSPIN_LOCK, REGHANDLE;
typedef size_t SIZE_T;
typedef LONG NTSTATUS, KPRIORITY;
typedef ULONG *PULONG, ACCESS_MASK, DEVICE_TYPE;
typedef void *PVOID, *HANDLE, **PHANDLE, *PSID, *PACCESS_TOKEN, *PSECURITY_DESCRIPTOR;

/* Enumerations in the WDK. */
typedef int POOL_TYPE, EVENT_TYPE, KWAIT_REASON, WORK_QUEUE_TYPE, EVENT_INFO_CLASS, TOKEN_INFORMATION_CLASS,
    KEY_VALUE_INFORMATION_CLASS, FILE_INFORMATION_CLASS, MEMORY_CACHING_TYPE;

typedef struct KTHREAD *PKTHREAD;
typedef struct EPROCESS *PEPROCESS;
typedef struct EX_TIMER *PEX_TIMER;
typedef struct IRP *PIRP;
typedef struct DEVICE_OBJECT *PDEVICE_OBJECT;
typedef struct ECP_LIST *PECP_LIST;
typedef struct CLIENT_ID *PCLIENT_ID;
typedef struct EXT_SET_PARAMETERS *PEXT_SET_PARAMETERS;
typedef struct EXT_DELETE_PARAMETERS *PEXT_DELETE_PARAMETERS;
typedef void (*PETWENABLECALLBACK)(void);

typedef union LARGE_INTEGER {
    LONGLONG QuadPart;
} LARGE_INTEGER, *PLARGE_INTEGER;

typedef struct LIST_ENTRY {
    struct LIST_ENTRY *Flink;
    struct LIST_ENTRY *Blink;
} LIST_ENTRY, *PLIST_ENTRY;

typedef struct GUID {
    ULONG Data1;
    USHORT Data2;
    USHORT Data3;
    UCHAR Data4[8];
} GUID;

typedef struct UNICODE_STRING {
    USHORT Length;
    USHORT MaximumLength;
    WCHAR *Buffer;
} UNICODE_STRING, *PUNICODE_STRING;

typedef struct KEVENT {
    ULONG_PTR Opaque[3];
} KEVENT;

typedef struct KSEMAPHORE {
    ULONG_PTR Opaque[4];
} KSEMAPHORE;

typedef struct ERESOURCE {
    ULONG_PTR Opaque[13];
} ERESOURCE, *PERESOURCE;

typedef struct OBJECT_ATTRIBUTES {
    ULONG Length;
    HANDLE RootDirectory;
    PUNICODE_STRING ObjectName;
    ULONG Attributes;
    PVOID SecurityDescriptor;
    PVOID SecurityQualityOfService;
} OBJECT_ATTRIBUTES;

typedef struct KEY_VALUE_PARTIAL_INFORMATION {
    ULONG TitleIndex;
    ULONG Type;
    ULONG DataLength;
    UCHAR Data[1];
} KEY_VALUE_PARTIAL_INFORMATION;

typedef struct IO_STATUS_BLOCK {
    NTSTATUS Status;
    ULONG_PTR Information;
} IO_STATUS_BLOCK;

typedef struct MDL {
    struct MDL *Next;
    short Size;
    short MdlFlags;
    PEPROCESS Process;
    PVOID MappedSystemVa;
    PVOID StartVa;
    ULONG ByteCount;
    ULONG ByteOffset;
} MDL, *PMDL;

typedef struct FILE_STANDARD_INFORMATION {
    LARGE_INTEGER AllocationSize;
    LARGE_INTEGER EndOfFile;
    ULONG NumberOfLinks;
    BOOLEAN DeletePending;
    BOOLEAN Directory;
} FILE_STANDARD_INFORMATION;

typedef NTSTATUS DRIVER_DISPATCH(PDEVICE_OBJECT Device, PIRP Irp), (*PDRIVER_DISPATCH)(PDEVICE_OBJECT, PIRP);
typedef VOID DRIVER_CANCEL(PDEVICE_OBJECT Device, PIRP Irp);

typedef struct DRIVER_OBJECT {
    ULONG_PTR Unused[13];
    VOID (*DriverUnload)(struct DRIVER_OBJECT *DriverObject);
    PDRIVER_DISPATCH MajorFunction[28];
} DRIVER_OBJECT, *PDRIVER_OBJECT;

typedef struct FILE_OBJECT {
    ULONG_PTR Unused[3];
    PVOID FsContext;
    ULONG_PTR AlsoUnused[6];
    ULONG Flags;
    UNICODE_STRING FileName;
} FILE_OBJECT, *PFILE_OBJECT;

typedef struct IO_STACK_LOCATION {
    UCHAR MajorFunction;
    UCHAR Unused[2];
    UCHAR Control;
    union {
        struct {
            ULONG OutputBufferLength;
            ULONG POINTER_ALIGNMENT InputBufferLength;
            ULONG POINTER_ALIGNMENT IoControlCode;
        } DeviceIoControl;
        ULONG_PTR Others[4];
    } Parameters;
    PDEVICE_OBJECT DeviceObject;
    PFILE_OBJECT FileObject;
} IO_STACK_LOCATION, *PIO_STACK_LOCATION;

typedef struct IRP {
    ULONG_PTR Unused[3];
    union {
        PVOID SystemBuffer;
    } AssociatedIrp;
    ULONG_PTR AlsoUnused[2];
    IO_STATUS_BLOCK IoStatus;
    ULONG StillUnused;
    BOOLEAN Cancel;
    KIRQL CancelIrql;
    ULONG_PTR UnusedToo[4];
    DRIVER_CANCEL *volatile CancelRoutine;
    PVOID UserBuffer;
    union {
        struct {
            ULONG_PTR Unused[8];
            PIO_STACK_LOCATION CurrentStackLocation;
        } Overlay;
    } Tail;
} IRP;

typedef struct SECURITY_SUBJECT_CONTEXT {
    PACCESS_TOKEN ClientToken;
    int ImpersonationLevel;
    PACCESS_TOKEN PrimaryToken;
    PVOID ProcessAuditId;
} SECURITY_SUBJECT_CONTEXT;

typedef struct ACCESS_STATE {
    ULONG_PTR Unused[4];
    SECURITY_SUBJECT_CONTEXT SubjectSecurityContext;
} ACCESS_STATE, *PACCESS_STATE;

typedef struct IO_SECURITY_CONTEXT {
    PVOID SecurityQos;
    PACCESS_STATE AccessState;
    ACCESS_MASK DesiredAccess;
    ULONG FullCreateOptions;
} IO_SECURITY_CONTEXT;

typedef struct TOKEN_USER {
    struct {
        PSID Sid;
        ULONG Attributes;
    } User;
} TOKEN_USER, *PTOKEN_USER;

typedef struct SRV_OPEN_ECP_CONTEXT {
    PUNICODE_STRING ShareName;
    PVOID SocketAddress;
    BOOLEAN OplockBlockState;
} SRV_OPEN_ECP_CONTEXT;

typedef struct FSRTL_MUP_PROVIDER_INFO_LEVEL_1 {
    ULONG32 ProviderId;
} FSRTL_MUP_PROVIDER_INFO_LEVEL_1;

typedef struct EVENT_DESCRIPTOR {
    USHORT Id;
    UCHAR Version;
    UCHAR Channel;
    UCHAR Level;
    UCHAR Opcode;
    USHORT Task;
    ULONGLONG Keyword;
} EVENT_DESCRIPTOR;

typedef struct EVENT_DATA_DESCRIPTOR {
    ULONGLONG Ptr;
    ULONG Size;
    ULONG Reserved;
} EVENT_DATA_DESCRIPTOR;

typedef NTSTATUS DRIVER_INITIALIZE(PDRIVER_OBJECT DriverObject, PUNICODE_STRING RegistryPath);
typedef VOID DRIVER_UNLOAD(PDRIVER_OBJECT DriverObject);
typedef VOID KSTART_ROUTINE(PVOID Context);
typedef VOID EXT_CALLBACK(PEX_TIMER Timer, PVOID Context);
