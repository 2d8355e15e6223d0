using Microsoft.EntityFrameworkCore.Infrastructure;
using Microsoft.EntityFrameworkCore.Migrations;

namespace IOFlow.Controller.Store.Migrations;

[DbContext(typeof(ControllerDatabase))]
[Migration("20261230020000_Amendments")]
internal sealed class Amendments : Migration
{
    protected override void Up(MigrationBuilder migrationBuilder) =>
        migrationBuilder.AddColumn<bool>("Amends", "PolicySets", defaultValue: false);
}
