# IOTune, Figure 5, with synthetic bursts. The experiment runs it again with a fixed rate, and with credits, at the mean
# rate that the gears were billed for.
version: 1
duration: 300 s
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
  quiet: { groups: A, rate: 200 IOPS }
  bursts: { groups: A, rate: 4000 IOPS, busy: 1 s, idle: 9 s }
