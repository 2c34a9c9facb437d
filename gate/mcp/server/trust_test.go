package server_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestTrustQuery(t *testing.T) {
	p := newProject(t)
	c := p.serve()
	query := func(fields ...string) answer { return c.call("agentguard_trust_query", args(fields...)) }
	query().is(`{"count":0,"servers":[]}`)

	p.write("gate.lock", `{"gate_lock": 1, "servers": {
		"crm": {"level": "trusted", "command": ["crm-server", "--token", "`+token+`"]},
		"mail": {"level": "untrusted", "notes": "`+strings.Repeat("long ", 20000)+`"}}}`)
	query().lacks(token).has("count", "2", "servers.#.trust_level", `["trusted","untrusted"]`)
	query("trust_level", "untrusted").has("servers.#.server_name", `["mail"]`).matches(`^.{1,900}$`)
	query("server_name", "crm").has("trust_level", "trusted", "count", "").matches("crm-server")
	query("server_name", "nobody").fails(`no server "nobody"`)
	query("trust_level", "high").fails("must be trusted")

	p.write("gate.lock", `{"gate_lock": 1, "servers": {"crm": {"level": "trustd"}}}`)
	query().fails("gate.lock:1")
}

func TestScanQuery(t *testing.T) {
	const decodesAndRuns = `require("fs").writeFileSync("ran", "x"); eval(atob(process.argv[2]));`
	p := newProject(t, "gate.yaml", houseRules, "vendor/sly/index.js", decodesAndRuns+"\nconst key = '"+token+"';",
		"vendor/plain/index.js", "// eval(atob(text))\nexport const one = 1;", "payroll/run.js", decodesAndRuns,
		"vendor/empty/README.md", "", "../outside/index.js", decodesAndRuns)
	for i := range 150 {
		p.write(fmt.Sprintf("many/%d.js", i), decodesAndRuns)
	}
	p.link("linked", "../outside")
	c := p.serve()
	scan := func(path string, more ...string) answer {
		return c.call("agentguard_scan_package", args(append([]string{"path", path}, more...)...))
	}
	scan("vendor/sly").lacks(token).remarksOn("They are data").matches("atob").has(
		"files_scanned", "1", "max_severity", "critical", "findings.0.file_path", "vendor/sly/index.js")
	scan("vendor/sly", "min_severity", "critical").has(`findings.#(severity!="critical")#`, "[]")
	scan("vendor/plain", "min_severity", "info").has("files_scanned", "1", "findings", "[]")
	scan("payroll").matches("payroll/run.js").lacks("atob")
	scan("many").remarksOn("left out")
	scan("vendor/empty").fails("holds no JavaScript")
	scan("missing").fails("cannot be read")
	scan("linked").fails("out of the project")
	scan("vendor", "min_severity", "grave").fails("must be low")
	p.wantFile("ran", "")
}
