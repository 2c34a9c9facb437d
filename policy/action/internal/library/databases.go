package library

import (
	"slices"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/code"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/harm"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// InMemory is SQLite's name for a database that has no file.
const InMemory = ":memory:"

// databaseLibrary has the functions of drivers and of object-relational mappers, in any language.
var databaseLibrary = []function{
	{names: "connect Database DatabaseSync create_engine", call: (*program).connect},
	{names: "cursor begin Session", call: (*program).sameDatabase},
	{owners: "settings", names: "configure", call: (*program).configureDjango},

	{names: "execute executescript exec_driver_sql query raw prepare sql", call: (*program).query},
	{names: "$executeRawUnsafe $queryRawUnsafe exec_query", call: (*program).query},
	{owners: "DB", names: "statement unprepared update delete", call: (*program).query},

	{names: "dropDatabase dropCollection dropAllTables dropTable dropTableIfExists", call: emptiesStore(always)},
	{names: "drop_database drop_collection drop_table drop_all truncate_tables", call: emptiesStore(always)},
	{names: "flushall flushdb flushAll flushDb", call: emptiesStore(always)},
	{owners: "Schema connection", names: "drop dropIfExists truncate", call: emptiesStore(always)},
	{names: "drop", call: emptiesStore(isBareMethod)},
	{names: "truncate", call: emptiesStore(truncatesTable)},
	{names: "delete", call: emptiesStore(deletesAll)},
	{names: "deleteMany delete_many delete_all destroy_all", call: emptiesStore(hasNoFilter)},
	{owners: "Repo", names: "delete_all", call: emptiesStore(takesModel)},
	{names: "each find_each", call: emptiesStore(destroysEach)},
	{names: "runCommand adminCommand", call: emptiesStore(commandsDrop)},
	{names: "call_command", call: emptiesStore(flushes)},
	{owners: "sequelize", names: "sync", call: emptiesStore(isForced)},

	{names: "updateMany update_many", call: updatesStore(updatesUnfiltered)},
	{names: "update_all", call: updatesStore(isOnModelOrAll)},
	{names: "update", call: updatesStore(updatesAll)},
}

// connect returns the name of a database in memory, by which its later calls are known.
func (p *program) connect(c code.Call) []shell.Value {
	name := c.Arg(0).Value().Text
	isDefault := len(c.Args) == 0 && c.Owner == "duckdb"
	if isDefault || list.Has(":memory: sqlite:// sqlite:///:memory: sqlite+pysqlite:///:memory:", name) {
		return argv.Just(shell.Text(InMemory))
	}
	if len(c.Args) == 0 { // engine.connect()
		return p.sameDatabase(c)
	}
	return nil
}

func (p *program) sameDatabase(c code.Call) []shell.Value {
	if subjectOf(c).Value().Text == InMemory {
		return argv.Just(shell.Text(InMemory))
	}
	return nil
}

func (p *program) configureDjango(c code.Call) []shell.Value {
	namesOther := func(v shell.Value) bool { return !list.Has(InMemory+" django.db.backends.sqlite3", v.Text) }
	for _, a := range c.Args {
		if a.Key == "DATABASES" {
			p.modelsInMemory = len(a.Values) > 0 && !slices.ContainsFunc(a.Values, namesOther)
		}
	}
	return nil
}

// isInMemory reports a call that the program shows to go to a database that is thrown away when it ends.
func (p *program) isInMemory(c code.Call) bool {
	return c.On.Value().Text == InMemory || (p.modelsInMemory && slices.Contains(c.Chain, "objects"))
}

func (p *program) query(c code.Call) []shell.Value {
	if !p.isInMemory(c) {
		p.host.RunSQL(shell.Join(subjectOf(c).Values, ";").Text)
	}
	return nil
}

// emptiesStore is a call that drops or empties a store if the test holds.
func emptiesStore(test func(code.Call) bool) libraryCall {
	return harmsStore(effect.DestructiveSQL, test)
}

// updatesStore is a call that changes every row if the test holds.
func updatesStore(test func(code.Call) bool) libraryCall { return harmsStore(effect.MassUpdate, test) }

func harmsStore(action string, test func(code.Call) bool) libraryCall {
	return func(p *program, c code.Call) []shell.Value {
		if p.Spend(len(c.Chain)/8) && !p.isInMemory(c) && test(c) {
			p.host.Harm(harm.Effect{Action: action})
		}
		return nil
	}
}

func always(code.Call) bool { return true }

func isBareMethod(c code.Call) bool { return len(c.Args) == 0 && c.Owner != "" }

func isModel(name string) bool { return len(name) > 1 && 'A' <= name[0] && name[0] <= 'Z' }

func isFiltered(c code.Call) bool {
	const filters = "where* filter* exclude() find() find_by* limit() only_deleted"
	return slices.ContainsFunc(c.Chain, func(name string) bool { return list.Matches(filters, name) })
}

// isOnAll knows Model.objects.all(), Model::query() and table("a").
func isOnAll(c code.Call) bool {
	const wholeTables = "all all() objects unscoped query() table()"
	return len(c.Chain) > 1 && list.Has(wholeTables, c.Chain[len(c.Chain)-1]) && !isFiltered(c)
}

func isOnModelOrAll(c code.Call) bool { return isModel(c.Owner) || isOnAll(c) }

func hasNoFilter(c code.Call) bool { return c.Arg(0).IsEmpty() && !isFiltered(c) }

func deletesAll(c code.Call) bool { return isBareMethod(c) && isOnAll(c) }

// truncatesTable tells User.truncate() and table("a").truncate() from a file's truncate().
func truncatesTable(c code.Call) bool {
	return isBareMethod(c) && (c.Owner == "table" || isModel(c.Owner))
}

func takesModel(c code.Call) bool { return len(c.Args) == 1 && !c.Mentions("where from") }

func destroysEach(c code.Call) bool { return c.Mentions("destroy delete") && isOnModelOrAll(c) }

func commandsDrop(c code.Call) bool { return c.Mentions("drop dropDatabase") }

func flushes(c code.Call) bool { return c.Arg(0).Value().Text == "flush" }

func isForced(c code.Call) bool { return c.Mentions("force") && c.Mentions("true") }

// updatesUnfiltered knows MongoDB's empty filter, and Prisma's data without a where.
func updatesUnfiltered(c code.Call) bool {
	if len(c.Args) == 1 {
		return c.Mentions("data") && !c.Mentions("where")
	}
	return len(c.Args) > 1 && c.Args[0].IsEmpty()
}

func updatesAll(c code.Call) bool {
	isOfMongo := c.Mentions("multi") && updatesUnfiltered(c)
	return len(c.Args) > 0 && (isOnAll(c) || isOfMongo)
}
