package alert

import (
	"strconv"
	"testing"
	"time"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

func TestAPeriodAdmitsEachTopicOnceAndTenInAll(t *testing.T) {
	var p period
	admitted := func(now time.Time, rules int) (count int) {
		for n := range 50 {
			p.renew(now, time.Minute)
			if p.admit(Alert{Code: "TOOL_DENIED", Rule: redact.Name(strconv.Itoa(n % rules))}) {
				count++
			}
		}
		return count
	}
	start := time.Now()
	for _, c := range []struct {
		name        string
		after       time.Duration
		rules, want int
	}{
		{"three rules", 0, 3, 3},
		{"many more", 59 * time.Second, 50, maxPerPeriod - 3},
		{"the next period", time.Minute, 1, 1},
		{"a clock set back", -time.Hour, 1, 1},
	} {
		if got := admitted(start.Add(c.after), c.rules); got != c.want {
			t.Errorf("%s: %d admitted, want %d", c.name, got, c.want)
		}
	}
	if got := p.HeldBack["TOOL_DENIED"]; got != 200-12 {
		t.Errorf("%d were held back", got)
	}
}

func TestAWaitingAgentsRepeatsAreNoNews(t *testing.T) {
	var p period
	request := Alert{Code: "APPROVAL_REQUIRED", Approval: &Approval{ID: "apr_1"}}
	if got := []bool{p.admit(request), p.admit(request), p.claimSummary()}; !got[0] || got[1] || got[2] {
		t.Errorf("sent, sent again, summed up: %v", got)
	}
}

func TestOptionsThatWouldLoseAlertsAreRefused(t *testing.T) {
	to := policy.Receivers{Webhook: "https://hooks.example/a"}
	for _, o := range []Options{
		{To: policy.Receivers{Slack: "hooks.example/a"}}, {To: to, On: []string{"CAP"}}, {To: to, Period: "soon"}, {To: to, Period: "99h"},
	} {
		if _, err := NewSender(o, t.TempDir()); err == nil {
			t.Errorf("%+v is taken", o)
		}
	}
}
