// Package chart lays out bar charts as rectangles, on a 100 by 100 canvas that
// an SVG image stretches. It holds no text.
package chart

import (
	"math"

	"github.com/agentgate/agentgate/policy"
)

// A Box is one rectangle, coloured by its verdict.
type Box struct {
	Verdict    policy.Verdict
	X, Y, W, H float64
}

func (b Box) rounded() Box {
	round := func(v float64) float64 { return math.Round(v*100) / 100 }
	return Box{Verdict: b.Verdict, X: round(b.X), Y: round(b.Y), W: round(b.W), H: round(b.H)}
}

// minHeight keeps one refusal among thousands of passes visible.
const minHeight = 2

// slot is the place of bar i of n, which never gets wider than a 24th.
func slot(i, n int) (x, width float64) {
	step := 100 / float64(n)
	width = min(step*0.78, 100.0/24)
	return step*float64(i) + (step-width)/2, width
}

// minWidth does the same in a horizontal bar.
const minWidth = 1

// Stack is one horizontal bar split by verdict. The widest part gives up the room that the narrow ones need.
func Stack(c policy.Counts) []Box {
	var boxes []Box
	widest, total := 0, 0.0
	for verdict, n := range []int{policy.Pass: c.Pass, policy.Approval: c.Approval, policy.Refused: c.Refused} {
		if n == 0 {
			continue
		}
		box := Box{Verdict: policy.Verdict(verdict), W: max(minWidth, 100*float64(n)/float64(c.Total)), H: 100}
		boxes = append(boxes, box)
		total += box.W
		if box.W > boxes[widest].W {
			widest = len(boxes) - 1
		}
	}
	x := 0.0
	for i := range boxes {
		if i == widest {
			boxes[i].W -= total - 100
		}
		boxes[i].X = x
		x += boxes[i].W
		boxes[i] = boxes[i].rounded()
	}
	return boxes
}

// Timeline has a bar for each bucket, split by verdict. It also returns the
// number of calls in the tallest.
func Timeline(t *policy.Timeline) (bars [][]Box, tallest int) {
	for _, bucket := range t.Buckets {
		tallest = max(tallest, bucket[policy.Pass]+bucket[policy.Approval]+bucket[policy.Refused])
	}
	bars = make([][]Box, len(t.Buckets))
	for i, bucket := range t.Buckets {
		x, width := slot(i, len(t.Buckets))
		top := 100.0
		for verdict, n := range bucket {
			if n == 0 {
				continue
			}
			height := max(minHeight, (100-2*minHeight)*float64(n)/float64(tallest))
			top -= height
			bars[i] = append(bars[i], Box{Verdict: policy.Verdict(verdict), X: x, Y: top, W: width, H: height}.rounded())
		}
	}
	return bars, tallest
}

// Usage has a bar for a limit's total in each bucket, refused if that is over the
// limit. It also returns where the limit's line lies.
func Usage(use *policy.LimitUse) (bars []Box, limitY float64) {
	scale := 94 / max(1, use.Share)
	for i, share := range use.Shares {
		if share <= 0 {
			continue
		}
		x, width := slot(i, len(use.Shares))
		height := max(minHeight, share*scale)
		bar := Box{Verdict: policy.Pass, X: x, Y: 100 - height, W: width, H: height}
		if share > 1 {
			bar.Verdict = policy.Refused
		}
		bars = append(bars, bar.rounded())
	}
	return bars, math.Round(100 - scale)
}
