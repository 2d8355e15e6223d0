# QBox, Figure 13: the split changes every 30 s.
version: 1
duration: 90 s
warmup: 10 s
policy: &first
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
events:
  - at: 30 s
    phase: Second split
    apply:
      <<: *first
      policies:
        - { name: R, match: { vms: R }, min: 10% }
        - { name: A, match: { vms: A }, min: 50% }
        - { name: B, match: { vms: B }, min: 20% }
        - { name: C, match: { vms: C }, min: 20% }
  - at: 60 s
    phase: Third split
    apply:
      <<: *first
      policies:
        - { name: R, match: { vms: R }, min: 40% }
        - { name: A, match: { vms: A }, min: 10% }
        - { name: B, match: { vms: B }, min: 10% }
        - { name: C, match: { vms: C }, min: 40% }
