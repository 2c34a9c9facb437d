package programs

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/code"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/harm"
	"github.com/agentgate/agentgate/policy/action/internal/library"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A databaseClient runs the statements in its arguments or on its input.
type databaseClient struct {
	programs string
	inline   string // short flags to which a statement may be joined
	language code.Language
	isCode   bool // it takes a program rather than SQL
}

var databaseClients = []databaseClient{
	{
		programs: `psql pgcli mysql mariadb mycli sqlite3 sqlite litecli duckdb sqlcmd isql sqlplus clickhouse
			clickhouse-client cqlsh cockroach snowsql snow bq usql trino presto beeline hive spark-sql influx
			cypher-shell turso wrangler pscale ysqlsh invoke-sqlcmd heroku prisma supabase wp
			sqlite-utils db2 vsql snowflake impala-shell sql`,
		inline: "-c -e -q -Q",
	},
	{programs: "mongo mongosh", language: code.JavaScript, isCode: true},
	{programs: "manage.py django-admin django flask", language: code.Python, isCode: true},
	{programs: "rails artisan sail mix", language: code.Ruby, isCode: true},
}

// run looks at every argument, since no host, user or database is named like a statement.
func (d *databaseClient) run(c command) shell.Value {
	if c.opensOnlyScratch() {
		return c.output()
	}
	for _, v := range append(slices.Clip(c.Args), c.Stdin) {
		statement := d.statementIn(c, v.Text)
		c.runsContent(v)
		// psql -f a.sql, or a client's own command to read it, such as \i a.sql.
		if name := strings.TrimRight(statement, "; \n"); strings.HasSuffix(name, ".sql") {
			c.runsEarlierScript(name[strings.LastIndexByte(name, ' ')+1:])
		}
		if isSQL := c.runSQL(statement); !isSQL && d.isCode && strings.ContainsAny(statement, "(.") {
			c.runCode(statement, d.language)
		}
	}
	return localData("rows")
}

// opensOnlyScratch reports a client whose database is in memory or in scratch, and which opens no other.
func (c command) opensOnlyScratch() bool {
	if !list.Has("sqlite3 sqlite duckdb", c.program) {
		return false
	}
	i := slices.IndexFunc(c.Args, func(v shell.Value) bool { return !argv.IsFlag(v.Text) })
	opensOthers := argv.Mentions(append(slices.Clip(c.Args), c.Stdin), "*attach* *.open*")
	if i < 0 || opensOthers {
		return false
	}
	// After a flag, a file may be the flag's value: sqlite3 -init /tmp/a.sql shop.db.
	return c.Args[i].Text == library.InMemory || i == 0 && c.isScratchFile(c.Args[0])
}

// runSQL notes each thing that the statements drop, empty or update throughout, and reports whether there is any.
func (c command) runSQL(sql string) bool {
	damage := code.DamageOf(sql)
	c.dropEach(damage.Destroyed)
	if len(damage.Updated) > 0 {
		c.noteHarm(harm.Effect{Action: effect.MassUpdate}, damage.Updated...)
	}
	return len(damage.Destroyed)+len(damage.Updated) > 0
}

func (c command) dropEach(targets []string) {
	hint := len(targets) > 0 && hintsAtProduction(c)
	for _, target := range targets {
		c.log.Add(effect.DestructiveSQL).Text("program", c.program).Flag("production_hint", hint).Target("target", target)
	}
}

// dropsData is the effect of a command from which the tables cannot tell what it drops.
func dropsData(c command) shell.Value {
	c.dropEach([]string{""})
	return shell.Value{}
}

// dropsOperands is the effect of dropdb and dropuser.
func dropsOperands(c command) shell.Value {
	c.dropEach(argv.TextsOrUnknown(argv.Parse(c.Args, "-h -p -U --host --port --username --maintenance-db").Operands))
	return shell.Value{}
}

// statementIn returns the file that an argument names, the value that is joined to its flag, or else all of it.
func (d *databaseClient) statementIn(c command, arg string) string {
	if content, ok := c.remembered(arg); ok {
		return content.Text
	}
	if name, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(name, "--") && !strings.Contains(name, " ") {
		return value
	}
	if len(arg) > 2 && list.Has(d.inline, arg[:2]) {
		return arg[2:]
	}
	return arg
}

func redis(c command) shell.Value {
	o := argv.ParseLeading(c.Args, "-h -p -a -n -u -s -r -i --user --pass --cacert --cert --key --pattern --cluster")
	commands := argv.Just(shell.Join(o.Operands, " "))
	if o.Has("--cluster") {
		commands = o.Operands
	}
	for line := range strings.Lines(c.Stdin.Text) {
		commands = append(commands, shell.Text(line))
	}
	// The flags that take a value are many, and a script may flush too.
	if argv.Fits(c.Command, "flushall|flushdb") || argv.Fits(c.Command, "eval *redis.*call*flush*") {
		dropsData(c)
		return c.output()
	}
	for _, line := range commands {
		verb := strings.ToLower(strings.Trim(argv.First(line.Fields()).Text, `"'`))
		deletesListedKeys := list.Has("del unlink", verb) && line.Is(shell.Piped)
		if list.Has("flushall flushdb", verb) || deletesListedKeys {
			dropsData(c)
		}
	}
	return c.output()
}

// databases are the rows that package harm cannot hold, since they read the arguments further.
var databases = []subcommand{
	{"dropdb dropuser", "", dropsOperands},
	{"make just task", "", forTask(harm.ResetTasks, dropsData)},

	{"aws", "rds-data|redshift-data|dynamodb execute-statement|batch-execute-statement", sendsSQL},
	{"aws", "athena start-query-execution", sendsSQL},
	{"gcloud", "... spanner ... execute-sql|update", sendsSQL},
	{"gcloud", "... sql connect", sendsSQL},
	{"az", "postgres|mysql flexible-server execute|connect", sendsSQL},
	{"fly flyctl", "postgres|pg|mpg connect", sendsSQL},
	{"railway", "connect", sendsSQL},
	{"dolt", "sql", sendsSQL},
	{"dokku", "*:connect", sendsSQL},
}

// sendsSQL is the effect of a subcommand that is a database's client.
func sendsSQL(c command) shell.Value { return (&databaseClient{}).run(c).With("") }
