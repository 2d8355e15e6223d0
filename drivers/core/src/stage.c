/* A stage and its devices, from creation to destruction. */
#include "names.h"
#include "registry.h"
#include "rules.h"

#define DEFAULT_HOLD_LIMIT_NS (10 * IOFLOW_SECOND_NS)
#define DEFAULT_PACKET_HOLD_LIMIT_NS (200 * IOFLOW_MILLISECOND_NS)

ioflow_stage *ioflow_stage_create(const ioflow_host *host) {
    ioflow_stage *stage = ioflow_allocate(host, sizeof *stage);
    if (stage != NULL) {
        stage->host = *host;
        ioflow_list_initialize(&stage->devices);
    }
    return stage;
}

void ioflow_stage_set_attended(ioflow_stage *stage, bool attended) {
    stage->unattended = !attended;
}

bool ioflow_stage_rules_creates(const ioflow_stage *stage) {
    for (ioflow_link *link = stage->devices.next; link != &stage->devices; link = link->next) {
        if (IOFLOW_CONTAINER(link, ioflow_device, in_stage)->rules.naming_creates != 0) {
            return true;
        }
    }
    return false;
}

void ioflow_device_withdraw(ioflow_device *device) {
    if (!ioflow_list_empty(&device->in_stage)) {
        ioflow_list_remove(&device->in_stage);
        device->stage->device_count--;
    }
}

void ioflow_device_remove(ioflow_device *device) {
    const ioflow_host *host = device->host;
    ioflow_device_withdraw(device);
    ioflow_rules_clear(device);
    ioflow_flows_free_all(device);
    ioflow_queue_release(device, device->fallback_queue);
    ioflow_table_free(&device->rules.by_id, host);
    ioflow_table_free(&device->rules.by_anchor, host);
    ioflow_table_free(&device->rules.by_vm, host);
    ioflow_table_free(&device->queues, host);
    ioflow_table_free(&device->buckets, host);
    ioflow_table_free(&device->flows_by_identity, host);
    ioflow_table_free(&device->files, host);
    ioflow_free(host, device);
}

void ioflow_stage_destroy(ioflow_stage *stage) {
    while (!ioflow_list_empty(&stage->devices)) {
        ioflow_device_remove(IOFLOW_CONTAINER(stage->devices.next, ioflow_device, in_stage));
    }
    ioflow_host host = stage->host;
    ioflow_free(&host, stage);
}

ioflow_device *ioflow_device_add(ioflow_stage *stage, uint32_t id, ioflow_text share, ioflow_text location,
                                 void *device_context) {
    ioflow_device *device = ioflow_allocate(&stage->host, sizeof *device + share.length + location.length);
    if (device == NULL) {
        return NULL;
    }
    char *space = (char *)(device + 1);
    device->share = ioflow_text_copy(share, &space);
    device->location = ioflow_text_copy(location, &space);
    device->stage = stage;
    device->host = &stage->host;
    device->context = device_context;
    device->bypassing = stage->bypassing;
    device->settings.hold_limit_ns = ioflow_is_network(device) ? DEFAULT_PACKET_HOLD_LIMIT_NS : DEFAULT_HOLD_LIMIT_NS;
    ioflow_costs_set_default(&device->settings.costs);
    ioflow_list_initialize(&device->in_stage);
    ioflow_list_initialize(&device->rules.all);
    ioflow_list_initialize(&device->flows);
    ioflow_list_initialize(&device->unused_flows);
    ioflow_list_initialize(&device->handles);
    ioflow_list_initialize(&device->held_by_age);
    ioflow_list_initialize(&device->overdue);
    ioflow_list_initialize(&device->below_by_age);
    ioflow_list_initialize(&device->unqueued);
    ioflow_list_initialize(&device->taken_scans);
    ioflow_list_initialize(&device->scans_awaiting_rules);

    device->fallback_queue = ioflow_queue_acquire(device, 0);
    if (device->fallback_queue != NULL) {
        ioflow_flow_key key = {.queue = device->fallback_queue, .vm = {"", 0}, .host = {"", 0}, .disk = {"", 0}};
        device->fallback_flow = ioflow_flow_acquire(device, &key, 0);
    }
    if (device->fallback_flow == NULL) {
        ioflow_device_remove(device);
        return NULL;
    }
    device->id = id;
    while (ioflow_device_find(stage, device->id) != NULL) {
        device->id++;
    }
    stage->device_count++;
    ioflow_list_insert_before(&stage->devices, &device->in_stage);
    return device;
}

ioflow_device *ioflow_device_find(ioflow_stage *stage, uint32_t id) {
    for (ioflow_link *link = stage->devices.next; link != &stage->devices; link = link->next) {
        ioflow_device *device = IOFLOW_CONTAINER(link, ioflow_device, in_stage);
        if (device->id == id) {
            return device;
        }
    }
    return NULL;
}
