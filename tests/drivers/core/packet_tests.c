/* The core in a network stage. */
#include "rig.h"

#define IPV4(a, b, c, d)                                                                                               \
    { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, a, b, c, d }
#define TCP 6

static const ioflow_mark expedited = {46, 5};
static ioflow_file file;

static void become_network_stage(void) {
    rig_stop();
    rig_start_as(IOFLOW_ROLE_NETWORK, 100000);
    ioflow_file_initialize(&file);
}

static ioflow_handle *open_connection(const ioflow_connection *connection) {
    ioflow_header header = {.vm = text_of("a"), .connection = connection};
    header.share = header.file = header.host = text_of("");
    return ioflow_handle_open(rig.device, &header, &file, rig.now_ns);
}

static uint8_t dscp_given_to(const ioflow_connection *connection) {
    ioflow_request packet = {open_connection(connection), IOFLOW_WRITE, .length = 1500};
    assert_true(ioflow_submit(rig.device, &packet, rig.now_ns));
    ioflow_complete(rig.device, &packet, packet.length, rig.now_ns);
    ioflow_handle_close(packet.handle, rig.now_ns);
    return packet.mark.dscp;
}

TEST(a_rule_matches_prefixes_ports_and_protocol_and_the_rest_does_not_wait) {
    become_network_stage();
    const ioflow_connection_pattern pattern = {
        .protocol = TCP, .from.last_port = UINT16_MAX, .to = {IPV4(10, 1, 16, 0), 96 + 20, 445, 446}};
    begin_batch();
    add_rule((rule_call){.id = 1, .queue = 1, .connection = &pattern});
    add_service((service_call){.queue = 1, .mark = &expedited});
    commit();

    assert_int_equal(dscp_given_to(&(ioflow_connection){.to = {IPV4(10, 1, 31, 255), 446}, TCP}), 46);
    assert_int_equal(dscp_given_to(&(ioflow_connection){.to = {IPV4(10, 1, 32, 0), 445}, TCP}), IOFLOW_NO_MARK);
    assert_int_equal(dscp_given_to(&(ioflow_connection){.to = {IPV4(10, 1, 16, 1), 447}, TCP}), IOFLOW_NO_MARK);
    assert_int_equal(dscp_given_to(&(ioflow_connection){.to = {IPV4(10, 1, 16, 1), 445}, 17}), IOFLOW_NO_MARK);
    assert_int_equal(dscp_given_to(NULL), IOFLOW_NO_MARK);
}

TEST(packets_are_dropped_at_the_queues_size_and_at_the_hold_limit) {
    become_network_stage();
    begin_batch();
    add_policy("a", (service_call){.queue = 1, .size = 4, .buckets = {7}});
    add_bucket(7, 0, 100, 0);
    commit();
    ioflow_handle *handle = open_connection(NULL);
    ioflow_request packets[10];
    size_t outcomes[IOFLOW_DROPPED + 1] = {0};
    for (size_t i = 0; i < 10; i++) {
        packets[i] = (ioflow_request){handle, IOFLOW_WRITE, .length = 1500};
        if (ioflow_submit(rig.device, &packets[i], rig.now_ns)) {
            outcomes[packets[i].verdict]++;
            ioflow_complete(rig.device, &packets[i], 1500, rig.now_ns);
        }
    }
    assert_in_range(outcomes[IOFLOW_PASSED], 1, 3);
    assert_int_equal(outcomes[IOFLOW_PASSED] + outcomes[IOFLOW_DROPPED], 6);

    assert_int_equal(ioflow_wake_time_ns(rig.device), rig.now_ns + 200 * MS);
    rig.now_ns += 200 * MS;
    for (ioflow_request *packet = NULL; (packet = ioflow_next(rig.device, rig.now_ns)) != NULL;) {
        outcomes[packet->verdict]++;
        ioflow_complete(rig.device, packet, 1500, rig.now_ns);
    }
    flow_report report = report_of("a");
    assert_int_equal(report.dropped, outcomes[IOFLOW_DROPPED]);
    assert_int_equal(report.written_bytes, 1500 * outcomes[IOFLOW_PASSED]);
    assert_int_equal(report.dropped + report.released, 10);
    assert_in_range(report.released, 1, 3);
    ioflow_handle_close(handle, rig.now_ns);
}

TEST(bad_marks_prefixes_and_long_holds_of_packets_are_refused) {
    become_network_stage();
    begin_batch();
    add_policy("a", (service_call){.queue = 1, .mark = &(ioflow_mark){64, 0}});
    assert_int_equal(send_message(), IOFLOW_BAD_VALUE);
    begin_batch();
    add_rule((rule_call){.id = 1, .queue = 1, .connection = &(ioflow_connection_pattern){.to.prefix_bits = 129}});
    assert_int_equal(send_message(), IOFLOW_BAD_VALUE);
    begin_batch();
    add_costs((costs_call){.hold_limit_ns = 2 * SECOND});
    assert_int_equal(send_message(), IOFLOW_BAD_VALUE);
}
