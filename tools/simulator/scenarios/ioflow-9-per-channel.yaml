# IOFlow, Figure 9 (Tables 3 and 6): a high-priority tenant beside a bulk one, on eight SSDs with a line of requests each.
# The Hotmail trace is not public. Message has its mix and its mean of 62 MB/s, in bursts of a size that gives about the
# latency that the paper measured alone. It starts again in each phase, so each phase has the same requests.
version: 1
duration: 24 s
warmup: 500 ms
devices:
  ssd: { kind: ssd, channels: 8, queue: per-channel, read: [2.7 GB/s, 140000 IOPS], write: [1.5 GB/s, 50000 IOPS] }
shares:
  Y: { device: ssd }
calibrate: Y
hosts:
  host1..4: { bandwidth: 40 Gbps }
groups:
  Message: { vms: VM1..4, hosts: host1..2, disks: { data.vhdx: Y } }
  Index: { vms: VM5..8, hosts: host3..4, disks: { data.vhdx: Y } }
workloads:
  message: { groups: Message, rate: 15.5 MB/s, burst: 128, size: [4 KB, 64 KB], reads: 56% }
  index: { groups: Index, outstanding: 128, size: [4 KB, 64 KB], reads: 75%, random: 50% }
events:
  - { at: 0 s, phase: Alone, start: message }
  - at: 6 s
    phase: Bulk capped
    start: [message, index]
    apply:
      version: 1
      shares: &shares
        Y: { capacity: [2.7 GB/s, 140000 IOPS] }
      policies:
        - &priority { name: Message, match: { vms: VM1..4 }, priority: high }
        - { name: Index, match: { vms: VM5..8 }, max: 16 MB/s }
  - at: 12 s
    phase: Bulk uncapped
    start: message
    apply: { version: 1, shares: *shares, policies: [*priority] }
  - { at: 18 s, phase: No policy, start: message, apply: { version: 1 } }
