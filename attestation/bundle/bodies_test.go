package bundle

import (
	"fmt"
	"strings"
	"testing"
)

func TestBodiesComeBackFromTheirBlocks(t *testing.T) {
	const count = 5000
	nth := func(n int) string { return fmt.Sprint(n, strings.Repeat("\n", n%2000)) }
	var kept bodies
	for n := range count {
		kept.add(nth(n))
	}
	n := 0
	for body := range kept.all() {
		if string(body) != nth(n) {
			t.Fatalf("body %d has changed", n)
		}
		n++
	}
	if n != count || len(kept.packed) < 3 {
		t.Errorf("%d bodies from %d blocks", n, len(kept.packed))
	}
}
