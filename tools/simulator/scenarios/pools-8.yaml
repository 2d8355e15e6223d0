# Storage Resource Pools, Figure 8: three VMs on three hosts, and one's weight doubles for a while.
# As in the paper, the array has ten disks and no stage of its own. The paper gives no seek time.
version: 1
duration: 15 s
warmup: 1 s
stages: client
policy: &first
  version: 1
  normalization: none
  shares:
    X: { capacity: 3000 IOPS }
  policies:
    - { name: VM1, match: { vms: VM1 }, weight: 1000 }
    - { name: VM2, match: { vms: VM2 }, weight: 2000 }
    - { name: VM3, match: { vms: VM3 }, weight: 2000 }
devices:
  array: { kind: disks, spindles: 10, seek: 3 ms, transfer: 100 MB/s }
shares:
  X: { device: array }
hosts:
  host1..3: { bandwidth: 4 Gbps, latency: 50 us }
groups:
  VM1: { vms: VM1, hosts: host1, disks: { data.vmdk: X } }
  VM2: { vms: VM2, hosts: host2, disks: { data.vmdk: X } }
  VM3: { vms: VM3, hosts: host3, disks: { data.vmdk: X } }
workloads:
  load: { vms: VM1..3, outstanding: 32, size: 4 KB, span: 8 GB }
events:
  - { at: 0 s, phase: "1:2:2" }
  - at: 5 s
    phase: "1:2:4"
    apply:
      version: 1
      normalization: none
      shares:
        X: { capacity: 3000 IOPS }
      policies:
        - { name: VM1, match: { vms: VM1 }, weight: 1000 }
        - { name: VM2, match: { vms: VM2 }, weight: 2000 }
        - { name: VM3, match: { vms: VM3 }, weight: 4000 }
  - { at: 10 s, phase: "1:2:2 again", apply: *first }
