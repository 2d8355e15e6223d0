/* Pool and MDLs. The sanitizers see each block as an allocation of its own. */
#include <stdlib.h>

#include "verifier.h"

typedef struct POOL_HEADER {
    uint64_t Magic;
    uint64_t Tag;
} POOL_HEADER;

#define POOL_MAGIC 0x6c6f6f70ULL

PVOID ExAllocatePoolWithTag(POOL_TYPE Type, SIZE_T Size, ULONG Tag) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SimRequire(Type == NonPagedPoolNx && Size != 0 && Tag != 0, "pool must be NonPagedPoolNx, not empty, and tagged");
    if (SimInjectsFault()) {
        return NULL;
    }
    POOL_HEADER *Header = SimAllocate(sizeof *Header + Size);
    *Header = (POOL_HEADER){POOL_MAGIC, Tag};
    memset(Header + 1, 0xcd, Size);
    SimCount(SimPoolBlock, 1);
    return Header + 1;
}

VOID ExFreePoolWithTag(PVOID Memory, ULONG Tag) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SimRequire(Memory != NULL, "freeing NULL");
    POOL_HEADER *Header = (POOL_HEADER *)Memory - 1;
    SimRequire(Header->Magic == POOL_MAGIC && (Tag == 0 || Tag == Header->Tag), "freeing what is no such pool block");
    Header->Magic = 0;
    SimCount(SimPoolBlock, -1);
    free(Header);
}

PMDL IoAllocateMdl(PVOID Address, ULONG Length, BOOLEAN Secondary, BOOLEAN ChargeQuota, PIRP Irp) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    if (SimInjectsFault()) {
        return NULL;
    }
    PMDL Mdl = SimAllocate(sizeof *Mdl);
    *Mdl = (MDL){.StartVa = Address, .ByteCount = Length};
    SimCount(SimMdl, 1);
    return Mdl;
}

VOID IoBuildPartialMdl(PMDL Source, PMDL Target, PVOID Address, ULONG Length) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    ULONG_PTR Offset = (ULONG_PTR)Address - (ULONG_PTR)Source->StartVa;
    SimRequire(Length != 0 && Offset < Source->ByteCount && Length <= Source->ByteCount - Offset &&
                   Length <= Target->ByteCount,
               "a partial MDL is not within its source, or has no room");
    *Target = (MDL){.MdlFlags = Source->MdlFlags, .MappedSystemVa = Address, .StartVa = Address, .ByteCount = Length};
}

VOID IoFreeMdl(PMDL Mdl) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SimCount(SimMdl, -1);
    free(Mdl);
}

VOID MmBuildMdlForNonPagedPool(PMDL Mdl) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SimRequire(((POOL_HEADER *)Mdl->StartVa)[-1].Magic == POOL_MAGIC, "an MDL is built for what is not pool");
    Mdl->MdlFlags = MDL_SOURCE_IS_NONPAGED_POOL;
    Mdl->MappedSystemVa = Mdl->StartVa;
}

PVOID MmMapLockedPagesSpecifyCache(PMDL Mdl, KPROCESSOR_MODE Mode, MEMORY_CACHING_TYPE Caching, PVOID Address,
                                   ULONG BugCheckOnFailure, ULONG Priority) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SimRequire(!BugCheckOnFailure && FlagOn(Priority, MdlMappingNoExecute),
               "a mapping must be able to fail, and must not execute");
    return SimInjectsFault() ? NULL : Mdl->StartVa;
}
