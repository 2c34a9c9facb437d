package guard

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"
	"mvdan.cc/sh/v3/syntax"

	"github.com/agentgate/agentgate/attestation/durable"
	"github.com/agentgate/agentgate/attestation/ledger"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// Approvals is a folder of calls that wait for a person, shared by guards and
// by the people who decide. Whoever can write to it can approve.
type Approvals struct {
	dir string
	ttl time.Duration
}

// A Status says where an approval stands. One that has been used is gone.
type Status string

// The statuses.
const (
	Pending  Status = "pending"
	Approved Status = "approved"
	Denied   Status = "denied"
)

// An Approval lets one call of one session through, once.
type Approval struct {
	ID      string `json:"id"`
	Status  Status `json:"status"`
	Tool    string `json:"tool"`
	Server  string `json:"server"`
	Session string `json:"session"`
	// Agent made the call, and so cannot approve it.
	Agent string `json:"agent,omitempty"`
	// Args are whole, but redacted. Digest covers them unredacted, with the session,
	// the server and the tool, and is made with the guard's key.
	Args   jsontext.Value `json:"args"`
	Digest string         `json:"digest"`
	// Handover is Digest with the scope of a [Lease] in the session's place, if it has one.
	Handover string `json:"handover,omitempty"`
	// Numbers tell the cards and accounts in Args apart, as in "iban ending in 3000".
	Numbers []string `json:"numbers,omitempty"`
	Reasons []string `json:"reasons"`
	// Needs is how many people must approve. By lists those who have, or who denied.
	Needs   int       `json:"needs"`
	By      []string  `json:"by"`
	Note    string    `json:"note,omitempty"`
	Created time.Time `json:"created_at"`
	Expires time.Time `json:"expires_at"`
}

const (
	approvalPrefix = "apr_"
	approvalsDir   = "approvals"
)

// Arguments may hold half a surrogate pair, and two keys may be redacted alike.
var anyArgs = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// ApprovalsOf returns those of the ledger in dir, for a person to list and decide. It makes no folder.
func ApprovalsOf(dir string) Approvals {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved // as a guard names it
	}
	writer := ledger.Writer{Dir: dir}
	return Approvals{dir: filepath.Join(writer.StateDir(), approvalsDir)}
}

// approveCommand names the ledger unless the user will find it from here.
func (g *Guard) approveCommand(a *Approval) string {
	command := "gate mcp approve " + a.ID
	if usual, _ := filepath.EvalSymlinks(filepath.Join(project.Root("."), project.RunsDir)); usual == g.Dir() {
		return command
	}
	dir, _ := syntax.Quote(g.Dir(), syntax.LangBash) // fails only on a NUL, which no path has
	return command + " --ledger " + dir
}

// request is the approval that a call would ask for.
func (f Approvals) request(r *Request, key redact.Key, needs int, reasons []policy.Reason) *Approval {
	callWithin := func(owner string) string {
		return string(fmt.Appendf(event.Canonical(r.Args.JSON), "%q", []string{owner, r.Server, r.name()}))
	}
	digest := key.Digest(callWithin(r.Session))
	id := digest // which goes into the ledger, and must not let what is hidden there be guessed
	if r.isStoredWhole {
		id = fmt.Sprintf("%x", sha256.Sum256([]byte(callWithin(r.Session))))
	}
	now := time.Now().UTC().Truncate(time.Millisecond)
	a := &Approval{
		ID: approvalPrefix + id[:12], Status: Pending, Digest: digest, Needs: needs, Reasons: textsOf(reasons),
		Tool: redact.Name(r.name()).String(), Server: redact.Name(r.Server).String(), Session: r.Session,
		Args:    jsontext.Value(redact.StoredJSON(cmp.Or(r.Args.JSON, "null"))),
		Numbers: redact.NumberEndings(r.Args.JSON),
		Agent:   redact.Name(r.Actor).String(),
		Created: now, Expires: now.Add(f.ttl),
	}
	if r.Lease != nil {
		a.Handover = key.Digest(callWithin(r.Lease.scope))
	}
	return a
}

// find returns the approval that there is for the wanted call, if any. The folder must be locked.
func (f Approvals) find(wanted *Approval, lease *Lease) (*Approval, error) {
	a, err := f.read(wanted.ID)
	if a != nil || err != nil || lease == nil {
		return a, err
	}
	if err := lease.lock.Lock(); err != nil {
		return nil, err
	}
	return f.inherit(wanted)
}

// claim returns the approval of exactly this call, and asks for one if there is
// none. An approved one is used up by being returned.
func (f Approvals) claim(r *Request, key redact.Key, needs int, reasons []policy.Reason) (a *Approval, err error) {
	wanted := f.request(r, key, needs, reasons)
	err = f.locked(func() error {
		a, err = f.find(wanted, r.Lease)
		switch {
		case err != nil:
			return err
		case a == nil:
			a = wanted
			return f.write(a)
		case a.Digest != wanted.Digest:
			// Replacing it would change the call under the eyes of whoever is deciding.
			return fmt.Errorf("%s belongs to another call", a.ID)
		case a.Status != Approved:
			return nil
		case len(agents.People(a.By, r.Actor)) < needs:
			a.Status = Pending
			a.Needs = needs
			return f.write(a)
		}
		return os.Remove(f.path(a.ID))
	})
	return a, err
}

