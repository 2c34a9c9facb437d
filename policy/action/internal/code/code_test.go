package code_test

import (
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy/action/internal/code"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// calls lists the calls in a program as owner.name(arguments).
func calls(source string, lang code.Language) string {
	var all []string
	// The shell only keeps count of the work, and needs a host only if there is too much.
	code.Follow(shell.New(nil, "."), source, lang, func(c code.Call) []shell.Value {
		if c.Bare {
			return nil
		}
		var args []string
		for _, a := range c.Args {
			args = append(args, strings.TrimPrefix(a.Key+"="+shell.Join(a.Values, "|").Text, "="))
		}
		all = append(all, strings.TrimPrefix(c.Owner+"."+c.Name, ".")+"("+strings.Join(args, ",")+")")
		return nil
	})
	return shell.Show(strings.Join(all, " "))
}

func TestCallsAreToldFromMentions(t *testing.T) {
	for lang, programs := range map[code.Language]map[string]string{
		code.Python: {
			"# a()\nb('''c()''')\ndef d(): pass":           "b(c())",
			`x = "a"; os.b(x + "/c", f"{x}d", k=["e", y])`: "os.b(a/c,ad,k=e|$value)",
			`[a(x) for x in ["b", "c"]]`:                   "a(b|c)",
			`a(b("c")).d()`:                                "b(c) a($value) a.d()",
			"import os, shutil as s\ns.a(); os.b()":        "shutil.a() os.b()",
			"from a.b import (c as d,\n e)\nd(); e()":      "b.c() b.e()",
			"import os\nx = os.a\nx(); x = 1; x()":         "os.a() x()",
		},
		code.JavaScript: {
			`a({from: b(), import: c(), to: "d"})`:                            "b() c() a($value|$value|d)",
			`const {a, b: c} = require("node:fs/promises"); a(); c()`:         "fs.a() fs.b()",
			`import f, {a as b} from "fs"; f.promises.c(); b()`:               "fs.c() fs.a()",
			`import * as p from "child_process"; p.a()`:                       "child_process.a()",
			"// a()\nconst x = 'b'; /* c() */ require('node:fs').d(`${x}/e`)": "fs.d(b/e)",
		},
		code.Ruby: {
			`x = "a"; FileUtils.b "#{x}/c"`: "FileUtils.b(a/c)",
			"`a b`; %x(c)":                  "system(a b) system(c)",
		},
	} {
		for source, want := range programs {
			if got := calls(source, lang); got != want {
				t.Errorf("%s\n got %s\nwant %s", source, got, want)
			}
		}
	}
}

func TestDestructiveSQLIsToldFromLookAlikes(t *testing.T) {
	for destructive, harmless := range map[string]string{
		"select 1; DROP TABLE a":            "select 'drop table a' -- ; drop table b",
		"delete from a where 1=1":           "delete from a where id=1",
		"begin; delete from a; commit":      "begin; delete from a; rollback",
		"begin; truncate a; rollback":       "/* truncate a */",
		"alter table a drop column b":       "alter table a drop constraint b",
		"explain analyze delete from a":     "explain delete from a",
		"MATCH (n) DETACH DELETE n":         "MATCH (n {id: 1}) DETACH DELETE n",
		"use shop\ngo\ndrop database other": `\echo drop table a`,
	} {
		if code.DamageOf(destructive).Destroyed == nil || code.DamageOf(harmless).Destroyed != nil {
			t.Errorf("%q: %q; %q: %q", destructive, code.DamageOf(destructive).Destroyed, harmless, code.DamageOf(harmless).Destroyed)
		}
	}
}

func TestEachThingThatSQLDestroysIsNamed(t *testing.T) {
	for sql, want := range map[string]string{
		`DROP TABLE IF EXISTS a, Shop."B c" CASCADE; truncate table only d, e`:      "a|shop.b c|d|e",
		"drop table [dbo].[a] drop materialized view b delete from c":               "dbo.a|b|c",
		"begin; delete from a; commit; begin; delete from b; rollback":              "a",
		"alter table a drop constraint b, drop column c":                            "a",
		"with x as (select " + strings.Repeat("b, ", 100) + "c) delete from a":      "a",
		"do $$ begin create table a (b int references c on delete cascade); end $$": "",
		"drop table my-project.shop.a":                                              "my-project.shop.a",
	} {
		if got := strings.Join(code.DamageOf(sql).Destroyed, "|"); got != want {
			t.Errorf("%s: %q, want %q", sql, got, want)
		}
	}
}
