/* Spin locks, which raise the IRQL. */
#include "verifier.h"

VOID KeInitializeSpinLock(KSPIN_LOCK *Lock) {
    *Lock = 0;
}

KIRQL KeAcquireSpinLockRaiseToDpc(KSPIN_LOCK *Lock) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SIM_THREAD *Thread = SimThread();
    _Atomic KSPIN_LOCK *Word = (_Atomic KSPIN_LOCK *)Lock;
    for (KSPIN_LOCK Owner = 0; !atomic_compare_exchange_weak_explicit(Word, &Owner, (ULONG_PTR)Thread,
                                                                      memory_order_acquire, memory_order_relaxed);
         Owner = 0) {
        SimRequire(Owner != (ULONG_PTR)Thread, "a spin lock is taken twice");
        host_sleep(0);
    }
    KIRQL Before = Thread->Irql;
    Thread->Irql = DISPATCH_LEVEL;
    Thread->SpinLocks++;
    return Before;
}

VOID KeReleaseSpinLock(KSPIN_LOCK *Lock, KIRQL Irql) {
    SIM_THREAD *Thread = SimThread();
    SimRequire(atomic_exchange_explicit((_Atomic KSPIN_LOCK *)Lock, 0, memory_order_release) == (ULONG_PTR)Thread,
               "a spin lock is released by a thread that does not hold it");
    SimRequire(--Thread->SpinLocks == 0 || Irql == DISPATCH_LEVEL, "wrong IRQL: lowered under a spin lock");
    Thread->Irql = Irql;
    SIM_AT_MOST(DISPATCH_LEVEL);
}

VOID KeAcquireSpinLockAtDpcLevel(KSPIN_LOCK *Lock) {
    SimRequire(KeAcquireSpinLockRaiseToDpc(Lock) == DISPATCH_LEVEL, "wrong IRQL: %s below DISPATCH_LEVEL", __func__);
}

VOID KeReleaseSpinLockFromDpcLevel(KSPIN_LOCK *Lock) {
    KeReleaseSpinLock(Lock, DISPATCH_LEVEL);
}
