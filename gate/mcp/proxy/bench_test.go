package proxy_test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os/exec"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// BenchmarkCall times round trips to a real server, through the built gate and
// directly by turns. added-ms/call is the difference, ledger writes included.
func BenchmarkCall(b *testing.B) {
	for _, c := range []struct{ mode, tool string }{{"observe", "update_contact"}, {"dry-run", "get_contact"}, {"enforce", "update_contact"}} {
		b.Run(c.mode, func(b *testing.B) {
			p := newProject(b, "gate.yaml", rules+"caps: [{class: write, calls: 100000000, per: day}]\nloop: {repeats: 3}\n")
			gate := p.command("mcp", "--mode", c.mode, "SERVER")
			alone := exec.Command(self(b))
			alone.Dir, alone.Env = b.TempDir(), gate.Env
			through, direct := roundTrips(b, gate, c.tool), roundTrips(b, alone, c.tool)
			var with, without time.Duration
			for b.Loop() {
				with, without = with+through(), without+direct()
			}
			if recorded := len(p.ledger()); recorded != 2*(b.N+1) {
				b.Fatalf("%d lines for %d calls and their results", recorded, b.N+1)
			}
			b.ReportMetric(float64(with)/float64(b.N), "ns/op")
			b.ReportMetric((with-without).Seconds()*1000/float64(b.N), "added-ms/call")
		})
	}
}

// BenchmarkListen is the same for the SDK's client, through gate mcp --listen with a key, and directly on a pipe.
func BenchmarkListen(b *testing.B) {
	for _, mode := range []string{"observe", "enforce"} {
		b.Run(mode, func(b *testing.B) {
			p := newProject(b, "gate.yaml", rules+"caps: [{class: write, calls: 100000000, per: day}]\nloop: {repeats: 3}\n")
			through, direct := p.dial(p.serve("--mode", mode, "SERVER"), p.key("create", "ada"), withHandshake), newAgent(b)
			alone := exec.Command(self(b))
			alone.Dir, alone.Env = b.TempDir(), p.env
			must(b, direct.connect(&mcp.CommandTransport{Command: alone}, withHandshake))
			b.Cleanup(func() { _ = direct.Close() })
			id := 0
			trip := func(a *agent) time.Duration {
				id++
				start := time.Now()
				a.want("ran", "update_contact", fmt.Sprintf(`{"id":"ct_%d"}`, id))
				return time.Since(start)
			}
			trip(through)
			var with, without time.Duration
			for b.Loop() {
				with, without = with+trip(through), without+trip(direct)
			}
			b.ReportMetric(float64(with)/float64(b.N), "ns/op")
			b.ReportMetric((with-without).Seconds()*1000/float64(b.N), "added-ms/call")
		})
	}
}

func roundTrips(b *testing.B, cmd *exec.Cmd, tool string) func() time.Duration {
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	must(b, cmp.Or(inErr, outErr, cmd.Start()))
	b.Cleanup(func() { must(b, cmp.Or(stdin.Close(), cmd.Wait())) })
	lines, id := bufio.NewReader(stdout), 0
	trip := func() time.Duration {
		id++
		line := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"id":"ct_%[1]d","note":"called back about the invoice"},`+
			`"_meta":{"io.modelcontextprotocol/protocolVersion":%[3]q,"io.modelcontextprotocol/clientCapabilities":{}}}}`+"\n", id, tool, stateless)
		start := time.Now()
		_, sendErr := io.WriteString(stdin, line)
		_, err := lines.ReadString('\n')
		must(b, cmp.Or(sendErr, err))
		return time.Since(start)
	}
	trip()
	return trip
}
