# QBox, Figure 8: a random stream and three sequential ones divide a disk's time. The experiment repeats it on 2 and 4
# spindles, with 10/30/30/30, with a tenth of the true capacity declared, and at depth 32. The random stream is as deep
# as the hold limit allows at 10% of one spindle.
version: 1
duration: 50 s
warmup: 30 s
policy:
  version: 1
  normalization: none
  shares: { X: { capacity: 1250 IOPS } } # Ten times the truth.
  policies:
    - { name: R, match: { vms: R }, min: 70% }
    - { name: A, match: { vms: A }, min: 10% }
    - { name: B, match: { vms: B }, min: 10% }
    - { name: C, match: { vms: C }, min: 10% }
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
  sequential: { groups: [A, B, C], outstanding: 256, size: 64 KB, random: 0% }
