#!/usr/bin/env bash
# Gives the port $1 the rate $2 and two queues. Packets with DSCP 46 take the first, and are sent before all others.
set -euo pipefail
tc qdisc add dev "$1" root handle 1: htb default 20
tc class add dev "$1" parent 1: classid 1:1 htb rate "$2" quantum 1514
tc class add dev "$1" parent 1:1 classid 1:10 htb rate 1mbit ceil "$2" prio 0
tc class add dev "$1" parent 1:1 classid 1:20 htb rate 1mbit ceil "$2" prio 1
tc qdisc add dev "$1" parent 1:10 handle 10: pfifo limit 1000
tc qdisc add dev "$1" parent 1:20 handle 20: pfifo limit 1000
tc filter add dev "$1" parent 1: prio 1 protocol ip u32 match ip dsfield 0xb8 0xfc flowid 1:10
tc filter add dev "$1" parent 1: prio 2 protocol ipv6 u32 match ip6 priority 0xb8 0xfc flowid 1:10
