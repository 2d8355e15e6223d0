#include "window.h"

#include "basics.h"

#define PAUSE_ROUND_TRIPS 8
#define LONGEST_PAUSE_NS (250 * IOFLOW_MILLISECOND_NS)
#define PIECE_BYTES 0x10000U
/* The product of two such times, and the sum of two such products, fit an int64_t. */
#define LONGEST_FACTOR_NS (UINT64_C(1) << 30)

static uint32_t pieces_of(const ioflow_request *request) {
    return request->length == 0 ? 1 : (request->length - 1) / PIECE_BYTES + 1;
}

static int64_t product(uint64_t first_ns, uint64_t second_ns) {
    return (int64_t)(ioflow_min(first_ns, LONGEST_FACTOR_NS) * ioflow_min(second_ns, LONGEST_FACTOR_NS));
}

/* Requests are whole, so what is in flight is always a little over or under the window. This is the balance. */
static void book_overshoot(ioflow_device *device) {
    if (!device->settings.window_is_average) {
        return;
    }
    uint64_t window_ns = device->settings.window_ns;
    uint64_t elapsed_ns = device->now_ns - device->overshoot_booked_ns;
    int64_t limit = device->overshoot_limit;
    int64_t balance =
        device->overshoot + (device->in_flight_ns > window_ns ? product(device->in_flight_ns - window_ns, elapsed_ns)
                                                              : -product(window_ns - device->in_flight_ns, elapsed_ns));
    balance = balance > limit ? limit : balance;
    device->overshoot = balance < -limit ? -limit : balance;
    device->overshoot_booked_ns = device->now_ns;
}

bool ioflow_window_admits(const ioflow_device *device, const ioflow_request *request) {
    const ioflow_device_settings *settings = &device->settings;
    if (settings->window_ns == 0 || device->in_window < settings->minimum_depth ||
        device->pieces_in_window < settings->minimum_pieces) {
        return true;
    }
    if (settings->window_is_average && device->in_window == 0) {
        return device->now_ns >= device->pause_ends_ns;
    }
    return settings->window_is_average && device->overshoot > 0
               ? device->in_flight_ns + request->amounts[IOFLOW_DEVICE_NS] <= settings->window_ns
               : device->in_flight_ns < settings->window_ns;
}

void ioflow_window_enter(ioflow_device *device, const ioflow_request *request) {
    if (request->outside_window) {
        return;
    }
    book_overshoot(device);
    device->in_window++;
    device->untargeted_bytes += request->has_target ? 0 : request->length;
    device->pieces_in_window += pieces_of(request);
    device->in_flight_ns += request->amounts[IOFLOW_DEVICE_NS];
    device->high_in_flight_ns += request->high_priority ? request->amounts[IOFLOW_DEVICE_NS] : 0;
}

void ioflow_window_leave(ioflow_device *device, const ioflow_request *request) {
    if (request->outside_window) {
        return;
    }
    /* A few round trips' worth, so that neither an idle spell nor a window below one request is remembered. */
    device->overshoot_limit = product(device->settings.window_ns + request->amounts[IOFLOW_DEVICE_NS],
                                      4 * (device->now_ns - request->since_ns));
    book_overshoot(device);
    device->in_window--;
    device->untargeted_bytes -= request->has_target ? 0 : request->length;
    device->pieces_in_window -= pieces_of(request);
    device->in_flight_ns -= request->amounts[IOFLOW_DEVICE_NS];
    device->high_in_flight_ns -= request->high_priority ? request->amounts[IOFLOW_DEVICE_NS] : 0;
    /* A window of less than one request is kept by pausing between them. */
    if (device->settings.window_is_average && device->settings.minimum_depth == 0 && device->in_window == 0 &&
        device->overshoot > 0) {
        uint64_t owed_ns = (uint64_t)device->overshoot / ioflow_max(1, device->settings.window_ns);
        uint64_t longest_ns = ioflow_min(PAUSE_ROUND_TRIPS * (device->now_ns - request->since_ns), LONGEST_PAUSE_NS);
        device->pause_ends_ns = device->now_ns + ioflow_min(owed_ns, longest_ns);
    }
}

uint64_t ioflow_window_opens_ns(const ioflow_device *device) {
    bool pausing = device->ready_priorities != 0 && device->in_window == 0 && device->pause_ends_ns > device->now_ns;
    return pausing ? device->pause_ends_ns : IOFLOW_NEVER;
}
