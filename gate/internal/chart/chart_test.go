package chart_test

import (
	"math"
	"testing"

	"github.com/agentgate/agentgate/gate/internal/chart"
	"github.com/agentgate/agentgate/policy"
)

func TestNoPartOfABarHidesAnother(t *testing.T) {
	for _, n := range [][3]int{{17304, 76, 1}, {1, 1, 9000}, {1, 9000, 1}, {5, 0, 5}, {3, 3, 3}} {
		end := 0.0
		for _, box := range chart.Stack(policy.Counts{Total: n[0] + n[1] + n[2], Pass: n[0], Approval: n[1], Refused: n[2]}) {
			if box.W < 1 || math.Abs(box.X-end) > 0.02 {
				t.Errorf("%v: %+v follows a part that ends at %v", n, box, end)
			}
			end = box.X + box.W
		}
		if math.Abs(end-100) > 0.02 {
			t.Errorf("%v: the bar ends at %v", n, end)
		}
	}
}
