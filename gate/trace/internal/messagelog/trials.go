package messagelog

import (
	"cmp"
	"fmt"
)

// trials makes a session of each conversation in a benchmark's results, which hold every
// task several times over.
type trials struct {
	file string
	// runs counts the conversations of each task. The record's own number of the
	// trial comes only after its messages.
	runs    map[string]int
	current string
}

func (t *trials) name(d *chatRecord) {
	if d.task != "" && t.current == "" {
		t.runs[d.task]++
		t.current = fmt.Sprintf("%s task %s run %d", t.file, d.task, t.runs[d.task])
	}
	for i := range d.Mentions {
		d.Mentions[i].Session = cmp.Or(d.Mentions[i].Session, t.current)
	}
	if d.ends {
		t.current = ""
	}
}
