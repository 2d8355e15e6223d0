# IOFlow, Figure 14: one VM of eight has high priority, and together they have more requests than SMB has credits.
# Run it with --stages server, client and both. The later phases are ours: they add a second host, and then one
# with no stage.
version: 1
duration: 1.5 s
warmup: 100 ms
policy:
  version: 1
  shares:
    Y: { capacity: [2.7 GB/s, 140000 IOPS] }
  policies:
    - { name: High, match: { vms: VM1 }, priority: high }
    - { name: Low, match: { vms: VM2..22 }, priority: low }
devices:
  ssd: { kind: ssd, channels: 8, read: [2.7 GB/s, 140000 IOPS], write: [1.5 GB/s, 50000 IOPS] }
shares:
  Y: { device: ssd }
hosts:
  host1..2: { bandwidth: 40 Gbps, credits: 512 }
  host3: { bandwidth: 40 Gbps, credits: 512, stage: false }
groups:
  High: { vms: VM1, hosts: host1, disks: { data.vhdx: Y } }
  Low: { vms: VM2..8, hosts: host1, disks: { data.vhdx: Y } }
  Low elsewhere: { vms: VM9..15, hosts: host2, disks: { data.vhdx: Y } }
  Low with no stage: { vms: VM16..22, hosts: host3, disks: { data.vhdx: Y } }
workloads:
  first: { vms: VM1..8, outstanding: 128, size: 8 KB }
  second: { vms: VM9..15, outstanding: 128, size: 8 KB }
  third: { vms: VM16..22, outstanding: 128, size: 8 KB }
events:
  - { at: 0 s, phase: One host }
  - { at: 0.5 s, phase: Two hosts, start: second }
  - { at: 1 s, phase: A host with no stage, start: third }
