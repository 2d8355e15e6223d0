# Past IOTune: jumps over several gears, for an open loop and a closed one; and a demand at 97.5% of a gear, at which
# the paper's rule shifts every second.
version: 1
duration: 85 s
warmup: 0 s
policy:
  version: 1
  normalization: none
  shares: { X: { capacity: 20000 IOPS } }
  policies:
    - { name: volume, match: { vms: A }, gears: { base: 600 IOPS, count: 4 } }
devices:
  store: { kind: ssd, read: 20000 IOPS }
shares:
  X: { device: store }
hosts:
  host: {}
groups:
  A: { vms: A, hosts: host, disks: { data.vhdx: X } }
workloads:
  quiet: { groups: A, rate: 300 IOPS }
  open: { groups: A, rate: 3700 IOPS }
  closed: { groups: A, outstanding: 32 }
  edge: { groups: A, rate: 870 IOPS }
events:
  - { at: 5 s, phase: Open loop, start: open }
  - { at: 10 s, phase: Quiet, stop: open }
  - { at: 15 s, phase: Closed loop, start: closed }
  - { at: 20 s, phase: Quiet again, stop: closed }
  - { at: 25 s, phase: Near the top of a gear, start: edge }
