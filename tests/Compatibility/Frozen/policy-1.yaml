version: 1
mode: enforce
normalization: 16 KB
spare: by-min
congestion: { factor: 0.7, mark: { dscp: 34, pcp: 4 }, directions: both }
promotion: { order: fairness-first, below: 80% }
retention: 30 d
shares:
  X: { path: '\\fs1\vms', capacity: [400 MB/s, 50000 IOPS], threshold: 20 ms, enforce: auto }
  Y: { capacity: 20000 IOPS }
vms:
  sql1: { uid: 2001 }
  sql2: { id: 5D9E9825-1973-4B27-9AF1-BA77940A4066 }
policies:
  - { name: sales, id: 11111111-2222-3333-4444-555555555555, min: 1000 IOPS, weight: 200, spare: by-weight }
  - name: sql-log
    parent: sales
    match: { vms: [sql1, sql2], disks: [log.vhdx], operations: [write], shares: [X] }
    max: 4000 IOPS
    priority: high
    latency: 10 ms
  - name: Büro
    match:
      - { vms: [VM1..3, "test-*"], shares: [Y] }
      - { files: ['backup\**\*.bak'], users: ['CONTOSO\backup'], hosts: [hv1], shares: [Y], operations: [read, create] }
    min: 30%
    max: [5000 IOPS, 100 MiB/s]
    enforce: server
  - { name: bronze, match: { vms: ["web-*"] }, per: vm, max: 300 IOPS, burst: { rate: 3000 IOPS, for: 60 s } }
  - { name: elastic, match: { vms: [cache1] }, per: disk, gears: { base: 600 IOPS, count: 4 } }
  - { name: untrusted, match: { vms: ["test-*"] }, route: scanner, unscanned: allow }
  - name: traffic
    match: { vms: [sql2], network: { from: [10.0.0.0/24], to: ["fd00::/8", 10.0.1.0/24], ports: [445], protocols: [tcp] } }
    max: 1 Gbps
    mark: { dscp: 46, pcp: 5 }
caps:
  - { match: { vms: [web-7] }, max: 100 IOPS, expires: 2027-01-04T08:00:00Z }
