#include "harness.h"

#include <stdlib.h>

struct TASK {
    void (*Routine)(void *);
    void *Context;
    atomic_bool Ended;
};

uint32_t ChooseDevice(const char *Share) {
    begin_message(IOFLOW_GET_QUEUE_INFO);
    commit();
    uint32_t Count = 0;
    while (rig.records.left != 0) {
        ioflow_reader Fields;
        if (ioflow_read_record(&rig.records, &Fields) == IOFLOW_DEVICE_INFO) {
            uint32_t Id = ioflow_read_u32(&Fields);
            rig.device_id = text_is(ioflow_read_text(&Fields), Share) ? Id : rig.device_id;
            Count++;
        }
    }
    return Count;
}

static bool IsSet(void *Flag) {
    return *(atomic_bool *)Flag;
}

void AwaitFlag(atomic_bool *Flag) {
    assert_true(SimEventually(IsSet, Flag, PATIENCE_NS));
}

static void RunTask(void *Context) {
    TASK *Task = Context;
    Task->Routine(Task->Context);
    Task->Ended = true;
}

TASK *StartTask(void (*Routine)(void *), void *Context) {
    TASK *Task = SimAllocate(sizeof *Task);
    *Task = (TASK){Routine, Context, false};
    host_start_thread(RunTask, Task);
    return Task;
}

void AwaitTask(TASK *Task) {
    AwaitFlag(&Task->Ended);
    free(Task);
}

uint64_t Bypassed(ioflow_bypass Reason) {
    assert_int_equal(ask_for_stats(0, 0, 0), IOFLOW_OK);
    ioflow_reader Fields;
    assert_int_equal(ioflow_read_record(&rig.records, &Fields), IOFLOW_DEVICE_STATS);
    for (int Skipped = 0; Skipped < 3; Skipped++) {
        ioflow_read_u64(&Fields);
    }
    assert_int_equal(ioflow_read_u8(&Fields), IOFLOW_BYPASS_REASONS);
    uint64_t Count = 0;
    for (unsigned Each = 0; Each <= Reason; Each++) {
        Count = ioflow_read_u64(&Fields);
    }
    return Count;
}

unsigned long SeedCount(unsigned long Usual) {
    const char *Wanted = getenv("IOFLOW_SEEDS");
    return Wanted != NULL ? strtoul(Wanted, NULL, 10) : Usual;
}
