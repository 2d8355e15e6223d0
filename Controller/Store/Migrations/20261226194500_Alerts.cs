using Microsoft.EntityFrameworkCore.Infrastructure;
using Microsoft.EntityFrameworkCore.Migrations;

namespace IOFlow.Controller.Store.Migrations;

[DbContext(typeof(ControllerDatabase))]
[Migration("20261226194500_Alerts")]
internal sealed class Alerts : Migration
{
    protected override void Up(MigrationBuilder migrationBuilder) => migrationBuilder.CreateTable("Alerts", table => new { Id = table.Column<long>(), Content = table.Column<byte[]>() }, constraints: table => table.PrimaryKey("PK_Alerts", row => row.Id));
}
