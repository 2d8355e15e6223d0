#include "holding.h"

#include "backlog.h"
#include "turn.h"

void ioflow_holding_begin(ioflow_device *device, ioflow_request *request) {
    ioflow_list_insert_before(&device->held_by_age, &request->by_age);
    ioflow_list_insert_before(&request->handle->held, &request->in_handle);
    device->held++;
}

void ioflow_holding_end(ioflow_device *device, ioflow_request *request) {
    ioflow_list_remove(&request->by_age);
    ioflow_list_remove(&request->in_handle);
    device->held--;
}

void ioflow_holding_make_overdue(ioflow_device *device, ioflow_request *request) {
    ioflow_list_remove(&request->by_age);
    ioflow_list_insert_before(&device->overdue, &request->by_age);
}

void ioflow_holding_price(ioflow_device *device, ioflow_request *request) {
    ioflow_handle *handle = request->handle;
    request->sequential = ioflow_turn_is_near(device, request, handle->next_offset);
    request->starts_run = false;
    request->for_floor = false;
    ioflow_costs_price(&device->settings.costs, request, request->length);
    handle->next_offset = request->offset + request->length;
    if ((device->settings.flags & IOFLOW_DEVICE_REPORT_ACTIVITY) != 0) {
        ioflow_device_raise(device, IOFLOW_EVENT_ACTIVITY);
    }
}

void ioflow_holding_queue(ioflow_device *device, ioflow_request *request) {
    ioflow_flow *flow = request->handle->flows[request->operation];
    request->state = IOFLOW_REQUEST_HELD;
    ioflow_backlog_add(device, flow, request);
    if (!ioflow_is_network(device) && flow->queue->service.size != 0 && flow->queue->held > flow->queue->service.size) {
        flow->counters.past_size++;
        ioflow_device_raise(device, IOFLOW_EVENT_QUEUE_SIZE);
    }
    if (request->closing || request->crowded) {
        ioflow_holding_make_overdue(device, request->closing ? request : ioflow_backlog_oldest(flow));
    }
}
