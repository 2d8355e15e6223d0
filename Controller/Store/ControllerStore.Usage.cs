using System.IO.Compression;
using Google.Protobuf;
using IOFlow.Controller.Metering;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Metering;
using Microsoft.EntityFrameworkCore;

namespace IOFlow.Controller.Store;

// The part of the store that keeps usage: a row for each hour since 1970, and one of bookmarks.
internal sealed partial class ControllerStore
{
    private const long BookmarksRow = -1;

    public Bookmarks UsageBookmarks() => Read(database => ReadUsage(database, BookmarksRow, Bookmarks.Parser));

    public long? FirstUsageHour() =>
        Read(database => database.Usage.Where(row => row.Hour != BookmarksRow).Min(row => (long?)row.Hour));

    /// <summary>In order, and one at a time, so that a long bill keeps no change of policy waiting.</summary>
    public IEnumerable<ListUsageReply> Usage(long fromHour, long toHour) =>
        Read(database =>
                database
                    .Usage.Select(row => row.Hour)
                    .Where(hour => hour != BookmarksRow && hour >= fromHour && hour < toHour)
                    .OrderBy(hour => hour)
                    .ToList()
            )
            .Select(hour => Read(database => ReadUsage(database, hour, ListUsageReply.Parser)));

    /// <summary>All or nothing. It keeps the nearest hours by number, and not by age, so that a wrong clock cannot erase them.</summary>
    public void AddUsage(HourlyUsage usage, Bookmarks bookmarks, int mostHours) =>
        Write(database =>
        {
            foreach ((long hour, UsageSum more) in usage.Hours)
            {
                WriteUsage(
                    database,
                    hour,
                    new UsageSum().Add(ReadUsage(database, hour, ListUsageReply.Parser)).Add(more.ToReply()).ToReply()
                );
            }

            WriteUsage(database, BookmarksRow, bookmarks);
            database.SaveChanges();
            long present = usage.Hours.Keys.DefaultIfEmpty(bookmarks.SettledUnixMs / HourlyUsage.HourMs).Max();
            IQueryable<long> kept = database
                .Usage.Select(row => row.Hour)
                .Where(hour => hour != BookmarksRow)
                .OrderBy(hour => Math.Abs(hour - present))
                .Take(mostHours + 1);
            database.Usage.Where(row => row.Hour != BookmarksRow && !kept.Contains(row.Hour)).ExecuteDelete();
        });

    private static T ReadUsage<T>(ControllerDatabase database, long hour, MessageParser<T> parser)
        where T : IMessage<T>
    {
        byte[] content = database.Usage.Where(row => row.Hour == hour).Select(row => row.Content).SingleOrDefault()
            ?? [];
        using GZipStream bytes = new(new MemoryStream(content), CompressionMode.Decompress);
        return parser.ParseFrom(bytes);
    }

    private static void WriteUsage(ControllerDatabase database, long hour, IMessage message)
    {
        using MemoryStream content = new();
        using (GZipStream bytes = new(content, CompressionLevel.Fastest))
        {
            message.WriteTo(bytes);
        }

        database.Entry(new StoredUsage(hour, content.ToArray())).State = database.Usage.Any(row => row.Hour == hour)
            ? EntityState.Modified
            : EntityState.Added;
    }
}
