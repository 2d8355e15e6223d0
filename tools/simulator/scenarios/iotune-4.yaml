# IOTune, Figure 4: a demand that doubles every 20 s, against gears of 600 to 4,800 IOPS.
version: 1
duration: 100 s
warmup: 1 s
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
  at500: { groups: A, rate: 500 IOPS }
  at1000: { groups: A, rate: 1000 IOPS }
  at2000: { groups: A, rate: 2000 IOPS }
  at4000: { groups: A, rate: 4000 IOPS }
  at6000: { groups: A, rate: 6000 IOPS }
events:
  - { at: 0 s, phase: 500 IOPS }
  - { at: 20 s, phase: 1000 IOPS, stop: at500, start: at1000 }
  - { at: 40 s, phase: 2000 IOPS, stop: at1000, start: at2000 }
  - { at: 60 s, phase: 4000 IOPS, stop: at2000, start: at4000 }
  - { at: 80 s, phase: 6000 IOPS, stop: at4000, start: at6000 }
