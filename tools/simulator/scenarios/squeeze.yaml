# Past JoiNS: bulk reads fill the server's link in the direction that carries the database's data, so no mark helps.
# One bulk tenant has a floor. When the database stops, the link is the bulk tenants' again.
version: 1
duration: 40 s
warmup: 4 s
devices:
  store: { kind: ram, read: [2 GB/s, 200000 IOPS] }
servers:
  server: { bandwidth: 1 Gbps, switch: yes }
shares:
  X: { device: store }
hosts:
  host1..3: { bandwidth: 10 Gbps }
groups:
  Database: { vms: sql, hosts: host1, disks: { data.vhdx: X } }
  Backup: { vms: backup, hosts: host2, disks: { data.vhdx: X } }
  Index: { vms: index, hosts: host3, disks: { data.vhdx: X } }
workloads:
  queries: { groups: Database, rate: 500 IOPS, size: 8 KB, target: 10 ms }
  bulk: { groups: [Backup, Index], outstanding: 64, size: 64 KB }
events:
  - { at: 0 s, phase: No control }
  - at: 10 s
    phase: Latency target
    apply:
      version: 1
      policies:
        - { name: Database, match: { vms: sql }, latency: 10 ms }
        - { name: Backup, match: { vms: backup }, min: 70 MB/s }
  - { at: 25 s, phase: Database idle, stop: queries }
