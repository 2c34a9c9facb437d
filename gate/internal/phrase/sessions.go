package phrase

import (
	"fmt"

	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// Session names a call's session and quotes its prompt, as far as they are known. It is
// empty in a run of one session, where that would tell nothing.
func Session(j *policy.Judgement, call policy.Call) redact.Text {
	switch {
	case j.Sessions.Total <= 1:
		return redact.Text{}
	case call.Prompt.IsZero():
		return call.Session
	}
	return redact.Concat(call.Session, redact.Const(` "`), call.Prompt, redact.Const(`"`)).TrimSpace()
}

// Standing is a finding's [Verdict], and says if a baseline has it too.
func Standing(f *policy.Finding) string {
	if f.InBaseline {
		return Verdict(f.Ruling) + ", as in the baseline"
	}
	return Verdict(f.Ruling)
}

// Share says in how many of a run's sessions some calls were.
func Share(s *policy.Share) string {
	if s.Total == 0 {
		return "sessions that were not counted"
	}
	return fmt.Sprintf("%s of %s", words.Number(s.Sessions), words.Count(s.Total, "session"))
}
