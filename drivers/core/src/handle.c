#include "handle.h"

#include "backlog.h"
#include "names.h"
#include "registry.h"
#include "rules.h"
#include "scan.h"

static ioflow_text clip(ioflow_text text) {
    return (ioflow_text){text.bytes, (size_t)ioflow_min(text.length, IOFLOW_NAME_LIMIT)};
}

static ioflow_identity *create_identity(const ioflow_host *host, const ioflow_header *header) {
    ioflow_text vm = clip(header->vm);
    ioflow_text share = clip(header->share);
    ioflow_text file = clip(header->file);
    ioflow_text source = clip(header->host);
    ioflow_identity *identity =
        ioflow_allocate(host, sizeof *identity + vm.length + share.length + 4 * file.length + 2 * source.length);
    if (identity == NULL) {
        return NULL;
    }
    char *space = (char *)(identity + 1);
    identity->vm = ioflow_text_copy(vm, &space);
    identity->share = ioflow_text_copy_upper(share, host, &space);
    identity->file = ioflow_text_copy_upper(file, host, &space);
    identity->file_as_opened = ioflow_text_copy(file, &space);
    identity->disk_as_opened = ioflow_disk_of(file, &space);
    identity->disk = ioflow_text_copy_upper(identity->disk_as_opened, host, &space);
    identity->host_as_given = ioflow_text_copy(source, &space);
    identity->host = ioflow_text_copy_upper(source, host, &space);
    identity->governed_upstream = header->governed_upstream;
    identity->has_connection = header->connection != NULL;
    if (identity->has_connection) {
        identity->connection = *header->connection;
    }
    return identity;
}

static ioflow_bucket *only_for_device_time(ioflow_bucket *buckets) {
    for (ioflow_bucket **place = &buckets; *place != NULL;) {
        if (ioflow_limits_device_time(*place)) {
            place = &(*place)->next_matched;
        } else {
            *place = (*place)->next_matched;
        }
    }
    return buckets;
}

static ioflow_flow *acquire_flow(ioflow_device *device, const ioflow_identity *identity, ioflow_operation operation,
                                 ioflow_route *route, uint64_t now_ns) {
    ioflow_route_search search = {0};
    ioflow_flow_key key = {.vm = identity->vm, .host = identity->host_as_given, .disk = {"", 0}};
    const ioflow_rule *rule = ioflow_rules_match(device, identity, operation, &key.buckets, &search);
    if (operation == IOFLOW_CREATE && rule == NULL && key.buckets == NULL) {
        return NULL;
    }
    key.queue = rule != NULL ? rule->queue : device->fallback_queue;
    bool left_to_server =
        (device->settings.flags & IOFLOW_DEVICE_SERVER_CHARGES_USERS) != 0 && ioflow_is_user_sid(identity->vm);
    bool charged_elsewhere = identity->governed_upstream || left_to_server;
    if (charged_elsewhere) {
        key.buckets = only_for_device_time(key.buckets);
        key.flags |= IOFLOW_FLOW_GOVERNED_UPSTREAM;
    }
    for (size_t i = 0; i < key.queue->bucket_count; i++) {
        if (!charged_elsewhere || key.queue->always_charges || ioflow_limits_device_time(key.queue->buckets[i])) {
            ioflow_bucket_list_add(&key.buckets, key.queue->buckets[i]);
        }
    }
    bool ask = (device->settings.flags & IOFLOW_DEVICE_ASK_UNKNOWN_VMS) != 0 && identity->vm.length != 0 &&
               !ioflow_is_account_sid(identity->vm);
    if ((rule == NULL && operation != IOFLOW_CREATE) || (ask && !ioflow_rules_name_vm(device, identity->vm))) {
        key.flags |= IOFLOW_FLOW_RULE_MISS;
    }
    ioflow_route_add(&search, &key.queue->routing, UINT64_MAX);
    *route = ioflow_route_of(&search, (key.flags & IOFLOW_FLOW_RULE_MISS) != 0, identity->governed_upstream);
    /* A VM's other files share one flow, or a folder of small files would make thousands. */
    if (ioflow_is_disk_image(identity->disk) || (rule != NULL && rule->fields.disk.length != 0)) {
        key.disk = identity->disk_as_opened;
    }
    ioflow_flow *flow = ioflow_flow_acquire(device, &key, now_ns);
    if (flow == NULL) {
        flow = device->fallback_flow;
        flow->references++;
    }
    return flow;
}

