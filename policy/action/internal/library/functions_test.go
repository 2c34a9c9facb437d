package library

import (
	"cmp"
	"strings"
	"testing"
)

func TestACallHasOneRow(t *testing.T) {
	for name, rows := range functionsByName() {
		seen := map[string]bool{}
		for _, row := range rows {
			for owner := range strings.FieldsSeq(cmp.Or(row.owners, "*")) {
				if seen[owner] {
					t.Errorf("%s.%s has a second row, which hides the first", owner, name)
				}
				seen[owner] = true
			}
		}
	}
}
