# Past QBox: writes, and requests of several sizes.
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
    - { name: B, match: { vms: B }, min: 20% }
    - { name: C, match: { vms: C }, min: 30% }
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
  random: { groups: R, outstanding: 80, size: 4 KB, reads: 50% }
  log: { groups: A, outstanding: 256, size: 16 KB, random: 0%, reads: 0% }
  scan: { groups: B, outstanding: 64, size: 256 KB, random: 0% }
  pages: { groups: C, outstanding: 32, size: 256 KB, reads: 0% }
