using System.Collections;
using Google.Protobuf;
using Google.Protobuf.Reflection;
using IOFlow.Controller.Api;
using IOFlow.Controller.Flows;
using IOFlow.Controller.Metering;
using IOFlow.Controller.Monitoring;
using IOFlow.Controller.Stages;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;

namespace IOFlow.Tests.Controller;

/// <summary>Messages with random values in every field, some of them ones that the plan knows.</summary>
public sealed class NonsenseTests
{
    private static readonly string[] Texts =
    [
        "",
        "X",
        "x",
        "Y",
        ".",
        "*",
        "hv1",
        "liar",
        "10.0.0.1",
        "10.0.0.1:7462",
        "::",
        "uid:1",
        "uid:x",
        "S-1-",
        "S-1-5-21-1",
        "S-1-5-83-1-x",
        "scanner",
        "adapter",
        "switch",
        @"\\fs1\vms\a.vhdx",
        @"\\",
        "a\0b",
        "a.vhdx",
        "vm1",
        Identity.OfVm(Sample.VmId(1)),
        Identity.OfVm(Sample.VmId(2)),
        $"{Sample.VmId(1)}",
        $"{Sample.VmId(2)}",
    ];

    [Fact]
    public void Round_WhateverASlaveSays_EndsWithValidBatchesAndLeavesAnotherTenantItsFloor()
    {
        for (int seed = 0; seed < 60; seed++)
        {
            Hosts hosts = new Hosts(
                $$"""
                shares: { X: { capacity: 9000 IOPS, threshold: 10 ms } }
                vms: { vm1: { id: {{Sample.VmId(1)}} }, vm2: { id: {{Sample.VmId(2)}} }, u: { uid: 1 } }
                policies:
                  - { name: tenant, match: { vms: [vm1] }, min: 400 IOPS, max: 1000 IOPS }
                  - { name: pool, min: 100 IOPS, max: 900 IOPS }
                  - { name: leaf, parent: pool, match: { vms: [u] }, latency: 5 ms, route: scanner }
                  - { name: geared, match: { vms: [vm2] }, per: disk, gears: { base: 100 IOPS } }
                  - { name: packets, match: { network: {} }, max: 1 Gbps }
                  - { name: timed, match: { users: ["*"], hosts: ["*"] }, min: 10% }
                """
            ).StartController();
            Hosts.Host honest = hosts.Add("hv1", 1);
            ulong tenant = hosts.QueueOf("tenant");
            honest.Want(Identity.OfVm(Sample.VmId(1)), tenant, tenant);
            hosts.Run(5);

            Random random = new(seed);
            UsageLedger usage = new(new());
            ulong[] numbers =
            [
                0,
                0,
                1,
                2,
                1000,
                1_000_000_000,
                long.MaxValue,
                ulong.MaxValue,
                .. hosts.Plan.PoliciesByQueue.Keys,
                .. hosts.Plan.Ceilings.Keys,
            ];
            Registration registration;
            do
            {
                registration = Fill(new Registration(), random, numbers);
                (registration.Host, registration.Role) = ("liar", Role.Client + (seed % 4));
                registration.Devices.ToList().ForEach(device => device.Id = (uint)registration.Devices.IndexOf(device));
            } while (SlaveLimits.Check(new() { Registration = registration }) is not null);
            Stage liar = hosts.Fleet.Register(registration, batch => StageCalls.Apply(batch, []), hosts.Now);
            usage.Flows.Register(registration, 0);

            hosts.Run(20, () =>
            {
                Report report = Fill(new Report(), random, numbers);
                (report.Device, report.TimeNs) = (
                    report.Device % 2,
                    random.Next(20) == 0 ? report.TimeNs : (ulong)hosts.Now.TotalNanoseconds
                );
                report.Paths.ToList().ForEach(path => path.Address = "10.0.0.1");
                Assert.Null(SlaveLimits.Check(new() { Report = report }));
                usage.Flows.Take(registration, report, Sample.Now.ToUnixTimeMilliseconds());
                hosts.Fleet.Learn(report.AccountNames);
                liar.Take(report, hosts.Now);
                AlertListing.Of(Fill(new Alerts(), random, numbers), liar, hosts.Plan);
                usage.Drain(hosts.Fleet, Sample.Now, hosts.Now);
                Assert.All(honest.Floors.Values.Append(honest.SliceOf(tenant)), rate =>
                    Assert.True(double.IsFinite(rate) && rate >= 0)
                );
            });

            _ = (
                FlowListing.Of(hosts.Fleet, hosts.Plan, hosts.Now).ToList(),
                StatusListing.Of(hosts.Fleet, hosts.Plan, hosts.Now),
                TopologyListing.Of(hosts.Fleet, hosts.Plan, hosts.Now)
            );
            Assert.True(honest.Floors[tenant] >= 380, $"seed {seed}: {honest.Floors[tenant]}");
            Assert.NotEmpty($"{new Snapshot(hosts.Fleet, hosts.Plan, hosts.Now).Overview("", 9)}");
        }
    }

    private static T Fill<T>(T message, Random random, ulong[] numbers)
        where T : IMessage
    {
        object ValueOf(FieldDescriptor field)
        {
            ulong number = numbers[random.Next(numbers.Length)];
            return field.FieldType switch
            {
                FieldType.Message => Fill(field.MessageType.Parser.ParseFrom([]), random, numbers),
                FieldType.String => Texts[random.Next(Texts.Length)],
                FieldType.Bytes => ByteString.Empty,
                FieldType.Bool => random.Next(2) == 0,
                FieldType.Double => (double)(number % 1_000_000),
                FieldType.Enum => Enum.ToObject(field.EnumType.ClrType, random.Next(5)),
                FieldType.UInt32 => (uint)number,
                FieldType.Int64 => (long)number,
                _ => number,
            };
        }

        foreach (
            FieldDescriptor field in message.Descriptor.Fields.InFieldNumberOrder().Where(_ => random.Next(8) != 0)
        )
        {
            for (int count = field.IsRepeated ? random.Next(4) : 0; count > 0; count--)
            {
                if (field.IsMap)
                {
                    ((IDictionary)field.Accessor.GetValue(message))[ValueOf(field.MessageType.Fields[1])] = ValueOf(
                        field.MessageType.Fields[2]
                    );
                }
                else
                {
                    ((IList)field.Accessor.GetValue(message)).Add(ValueOf(field));
                }
            }

            if (!field.IsRepeated)
            {
                field.Accessor.SetValue(message, ValueOf(field));
            }
        }

        return message;
    }
}