// giveBack undoes a claim whose call did not run after all.
func (f Approvals) giveBack(a *Approval) {
	_ = f.locked(func() error { return f.write(a) }) // at worst the person is asked again
}

// IsPending reports whether nobody has decided yet, and somebody still can.
func (f Approvals) IsPending(id string) bool {
	a, _ := f.read(id)
	return a != nil && a.Status == Pending
}

// List returns the approvals that have not been used, oldest first.
func (f Approvals) List() (list []*Approval, err error) {
	if _, err := os.Stat(f.dir); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	err = f.locked(func() error {
		list, err = f.readAll()
		return err
	})
	return list, err
}

// readAll is List with the folder locked. It clears away what has expired or ended.
func (f Approvals) readAll() ([]*Approval, error) {
	files, err := os.ReadDir(f.dir)
	if err != nil {
		return nil, err
	}
	var list []*Approval
	for _, file := range files {
		if session, isLease := strings.CutSuffix(file.Name(), leaseSuffix); isLease {
			f.hasEnded(session)
		}
		id, isJSON := strings.CutSuffix(file.Name(), ".json")
		if !isJSON || !isApprovalID(id) {
			continue
		}
		switch a, err := f.read(id); {
		case err != nil:
			return nil, err
		case a != nil:
			list = append(list, a)
		default:
			_ = os.Remove(f.path(id)) // or the next reader will
		}
	}
	slices.SortStableFunc(list, func(a, b *Approval) int { return a.Created.Compare(b.Created) })
	return list, nil
}

// Approve adds one person's approval. The call may run when it has all it needs.
func (f Approvals) Approve(id, by, note string) (*Approval, error) {
	return f.change(id, note, func(a *Approval) error {
		if a.Status == Denied {
			return event.Problem{
				Cause: fmt.Sprintf("%s was denied by %s", id, strings.Join(a.By, ", ")),
				Fix:   "a denial holds until " + a.Expires.Format(time.RFC3339),
			}
		}
		if agents.People([]string{by}, a.Agent) == nil {
			return event.Problem{
				Cause: fmt.Sprintf("%q is the name of an agent, and only a person can approve a call", by),
				Fix:   "give your own name or address with --by",
			}
		}
		a.By = agents.People(append(a.By, by), a.Agent)
		if len(a.By) >= a.Needs {
			a.Status = Approved
		}
		return nil
	})
}

// Deny refuses the call until the request expires, whoever has approved it.
func (f Approvals) Deny(id, by, note string) (*Approval, error) {
	return f.change(id, note, func(a *Approval) error {
		a.Status = Denied
		a.By = []string{by}
		return nil
	})
}

func (f Approvals) change(id, note string, apply func(*Approval) error) (a *Approval, err error) {
	missing := event.Problem{
		Cause: fmt.Sprintf("there is no approval %q in %s: it was used, or it expired", id, f.dir),
		Fix:   `"gate mcp approvals" lists those that wait; run it in the proxy's project, or with its --ledger`,
	}
	if !isApprovalID(id) {
		return nil, missing
	}
	err = f.locked(func() error {
		a, err = f.read(id)
		if a == nil {
			return cmp.Or[error](err, missing)
		}
		a.Note = cmp.Or(redact.Stored(note), a.Note)
		if err := apply(a); err != nil {
			return err
		}
		return f.write(a)
	})
	return a, err
}

func isApprovalID(id string) bool {
	digits, ok := strings.CutPrefix(id, approvalPrefix)
	return ok && strings.Trim(digits, "0123456789abcdef") == ""
}

func (f Approvals) path(id string) string { return filepath.Join(f.dir, id+".json") }

// locked runs change while no other process reads to write.
func (f Approvals) locked(change func() error) error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(f.dir, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }() // closing the file unlocks it too
	return change()
}

// read returns nil for an approval that is gone or has expired.
func (f Approvals) read(id string) (*Approval, error) {
	data, err := os.ReadFile(f.path(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var a Approval
	if json.Unmarshal(data, &a, anyArgs) != nil || a.ID != id {
		return nil, event.Problem{
			Place: event.Place{File: f.path(id)},
			Cause: "this is not an approval",
			Fix:   "remove the file; the agent's next call asks again",
		}
	}
	if !time.Now().Before(a.Expires) {
		return nil, nil
	}
	return &a, nil
}

func (f Approvals) write(a *Approval) error {
	data, err := json.Marshal(a, anyArgs)
	if err != nil {
		return err
	}
	return durable.Write(f.path(a.ID), 0o600, durable.Bytes(append(data, '\n')))
}
