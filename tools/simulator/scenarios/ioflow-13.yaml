# IOFlow, Figure 13: one ceiling for 120 VMs on ten hosts falls in steps of 81,920 IOPS. The paper's steps last 60 s.
version: 1
duration: 2.5 s
warmup: 100 ms
devices:
  ram: { kind: ram, read: [5 GB/s, 460000 IOPS] }
shares:
  X: { device: ram }
hosts:
  host1..10: { bandwidth: 40 Gbps }
groups:
  Tenant: { vms: VM1..120, hosts: host1..10, disks: { data.vhdx: X } }
workloads:
  small: { groups: Tenant, outstanding: 8, size: 512 B }
events:
  - at: 0 s
    phase: 409600 IOPS
    apply: { version: 1, policies: [{ name: Tenant, match: { vms: VM1..120 }, max: 409600 IOPS }] }
  - at: 0.5 s
    phase: 327680 IOPS
    apply: { version: 1, policies: [{ name: Tenant, match: { vms: VM1..120 }, max: 327680 IOPS }] }
  - at: 1 s
    phase: 245760 IOPS
    apply: { version: 1, policies: [{ name: Tenant, match: { vms: VM1..120 }, max: 245760 IOPS }] }
  - at: 1.5 s
    phase: 163840 IOPS
    apply: { version: 1, policies: [{ name: Tenant, match: { vms: VM1..120 }, max: 163840 IOPS }] }
  - at: 2 s
    phase: 81920 IOPS
    apply: { version: 1, policies: [{ name: Tenant, match: { vms: VM1..120 }, max: 81920 IOPS }] }
