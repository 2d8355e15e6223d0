using Microsoft.EntityFrameworkCore.Infrastructure;
using Microsoft.EntityFrameworkCore.Migrations;

namespace IOFlow.Controller.Store.Migrations;

[DbContext(typeof(ControllerDatabase))]
[Migration("20261225170500_Calibrations")]
internal sealed class Calibrations : Migration
{
    protected override void Up(MigrationBuilder migrationBuilder) => migrationBuilder.CreateTable("Calibrations", table => new { Share = table.Column<string>(), Result = table.Column<byte[]>() }, constraints: table => table.PrimaryKey("PK_Calibrations", row => row.Share));
}
