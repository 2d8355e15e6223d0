# Storage Resource Pools, Figure 7 (Table 4): two floors on one host, against three busy VMs on another.
# As in the paper, the array has ten disks and no stage of its own. The paper gives no seek time.
version: 1
duration: 10 s
warmup: 1 s
stages: client
policy:
  version: 1
  normalization: none
  shares:
    X: { capacity: 3000 IOPS }
  policies:
    - { name: VM1, match: { vms: VM1 }, min: 750 IOPS, weight: 1000 }
    - { name: VM2, match: { vms: VM2 }, min: 750 IOPS, weight: 1000 }
    - { name: VM3, match: { vms: VM3 }, weight: 1000 }
    - { name: VM4, match: { vms: VM4 }, weight: 1000 }
    - { name: VM5, match: { vms: VM5 }, weight: 1000 }
    - { name: VM6, match: { vms: VM6 }, weight: 1000 }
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
  load: { vms: VM1..6, outstanding: 32, size: 4 KB, span: 8 GB }
