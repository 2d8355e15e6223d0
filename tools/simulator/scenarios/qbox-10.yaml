# QBox, Figure 10: streams that seek for 5% and 1% of their requests, beside a sequential and a random one.
version: 1
duration: 50 s
warmup: 30 s
policy:
  version: 1
  normalization: none
  shares: { X: { capacity: 1250 IOPS } } # Ten times the truth.
  policies:
    - { name: R, match: { vms: R }, min: 30% }
    - { name: A, match: { vms: A }, min: 20% }
    - { name: B, match: { vms: B }, min: 30% }
    - { name: C, match: { vms: C }, min: 20% }
devices:
  store: { kind: disks, spindles: 1, seek: 8 ms, transfer: 150 MB/s }
shares:
  X: { device: store }
hosts:
  host1..4: {}
groups:
  R: { vms: R, hosts: host1, disks: { data.vhdx: X } }
  A: { vms: A, hosts: host2, disks: { data.vhdx: X } }
  B: { vms: B, hosts: host3, disks: { data.vhdx: X } }
  C: { vms: C, hosts: host4, disks: { data.vhdx: X } }
workloads:
  random: { groups: R, outstanding: 80, size: 4 KB }
  a: &stream { groups: A, outstanding: 256, size: 64 KB, random: 5% }
  b: { <<: *stream, groups: B, random: 1% }
  c: { <<: *stream, groups: C, random: 0% }
