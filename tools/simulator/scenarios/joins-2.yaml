# JoiNS, Figures 2 and 3: five bursty workloads with targets of 35 to 55 ms, and noise that brings the device and both
# directions of the server's link to 95% load. The workloads have the read mixes of the paper's five MSR traces.
# Each phase has the same requests, and its last two seconds let the queues drain.
version: 1
duration: 150 s
warmup: 2 s
devices:
  store: { kind: ssd, channels: 8, read: 10000 IOPS }
servers:
  server: { bandwidth: 1 Gbps, switch: yes }
shares:
  X: { device: store }
hosts:
  client1..5: { bandwidth: 1 Gbps }
  noisy1..4: { bandwidth: 1 Gbps }
groups:
  A: { vms: A, hosts: client1, disks: { data.vhdx: X } }
  B: { vms: B, hosts: client2, disks: { data.vhdx: X } }
  C: { vms: C, hosts: client3, disks: { data.vhdx: X } }
  D: { vms: D, hosts: client4, disks: { data.vhdx: X } }
  E: { vms: E, hosts: client5, disks: { data.vhdx: X } }
  Storage noise: { vms: N1..8, hosts: noisy1..4, disks: { data.vhdx: X } }
workloads:
  a: &bursty { groups: A, rate: 300 IOPS, burst: 8, size: [4 KB, 8 KB, 16 KB], reads: 64%, target: 35 ms }
  b: { <<: *bursty, groups: B, reads: 9%, target: 40 ms }
  c: { <<: *bursty, groups: C, reads: 40%, target: 45 ms }
  d: { <<: *bursty, groups: D, reads: 11%, target: 50 ms }
  e: { <<: *bursty, groups: E, reads: 3%, target: 55 ms }
  noise: { groups: Storage noise, rate: 1000 IOPS, burst: 64, size: 4 KB, reads: 61% }
traffic:
  # The storage IO, with its headers, is 204 Mbps each way.
  Network noise: { rate: 743 Mbps, size: 48 KB }
events:
  - { at: 0 s, phase: No control, start: &all [a, b, c, d, e, noise, Network noise] }
  - { at: 28 s, stop: *all }
  - at: 30 s
    phase: Latency targets
    start: *all
    apply: &targets
      version: 1
      shares:
        X: { capacity: 10000 IOPS }
      normalization: none
      policies:
        - { name: A, match: { vms: A }, latency: 35 ms }
        - { name: B, match: { vms: B }, latency: 40 ms }
        - { name: C, match: { vms: C }, latency: 45 ms }
        - { name: D, match: { vms: D }, latency: 50 ms }
        - { name: E, match: { vms: E }, latency: 55 ms }
  - { at: 58 s, stop: *all }
  - { at: 60 s, phase: Mark both directions, start: *all, apply: { <<: *targets, congestion: { directions: both } } }
  - { at: 88 s, stop: *all }
  - at: 90 s
    phase: Prioritize everything
    start: *all
    apply: { <<: *targets, congestion: { factor: 0, directions: both } }
  - { at: 118 s, stop: *all }
  # The paper's Pri_all.
  - { at: 120 s, phase: Prioritize the small direction always, start: *all, apply: { <<: *targets, congestion: { factor: 0 } } }
  - { at: 148 s, stop: *all }
