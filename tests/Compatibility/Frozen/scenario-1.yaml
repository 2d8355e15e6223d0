version: 1
duration: 1 s
policy: { version: 1, policies: [{ name: Tenant, match: { vms: A }, max: 200 IOPS }] }
devices: { ssd: { kind: ram, read: 10000 IOPS } }
shares: { X: { device: ssd } }
hosts: { host1: { bandwidth: 10 Gbps, latency: 50 us } }
groups: { A: { vms: A, hosts: host1, disks: { data.vhdx: X } } }
workloads: { a: { vms: A, outstanding: 4 } }