/* In the same hold of the lock as the switch, or a new request could get ahead of them. */
static void move_held_requests(ioflow_handle *handle, ioflow_operation operation, ioflow_flow *flow) {
    for (ioflow_link *link = handle->held.next; link != &handle->held; link = link->next) {
        ioflow_request *request = IOFLOW_CONTAINER(link, ioflow_request, in_handle);
        if (request->operation == operation && request->state == IOFLOW_REQUEST_HELD) {
            ioflow_backlog_remove(handle->device, request);
            ioflow_backlog_add(handle->device, flow, request);
        }
    }
}

static bool has_detour(const ioflow_route *route) {
    return route->count != 0 || route->continues_below;
}

static void classify(ioflow_handle *handle, uint64_t now_ns) {
    ioflow_device *device = handle->device;
    for (ioflow_operation operation = IOFLOW_READ; operation <= IOFLOW_CREATE; operation++) {
        ioflow_route route = {0};
        ioflow_flow *old = handle->flows[operation];
        ioflow_flow *flow = acquire_flow(device, handle->identity, operation, &route, now_ns);
        if (flow != NULL && flow->disk.length != 0) {
            flow->disk_bytes = ioflow_max(flow->disk_bytes, handle->file_bytes);
        }
        bool routed = operation != IOFLOW_CREATE && (has_detour(&route) || has_detour(&handle->routes[operation]));
        if (flow != old || routed) {
            ioflow_device_lock(device, now_ns);
            handle->flows[operation] = flow;
            if (flow != old) {
                move_held_requests(handle, operation, flow != NULL ? flow : device->fallback_flow);
            }
            if (flow != old && flow != NULL && (flow->flags & IOFLOW_FLOW_RULE_MISS) != 0) {
                ioflow_device_raise(device, IOFLOW_EVENT_RULE_MISS);
            }
            if (routed) {
                handle->routes[operation] = route;
                device->has_routed = true;
                ioflow_scans_reroute(handle);
            }
            ioflow_device_unlock(device);
        }
        ioflow_flow_release(device, old, now_ns);
    }
}

void ioflow_handles_reclassify(ioflow_device *device, uint64_t now_ns) {
    for (ioflow_link *link = device->handles.next; link != &device->handles; link = link->next) {
        classify(IOFLOW_CONTAINER(link, ioflow_handle, in_device), now_ns);
    }
}

ioflow_handle *ioflow_handle_open(ioflow_device *device, const ioflow_header *header, ioflow_file *file,
                                  uint64_t now_ns) {
    ioflow_identity *identity = create_identity(device->host, header);
    ioflow_handle *handle = identity != NULL ? ioflow_allocate(device->host, sizeof *handle) : NULL;
    if (handle == NULL) {
        ioflow_free(device->host, identity);
        return NULL;
    }
    handle->device = device;
    handle->file = file;
    handle->file_bytes = header->file_bytes;
    ioflow_list_initialize(&handle->held);
    ioflow_list_initialize(&handle->scanned_writes);
    handle->identity = identity;
    ioflow_list_insert_before(&device->handles, &handle->in_device);
    classify(handle, now_ns);
    return handle;
}

bool ioflow_handle_identify(ioflow_handle *handle, const ioflow_header *header, uint64_t now_ns) {
    ioflow_device *device = handle->device;
    ioflow_identity *identity = create_identity(device->host, header);
    if (identity == NULL) {
        return false;
    }
    ioflow_free(device->host, handle->identity);
    handle->identity = identity;
    classify(handle, now_ns);
    return true;
}

void ioflow_handle_close(ioflow_handle *handle, uint64_t now_ns) {
    ioflow_device *device = handle->device;
    for (size_t operation = 0; operation < IOFLOW_RULED_OPERATIONS; operation++) {
        ioflow_flow_release(device, handle->flows[operation], now_ns);
    }
    ioflow_list_remove(&handle->in_device);
    ioflow_free(device->host, handle->identity);
    ioflow_free(device->host, handle);
    ioflow_flows_sweep(device, now_ns);
}
