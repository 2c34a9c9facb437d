package alert

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agentgate/agentgate/gate/internal/web"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// A job is what a courier is given: an alert's bodies, or else a summary to make.
type job struct {
	Dir     folder
	To      policy.Receivers
	Bodies  bodies
	Summary *summary
}

type bodies struct{ Slack, Webhook string }

type summary struct {
	Period, Agent string
	Due           time.Time
}

const postTimeout = 10 * time.Second

// Deliver does the job that a [Sender] has written to in. For a summary, it first waits until the period ends.
func Deliver(in io.Reader) error {
	var j job
	if err := json.UnmarshalRead(in, &j); err != nil {
		return err
	}
	if j.Summary != nil {
		counts, err := j.awaitHeldBack()
		if len(counts) == 0 {
			return err
		}
		j.Bodies = summaryOf(redact.Name(j.Summary.Agent), counts).bodies()
	}
	client := web.NewClient(web.ClientOptions{Timeout: postTimeout, Retry: &web.Retry{RepeatPosts: true}})
	defer client.Close()
	var slackErr, webhookErr error
	var posting sync.WaitGroup
	posting.Go(func() { slackErr = post(client, "Slack", j.To.Slack, j.Bodies.Slack) })
	posting.Go(func() { webhookErr = post(client, "the webhook", j.To.Webhook, j.Bodies.Webhook) })
	posting.Wait()
	if err := cmp.Or(slackErr, webhookErr); err != nil {
		j.Dir.noteFailure(err.Error())
		return err
	}
	j.Dir.forgetFailure()
	return nil
}

// awaitHeldBack gives up once the folder is gone, so that no process outlives its project.
func (j *job) awaitHeldBack() (counts map[string]int, err error) {
	for time.Now().Before(j.Summary.Due) {
		time.Sleep(min(time.Second, time.Until(j.Summary.Due)))
		if _, err := os.Stat(string(j.Dir)); err != nil {
			return nil, err
		}
	}
	err = j.Dir.update(j.Summary.Period, func(p *period) {
		counts = p.HeldBack
		p.HeldBack = nil
	})
	return counts, err
}

func post(client *web.Client, name, address, body string) error {
	if address == "" {
		return nil
	}
	reply, err := client.Fetch(context.Background(), web.Request{
		Method: http.MethodPost, URL: address, Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(body),
	})
	switch {
	case err != nil:
		return fmt.Errorf("an alert did not reach %s: %w", name, err)
	case reply.Status >= http.StatusMultipleChoices:
		return fmt.Errorf("an alert did not reach %s: it answered %d", name, reply.Status)
	}
	return nil
}
