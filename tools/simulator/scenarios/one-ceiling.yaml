# One ceiling for 1,000 disks on 50 hosts. Disks wake and sleep at random, and the demand moves from host to host.
version: 1
duration: 20 s
policy:
  version: 1
  policies:
    - { name: Tenant, match: { vms: VM1..1000 }, max: 20000 IOPS }
devices:
  ssd: { kind: ssd, channels: 8, read: [2.7 GB/s, 140000 IOPS], write: [1.5 GB/s, 50000 IOPS] }
shares:
  X: { device: ssd }
hosts:
  host1..50: { bandwidth: 10 Gbps, latency: 50 us }
groups:
  Ten hosts: { vms: VM1..200, hosts: host1..10, disks: { data.vhdx: X } }
  Forty hosts: { vms: VM201..1000, hosts: host11..50, disks: { data.vhdx: X } }
workloads:
  few: { groups: Ten hosts, outstanding: 4, reads: 70%, busy: 500 ms, idle: 4500 ms }
  many: { groups: Forty hosts, outstanding: 4, reads: 70%, busy: 500 ms, idle: 4500 ms }
  all: { vms: VM1..1000, outstanding: 4, reads: 70% }
  lone: { vms: VM1, outstanding: 32, reads: 70% }
events:
  - { at: 0 s, phase: Shifting demand, start: few }
  - { at: 3 s, stop: few, start: many }
  - { at: 6 s, start: few }
  - { at: 8 s, stop: many }
  - { at: 10 s, phase: Idle, stop: few }
  - { at: 12 s, phase: All wake at once, start: all }
  - { at: 17 s, phase: Idle, stop: all }
  - { at: 19 s, phase: A lone disk, start: lone }
