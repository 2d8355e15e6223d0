# QBox, Figure 12, and more: all streams pause together now and then, and a cache answers a third of the reads.
# Queues are shallow enough to drain in the pauses. While they drain, a stream can run out of requests, so only
# the phases named Busy are judged.
version: 1
duration: 60 s
policy:
  version: 1
  normalization: none
  shares: { X: { capacity: 1250 IOPS } } # Ten times the truth.
  policies:
    - { name: R, match: { vms: R }, min: 40% }
    - { name: A, match: { vms: A }, min: 20% }
    - { name: B, match: { vms: B }, min: 20% }
    - { name: C, match: { vms: C }, min: 20% }
devices:
  store: { kind: disks, spindles: 1, seek: 8 ms, transfer: 150 MB/s, cache: 33% }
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
  random: { groups: R, outstanding: 64, size: 4 KB }
  sequential: { groups: [A, B, C], outstanding: 256, size: 64 KB, random: 0% }
events:
  - { at: 0 s, phase: Learning }
  - { at: 2 s, stop: &all [random, sequential] }
  - { at: 3 s, start: *all }
  - { at: 7 s, stop: *all }
  - { at: 9 s, start: *all }
  - { at: 12 s, stop: *all }
  - { at: 13 s, start: *all }
  - { at: 18 s, stop: *all }
  - { at: 21 s, start: *all }
  - { at: 25 s, stop: *all }
  - { at: 26 s, start: *all }
  - { at: 30 s, phase: Pause 1, stop: *all }
  - { at: 33 s, phase: Busy 1, start: *all }
  - { at: 37 s, phase: Pause 2, stop: *all }
  - { at: 39 s, phase: Busy 2, start: *all }
  - { at: 44 s, phase: Pause 3, stop: *all }
  - { at: 45 s, phase: Busy 3, start: *all }
  - { at: 48 s, phase: Pause 4, stop: *all }
  - { at: 51 s, phase: Busy 4, start: *all }
