using Microsoft.EntityFrameworkCore.Infrastructure;
using Microsoft.EntityFrameworkCore.Migrations;

namespace IOFlow.Controller.Store.Migrations;

[DbContext(typeof(ControllerDatabase))]
[Migration("20261229020000_HourlyUsage")]
internal sealed class HourlyUsage : Migration
{
    protected override void Up(MigrationBuilder migrationBuilder) => migrationBuilder.CreateTable("Usage", table => new { Hour = table.Column<long>(), Content = table.Column<byte[]>() }, constraints: table => table.PrimaryKey("PK_Usage", row => row.Hour));
}
