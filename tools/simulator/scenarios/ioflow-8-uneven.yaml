# IOFlow, Figure 8 (Tables 4 and 5): four tenants with floors on one share in RAM, on 2, 10, 3 and 5 of ten hosts.
# The paper's phases last 60 s. Its server delivers about 6,800 MB/s to this mix, over a full-duplex link.
version: 1
duration: 4.5 s
warmup: 100 ms
devices:
  ram: { kind: ram, read: 6800 MB/s }
shares:
  X: { device: ram }
hosts:
  host1..10: { bandwidth: 40 Gbps }
groups:
  Index: { vms: VM1..30, hosts: host1..2, disks: { data.vhdx: X } }
  Data: { vms: VM31..60, hosts: host1..10, disks: { data.vhdx: X } }
  Message: { vms: VM61..90, hosts: host3..5, disks: { data.vhdx: X } }
  Log: { vms: VM91..120, hosts: host6..10, disks: { data.vhdx: X } }
workloads:
  index: { groups: Index, outstanding: 32, size: [4 KB, 64 KB], reads: 75%, random: 50% }
  data: { groups: Data, outstanding: 8, size: 8 KB, reads: 61% }
  message1: &message { vms: VM61..75, outstanding: 8, size: [4 KB, 64 KB], reads: 56% }
  message2: { <<: *message, vms: VM76..90 }
  log1: &log { vms: VM91..105, outstanding: 8, size: [512 B, 64 KB], reads: 1%, random: 0% }
  log2: { <<: *log, vms: VM106..120 }
events:
  - { at: 0 s, phase: No policy }
  - at: 0.5 s
    phase: Floors
    apply:
      version: 1
      spare: by-min
      shares:
        X: { capacity: 6800 MB/s }
      policies:
        - { name: Index, match: { vms: VM1..30 }, min: 800 MB/s }
        - { name: Data, match: { vms: VM31..60 }, min: 800 MB/s }
        - { name: Message, match: { vms: VM61..90 }, min: 2500 MB/s }
        - { name: Log, match: { vms: VM91..120 }, min: 1500 MB/s }
  - { at: 1.5 s, phase: Index idle, stop: index }
  - { at: 2.5 s, phase: Data idle too, stop: data }
  - { at: 3.5 s, phase: Half the VMs, stop: [message2, log2] }
