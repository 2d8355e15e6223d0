# QBox, Figure 2: a random stream joins a sequential one, under a split of device time and under equal IOPS.
version: 1
duration: 80 s
warmup: 10 s
policy:
  version: 1
  policies:
    - { name: A, match: { vms: A }, min: 50% }
    - { name: R, match: { vms: R }, min: 50% }
devices:
  store: { kind: disks, spindles: 1, seek: 8 ms, transfer: 150 MB/s }
shares:
  X: { device: store }
hosts:
  host1..2: {}
groups:
  A: { vms: A, hosts: host1, disks: { data.vhdx: X } }
  R: { vms: R, hosts: host2, disks: { data.vhdx: X } }
workloads:
  sequential: { groups: A, outstanding: 256, size: 64 KB, random: 0% }
  random: { groups: R, outstanding: 80, size: 4 KB }
events:
  - { at: 0 s, phase: Alone }
  - { at: 15 s, phase: Half of the time each, start: random }
  - at: 55 s
    phase: Equal IOPS
    apply:
      version: 1
      normalization: none
      shares: { X: { capacity: 125 IOPS, threshold: 100 ms } }
      policies:
        - { name: A, match: { vms: A }, weight: 200 }
        - { name: R, match: { vms: R }, weight: 200 }
