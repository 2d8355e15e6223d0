# Storage Resource Pools, Figure 5 (Tables 2 and 3): a pool's floor is exchanged for a ceiling.
# As in the paper, the array has ten disks and no stage of its own. The paper gives no seek time.
version: 1
duration: 20 s
warmup: 1 s
stages: client
policy:
  version: 1
  normalization: none
  shares:
    X: { capacity: 3000 IOPS }
  policies:
    - { name: RP1, min: 1500 IOPS, weight: 1000 }
    - { name: RP2, weight: 2000 }
    - { name: RP3, weight: 1000 }
    - { name: VM1, parent: RP1, match: { vms: VM1 }, weight: 1000 }
    - { name: VM2, parent: RP2, match: { vms: VM2 }, weight: 1000 }
    - { name: VM3, parent: RP3, match: { vms: VM3 }, weight: 1000 }
    - { name: VM4, parent: RP1, match: { vms: VM4 }, weight: 1000 }
    - { name: VM5, parent: RP2, match: { vms: VM5 }, weight: 1000 }
    - { name: VM6, parent: RP3, match: { vms: VM6 }, weight: 1000 }
devices:
  array: { kind: disks, spindles: 10, seek: 3 ms, transfer: 100 MB/s }
shares:
  X: { device: array }
hosts:
  host1..2: { bandwidth: 4 Gbps, latency: 50 us }
groups:
  VM1: { vms: VM1, hosts: host1, disks: { data.vmdk: X } }
  VM2: { vms: VM2, hosts: host1, disks: { data.vmdk: X } }
  VM3: { vms: VM3, hosts: host1, disks: { data.vmdk: X } }
  VM4: { vms: VM4, hosts: host2, disks: { data.vmdk: X } }
  VM5: { vms: VM5, hosts: host2, disks: { data.vmdk: X } }
  VM6: { vms: VM6, hosts: host2, disks: { data.vmdk: X } }
workloads:
  load1: { vms: VM1, outstanding: 32, size: 4 KB, reads: 75%, random: 100%, span: 8 GB }
  load2: { vms: VM2, outstanding: 32, size: 8 KB, reads: 90%, random: 80%, span: 8 GB }
  load3: { vms: VM3, outstanding: 32, size: 16 KB, reads: 75%, random: 20%, span: 8 GB }
  load4: { vms: VM4, outstanding: 32, size: 8 KB, reads: 50%, random: 60%, span: 8 GB }
  load5: { vms: VM5, outstanding: 32, size: 16 KB, reads: 100%, random: 100%, span: 8 GB }
  load6: { vms: VM6, outstanding: 32, size: 8 KB, reads: 100%, random: 0%, span: 8 GB }
events:
  - { at: 0 s, phase: RP1 has a floor }
  - at: 10 s
    phase: RP1 has a ceiling
    apply:
      version: 1
      normalization: none
      shares:
        X: { capacity: 3000 IOPS }
      policies:
        - { name: RP1, max: 500 IOPS, weight: 1000 }
        - { name: RP2, weight: 2000 }
        - { name: RP3, weight: 1000 }
        - { name: VM1, parent: RP1, match: { vms: VM1 }, weight: 1000 }
        - { name: VM2, parent: RP2, match: { vms: VM2 }, weight: 1000 }
        - { name: VM3, parent: RP3, match: { vms: VM3 }, weight: 1000 }
        - { name: VM4, parent: RP1, match: { vms: VM4 }, weight: 1000 }
        - { name: VM5, parent: RP2, match: { vms: VM5 }, weight: 1000 }
        - { name: VM6, parent: RP3, match: { vms: VM6 }, weight: 1000 }
